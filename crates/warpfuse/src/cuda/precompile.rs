//! Compiles kernels ahead of time, for machines that have only a driver.

use warpfuse_codegen::array::{self, bundled_specs};
use warpfuse_codegen::column::{EncodeCall, EncodeKernel, Executor, Geometry};
use warpfuse_codegen::query::{QueryCall, max_shapes};
use warpfuse_plan::column::encode::{EncodeSchedule, Source, wire::Input};
use warpfuse_plan::column::schedule::{Limits, MadeUpAddresses};
use warpfuse_plan::query::QuerySchedule;
use warpfuse_runtime::{bundle_of, default_bundle};

use super::{Arch, Bundle, Compiler};
use crate::column::{Buffer, Column, Recipe};
use crate::predictor::program_of;
use crate::query::{Query, check};
use crate::{Result, WarpFusionSpec};

/// Compiles the default kernels and those of `more_specs`, for each architecture. It needs NVRTC,
/// but no GPU, and takes minutes.
///
/// The default kernels serve every call on arrays that has no option but a bound, the
/// [default specs](WarpFusionSpec::defaults), and the decoding of any column. A transform among
/// `more_specs` brings all that [`Coder::Max`](crate::Coder::Max) may choose for its type.
///
/// A machine that has only a driver runs them once the bundle is given to [`Compiler::add_bundle`],
/// or named by `WARPFUSE_BUNDLE`. It serves this version of warpfuse only.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture, or a predictor is not registered.
pub fn precompile(architectures: &[Arch], more_specs: &[WarpFusionSpec]) -> Result<Bundle> {
    let programs = bundled_specs(more_specs).iter().map(program_of).collect::<Result<Vec<_>>>()?;
    for_each(architectures, |compiler| default_bundle(compiler, &programs))
}

/// Compiles the kernels that [`Gpu::scan`](super::Gpu::scan) needs for a query over row groups like
/// these, whose buffers can be anywhere. They serve any constants. Merge the result with [the
/// bundle](precompile) that has the column interpreter.
///
/// With [`Executor::Interpreter`] there is one kernel, which serves any trees of the same types. It
/// is also the one that [`Device::query`](crate::Device::query) and tables use.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture, or the query does not suit the row groups.
pub fn precompile_scan<B: Buffer>(
    architectures: &[Arch],
    query: &Query,
    row_groups: &[impl AsRef<[Column<B>]>],
    executor: Executor,
) -> Result<Bundle> {
    let addresses = std::cell::RefCell::new(MadeUpAddresses::default());
    let (program, groups) =
        check(query, row_groups, |buffer| addresses.borrow_mut().take(buffer.byte_len()))?;
    let scratch = addresses.borrow_mut().take(0).start;
    let schedule =
        QuerySchedule::new(&program, &groups, max_shapes(executor), scratch, Limits::default())?;
    let launches = QueryCall::new(&program, &schedule, Geometry::default())?.launches;
    bundle(architectures, Vec::from_iter(launches.iter().map(|launch| launch.kernel.source())))
}

/// Compiles the kernels with which a [`ColumnEncoder`](super::ColumnEncoder) binds rows to these
/// recipes. Arrow arrays and tables get their recipes as they are encoded, so those need NVRTC.
///
/// # Errors
/// If NVRTC is missing or does not know an architecture.
pub fn precompile_recipes(architectures: &[Arch], recipes: &[Recipe]) -> Result<Bundle> {
    let sources = recipes.iter().map(|recipe| {
        let stride = recipe.ty().map_or(0, |ty| ty.size() as u16);
        let input =
            Input { values: 1, validity: 1, n_rows: 1, stride, first_bit: 0, first_valid_bit: 0 };
        Source { input, recipe, output: 0, has_extremes: false }
    });
    let launches =
        EncodeCall::new(&EncodeSchedule::new(&Vec::from_iter(sources), [1 << 20; 3]))?.launches;
    let kernels = launches
        .iter()
        .map(|launch| launch.kernel)
        .chain([EncodeKernel::Deliver, EncodeKernel::Sample]);
    bundle(
        architectures,
        std::collections::BTreeSet::from_iter(kernels).iter().map(EncodeKernel::source).collect(),
    )
}

fn bundle(architectures: &[Arch], sources: Vec<array::Source>) -> Result<Bundle> {
    for_each(architectures, |compiler| bundle_of(compiler, sources.iter().cloned()))
}

/// Merges the bundles that `compile` makes with a compiler for each architecture.
fn for_each(
    architectures: &[Arch],
    compile: impl Fn(&Compiler) -> warpfuse_runtime::Result<Bundle>,
) -> Result<Bundle> {
    let mut bundle = Bundle::new();
    for &architecture in architectures {
        bundle.merge(compile(&Compiler::cross(architecture)?)?);
    }
    Ok(bundle)
}
