//! The array kernels, and the geometry that they are launched with. None of it affects a frame.

use std::fmt;

use warpfuse_plan::transform::MAX_CODED_WORDS;
use warpfuse_plan::{Codec, Descriptor, Quantiser, Tiling, WarpFusionSpec, wide};

use super::{copies::Direction, tables};

/// The most warps in a CTA of the single-pass kernel.
pub(super) const MAX_WARPS: u32 = 16;
/// The fewest warps in any CTA. Scratch is sized for the most tiles that this allows.
const MIN_WARPS: u32 = 2;
/// The warps in a CTA that compresses small arrays.
const NARROW_WARPS: u32 = 4;
/// The neighbouring warps that store their cubes together, as `array/tile.cuh` describes. A CTA has
/// a multiple of this many warps, unless its warps store the components of points.
pub(super) const WARPS_IN_A_TEAM: u32 = 2;
/// The shared memory before the first stage.
pub(super) const CTA_STATE_BYTES: u32 = 1024;
/// A wide block's stage has room after it for a decoder's table, and for a vector of each lane.
pub(super) const WIDE_STAGE_BYTES: u32 =
    (wide::BLOCK_BYTES + (1 << wide::MAX_CODE_BITS) + wide::N_STREAMS * wide::VECTOR_BYTES) as u32;

/// An entry point of the generated source. Each takes one array, and has a second form that takes a
/// list of arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kernel {
    /// Finds the few least and greatest values.
    Survey,
    /// Turns those into the extremes and an absolute bound.
    Settle,
    /// Writes a frame in one pass.
    Compress,
    /// Finds the size of every block.
    Rate,
    /// Turns those sizes into offsets.
    Scan,
    /// Writes a frame at those offsets.
    Pack,
    /// Decodes a frame.
    Decompress,
    /// Decodes a region of a frame.
    Region,
}

/// The size of one CTA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cta {
    /// Its threads.
    pub n_threads: u32,
    /// Its dynamic shared memory.
    pub shared_bytes: u32,
    /// The blocks that it works on at once, which make a *tile*.
    n_blocks: u32,
}

/// The warps in a CTA, and the CTAs that registers must leave room for on a multiprocessor.
pub(super) struct Tuning {
    pub n_warps: u32,
    pub resident_ctas: u32,
}

/// The most tiles that an array's blocks can make.
pub(super) fn max_tiles(descriptor: &Descriptor) -> usize {
    let n_blocks = Tiling::of(descriptor).n_blocks();
    match Codec::of(descriptor.spec()) {
        Codec::Bricks(..) | Codec::Wide(..) => n_blocks.div_ceil(MIN_WARPS as usize),
        Codec::Transform(..) => n_blocks,
    }
}

impl Cta {
    /// A CTA with a block and `warp_bytes` of shared memory for each warp.
    fn of_warps(n_warps: u32, warp_bytes: u32) -> Self {
        let shared_bytes = CTA_STATE_BYTES + n_warps * warp_bytes;
        Self { n_threads: 32 * n_warps, shared_bytes, n_blocks: n_warps }
    }
}

impl Kernel {
    /// Every kernel.
    #[doc(hidden)]
    pub const ALL: [Self; 8] = [
        Self::Survey,
        Self::Settle,
        Self::Compress,
        Self::Rate,
        Self::Scan,
        Self::Pack,
        Self::Decompress,
        Self::Region,
    ];

    /// The kernels that the library also launches in their form for a list.
    pub const FOR_LISTS: [Self; 4] = [Self::Survey, Self::Settle, Self::Compress, Self::Decompress];

    /// Whether a spec has this kernel. A lossless one surveys nothing.
    pub fn serves(self, spec: &WarpFusionSpec) -> bool {
        !(spec.is_lossless() && matches!(self, Self::Survey | Self::Settle))
    }

    /// The name of the `__global__` function.
    pub fn entry(self) -> String {
        format!("warpfuse_{self}")
    }

    /// The name of its form for a list, in a [`list_source`](super::list_source).
    pub fn list_entry(self) -> String {
        format!("warpfuse_{self}_list")
    }

