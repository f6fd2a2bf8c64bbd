//! Compiling ahead of time.

use warpfuse_codegen::array::{SegmentCopy, bundled_specs};
use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{Arch, Bundle, Compiler};
use crate::predictor::program_of;
use crate::{Result, WarpFusionSpec};

/// Compiles every kernel of the [default specs](WarpFusionSpec::defaults) and of `more_specs`, and
/// the column interpreter, for each architecture. It needs NVRTC, but no GPU. A transform brings all
/// that [`Coder::Max`](crate::Coder::Max) may choose for its type.
///
/// A machine that has only a driver runs those specs once the bundle is given to
/// [`Compiler::add_bundle`], or named by `WARPFUSE_BUNDLE`. It serves this version of warpfuse only.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture, or a predictor is not registered.
pub fn precompile(architectures: &[Arch], more_specs: &[WarpFusionSpec]) -> Result<Bundle> {
    let specs = bundled_specs(more_specs);
    let mut bundle = Bundle::new();
    for &architecture in architectures {
        let compiler = Compiler::cross(architecture)?;
        bundle.merge(ColumnLauncher::precompile(&compiler)?);
        let copier = SegmentCopy::source();
        bundle.add(&compiler, &copier.text, &copier.headers, &[])?;
        for spec in &specs {
            bundle.merge(program_of(spec)?.precompile(&compiler)?);
        }
    }
    Ok(bundle)
}
