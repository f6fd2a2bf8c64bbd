//! What the host and the array kernels must agree on. `array/abi.cuh` is generated from this file.

use std::{array, iter::zip, ops::Range};

use bytemuck::Zeroable;
use warpfuse_plan::{
    Access, Addressing, Descriptor, Error, Fills, Header, Layout, MAX_COMPONENTS, MAX_RANK, Result,
    Tiling, Tolerance, block, header, index, survey, wide,
};

use super::SegmentCopy;
use super::kernel::{CTA_STATE_BYTES, MAX_WARPS, WIDE_STAGE_BYTES, max_tiles};
use warpfuse_plan::shared_struct;

shared_struct! {
    /// What a survey of the values can decide.
    pub(super) struct Settled {
        /// The absolute bound.
        bound: f64,
        /// The bits of the least and the greatest valid value.
        extremes: [u64; 2],
    }
}

shared_struct! {
    /// Every run-time value of a launch but its addresses. Triples are `[z, y, x]`.
    pub struct Params {
        /// As far as the host knows it. If the bound is relative, this has its fraction.
        settled: Settled,
        /// The fraction of a pointwise bound.
        pointwise: f64,
        /// The bits of the fill values.
        fills: [u64; Fills::MAX_LEN],
        n_fills: u32,
        is_relative: u32,
        /// Whether the spec allows no bound.
        is_lossless: u32,
        has_extremes: u32,
        needs_survey: u32,
        /// Whether the survey leaves out zeros.
        is_padded: u32,
        /// The most tiles that the single pass can cut the blocks into.
        pub(super) max_tiles: u32,
        pub(super) n_blocks: u32,
        /// The blocks that a region or a sample lists.
        pub(super) n_listed: u32,
        /// The words of the header that every frame of the descriptor has.
        fixed_header_words: u32,
        /// Blocks along each axis.
        counts: [u32; 3],
        /// To divide by `counts[1]`, `counts[2]` or `n_components`, multiply by these and shift right by those.
        count_reciprocals: [u32; 3],
        count_shifts: [u32; 3],
        /// The extents of the last block along each axis.
        last_extents: [u32; 3],
        /// The number of axes that were folded into one but have no common stride, or 0.
        n_unfolded: u32,
        n_components: u32,
        /// In elements.
        strides: [i64; 3],
        /// The array's values if they fill the memory from the first on, in any order, or else 0.
        n_consecutive: u64,
        /// The words of `header`.
        pub(super) header_words: u64,
        /// The words of that header and of the index.
        pub(super) payload_at: u64,
        /// How many elements each component lies after the first of its point.
        component_offsets: [i64; MAX_COMPONENTS],
        /// Fastest first.
        unfolded_extents: [u64; MAX_RANK],
        unfolded_strides: [i64; MAX_RANK],
        /// 2^64 − 1 divided by each of those extents, rounded down.
        unfolded_reciprocals: [u64; MAX_RANK],
        /// The header of a frame with no payload. Kernels fill in the length and what is settled.
        pub(super) header: [u32; header::MAX_LEN / 4],
    }
}

shared_struct! {
    /// The device addresses of a launch.
    pub struct Buffers {
        /// The array's first value.
        pub values: u64,
        /// The frame.
        pub frame: u64,
        /// The bytes in the frame's buffer.
        pub frame_capacity: u64,
        /// Scratch, which starts with a `Scratch`.
        pub scratch: u64,
        /// A `Status`.
        pub status: u64,
        /// Whether the rows of every block are dense and start on a multiple of 16 bytes.
        pub is_aligned: u64,
    }
}

shared_struct! {
    /// One array of a launch, with checked arguments.
    pub struct Job {
        pub(super) params: Params,
        pub(super) buffers: Buffers,
    }
}

shared_struct! {
    /// The start of scratch. Tile sizes or an index follow it.
    pub(super) struct Scratch {
        /// The number of tiles handed out. It is first so that its address needs no register.
        tickets: u32,
        unused: u32,
        /// The survey: the greatest distinct values, and the greatest of their negations.
        high_end: [u64; survey::DEPTH],
        low_end: [u64; survey::DEPTH],
        settled: Settled,
    }
}

shared_struct! {
    /// A region of the array, and where its values go. Axes go fastest first.
    pub(super) struct Box {
        rank: u64,
        /// The whole array's extents, and 2^64 − 1 divided by each, rounded down.
        extents: [u64; MAX_RANK],
        reciprocals: [u64; MAX_RANK],
        starts: [u64; MAX_RANK],
        lengths: [u64; MAX_RANK],
        /// Those of the output, in elements.
        strides: [i64; MAX_RANK],
    }
}

shared_struct! {
    /// What queued work leaves on the device for its caller.
    pub struct Status {
        /// The frame's length in bytes.
        pub(super) frame_len: u64,
        /// 0 for success, or a fault in the high half and the block it concerns in the low half.
        fault: u64,
        /// The bytes in the frame's buffer.
        frame_capacity: u64,
        reserved: u64,
    }
}