    /// The CTA to launch with on a device that gives a CTA at most `shared_limit` bytes.
    #[doc(hidden)]
    pub fn cta(self, spec: &WarpFusionSpec, shared_limit: u32) -> Cta {
        match Codec::of(spec) {
            Codec::Bricks(..) => {
                let raw_bytes = 32 * spec.elems_per_lane() * spec.dtype().size();
                self.cta_of_warps(spec, raw_bytes as u32, shared_limit)
            }
            Codec::Wide(..) => self.cta_of_warps(spec, WIDE_STAGE_BYTES, shared_limit),
            Codec::Transform(..) => self.cta_of_transform(spec),
        }
    }

    /// A transform's CTA, which works on one block and fits every device.
    fn cta_of_transform(self, spec: &WarpFusionSpec) -> Cta {
        let stage = (MAX_CODED_WORDS * spec.dtype().size().max(4)) as u32;
        let n_bytes = match self {
            Self::Survey | Self::Settle | Self::Scan => 0,
            Self::Compress => tables::WORKSPACE_LEN + 2 * stage,
            Self::Rate | Self::Pack => tables::WORKSPACE_LEN + stage,
            Self::Decompress | Self::Region => {
                tables::WORKSPACE_LEN - tables::SPARE_LEN + stage + 4 * tables::READER_SLACK
            }
        };
        let n_threads = 32 * self.tuning(spec).n_warps;
        Cta { n_threads, shared_bytes: CTA_STATE_BYTES + n_bytes, n_blocks: 1 }
    }

    /// A CTA with a block for each warp. It has the tuned number of warps, or as many as shared
    /// memory has room for.
    fn cta_of_warps(self, spec: &WarpFusionSpec, stage_bytes: u32, shared_limit: u32) -> Cta {
        let n_stages = match self {
            Self::Settle | Self::Scan => 0,
            Self::Compress => 2,
            Self::Survey | Self::Rate | Self::Pack | Self::Decompress | Self::Region => 1,
        };
        let warp_bytes = n_stages * stage_bytes;
        let room = shared_limit.saturating_sub(CTA_STATE_BYTES).checked_div(warp_bytes);
        let n_warps = self.tuning(spec).n_warps.min(room.unwrap_or(u32::MAX)).max(MIN_WARPS);
        // The warps that have the components of the same points store them together.
        let stores_points =
            self == Self::Decompress && (2..=n_warps as usize).contains(&spec.n_components());
        let n_together = if stores_points { spec.n_components() as u32 } else { WARPS_IN_A_TEAM };
        Cta::of_warps(n_warps - n_warps % n_together, warp_bytes)
    }

    /// The CTA for arrays of at most `n_blocks` each, and about how many of those the device holds.
    ///
    /// Compressing an array that leaves most of the device idle is a chain of waits for memory.
    /// Narrow CTAs spread it over more multiprocessors, and in a batch they hide each other's
    /// waits.
    pub(super) fn fit(self, n_blocks: u32, (cta, resident_ctas): (Cta, u32)) -> (Cta, u32) {
        let resident_blocks = resident_ctas.saturating_mul(cta.n_blocks);
        if self != Self::Compress || cta.n_blocks <= NARROW_WARPS || n_blocks > resident_blocks / 2
        {
            return (cta, resident_ctas);
        }
        let warp_bytes = (cta.shared_bytes - CTA_STATE_BYTES) / cta.n_blocks;
        (Cta::of_warps(NARROW_WARPS, warp_bytes), resident_blocks / NARROW_WARPS)
    }

