//! Frames to boxes of their arrays.

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use warpfuse_plan::{Element, Error, Header, Layout, Region, Result, Run, Tiling};

use super::codec::{Codec, codec_of};
use super::{PredictorTwin, compress::TASK_LEN, view::SharedBuffer};
use crate::{
    bits::{Bits, with_bits},
    in_default_float_mode,
};

/// Decodes `blocks`, each given as its number and its bytes, and puts those of their values that
/// lie in `region` at the positions that `layout` gives for the region's shape in `out`. Touches no
/// others.
///
/// The region is complete once all its [blocks](Region::blocks) have been given, in one call or in
/// several. Nothing else of the frame is needed but its header.
///
/// # Errors
/// If `T`, the region, the layout or the twin does not fit the header, if the numbers do not rise
/// or are not the frame's, or [`Error::Corrupt`], which names the first damaged block. Other blocks
/// may have been written by then.
pub fn decompress_region<T: Element>(
    header: &Header,
    region: &Region,
    blocks: &[(u32, &[u8])],
    out: &mut [T],
    layout: &Layout,
    twin: Option<&PredictorTwin>,
) -> Result<()> {
    header.descriptor.check_element::<T>()?;
    let (offset, strides) = region.placement(layout, out.len())?;
    let tiling = Tiling::of(&header.descriptor);
    Job { header, tiling, region, blocks, offset, strides, twin }.run(cast_slice_mut(out))
}

struct Job<'a> {
    header: &'a Header,
    tiling: Tiling,
    region: &'a Region,
    blocks: &'a [(u32, &'a [u8])],
    offset: usize,
    strides: Vec<isize>,
    twin: Option<&'a PredictorTwin>,
}

impl Job<'_> {
    fn run(&self, out: &mut [u8]) -> Result<()> {
        self.check()?;
        if self.region.n_values() == 0 {
            return Ok(());
        }
        in_default_float_mode(|| {
            with_bits!(self.header.descriptor.spec().dtype(), B => {
                let out = SharedBuffer::<B>::new(cast_slice_mut(out));
                self.decode(&*codec_of(self.header, false, self.twin)?, &out)
            })
        })
    }

    fn check(&self) -> Result<()> {
        let n_blocks = self.tiling.n_blocks();
        let flaw = if *self.region.descriptor() != self.header.descriptor {
            "the region was made for another array".into()
        } else if !self.blocks.is_sorted_by(|a, b| a.0 < b.0)
            || self.blocks.last().is_some_and(|last| last.0 as usize >= n_blocks)
        {
            format!("the blocks' numbers must rise, and be below {n_blocks}")
        } else if let Some((idx, _)) = self.blocks.iter().find(|block| block.1.len() % 4 != 0) {
            format!("block {idx} is not a whole number of words")
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(flaw))
    }

    fn decode<B: Bits>(&self, codec: &dyn Codec<B>, out: &SharedBuffer<B>) -> Result<()> {
        let tasks = self.blocks.par_chunks(TASK_LEN / self.tiling.block_len());
        let first_error = tasks.find_map_first(|blocks| {
            // SAFETY: The numbers rise, so no other task has these blocks.
            in_default_float_mode(|| unsafe { self.decode_blocks(codec, blocks, out) }.err())
        });
        first_error.map_or(Ok(()), Err)
    }

    /// # Safety
    /// No other thread may be storing the blocks.
    unsafe fn decode_blocks<B: Bits>(
        &self,
        codec: &dyn Codec<B>,
        blocks: &[(u32, &[u8])],
        out: &SharedBuffer<B>,
    ) -> Result<()> {
        let (mut decoder, mut runs) = (codec.decoder(), [const { Vec::new() }; 3]);
        for &(block_idx, bytes) in blocks {
            let (block, words) = (self.tiling.block(block_idx as usize), bytes.as_chunks().0);
            let Some(delta) = self.region.component_delta(&block, &self.strides) else { continue };
            let values = decoder.decode(&block, words, words.len());
            let values = values.map_err(|fault| fault.in_block(block_idx as usize))?;
            for (axis, runs) in runs.iter_mut().enumerate() {
                runs.clear();
                runs.extend(self.region.runs(&block, axis, &self.strides));
            }
            // SAFETY: The caller gave this thread the block.
            unsafe { self.store(&runs, delta, values, out) };
        }
        Ok(())
    }

    /// Copies out the values of a block that its runs along z, y and x name. Its component moves
    /// them all by `delta`.
    ///
    /// # Safety
    /// No other thread may be storing the block.
    unsafe fn store<B: Bits>(
        &self,
        runs: &[Vec<Run>; 3],
        delta: isize,
        values: &[B],
        out: &SharedBuffer<B>,
    ) {
        let [_, height, width] = self.tiling.block;
        for (z, z_delta) in runs[0].iter().flat_map(steps) {
            for (y, y_delta) in runs[1].iter().flat_map(steps) {
                let row = &values[(z * height + y) * width..];
                let write = |x_delta: isize, values: &[B]| {
                    let at = self.offset.wrapping_add_signed(delta + z_delta + y_delta + x_delta);
                    // SAFETY: The placement gives each value of the region a position of its own,
                    // and the caller has this block's values alone.
                    unsafe { out.write(at, values) };
                };
                for run in &runs[2] {
                    if run.stride == 1 {
                        write(run.delta, &row[run.in_block.clone()]);
                    } else {
                        steps(run).for_each(|(x, delta)| write(delta, &row[x..=x]));
                    }
                }
            }
        }
    }
}

/// Each position of a run in the block, and what it adds to the position in the buffer.
fn steps(run: &Run) -> impl Iterator<Item = (usize, isize)> {
    run.in_block.clone().zip(0..).map(|(at, i)| (at, run.delta + i * run.stride))
}
