//! The constants and tables of the transform codec, which `docs/transform.md` defines. The CPU twin
//! uses them, and `codegen` emits them.
//!
//! ```text
//! | step: 3 | floor: 1 | clamp: 1 | fine: 1 | offset | coefficients | corrections | masks | end: 1 |
//! ```

mod basis;

use std::{array, sync::OnceLock};

pub use basis::basis;

/// The values in a whole block.
pub const BLOCK_LEN: usize = 4096;
/// The coefficients along x that stay together in a list.
pub const QUAD_LEN: usize = 4;
/// The most words in a coded block, for each word of a value.
pub const MAX_CODED_WORDS: usize = 2048;
/// A bound is usable if its exponent is at least this far inside those of the type's floats.
pub const BOUND_MARGIN: u32 = 27;

/// The steps that a block can have, in sixteenths of the bound.
pub const STEPS: [u32; 8] = [32, 35, 40, 45, 52, 59, 67, 77];
/// The bits that number a block's step.
pub const STEP_BITS: u32 = 3;
/// The flag that says that no value of a block decodes below 0.
pub const HEAD_FLOOR: u32 = 1 << STEP_BITS;
/// The flag that says that no value of a block decodes outside the frame's extremes.
pub const HEAD_CLAMP: u32 = 2 << STEP_BITS;
/// The flag that says that corrections move a value in steps of nearly twice the bound, rather than
/// of nearly the bound.
pub const HEAD_FINE: u32 = 4 << STEP_BITS;
/// The bits of the step and the flags.
pub const HEAD_BITS: u32 = STEP_BITS + 3;
/// The bits that give the width of a block's offset.
pub const OFFSET_WIDTH_BITS: u32 = 6;

/// The bits that give the width of each of a list's two counts.
pub const COUNT_WIDTH_BITS: u32 = 4;
/// The entries of a list that share Rice parameters.
pub const RUN_LEN: usize = 32;
/// The coefficients in a *round*: entries whose parameters, low bits and quotients lie together.
pub const COEFFICIENT_ROUND: usize = 512;
/// The entries in a round of corrections or of a mask.
pub const VALUE_ROUND: usize = 128;
/// The bits of a run's mode, and of its Rice parameter for gaps.
pub const MODE_BITS: u32 = 5;
#[expect(missing_docs)]
pub const GAP_BITS: u32 = 3;
/// The greatest mode. A run's *mode* is the Rice parameter of its values.
pub const MAX_MODE: u32 = 24;
/// The quotients of a round take at most this many bits for each entry that it has room for.
pub const UNARY_BITS: usize = 8;

/// An encoder counts a group of 32 positions as dense if at least this many of them are not zero.
pub const MIN_DENSE: usize = 22;
/// An encoder drops a coefficient that is under this many steps.
pub const DEAD_ZONE: f32 = 0.65625;
/// An encoder sets [`HEAD_FLOOR`] even if a block's least value is below 0, by up to this share of
/// the bound.
pub const FLOOR_REACH: f32 = 1.0 / 64.0;
/// An encoder chooses a block's step by counting the coefficients that matter. One that is at least
/// this many times the bound counts as 1, and a smaller one as a fraction.
pub const SIGNIFICANT: f32 = 1.625;
/// A block is stored raw unless its values lie within `2^SPREAD_BITS` units of their middle. A
/// *unit* is the bound, rounded down to a power of two.
pub const SPREAD_BITS: u32 = 20;
/// An encoder sets [`HEAD_FINE`] if a block's floats have this many bits below the bound.
pub const FINE_MARGIN: u32 = 8;
/// The most masks that an encoder gives a block.
pub const MAX_MASKS: u32 = 8;

/// The shape of a transform's blocks. A block is cut into *tiles*, which are transformed alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// 64 × 64 values, in four tiles.
    Planes,
    /// 16 × 16 × 16 values, in one tile.
    Cubes,
}

impl Transform {
    /// A whole tile's extent along each of its axes.
    pub const fn side(self) -> usize {
        match self {
            Self::Planes => 32,
            Self::Cubes => 16,
        }
    }

    /// The values in a whole tile.
    pub const fn tile_len(self) -> usize {
        match self {
            Self::Planes => BLOCK_LEN / 4,
            Self::Cubes => BLOCK_LEN,
        }
    }

    /// The `[z, y, x]` in a block of a *place*. Places count positions by tile, and in row-major
    /// order within each.
    pub const fn position(self, place: usize) -> [usize; 3] {
        match self {
            Self::Planes => {
                [0, place / 2048 * 32 + place / 32 % 32, place / 1024 % 2 * 32 + place % 32]
            }
            Self::Cubes => [place / 256, place / 16 % 16, place % 16],
        }
    }

    /// The first place of each quad of coefficients, in order of rising frequency.
    pub fn quads(self) -> &'static [u16; BLOCK_LEN / QUAD_LEN] {
        static QUADS: [OnceLock<[u16; BLOCK_LEN / QUAD_LEN]>; 2] = [const { OnceLock::new() }; _];
        QUADS[self as usize].get_or_init(|| {
            let mut quads = array::from_fn(|idx| (QUAD_LEN * idx) as u16);
            quads.sort_by_key(|&place| {
                let [z, y, x] = self.position(place.into()).map(|at| 2 * (at % self.side()));
                (z + 1).pow(2) + (y + 1).pow(2) + (x + QUAD_LEN).pow(2)
            });
            quads
        })
    }
}
