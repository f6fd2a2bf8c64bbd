//! Compiles the launchers' kernels ahead of time. No GPU is needed.

use warpfuse_codegen::array::{SegmentCopy, Source};
use warpfuse_codegen::column::Kernel;

use crate::{ArrayProgram, Bundle, Compiler, Result, side_by_side};

/// Compiles, for the target of `compiler`, every kernel of `programs` and those that all bundles
/// have: the interpreters of columns, and the copier of a file's segments.
pub fn default_bundle(compiler: &Compiler, programs: &[ArrayProgram]) -> Result<Bundle> {
    let of_arrays = programs.iter().flat_map(ArrayProgram::sources).collect::<Result<Vec<_>>>()?;
    let general = Kernel::GENERAL.iter().map(Kernel::source).chain([SegmentCopy::source()]);
    let general: Vec<Source> = general.collect();
    bundle_of(compiler, [general, of_arrays].into_iter().flatten())
}

/// Compiles `sources` side by side, for the target of `compiler`.
pub fn bundle_of<'a>(
    compiler: &Compiler,
    sources: impl IntoIterator<Item = Source<'a>>,
) -> Result<Bundle> {
    let singles = side_by_side(sources, |Source { text, headers, .. }| {
        let mut single = Bundle::new();
        single.add(compiler, &text, &headers, &[]).map(|()| single)
    })?;
    let mut bundle = Bundle::new();
    singles.into_iter().for_each(|single| bundle.merge(single));
    Ok(bundle)
}
