//! Compiling ahead of time.

use warpfuse_runtime::ColumnLauncher;

use crate::cuda::{Arch, Bundle, Compiler};
use crate::predictor::program_of;
use crate::{Result, WarpFusionSpec};

/// Compiles every kernel of the [default specs](WarpFusionSpec::defaults) and of `more_specs`, and
/// the column interpreter, for each architecture. It needs NVRTC, but no GPU.
///
/// A machine that has only a driver runs those specs once the bundle is given to
/// [`Compiler::add_bundle`], or named by `WARPFUSE_BUNDLE`. It serves this version of warpfuse only.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture, or a predictor is not registered.
pub fn precompile(architectures: &[Arch], more_specs: &[WarpFusionSpec]) -> Result<Bundle> {
    let mut bundle = Bundle::new();
    for &architecture in architectures {
        let compiler = Compiler::cross(architecture)?;
        bundle.merge(ColumnLauncher::precompile(&compiler)?);
        for spec in more_specs.iter().cloned().chain(WarpFusionSpec::defaults()) {
            bundle.merge(program_of(&spec)?.precompile(&compiler)?);
        }
    }
    Ok(bundle)
}
