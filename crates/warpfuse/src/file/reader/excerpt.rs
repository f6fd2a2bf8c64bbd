//! A small frame made of some of the blocks of a large one.
//!
//! A block's bytes depend on its extents but not on its place. So dropping whole layers of blocks
//! along each axis leaves a valid frame, which any device can decode. A box of the file's array is
//! in general not a box of its frames, whose axes are folded, so the layers need not be neighbours.

use std::{
    array,
    io::{Read, Seek},
    iter,
    ops::Range,
};

use warpfuse_plan::{Descriptor, Header, Tiling, index, memory};

use crate::error::damaged;
use crate::file::{Result, pages::PageReader};

/// The blocks to keep of a frame. Every triple is `[z, y, x]`. All the components of a point are
/// kept, so `tiling` is the [joined](Tiling::joined) one.
pub(super) struct Excerpt {
    whole: Header,
    tiling: Tiling,
    /// Along each axis, the layers of blocks that are kept, in rising order.
    layers: [Vec<usize>; 3],
    /// The extents of what is kept.
    extents: [usize; 3],
}

impl Excerpt {
    /// The least excerpt of the frame with the header `whole` that has these `runs` of its values.
    pub(super) fn new(whole: Header, runs: impl Iterator<Item = Range<usize>>) -> Self {
        let (apart, tiling) =
            (Tiling::of(&whole.descriptor), Tiling::of(&whole.descriptor).joined());
        let mut is_kept = tiling.counts.map(|n_layers| vec![false; n_layers]);
        for (first, len) in runs.flat_map(|run| rows(&tiling, run)) {
            for (axis, len) in [1, 1, len].into_iter().enumerate() {
                let layer = |index| index / tiling.block[axis];
                is_kept[axis][layer(first[axis])..=layer(first[axis] + len - 1)].fill(true);
            }
        }
        let thickness = |axis: usize, layer: usize| {
            tiling.block[axis].min(tiling.extents[axis] - layer * tiling.block[axis])
        };
        let layers: [Vec<usize>; 3] = array::from_fn(|axis| {
            let kept: Vec<_> = (0..tiling.counts[axis]).filter(|&at| is_kept[axis][at]).collect();
            match kept[..] {
                // A last layer that is one point thick cannot be kept alone. A frame ignores an
                // axis of extent 1, so it would lay its blocks along other axes.
                [last] if last > 0 && apart.extents[axis] == last * apart.block[axis] + 1 => {
                    vec![last - 1, last]
                }
                _ => kept,
            }
        });
        let extents =
            array::from_fn(|axis| layers[axis].iter().map(|&at| thickness(axis, at)).sum());
        Self { whole, tiling, layers, extents }
    }

    pub(super) fn n_values(&self) -> usize {
        self.extents.iter().product()
    }

    /// Where one of the runs that it was made for lies among its values.
    pub(super) fn places(&self, run: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        rows(&self.tiling, run).map(|(first, len)| {
            let start = (0..3).fold(0, |start, axis| {
                let (index, block) = (first[axis], self.tiling.block[axis]);
                let n_layers_before = self.layers[axis].partition_point(|&at| at < index / block);
                start * self.extents[axis] + n_layers_before * block + index % block
            });
            start..start + len
        })
    }

    /// Reads its blocks from the frame at byte `frame_at` of a file, and makes them a frame.
    pub(super) fn fetch(
        &self,
        pages: &mut PageReader<impl Read + Seek>,
        frame_at: u64,
    ) -> Result<Vec<u8>> {
        let shape = Tiling::of(&self.whole.descriptor).shape_of(self.extents);
        let descriptor = Descriptor::new(self.whole.descriptor.spec().clone(), &shape)?;
        self.assemble(pages, frame_at, descriptor, 0..)
    }

    /// Like [`fetch`](Self::fetch), but the frame has the whole frame's shape, and the blocks that
    /// are not kept are empty. A GPU decodes the empty blocks in less time than it would take to
    /// find the places of values in a smaller frame.
    pub(super) fn fetch_in_place(
        &self,
        pages: &mut PageReader<impl Read + Seek>,
        frame_at: u64,
    ) -> Result<Vec<u8>> {
        self.assemble(pages, frame_at, self.whole.descriptor.clone(), self.blocks())
    }

    /// A frame of `descriptor` in which its blocks have the numbers `new_numbers`.
    fn assemble(
        &self,
        pages: &mut PageReader<impl Read + Seek>,
        frame_at: u64,
        descriptor: Descriptor,
        new_numbers: impl Iterator<Item = usize>,
    ) -> Result<Vec<u8>> {
        let offsets = self.block_offsets(pages, frame_at)?;
        let places = memory::collect(self.blocks().map(|idx| offsets[idx]..offsets[idx + 1]))?;
        let mut words = memory::zeroed(Tiling::of(&descriptor).n_blocks())?;
        places
            .iter()
            .zip(new_numbers)
            .for_each(|(at, idx)| words[idx] = ((at.end - at.start) / 4) as u16);

        let payload_len = words.iter().map(|&size| 4 * usize::from(size)).sum();
        let header = Header::new(descriptor, self.whole.guarantee, payload_len);
        let mut frame = memory::zeroed(header.payload_at())?;
        memory::reserve(&mut frame, payload_len)?;
        header.write_with_index(&words, &mut frame);
        pages.gather(&places, &mut frame)?;
        Ok(frame)
    }

    /// The numbers of its blocks in the whole frame.
    fn blocks(&self) -> impl Iterator<Item = usize> {
        let ([zs, ys, xs], [_, ny, nx]) = (&self.layers, self.tiling.counts);
        let rows = zs.iter().flat_map(move |z| ys.iter().map(move |y| z * ny + y));
        let n_components = self.whole.descriptor.spec().n_components();
        let joined = rows.flat_map(move |row| xs.iter().map(move |x| row * nx + x));
        joined.flat_map(move |idx| idx * n_components..(idx + 1) * n_components)
    }

    /// Where each block of the whole frame starts in the file, and where the last one ends.
    fn block_offsets(
        &self,
        pages: &mut PageReader<impl Read + Seek>,
        frame_at: u64,
    ) -> Result<Vec<u64>> {
        let [index_at, payload_at, end] =
            [self.whole.index_at(), self.whole.payload_at(), self.whole.frame_len]
                .map(|offset| frame_at + offset as u64);
        let (mut offsets, n_blocks) =
            (vec![payload_at], Tiling::of(&self.whole.descriptor).n_blocks());
        memory::reserve(&mut offsets, n_blocks)?;
        for size in index::block_words(pages.read(index_at..payload_at)?, n_blocks) {
            offsets.push(offsets[offsets.len() - 1] + 4 * u64::from(size));
        }
        if offsets.last() != Some(&end) {
            return Err(damaged("a frame's blocks do not fill it".into()));
        }
        Ok(offsets)
    }
}

/// Cuts a run of a frame's values where its rows end, into the first index and length of each part.
fn rows(tiling: &Tiling, mut run: Range<usize>) -> impl Iterator<Item = ([usize; 3], usize)> {
    let [_, ny, nx] = tiling.extents;
    iter::from_fn(move || {
        let first = run.next()?;
        run.start = run.start.next_multiple_of(nx).min(run.end);
        Some(([first / nx / ny, first / nx % ny, first % nx], run.start - first))
    })
}
