//! Compiling ahead of time.

use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{Arch, Bundle, Compiler};
use crate::predictor::program_of;
use crate::{Coder, Predictor, Result, WarpFusionSpec};

/// Compiles every kernel of the [default specs](WarpFusionSpec::defaults) and of `more_specs`, and
/// the column interpreter, for each architecture. It needs NVRTC, but no GPU. A transform brings all
/// that [`Coder::Max`] may choose for its type.
///
/// A machine that has only a driver runs those specs once the bundle is given to
/// [`Compiler::add_bundle`], or named by `WARPFUSE_BUNDLE`. It serves this version of warpfuse only.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture, or a predictor is not registered.
pub fn precompile(architectures: &[Arch], more_specs: &[WarpFusionSpec]) -> Result<Bundle> {
    let mut specs = Vec::from_iter(WarpFusionSpec::defaults());
    for spec in more_specs.iter().flat_map(with_rivals) {
        if !specs.contains(&spec) {
            specs.push(spec);
        }
    }
    let mut bundle = Bundle::new();
    for &architecture in architectures {
        let compiler = Compiler::cross(architecture)?;
        bundle.merge(ColumnLauncher::precompile(&compiler)?);
        for spec in &specs {
            bundle.merge(program_of(spec)?.precompile(&compiler)?);
        }
    }
    Ok(bundle)
}

fn with_rivals(spec: &WarpFusionSpec) -> Vec<WarpFusionSpec> {
    if spec.coder() != Coder::Max {
        return vec![spec.clone()];
    }
    let candidates = Predictor::BUILT_IN.iter().filter(|it| it.is_adaptive() || it.is_transform());
    let as_max =
        |it: &Predictor| WarpFusionSpec::new(spec.dtype(), it.clone()).with_coder(Coder::Max);
    candidates.map(as_max).collect()
}
