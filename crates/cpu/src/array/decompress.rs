//! Frames to arrays.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use warpfuse_plan::{Element, Frame, Layout, Result};

use super::codec::{Codec, Coded, codec_of};
use super::{PredictorTwin, compress::TASK_LEN, view::SharedView};
use crate::{
    bits::{Bits, with_bits},
    in_default_float_mode,
};

/// Decompresses a frame into the positions that `layout` gives in `out`, and touches no others.
/// `twin` is given exactly if the frame's predictor is external.
///
/// # Errors
/// If `T`, the layout or the twin does not fit the frame, or
/// [`Corrupt`](warpfuse_plan::Error::Corrupt), which names the first damaged block. Other blocks
/// may have been written by then.
pub fn decompress<T: Element>(
    frame: &Frame,
    out: &mut [T],
    layout: &Layout,
    twin: Option<&PredictorTwin>,
) -> Result<()> {
    frame.header().descriptor.check_element::<T>()?;
    Job { frame, layout, twin }.run(cast_slice_mut(out))
}

struct Job<'a> {
    frame: &'a Frame<'a>,
    layout: &'a Layout,
    twin: Option<&'a PredictorTwin>,
}

impl Job<'_> {
    fn run(&self, out: &mut [u8]) -> Result<()> {
        let dtype = self.frame.header().descriptor.spec().dtype();
        in_default_float_mode(|| with_bits!(dtype, B => self.run_on::<B>(cast_slice_mut(out))))
    }

    fn run_on<B: Coded>(&self, out: &mut [B]) -> Result<()> {
        let header = self.frame.header();
        let view = SharedView::new(&header.descriptor, self.layout, out)?;
        self.decode(&*codec_of(header, false, self.twin)?, &view)
    }

    fn decode<B: Bits>(&self, codec: &dyn Codec<B>, view: &SharedView<B>) -> Result<()> {
        let n_blocks = view.map.tiling.n_blocks();
        let task_blocks = match rayon::current_num_threads() {
            // Rayon runs a single task on the calling thread.
            1 => n_blocks.max(1),
            _ => TASK_LEN / view.map.tiling.block_len(),
        };
        let tasks = (0..n_blocks.div_ceil(task_blocks)).into_par_iter();
        let first_error = tasks.find_map_first(|task_idx| {
            let blocks = task_idx * task_blocks..n_blocks.min((task_idx + 1) * task_blocks);
            in_default_float_mode(|| {
                // SAFETY: Each task has blocks of its own, all below `n_blocks`.
                unsafe { decode_blocks(codec, self.frame, blocks, view) }.err()
            })
        });
        first_error.map_or(Ok(()), Err)
    }
}

/// # Safety
/// The blocks must be in the view's tiling, and no other thread may be storing them.
unsafe fn decode_blocks<B: Bits>(
    codec: &dyn Codec<B>,
    frame: &Frame,
    blocks: Range<usize>,
    view: &SharedView<B>,
) -> Result<()> {
    let mut decoder = codec.decoder();
    let mut payload = frame.payload(blocks.clone()).as_chunks().0;
    for (size, block_idx) in frame.block_words(blocks.start).zip(blocks) {
        let block = view.map.tiling.block(block_idx);
        let values = decoder
            .decode(&block, payload, size.into())
            .map_err(|fault| fault.in_block(block_idx))?;
        payload = &payload[size.into()..];
        // SAFETY: The caller gave this thread the block.
        unsafe { view.store(&block, values) };
    }
    Ok(())
}
