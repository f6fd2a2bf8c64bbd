//! Arrays to frames.
//!
//! Threads encode a *wave* of consecutive blocks into buffers of their own, which are then copied
//! into the frame and used again. So the memory needed does not grow with the array, apart from two
//! bytes for each block.

use bytemuck::cast_slice;
use rayon::prelude::*;
use warpfuse_plan::{Descriptor, Element, Error, Header, Layout, Result, Tolerance, memory};

use super::codec::{BlockEncoder, Codec, Coded, codec_of};
use super::{
    PredictorTwin, survey,
    view::View,
    words::{Word, Writer, raw_words},
};
use crate::{
    bits::{Bits, with_bits},
    in_default_float_mode,
};

/// Values that a thread encodes or decodes at a time.
pub(crate) const TASK_LEN: usize = 1 << 16;
/// Tasks in a wave for each thread, so that a slow one holds up the others less.
const TASKS_PER_THREAD: usize = 4;

/// Compresses the array that `layout` places in `values`. `twin` is given exactly if the
/// descriptor's predictor is external.
///
/// # Errors
/// If `T`, the layout or the twin does not fit the descriptor.
pub fn compress<T: Element>(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[T],
    layout: &Layout,
    twin: Option<&PredictorTwin>,
) -> Result<Vec<u8>> {
    descriptor.check_element::<T>()?;
    View::new(descriptor, layout, values)?;
    let mut frame = memory::zeroed(descriptor.max_frame_len())?;
    let frame_len = compress_into(descriptor, tolerance, values, layout, twin, &mut frame)?;
    frame.truncate(frame_len);
    frame.shrink_to_fit();
    Ok(frame)
}

/// Like [`compress`], but writes the frame at the start of `out` and returns its length. No byte
/// after the frame is touched. [`Descriptor::max_frame_len`] bytes are always enough.
///
/// # Errors
/// As for [`compress`], or [`Error::OutputTooSmall`] with the frame's exact length. What `out`
/// holds then means nothing.
pub fn compress_into<T: Element>(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[T],
    layout: &Layout,
    twin: Option<&PredictorTwin>,
    out: &mut [u8],
) -> Result<usize> {
    descriptor.check_element::<T>()?;
    Job { descriptor, tolerance, layout, twin }.run(cast_slice(values), out)
}

/// The words that each of `blocks` would take in the frame. `tolerance` must be settled, the
/// numbers must be those of blocks, and the predictor must be built in.
///
/// # Errors
/// As for [`compress`].
pub fn weigh<T: Element>(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[T],
    layout: &Layout,
    blocks: &[u32],
) -> Result<Vec<u32>> {
    descriptor.check_element::<T>()?;
    Job { descriptor, tolerance, layout, twin: None }.weigh(cast_slice(values), blocks)
}

struct Job<'a> {
    descriptor: &'a Descriptor,
    tolerance: &'a Tolerance,
    layout: &'a Layout,
    twin: Option<&'a PredictorTwin>,
}

