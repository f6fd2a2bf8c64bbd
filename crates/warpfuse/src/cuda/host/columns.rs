//! Decoding of columns into host memory: one upload, one batch of launches, then the downloads.

use warpfuse_plan::column::Tree;

use super::lane::Lane;
use crate::cuda::{DeviceSlice, Executor, Gpu};
use crate::{Error, Result};

/// Kernels read buffers in vectors of this many bytes, and would copy one that is not aligned so.
const ALIGNMENT: usize = 16;

type Job<'a, 'b, 'c> = (&'a Tree<&'b [u8]>, &'c mut [u8]);

/// Decodes each tree into the bytes beside it, which have its size.
pub(crate) fn decode_trees(gpu: &Gpu, jobs: &mut [Job]) -> Result<()> {
    gpu.lanes().for_each(gpu.context(), vec![jobs], |lane, jobs| decode(gpu, lane, jobs))
}

fn decode(gpu: &Gpu, lane: &Lane, jobs: &mut [Job]) -> Result<()> {
    let mut gathered = Vec::new();
    let mut gather = |buffer: &&[u8]| {
        let start = gathered.len().next_multiple_of(ALIGNMENT);
        gathered.resize(start, 0);
        gathered.extend_from_slice(buffer);
        Ok::<_, Error>(start as u64..gathered.len() as u64)
    };
    let placed = jobs.iter().map(|(tree, _)| tree.try_map(&mut gather));
    let placed = placed.collect::<Result<Vec<_>>>()?;

    let mut uploaded = gpu.pool().alloc(&lane.stream, gathered.len())?;
    lane.upload(&gathered, &mut uploaded)?;
    let trees = placed.iter().map(|tree| {
        tree.try_map(&mut |place| Ok(uploaded.slice(place.start as usize..place.end as usize)?))
    });
    let trees = trees.collect::<Result<Vec<_>>>()?;

    // The bus is far slower than the interpreter, so compiling kernels would gain nothing.
    let outputs = gpu.column_decoder(Executor::Interpreter).decode(&trees, &lane.stream)?;
    outputs.iter().zip(jobs).try_for_each(|(output, (_, out))| lane.download(output, out))
}
