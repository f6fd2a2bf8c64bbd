//! The array kernels, and the geometry that they are launched with. None of it affects a frame.

use std::fmt;

use warpfuse_plan::WarpFusionSpec;

use super::copies::Direction;

/// The most warps in a CTA of the single-pass kernel.
pub(super) const MAX_WARPS: u32 = 16;
/// The fewest warps in any CTA. Scratch is sized for the most tiles that this allows.
pub(super) const MIN_WARPS: u32 = 2;
/// The warps that store cubes together. A CTA has whole teams.
pub(super) const WARPS_IN_A_TEAM: u32 = 2;
/// The shared memory before the first stage.
pub(super) const CTA_STATE_BYTES: u32 = 1024;

/// An entry point of the generated source. Each takes a `Params` and a `Buffers`.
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
}

/// The warps in a CTA, and the CTAs that registers must leave room for on a multiprocessor.
pub(super) struct Tuning {
    pub n_warps: u32,
    pub resident_ctas: u32,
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

    /// The name of the `__global__` function.
    pub fn entry(self) -> String {
        format!("warpfuse_{self}")
    }

    /// The CTA to launch with on a device that gives a CTA at most `shared_limit` bytes.
    #[doc(hidden)]
    pub fn cta(self, spec: &WarpFusionSpec, shared_limit: u32) -> Cta {
        let n_stages = match self {
            Self::Settle | Self::Scan => 0,
            Self::Compress => 2,
            _ => 1,
        };
        let warp_bytes = n_stages * (32 * spec.elems_per_lane() * spec.dtype().size()) as u32;
        let room = shared_limit.saturating_sub(CTA_STATE_BYTES).checked_div(warp_bytes);
        let n_warps = self.tuning(spec).n_warps.min(room.unwrap_or(u32::MAX)).max(MIN_WARPS);
        let n_warps = n_warps - n_warps % WARPS_IN_A_TEAM;
        Cta { n_threads: 32 * n_warps, shared_bytes: CTA_STATE_BYTES + n_warps * warp_bytes }
    }

    /// The CTAs to launch on a device that holds `resident_ctas` of them at once.
    pub(super) fn n_ctas(self, n_blocks: u32, cta: Cta, resident_ctas: u32) -> u32 {
        let n_tiles = n_blocks.div_ceil(cta.n_threads / 32);
        match self {
            Self::Settle | Self::Scan => 1,
            Self::Survey | Self::Compress => n_tiles.min(resident_ctas.max(1)),
            _ => n_tiles,
        }
    }

    /// Chosen by sweeps on an H100, on the standard run of `docs/performance.md`.
    pub(super) fn tuning(self, spec: &WarpFusionSpec) -> Tuning {
        let (n_warps, resident_ctas) = match (self, spec.dtype().size()) {
            (Self::Settle, _) => (MIN_WARPS, 1),
            (Self::Scan, _) => (32, 1),
            (Self::Compress, 8) => (6, 2),
            (Self::Decompress, 8) => (4, 4),
            (_, 8) => (4, 3),
            (Self::Compress, 4) => (10, 2),
            (Self::Decompress, _) => (8, 4),
            (Self::Survey, _) => (4, 6),
            (_, 4) => (4, 5),
            // Widening narrow values takes a few more registers.
            (Self::Compress, _) => (8, 2),
            _ => (4, 4),
        };
        Tuning { n_warps, resident_ctas }
    }

    /// Which way it moves the array's blocks, if it touches them.
    pub(super) fn direction(self) -> Option<Direction> {
        match self {
            Self::Settle | Self::Scan => None,
            Self::Decompress | Self::Region => Some(Direction::Store),
            _ => Some(Direction::Load),
        }
    }

    /// The header that holds the kernel's body.
    pub(super) fn header(self) -> &'static str {
        match self {
            Self::Survey => "array/survey.cuh",
            Self::Settle => "array/markers.cuh",
            Self::Compress => "array/single_pass.cuh",
            Self::Rate | Self::Scan | Self::Pack => "array/two_pass.cuh",
            Self::Decompress => "array/decompress.cuh",
            Self::Region => "array/region.cuh",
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