impl Job<'_> {
    fn run(&self, values: &[u8], out: &mut [u8]) -> Result<usize> {
        let dtype = self.descriptor.spec().dtype();
        in_default_float_mode(|| with_bits!(dtype, B => self.run_on::<B>(cast_slice(values), out)))
    }

    fn run_on<B: Coded>(&self, values: &[B], out: &mut [u8]) -> Result<usize> {
        let view = View::new(self.descriptor, self.layout, values)?;
        let tolerance = survey::settle_on(self.descriptor, self.tolerance, values, self.layout)?;
        let mut header = Header::new(self.descriptor.clone(), tolerance.guarantee(), 0);
        let payload = out.get_mut(header.payload_at()..).unwrap_or_default();
        let block_words =
            encode_payload(&*codec_of(&header, tolerance.is_padded(), self.twin)?, &view, payload)?;
        header.frame_len += block_words.iter().map(|&size| 4 * usize::from(size)).sum::<usize>();
        if header.frame_len > out.len() {
            let (needed, available) = (header.frame_len as u64, out.len() as u64);
            return Err(Error::OutputTooSmall { needed, available });
        }
        header.write_with_index(&block_words, out);
        Ok(header.frame_len)
    }

    fn weigh(&self, values: &[u8], blocks: &[u32]) -> Result<Vec<u32>> {
        let dtype = self.descriptor.spec().dtype();
        with_bits!(dtype, B => self.weigh_on::<B>(cast_slice(values), blocks))
    }

    fn weigh_on<B: Coded>(&self, values: &[B], blocks: &[u32]) -> Result<Vec<u32>> {
        let view = View::new(self.descriptor, self.layout, values)?;
        let header = Header::new(self.descriptor.clone(), self.tolerance.guarantee(), 0);
        let codec = in_default_float_mode(|| {
            codec_of::<B>(&header, self.tolerance.is_padded(), self.twin)
        })?;
        let n_each = blocks.len().div_ceil(rayon::current_num_threads()).max(1);
        let mut sizes = memory::zeroed(blocks.len())?;
        let tasks = sizes.par_chunks_mut(n_each).zip(blocks.par_chunks(n_each));
        tasks.try_for_each(|(sizes, blocks)| {
            in_default_float_mode(|| {
                let mut worker = Worker { encoder: codec.encoder(), buffer: Vec::new() };
                sizes.iter_mut().zip(blocks).try_for_each(|(size, &block_idx)| {
                    *size = worker.encode(&view, block_idx as usize, &mut [0])?.len() as u32 / 4;
                    Ok(())
                })
            })
        })?;
        Ok(sizes)
    }
}

/// Writes the blocks end to end, for as long as they fit, and returns the size of each.
fn encode_payload<B: Bits>(
    codec: &dyn Codec<B>,
    view: &View<B>,
    mut payload: &mut [u8],
) -> Result<Vec<u16>> {
    let (n_blocks, block_len) = (view.map.tiling.n_blocks(), view.map.tiling.block_len());
    let task_blocks = (TASK_LEN / block_len).min(n_blocks).max(1);
    let n_tasks = match rayon::current_num_threads() {
        // Rayon runs a single task on the calling thread.
        1 => 1,
        n_threads => (n_threads * TASKS_PER_THREAD).min(n_blocks / task_blocks).max(1),
    };
    let mut workers = memory::collect(
        (0..n_tasks).map(|_| Worker { encoder: codec.encoder(), buffer: Vec::new() }),
    )?;
    let mut block_words = memory::zeroed(n_blocks)?;

    for (wave_idx, sizes) in block_words.chunks_mut(n_tasks * task_blocks).enumerate() {
        let tasks = sizes.par_chunks_mut(task_blocks).zip(&mut workers).enumerate();
        let parts: Vec<&[u8]> = tasks
            .map(|(task_idx, (sizes, worker))| {
                let first_block = (wave_idx * n_tasks + task_idx) * task_blocks;
                in_default_float_mode(move || worker.encode(view, first_block, sizes))
            })
            .collect::<Result<_>>()?;
        let place = |part: &&[u8]| payload.split_off_mut(..part.len());
        let places: Vec<&mut [u8]> = parts.iter().map_while(place).collect();
        places.into_par_iter().zip(parts).for_each(|(place, part)| place.copy_from_slice(part));
    }
    Ok(block_words)
}

/// What a task needs, kept from wave to wave.
struct Worker<'a, B> {
    encoder: Box<dyn BlockEncoder<B> + 'a>,
    buffer: Vec<Word>,
}

impl<B: Bits> Worker<'_, B> {
    /// Encodes a block for each of `sizes`, from `first_block` on, and returns their bytes.
    fn encode(&mut self, view: &View<B>, first_block: usize, sizes: &mut [u16]) -> Result<&[u8]> {
        let tiling = &view.map.tiling;
        let room = raw_words::<B>(tiling.block_len()) + Writer::SLACK;
        let mut end = 0;
        for (block_idx, size) in (first_block..).zip(sizes) {
            let len = self.buffer.len().max(end + room);
            memory::resize(&mut self.buffer, len)?;
            let n_words =
                self.encoder.encode(view, &tiling.block(block_idx), &mut self.buffer[end..]);
            *size = n_words as u16;
            end += n_words;
        }
        Ok(self.buffer[..end].as_flattened())
    }
}
