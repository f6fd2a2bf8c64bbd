//! Compiles the kernels of queries and of recipes ahead of time, for machines that have only a driver.

use warpfuse_codegen::column::{EncodeCall, EncodeKernel, Executor, Geometry};
use warpfuse_codegen::query::{QueryCall, max_shapes};
use warpfuse_plan::column::encode::{EncodeSchedule, Source, wire::Input};
use warpfuse_plan::column::schedule::{Limits, MadeUpAddresses};
use warpfuse_plan::query::QuerySchedule;

use super::{Arch, Bundle, Compiler};
use crate::Result;
use crate::column::{Buffer, Column, Recipe};
use crate::query::{Query, check};

/// Compiles the kernels that [`Gpu::scan`](super::Gpu::scan) needs for a query over row groups like these, whose
/// buffers can be anywhere. They serve any constants. Merge the result with [the bundle](super::precompile) that has
/// the column interpreter.
///
/// With [`Executor::Interpreter`] there is one kernel, which serves any trees of the same types. It is also the one
/// that [`Device::query`](crate::Device::query) and tables use.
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

/// Compiles the kernels with which a [`ColumnEncoder`](super::ColumnEncoder) binds rows to these recipes. Arrow
/// arrays and tables get their recipes as they are encoded, so those need NVRTC.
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

fn bundle(architectures: &[Arch], sources: Vec<warpfuse_codegen::array::Source>) -> Result<Bundle> {
    let mut bundle = Bundle::new();
    for &architecture in architectures {
        let compiler = Compiler::cross(architecture)?;
        sources
            .iter()
            .try_for_each(|source| bundle.add(&compiler, &source.text, &source.headers, &[]))?;
    }
    Ok(bundle)
}
