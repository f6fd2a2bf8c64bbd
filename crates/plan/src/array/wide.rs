//! Wide blocks, which lossless arrays of bytes and of 16-bit floats have. One holds either the
//! entropy code of all its values, or the ordinary blocks that it can be cut into.
//! `docs/lossless.md` defines both. The CPU twin uses these constants, and `codegen` emits them.
//!
//! The last word of an entropy code is its *tail*:
//!
//! ```text
//!    31   30  27 26          15 14   11 10        8 7    0
//! | coded | zero | least length | width | low bits | base |
//! ```

use crate::{DType, FloatType, Number};

/// The bytes of values in a whole block.
pub const BLOCK_BYTES: usize = 8192;
/// The streams of symbols, one for each lane of a warp.
pub const N_STREAMS: usize = 32;
/// The bytes of values that each stream takes in turn.
pub const VECTOR_BYTES: usize = 16;
/// The symbols that a code can have.
pub const N_SYMBOLS: usize = 16;
/// The bits in the longest code word. A decoder's table then has a word in each bank of shared
/// memory.
pub const MAX_CODE_BITS: u32 = 7;

/// Says that the block is an entropy code, and not parts.
pub const TAIL_CODED: u32 = 1 << 31;
/// The bits that must then be zero.
pub const TAIL_RESERVED: u32 = 0xf << 27;
/// Where the tail has the number of a key's bits that are stored as they are.
pub const TAIL_LOW_BITS_SHIFT: u32 = 8;
/// Where it has the bits that each stream's length takes.
pub const TAIL_WIDTH_SHIFT: u32 = 11;
/// Where it has the least of those lengths.
pub const TAIL_LEAST_SHIFT: u32 = 15;

/// The most vectors with patches that the encoder allows.
pub const MAX_PATCHED_VECTORS: u32 = 64;
/// With more patches than this, the encoder also codes the block as parts, and keeps the smaller.
pub const MAX_SURE_PATCHES: u32 = 32;
/// It does the same if more than this many of the block's 1,024 samples are zero.
pub const MAX_SURE_ZEROS: u32 = 128;

/// How a value becomes its *key*: the byte whose high bits are entropy coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    /// It is the top byte once the sign is rotated to the bottom, so the exponent leads. That
    /// leaves this many low bits below the exponent, but at most 4.
    Exponents(u32),
    /// It is the byte with these bits flipped, which sorts as the values do.
    Bytes(u8),
}

impl Keys {
    /// The keys of a type, if it has wide blocks.
    pub const fn of(dtype: DType) -> Option<Self> {
        Some(match Number::of(dtype) {
            Number::Float(FloatType::BF16) => Self::Exponents(0),
            Number::Float(FloatType::F16) => Self::Exponents(3),
            Number::Float8(float) => Self::Exponents(if float.exponent_bits == 5 { 3 } else { 4 }),
            Number::Signed if dtype.size() == 1 => Self::Bytes(0x80),
            Number::Unsigned if dtype.size() == 1 => Self::Bytes(0),
            Number::Float(FloatType::F32 | FloatType::F64) | Number::Signed | Number::Unsigned => {
                return None;
            }
        })
    }
}
