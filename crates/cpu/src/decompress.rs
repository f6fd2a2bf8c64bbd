//! Frames to arrays.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use warpfuse_plan::{DType, Element, Error, Frame, Layout, Result};

use crate::{
    PredictorTwin,
    compress::TASK_LEN,
    decoder::Decoder,
    float::{Float, unsupported},
    quantiser::Quantiser,
    stages::Stages,
    view::SharedView,
};

/// Decompresses a frame into the positions that `layout` gives in `out`, and touches no others.
/// `twin` is given exactly if the frame's predictor is external.
///
/// # Errors
/// If `T`, the layout or the twin does not fit the frame, or [`Error::Corrupt`], which names the
/// first damaged block. Other blocks may have been written by then.
pub fn decompress<T: Element>(
    frame: &Frame,
    out: &mut [T],
    layout: &Layout,
    twin: Option<&PredictorTwin>,
) -> Result<()> {
    frame.header().descriptor.check_element::<T>()?;
    let job = Job { frame, layout, twin };
    match T::DTYPE {
        DType::F32 => job.run_f32(cast_slice_mut(out)),
        DType::F64 => job.run_f64(cast_slice_mut(out)),
        _ => Err(unsupported::<T>()),
    }
}

struct Job<'a> {
    frame: &'a Frame<'a>,
    layout: &'a Layout,
    twin: Option<&'a PredictorTwin>,
}

impl Job<'_> {
    // These two are not generic, so the codec is compiled once, here, and not in each caller.
    fn run_f32(&self, out: &mut [f32]) -> Result<()> {
        self.run(out)
    }

    fn run_f64(&self, out: &mut [f64]) -> Result<()> {
        self.run(out)
    }

    fn run<F: Float>(&self, out: &mut [F]) -> Result<()> {
        let header = self.frame.header();
        let quantiser = Quantiser::new(header.bound, None);
        let stages = Stages::new(header.descriptor.spec(), self.twin, quantiser)?;
        let view = SharedView::new(&header.descriptor, self.layout, out)?;
        let n_blocks = view.map.tiling.n_blocks();
        let task_blocks = match rayon::current_num_threads() {
            // Rayon runs a single task on the calling thread.
            1 => n_blocks.max(1),
            _ => TASK_LEN / view.map.tiling.block_len(),
        };
        let tasks = (0..n_blocks.div_ceil(task_blocks)).into_par_iter();
        let first_error = tasks.find_map_first(|task_idx| {
            let blocks = task_idx * task_blocks..n_blocks.min((task_idx + 1) * task_blocks);
            // SAFETY: Each task has blocks of its own, all below `n_blocks`.
            unsafe { decode_blocks(&stages, self.frame, blocks, &view) }.err()
        });
        first_error.map_or(Ok(()), Err)
    }
}

/// # Safety
/// The blocks must be in the view's tiling, and no other thread may be storing them.
unsafe fn decode_blocks<F: Float>(
    stages: &Stages<F>,
    frame: &Frame,
    blocks: Range<usize>,
    view: &SharedView<F>,
) -> Result<()> {
    let mut decoder = Decoder::new(stages);
    let mut payload = frame.payload(blocks.clone()).as_chunks().0;
    for (size, block_idx) in frame.block_words(blocks.start).zip(blocks) {
        let block = view.map.tiling.block(block_idx);
        let values = decoder
            .decode(&block, payload, size.into())
            .map_err(|fault| Error::Corrupt(format!("block {block_idx} {fault}")))?;
        payload = &payload[size.into()..];
        // SAFETY: The caller gave this thread the block.
        unsafe { view.store(&block, values) };
    }
    Ok(())
}
