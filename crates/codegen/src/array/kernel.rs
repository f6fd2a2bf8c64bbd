//! The array kernels, and the geometry that they are launched with. None of it affects a frame.

use std::fmt;

use warpfuse_plan::transform::MAX_CODED_WORDS;
use warpfuse_plan::{Codec, Coder, Descriptor, Quantiser, Tiling, WarpFusionSpec, wide};

use super::{copies::Direction, tables};

/// The most warps in a CTA of the single-pass kernel.
pub(super) const MAX_WARPS: u32 = 16;
/// The fewest warps in any CTA. Scratch is sized for the most tiles that this allows.
const MIN_WARPS: u32 = 2;
/// The warps in a CTA that compresses small arrays, and in most that decode.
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
    /// Its `n_blocks` in a launch whose arrays all have rows that are aligned to 16 bytes.
    n_aligned_blocks: u32,
}

/// The most warps in a CTA, and the CTAs that registers must leave room for on a multiprocessor.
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
        Self { n_threads: 32 * n_warps, shared_bytes, n_blocks: n_warps, n_aligned_blocks: n_warps }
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
        Cta { n_threads, shared_bytes: CTA_STATE_BYTES + n_bytes, n_blocks: 1, n_aligned_blocks: 1 }
    }

    /// A CTA with a block for each warp. It has as many warps as are useful, within the launch
    /// bounds and shared memory.
    fn cta_of_warps(self, spec: &WarpFusionSpec, stage_bytes: u32, shared_limit: u32) -> Cta {
        let n_stages = match self {
            Self::Settle | Self::Scan => 0,
            Self::Compress => 2,
            Self::Survey | Self::Rate | Self::Pack | Self::Decompress | Self::Region => 1,
        };
        let warp_bytes = n_stages * stage_bytes;
        let room = shared_limit.saturating_sub(CTA_STATE_BYTES).checked_div(warp_bytes);
        let most = self.tuning(spec).n_warps.min(room.unwrap_or(u32::MAX)).max(MIN_WARPS);
        // The warps that have the components of the same points store them together.
        let stores_points =
            self == Self::Decompress && (2..=most as usize).contains(&spec.n_components());
        let n_together = if stores_points { spec.n_components() as u32 } else { WARPS_IN_A_TEAM };
        let [n_aligned_blocks, n_warps] = self
            .useful_warps(spec)
            .map(|n_warps| n_warps.clamp(n_together, most) / n_together * n_together);
        Cta { n_aligned_blocks, ..Cta::of_warps(n_warps, warp_bytes) }
    }

    /// The most warps that a CTA gains from, for aligned arrays and for others.
    ///
    /// A decoder's warps wait for each other before they store, so fewer are mostly faster. More
    /// join the short rows of unaligned cubes into longer runs. They also keep in step through the
    /// long code for `tight` cubes, which then misses the instruction cache less.
    fn useful_warps(self, spec: &WarpFusionSpec) -> [u32; 2] {
        const ANY: u32 = u32::MAX;
        let size = spec.dtype().size();
        if self != Self::Decompress || size < 4 {
            return [ANY; 2];
        }
        let is_cube = spec.predictor().block_shape().rank() == 3;
        match (is_cube && size == 4 && spec.n_components() == 1, spec.coder()) {
            (true, Coder::Tight) => [ANY; 2],
            (true, _) => [NARROW_WARPS, ANY],
            (false, _) => [NARROW_WARPS; 2],
        }
    }

    /// The CTA for arrays of at most `n_blocks` each, and about how many of those the device holds.
    ///
    /// Compressing an array that leaves most of the device idle is a chain of waits for memory.
    /// Narrow CTAs spread it over more multiprocessors, and in a batch they hide each other's
    /// waits. A decoder may get a narrower CTA too, if every array is aligned.
    pub(super) fn fit(
        self,
        n_blocks: u32,
        are_aligned: bool,
        (cta, resident_ctas): (Cta, u32),
    ) -> (Cta, u32) {
        let resident_blocks = resident_ctas.saturating_mul(cta.n_blocks);
        let n_warps = match self {
            Self::Compress if n_blocks <= resident_blocks / 2 => NARROW_WARPS,
            _ if are_aligned => cta.n_aligned_blocks,
            _ => cta.n_blocks,
        };
        if n_warps >= cta.n_blocks {
            return (cta, resident_ctas);
        }
        let warp_bytes = (cta.shared_bytes - CTA_STATE_BYTES) / cta.n_blocks;
        (Cta::of_warps(n_warps, warp_bytes), resident_blocks / n_warps)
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
            (Codec::Bricks(..), Self::Decompress) => [(8, 2), (8, 4), (8, 4)],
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_other_kernel_has_its_tuned_warps() {
        for spec in WarpFusionSpec::defaults() {
            for kernel in Kernel::ALL.into_iter().filter(|&kernel| kernel != Kernel::Decompress) {
                let (cta, _) = kernel.fit(u32::MAX, true, (kernel.cta(&spec, 227 << 10), 1));
                assert_eq!(cta.n_threads, 32 * kernel.tuning(&spec).n_warps, "{spec} {kernel}");
            }
        }
    }

    #[test]
    fn a_decoder_has_many_warps_only_where_they_pay() {
        let warps = |spec: &str, n_components, shared_limit| {
            let spec = spec.parse::<WarpFusionSpec>().unwrap().with_components(n_components);
            let cta = Kernel::Decompress.cta(&spec.unwrap(), shared_limit);
            [true, false].map(|aligned| Kernel::Decompress.fit(1, aligned, (cta, 1)).0.n_blocks)
        };
        assert_eq!(warps("f32/adaptive3d", 1, 64 << 10), [4, 8]);
        assert_eq!(warps("f32/adaptive3d/tight", 1, 64 << 10), [8, 8]);
        assert_eq!(warps("f32/adaptive2d", 1, 64 << 10), [4, 4]);
        assert_eq!(warps("f64/adaptive3d", 1, 64 << 10), [4, 4]);
        for (n_components, n_warps) in [(2, 4), (3, 3), (6, 6), (8, 8), (9, 4)] {
            assert_eq!(warps("f32/adaptive3d", n_components, 64 << 10), [n_warps; 2]);
        }
        assert_eq!(warps("f64/adaptive1d", 8, 64 << 10), [4, 4], "eight stages do not fit");
    }
}