// A fault that explains the others has a greater number, since the greatest is the one kept.
const FAULT_BLOCK: u32 = 1;
const FAULT_INDEX: u32 = 2;
const FAULT_TRUNCATED: u32 = 3;
const FAULT_HEADER: u32 = 4;
const FAULT_OUTPUT_TOO_SMALL: u32 = 5;
const FAULT_INPUT_CHANGED: u32 = 6;

impl Params {
    /// The parameters for an array that lies as `addressing` says. Decoding reads the bound from the
    /// frame, and takes a lossless `tolerance`.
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

    /// The parameters and the words of scratch for weighing `blocks`, which must be some of the array's.
    /// The tolerance must be settled. Afterwards, the last words have the size of each block.
    pub fn for_sample(self, blocks: &[u32]) -> (Self, Vec<u32>) {
        let params = Self { n_listed: blocks.len() as u32, ..self };
        (params, [&[0; size_of::<Scratch>() / 4], blocks, blocks].concat())
    }

    /// The words of scratch that settling a tolerance needs.
    pub const SETTLING_WORDS: usize = size_of::<Scratch>() / 4;

    /// What `tolerance` comes to, given those words after the pass.
    pub fn settled_by(tolerance: Tolerance, scratch: &[u32; Self::SETTLING_WORDS]) -> Tolerance {
        let Scratch { settled, .. } = bytemuck::pod_read_unaligned(bytemuck::cast_slice(scratch));
        tolerance.settled_as(settled.bound, settled.extremes)
    }

    /// Whether the values must be surveyed first.
    pub fn needs_survey(&self) -> bool {
        self.needs_survey != 0
    }

