//! The structs that the host and the array kernels share. Their doc comments go into the generated
//! `array/abi.cuh` too.

mod cuda;
mod params;

use std::ops::Range;

use bytemuck::Zeroable;
use warpfuse_plan::{
    Error, Fills, MAX_COMPONENTS, MAX_RANK, Result, header, shared_struct, survey,
};

pub(super) use cuda::header_text;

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
