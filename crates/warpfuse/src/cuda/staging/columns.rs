//! Decodes and queries columns in host memory: one upload, one batch of launches, then downloads.

use std::{collections::HashMap, ops::Range};

use warpfuse_cpu::query::Partial;
use warpfuse_plan::query::{Program, RowGroup};
use warpfuse_plan::{column::Tree, memory};

use super::lane::Lane;
use crate::Result;
use crate::cuda::{AsStream, DeviceSlice, DeviceView, Executor, Gpu, PoolGuard, Scan};

/// Kernels read buffers in vectors of this many bytes, and would copy one that is not aligned so.
const ALIGNMENT: usize = 16;

type Job<'a, 'b, 'c> = (&'a Tree<&'b [u8]>, &'c mut [u8]);

/// Decodes each tree into the bytes beside it, which have its size.
pub(crate) fn decode_trees(gpu: &Gpu, jobs: &mut [Job]) -> Result<()> {
    gpu.on_lanes(vec![jobs], |lane, jobs| decode(gpu, lane, jobs))
}

fn decode(gpu: &Gpu, lane: &Lane, jobs: &mut [Job]) -> Result<()> {
    let mut gathered = Gathered::default();
    let placed = jobs.iter().map(|(tree, _)| tree.try_map(&mut |buffer| gathered.add(buffer)));
    let placed = placed.collect::<Result<Vec<_>>>()?;
    let uploaded = gathered.upload(gpu, lane)?;
    let trees = placed.iter().map(|tree| tree.try_map(&mut |place| view(&uploaded, place)));
    let trees = trees.collect::<Result<Vec<_>>>()?;

    // The bus is far slower than the interpreter, so compiling kernels would gain nothing.
    let outputs = gpu.column_decoder(Executor::Interpreter).decode(&trees, &lane.stream)?;
    outputs.iter().zip(jobs).try_for_each(|(output, (_, out))| lane.download(output, out))
}

/// Runs a program over one or more of its row groups. The totals of all come with the first.
pub(crate) fn run_query(
    gpu: &Gpu,
    program: &Program,
    groups: &[RowGroup<&[u8]>],
) -> Result<Vec<Partial>> {
    let mut partials = vec![Partial::default(); groups.len()];
    gpu.on_lanes(vec![&mut partials], |lane, partials| {
        let mut gathered = Gathered::default();
        let placed = groups.iter().map(|group| group.try_map(&mut |buffer| gathered.add(buffer)));
        let placed = placed.collect::<Result<Vec<_>>>()?;
        let uploaded = gathered.upload(gpu, lane)?;
        let groups = placed.iter().map(|group| group.try_map(&mut |place| view(&uploaded, place)));
        let (groups, stream) = (groups.collect::<Result<Vec<_>>>()?, lane.stream.as_stream()?);

        // The bus is far slower than any kernel, so one kernel for all shapes is enough.
        let mut query = Scan::new(gpu, program, &groups, Executor::Interpreter, &stream)?;
        query.enqueue(&stream)?;
        for (partial, bitmap) in partials.iter_mut().zip(query.selections()) {
            partial.selection = stream.download_vec(&bitmap)?;
        }
        partials[0].words = query.words(&stream)?;
        Ok(())
    })?;
    Ok(partials)
}

/// Buffers that travel in one copy.
#[derive(Default)]
struct Gathered {
    bytes: Vec<u8>,
    /// Where each buffer went, by its address and its length. Several trees may share one.
    places: HashMap<(usize, usize), Range<u64>>,
}

impl Gathered {
    fn add(&mut self, buffer: &[u8]) -> Result<Range<u64>> {
        let identity = (buffer.as_ptr().addr(), buffer.len());
        if let Some(place) = self.places.get(&identity) {
            return Ok(place.clone());
        }
        let start = self.bytes.len().next_multiple_of(ALIGNMENT);
        memory::reserve(&mut self.bytes, ALIGNMENT + buffer.len())?;
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(buffer);
        Ok(self.places.entry(identity).or_insert(start as u64..self.bytes.len() as u64).clone())
    }

    fn upload<'a>(self, gpu: &Gpu, lane: &'a Lane) -> Result<PoolGuard<'a, u8>> {
        let mut uploaded = gpu.pool().alloc(&lane.stream, self.bytes.len())?;
        lane.upload(&self.bytes, &mut uploaded)?;
        Ok(uploaded)
    }
}

fn view<'a>(uploaded: &'a PoolGuard<u8>, place: &Range<u64>) -> Result<DeviceView<'a, u8>> {
    Ok(uploaded.slice(place.start as usize..place.end as usize)?)
}
