//! Chooses recipes from samples of columns in device memory.

use warpfuse_codegen::column::sampling;
use warpfuse_cpu::column::Sample;
use warpfuse_plan::column::encode::SampleLayout;

use super::{DeviceRows, launch::Launches};
use crate::column::Recipe;
use crate::cuda::{DeviceSlice, Gpu, StreamRef};
use crate::{Result, threads};

pub(super) fn choose(
    gpu: &Gpu,
    columns: &[DeviceRows],
    stream: &StreamRef<'_>,
) -> Result<Vec<Recipe>> {
    let layout = SampleLayout::new(columns.iter().map(|rows| (rows.ty, rows.input)));
    let mut copies = Vec::new();
    if layout.n_bytes() > 0 {
        let work_len = size_of_val(&layout.chunks(0)[..]).next_multiple_of(16);
        let mut scratch = gpu.pool().alloc::<u8>(stream, work_len + layout.n_bytes())?;
        let (_current, work) = (stream.context().enter()?, scratch.device_ptr());
        let writing = stream.write(&mut scratch)?;
        // SAFETY: the scratch has the work and then the copies, and the call is for these columns.
        unsafe {
            Launches::new(gpu, sampling(&layout.chunks(work + work_len as u64))?, work, stream)?
                .enqueue(columns, work, stream)
        }?;
        drop(writing);
        copies = stream.download_vec(&scratch.slice(work_len..)?)?;
    }
    let recipe = |(idx, rows): (usize, &DeviceRows)| {
        let [values, validity] = layout.split(idx, &copies);
        Sample { ty: rows.ty, n_rows: rows.len() as u64, values, validity }.recipe()
    };
    threads::map_helped(Vec::from_iter(columns.iter().enumerate()), recipe)
}
