//! Works out a launch's [`Params`] from an array's descriptor, tolerance and layout.

use std::{array, iter::zip, ops::Range};

use bytemuck::Zeroable;
use warpfuse_plan::{
    Access, Addressing, Descriptor, Header, Layout, Result, Tiling, Tolerance, header, index,
};

use super::{Box, Params, Scratch, Settled};
use crate::array::kernel::max_tiles;

impl Params {
    /// The parameters for an array that lies as `addressing` says. Decoding reads the bound from
    /// the frame, and takes a lossless `tolerance`.
    pub fn new(descriptor: &Descriptor, tolerance: &Tolerance, addressing: &Addressing) -> Self {
        let tiling = Tiling::of(descriptor);
        let (guarantee, fraction) = (tolerance.guarantee(), tolerance.fraction());
        let bound = fraction.unwrap_or(guarantee.bound);
        let header = Header::new(descriptor.clone(), guarantee, 0).to_bytes();

        // A descriptor has fewer than 2³¹ blocks, so the counts fit wherever there are any.
        let divisions = [tiling.counts[1], tiling.counts[2], tiling.n_components].map(division_by);
        let mut params = Self {
            settled: Settled { bound, extremes: guarantee.extremes.unwrap_or_default() },
            pointwise: guarantee.pointwise,
            n_components: tiling.n_components as u32,
            component_offsets: array::from_fn(|idx| addressing.component_offset(idx) as i64),
            n_fills: guarantee.fills.len() as u32,
            is_lossless: descriptor.spec().is_lossless().into(),
            is_relative: fraction.is_some().into(),
            has_extremes: guarantee.extremes.is_some().into(),
            needs_survey: tolerance.needs_survey().into(),
            is_padded: tolerance.is_padded().into(),
            max_tiles: max_tiles(descriptor) as u32,
            n_blocks: tiling.n_blocks() as u32,
            counts: tiling.counts.map(|n_blocks| n_blocks as u32),
            count_reciprocals: divisions.map(|(reciprocal, _)| reciprocal),
            count_shifts: divisions.map(|(_, shift)| shift),
            n_consecutive: n_consecutive(&tiling, addressing),
            last_extents: [0, 1, 2].map(|axis| {
                (tiling.extents[axis].saturating_sub(1) % tiling.block[axis] + 1) as u32
            }),
            n_unfolded: addressing.unfolded().len() as u32,
            strides: addressing.strides().map(|stride| stride as i64),
            header_words: header.len() as u64 / 4,
            fixed_header_words: header::fixed_len(descriptor) as u32 / 4,
            payload_at: (header.len() + index::len(tiling.n_blocks())) as u64 / 4,
            ..Self::zeroed()
        };
        params.fills[..guarantee.fills.len()].copy_from_slice(&guarantee.fills);
        for (i, axis) in addressing.unfolded().iter().enumerate() {
            params.unfolded_extents[i] = axis.extent as u64;
            params.unfolded_strides[i] = axis.stride as i64;
            params.unfolded_reciprocals[i] = u64::MAX / axis.extent as u64;
        }
        bytemuck::cast_slice_mut(&mut params.header)[..header.len()].copy_from_slice(&header);
        params
    }

    /// The parameters and the content of scratch for decoding `blocks` into a region's view, whose
    /// `strides` go slowest axis first like its `ranges`.
    pub fn for_region(
        descriptor: &Descriptor,
        ranges: &[Range<usize>],
        strides: &[isize],
        blocks: &[u32],
    ) -> Result<(Self, Vec<u8>)> {
        let tolerance = Tolerance::lossless(descriptor.spec().dtype());
        let whole =
            Addressing::new(descriptor, &Layout::Dense, descriptor.n_values(), Access::Read)?;
        let region = Box::new(descriptor.shape(), ranges, strides);
        let params =
            Self { n_listed: blocks.len() as u32, ..Self::new(descriptor, &tolerance, &whole) };
        Ok((params, [bytemuck::bytes_of(&region), bytemuck::cast_slice(blocks)].concat()))
    }

    /// The parameters and the initial words of scratch for finding the sizes of `blocks`, which
    /// must be some of the array's. The tolerance must be settled. After the pass, the last
    /// `blocks.len()` words of scratch have those sizes.
    pub fn for_sample(self, blocks: &[u32]) -> (Self, Vec<u32>) {
        let params = Self { n_listed: blocks.len() as u32, ..self };
        (params, [&[0; size_of::<Scratch>() / 4], blocks, blocks].concat())
    }

    /// The words of scratch that settling a tolerance needs.
    pub const SETTLING_WORDS: usize = size_of::<Scratch>() / 4;

    /// `tolerance` with the bound and the extremes that
    /// [`Pass::Settle`](crate::array::Pass::Settle) left in `scratch`.
    pub fn settled_by(tolerance: Tolerance, scratch: &[u32; Self::SETTLING_WORDS]) -> Tolerance {
        let Scratch { settled, .. } = bytemuck::pod_read_unaligned(bytemuck::cast_slice(scratch));
        tolerance.settled_as(settled.bound, settled.extremes)
    }

    /// Whether the values must be surveyed first.
    pub fn needs_survey(&self) -> bool {
        self.needs_survey != 0
    }

    /// Whether every row of every block is dense and 16-byte aligned if the array's first is.
    pub(in crate::array) fn keeps_alignment(&self, value_size: usize) -> bool {
        let [z, y, x] = self.strides;
        let starts = self.component_offsets.iter().fold(z | y, |all, offset| all | offset);
        self.n_unfolded == 0 && x == 1 && starts % (16 / value_size as i64) == 0
    }
}

/// A factor and a shift that divide any number of 31 bits exactly.
fn division_by(divisor: usize) -> (u32, u32) {
    let divisor = divisor.clamp(1, 1 << 31) as u64;
    let shift = 31 + divisor.next_power_of_two().ilog2();
    ((1u64 << shift).div_ceil(divisor) as u32, shift)
}

fn n_consecutive(tiling: &Tiling, addressing: &Addressing) -> u64 {
    let components = addressing.components().iter().map(|axis| (axis.stride, axis.extent));
    let mut axes = Vec::from_iter(zip(addressing.strides(), tiling.extents).chain(components));
    axes.sort_unstable();
    let mut long_axes = axes.into_iter().filter(|&(_, extent)| extent != 1);
    let span = long_axes.try_fold(1, |span: usize, (stride, extent)| {
        (stride == span as isize).then(|| span * extent)
    });
    span.unwrap_or(0) as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_factor_and_a_shift_divide_exactly() {
        let near_powers = (0..31).flat_map(|k| [(2 << k) - 1, 1 << k, (1 << k) + 1]);
        for divisor in near_powers.chain(1..2000u64) {
            let (factor, shift) = super::division_by(divisor as usize);
            let greatest = (1 << 31) - 1;
            let last_multiple = greatest / divisor * divisor;
            for n in [divisor - 1, divisor, last_multiple - 1, last_multiple, greatest] {
                assert_eq!((n * u64::from(factor)) >> shift, n / divisor, "{n} / {divisor}");
            }
        }
    }
}
