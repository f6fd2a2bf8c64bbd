//! Chooses recipes from samples of columns in device memory.

use std::cmp::Reverse;

use warpfuse_codegen::column::sampling;
use warpfuse_cpu::column::Sample;
use warpfuse_plan::column::encode::SampleLayout;

use super::{DeviceRows, launch::Launches};
use crate::column::{Recipe, Type};
use crate::cuda::staging::STAGING_BYTES;
use crate::cuda::{DeviceSlice, Gpu, StreamRef};
use crate::{Result, threads};

/// The columns whose samples are sure to fit a lane's pinned memory.
const GROUP_COLUMNS: usize = STAGING_BYTES / SampleLayout::MAX_COLUMN_BYTES;

pub(super) fn choose(
    gpu: &Gpu,
    columns: &[DeviceRows],
    stream: &StreamRef<'_>,
) -> Result<Vec<Recipe>> {
    let mut recipes = Vec::new();
    for group in columns.chunks(GROUP_COLUMNS) {
        let layout = SampleLayout::new(group.iter().map(|rows| (rows.ty, rows.input)));
        gpu.with_pinned(|pinned| {
            let copies = &mut pinned[..layout.n_bytes()];
            download(gpu, group, &layout, copies, stream)?;
            let recipe = |(idx, rows): (usize, &DeviceRows)| {
                let [values, validity] = layout.split(idx, copies);
                Sample { ty: rows.ty, n_rows: rows.len() as u64, values, validity }.recipe()
            };
            // The widest take longest, so they start first.
            let mut columns = Vec::from_iter(group.iter().enumerate());
            columns.sort_by_key(|(_, rows)| Reverse(rows.ty.map(Type::size)));
            let mut chosen = threads::map_helped(columns, |it| (it.0, recipe(it)))?;
            chosen.sort_by_key(|&(idx, _)| idx);
            recipes.extend(chosen.into_iter().map(|(_, recipe)| recipe));
            Ok(())
        })?;
    }
    Ok(recipes)
}

fn download(
    gpu: &Gpu,
    columns: &[DeviceRows],
    layout: &SampleLayout,
    copies: &mut [u8],
    stream: &StreamRef<'_>,
) -> Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    let work_len = size_of_val(&layout.chunks(0)[..]).next_multiple_of(16);
    let mut scratch = gpu.pool().alloc::<u8>(stream, work_len + copies.len())?;
    let (_current, work) = (stream.context().enter()?, scratch.device_ptr());
    let writing = stream.write(&mut scratch)?;
    // SAFETY: the scratch has the work and then the copies, and the call is for these columns.
    unsafe {
        Launches::new(gpu, sampling(&layout.chunks(work + work_len as u64))?, work, stream)?
            .enqueue(columns, work, stream)
    }?;
    drop(writing);
    Ok(stream.download(&scratch.slice(work_len..)?, copies)?)
}