    /// Whether every row of every block is dense and 16-byte aligned if the array's first is.
    pub(super) fn keeps_alignment(&self, value_size: usize) -> bool {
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

impl Box {
    /// The box with these `ranges` of an array of `shape`. All three go slowest axis first.
    pub(super) fn new(shape: &[usize], ranges: &[Range<usize>], strides: &[isize]) -> Self {
        let mut region = Self { rank: ranges.len() as u64, ..Self::zeroed() };
        let axes = shape.iter().zip(ranges).zip(strides).rev();
        for (i, ((&extent, range), &stride)) in axes.enumerate() {
            region.extents[i] = extent as u64;
            region.reciprocals[i] = u64::MAX / extent.max(1) as u64;
            region.starts[i] = range.start as u64;
            region.lengths[i] = range.len() as u64;
            region.strides[i] = stride as i64;
        }
        region
    }
}

impl Status {
    /// The frame's length, or what went wrong.
    pub fn result(&self) -> Result<usize> {
        self.result_from_block(0)
    }

    /// The same for a part of a larger frame, in which its first block is `first_block`.
    pub fn result_from_block(&self, first_block: usize) -> Result<usize> {
        let (needed, available) = (self.frame_len, self.frame_capacity);
        let block_idx = first_block + self.fault as u32 as usize;
        Err(match (self.fault >> 32) as u32 {
            0 if self.frame_len != 0 => return Ok(self.frame_len as usize),
            FAULT_BLOCK => Error::Corrupt(format!("block {block_idx} is malformed")),
            FAULT_INDEX => Error::Corrupt(format!("its index misplaces block {block_idx}")),
            FAULT_TRUNCATED => Error::Truncated { needed, available },
            FAULT_HEADER => Error::Corrupt("its header does not match the descriptor".into()),
            FAULT_OUTPUT_TOO_SMALL => Error::OutputTooSmall { needed, available },
            FAULT_INPUT_CHANGED => Error::InvalidArgument(format!(
                "block {block_idx} of the input changed between measuring and packing"
            )),
            _ => Error::InvalidArgument("no call has written this status".into()),
        })
    }
}

/// The text of `array/abi.cuh`.
pub(super) fn header() -> String {
    // A byte for each slot.
    let samples = |shape: usize| u32::from_le_bytes(block::SAMPLES[shape].map(|slot| slot as u8));
    let constants = [
        ("HEAD_CODER", block::HEAD_CODER),
        ("HEAD_OUTER", block::HEAD_OUTER),
        ("HEAD_EXCEPTIONS", block::HEAD_EXCEPTIONS),
        ("HEAD_SHARED_EXCEPTION", block::HEAD_SHARED_EXCEPTION),
        ("HEAD_FIRST_AXES_SHIFT", block::HEAD_FIRST_AXES_SHIFT),
        ("HEAD_SECOND_AXES_SHIFT", block::HEAD_SECOND_AXES_SHIFT),
        ("HEAD_ORIGIN", block::HEAD_ORIGIN),
        ("HEAD_ADAPTIVE", block::HEAD_ADAPTIVE),
        ("HEAD_COMMON", block::HEAD_COMMON),
        ("HEAD_FORM", block::HEAD_FORM),
        ("HEAD_PACKED", block::HEAD_PACKED),
        ("HEAD_SECOND_MASK", block::HEAD_SECOND_MASK),
        ("HEAD_LOSSLESS", block::HEAD_LOSSLESS),
        ("HEAD_GAP", block::HEAD_GAP),
        ("HEAD_PLANES", block::HEAD_PLANES),
        ("FORM_SHIFT", block::FORM_SHIFT),
        ("FORM_WHOLE", block::FORM_WHOLE),
        ("FORM_NEGATIVE_ZERO", block::FORM_NEGATIVE_ZERO),
        ("FORM_GAP_SHIFT", block::FORM_GAP_SHIFT),
        ("MARKER_BINADES", block::MARKER_BINADES),
        ("MIXED_BRICK_COST", block::MIXED_BRICK_COST as u32),
        ("FULL_BRICK_COST", block::FULL_BRICK_COST as u32),
        ("MIN_HOLES", block::MIN_HOLES as u32),
        ("ZERO_VOTES", block::ZERO_VOTES),
        ("MAX_CENTRED_RANGE", block::MAX_CENTRED_RANGE),
        ("CENTRE_PENALTY", block::CENTRE_PENALTY),
        ("FROM_PEAK", block::Origin::Peak as u32),
        ("FROM_GREATEST", block::Origin::Greatest as u32),
        ("FROM_LEAST", block::Origin::Least as u32),
        ("FROM_CENTRE", block::Origin::Centre as u32),
        ("WIDE_BLOCK_WORDS", wide::BLOCK_BYTES as u32 / 4),
        ("WIDE_STAGE_WORDS", WIDE_STAGE_BYTES / 4),
        ("MAX_CODE_BITS", wide::MAX_CODE_BITS),
        ("TAIL_CODED", wide::TAIL_CODED),
        ("TAIL_RESERVED", wide::TAIL_RESERVED),
        ("TAIL_LOW_BITS_SHIFT", wide::TAIL_LOW_BITS_SHIFT),
        ("TAIL_WIDTH_SHIFT", wide::TAIL_WIDTH_SHIFT),
        ("TAIL_LEAST_SHIFT", wide::TAIL_LEAST_SHIFT),
        ("MAX_PATCHED_VECTORS", wide::MAX_PATCHED_VECTORS),
        ("MAX_SURE_PATCHES", wide::MAX_SURE_PATCHES),
        ("MAX_SURE_ZEROS", wide::MAX_SURE_ZEROS),
        ("AXIS_BONUS", block::AXIS_BONUS),
        ("SMOOTH_MARGIN", block::SMOOTH_MARGIN),
        ("ORDER_MARGIN", block::ORDER_MARGIN),
        ("FIRST_ORDER_BONUS", block::FIRST_ORDER_BONUS),
        ("LINE_SAMPLES", samples(0)),
        ("SQUARE_SAMPLES", samples(1)),
        ("CUBE_SAMPLES", samples(2)),
        ("GROUP_BLOCKS", index::GROUP_BLOCKS as u32),
        ("GROUP_WORDS", index::GROUP_LEN as u32 / 4),
        ("FLAG_FILL", header::FLAG_FILL),
        ("FLAG_EXTREMES", header::FLAG_EXTREMES),
        ("FURTHER_FILLS_SHIFT", header::FURTHER_FILLS_SHIFT),
        ("KNOWN_FLAGS", header::KNOWN_FLAGS),
        ("FLAGS_WORD", header::FLAGS_AT as u32 / 4),
        ("FRAME_LEN_WORD", header::FRAME_LEN_AT as u32 / 4),
        ("BOUND_WORD", header::BOUND_AT as u32 / 4),
        ("SHAPE_WORD", header::SHAPE_AT as u32 / 4),
        ("SURVEY_DEPTH", survey::DEPTH as u32),
        ("MIN_DISTANCE", survey::MIN_DISTANCE),
        ("SURE_GAP", survey::SURE_GAP),
        ("MIN_LONE_MARKER", survey::MIN_LONE_MARKER),
        ("FAULT_BLOCK", FAULT_BLOCK),
        ("FAULT_INDEX", FAULT_INDEX),
        ("FAULT_TRUNCATED", FAULT_TRUNCATED),
        ("FAULT_HEADER", FAULT_HEADER),
        ("FAULT_OUTPUT_TOO_SMALL", FAULT_OUTPUT_TOO_SMALL),
        ("FAULT_INPUT_CHANGED", FAULT_INPUT_CHANGED),
        ("MAX_WARPS", MAX_WARPS),
        ("CTA_STATE_BYTES", CTA_STATE_BYTES),
    ];
    let declare = |(name, value): (&str, u32)| match value {
        ..=0xfff => format!("constexpr u32 {name} = {value};\n"),
        _ => format!("constexpr u32 {name} = {value:#x};\n"),
    };
    let customary = survey::CUSTOMARY.map(|whole| whole.to_string()).join(", ");
    let parts = [
        "// Generated by warpfuse from the host's definitions.\n#pragma once\n#include \"types.cuh\"\n",
        "namespace warpfuse {\n",
        &constants.map(declare).concat(),
        &format!("#define CUSTOMARY_MARKERS {{{customary}}}\n"),
        &Settled::cuda(),
        &Params::cuda(),
        &Buffers::cuda(),
        &Job::cuda(),
        &Scratch::cuda(),
        &Box::cuda(),
        &SegmentCopy::cuda(),
        &Status::cuda(),
        "}  // namespace warpfuse\n",
    ];
    parts.join("\n")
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