    /// The CTAs for an array of `n_blocks`, on a device that holds `resident_ctas` of them at once.
    /// The array and those after it in the launch have `n_blocks_left`.
    pub(super) fn n_ctas(
        self,
        (n_blocks, n_blocks_left): (u32, u64),
        cta: Cta,
        resident_ctas: u32,
    ) -> u32 {
        let (n_tiles, resident_ctas) = (n_blocks.div_ceil(cta.n_blocks), resident_ctas.max(1));
        match self {
            Self::Settle | Self::Scan => 1,
            // These CTAs take tile after tile. An array gets twice the share of the resident CTAs
            // that it has of the blocks that are left. So the CTAs of early arrays live long, and
            // those of the last arrays end together.
            Self::Survey | Self::Compress => {
                let share =
                    (2 * u64::from(resident_ctas) * u64::from(n_blocks)).div_ceil(n_blocks_left);
                n_tiles.min(resident_ctas).min(share as u32)
            }
            Self::Rate | Self::Pack | Self::Decompress | Self::Region => n_tiles,
        }
    }

    /// Chosen by sweeps on an H100, on the standard run of `docs/performance.md`. Lossless decoders
    /// gain more from further warps than they lose by spilling a few registers.
    pub(super) fn tuning(self, spec: &WarpFusionSpec) -> Tuning {
        // For values of 8 bytes, of 4, and of fewer. Widening those takes a few more registers.
        let by_size = match (Codec::of(spec), self) {
            (_, Self::Settle) => [(MIN_WARPS, 1); 3],
            (_, Self::Scan) => [(32, 1); 3],
            (_, Self::Survey) => [(4, 3), (4, 6), (4, 6)],
            (Codec::Wide(..), Self::Compress) => [(4, 3); 3],
            (Codec::Wide(..), Self::Decompress) => [(2, 11); 3],
            (Codec::Wide(..), Self::Rate | Self::Pack | Self::Region) => [(4, 3); 3],
            (Codec::Bricks(Quantiser::Exact, ..), Self::Compress) => [(4, 3), (8, 2), (6, 2)],
            (Codec::Bricks(Quantiser::Exact, ..), Self::Decompress) => {
                let is_line = spec.predictor().block_shape().rank() == 1;
                [(2, if is_line { 10 } else { 8 }), (4, 7), (4, 6)]
            }
            (Codec::Bricks(Quantiser::Exact, ..), Self::Rate | Self::Pack | Self::Region) => {
                [(4, 2), (4, 4), (4, 3)]
            }
            (Codec::Bricks(..), Self::Compress) => [(6, 2), (10, 2), (8, 2)],
            (Codec::Bricks(..), Self::Decompress) => [(4, 4), (4, 8), (8, 4)],
            (Codec::Bricks(..), Self::Rate | Self::Pack | Self::Region) => [(4, 3), (4, 5), (4, 4)],
            (Codec::Transform(..), Self::Compress | Self::Rate | Self::Pack) => {
                [(4, 3), (4, 5), (4, 5)]
            }
            (Codec::Transform(..), Self::Decompress | Self::Region) => [(4, 5), (4, 8), (4, 8)],
        };
        let (n_warps, resident_ctas) = by_size[(8 / spec.dtype().size()).ilog2().min(2) as usize];
        Tuning { n_warps, resident_ctas }
    }

    /// Which way it moves the array's blocks, if it touches them.
    pub(super) fn direction(self) -> Option<Direction> {
        match self {
            Self::Settle | Self::Scan => None,
            Self::Decompress | Self::Region => Some(Direction::Store),
            Self::Survey | Self::Compress | Self::Rate | Self::Pack => Some(Direction::Load),
        }
    }

    /// The header that holds the kernel's body.
    pub(super) fn header(self) -> &'static str {
        match self {
            Self::Survey => "array/survey.cuh",
            Self::Settle => "array/markers.cuh",
            Self::Compress => "array/single_pass.cuh",
            Self::Rate | Self::Scan | Self::Pack => "array/two_pass.cuh",
            Self::Decompress | Self::Region => "array/decompress.cuh",
        }
    }
}

impl fmt::Display for Kernel {
    /// Writes the name of the kernel's body.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Survey => "survey",
            Self::Settle => "settle",
            Self::Compress => "compress",
            Self::Rate => "rate",
            Self::Scan => "scan",
            Self::Pack => "pack",
            Self::Decompress => "decompress",
            Self::Region => "region",
        })
    }
}
