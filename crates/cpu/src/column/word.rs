//! The unsigned integers that hold a value's bits while it is decoded or packed.

use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use bytemuck::Pod;
use warpfuse_plan::column::{CHUNK_ROWS, LINE_BYTES};

use crate::code::unsigned_methods;

pub(crate) const CHUNK: usize = CHUNK_ROWS as usize;
pub(super) const LINE: usize = LINE_BYTES as usize;

pub(crate) trait Word:
    Pod
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const BITS: usize = 8 * size_of::<Self>();

    /// One word from each lane of a bit-packed chunk.
    type Line: Pod + AsRef<[Self]> + AsMut<[Self]>;

    /// The low bits of `value`.
    fn truncate(value: u64) -> Self;
    fn to_u64(self) -> u64;
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_mul(self, other: Self) -> Self;
    fn wrapping_neg(self) -> Self;
}

macro_rules! impl_word {
    ($($word:ty),*) => {$(
        impl Word for $word {
            type Line = [Self; LINE / size_of::<Self>()];

            unsigned_methods!();
        }
    )*};
}
impl_word!(u8, u16, u32, u64);

/// Room for a chunk, on a cache line so that no vector straddles two.
#[derive(derive_more::Deref, derive_more::DerefMut)]
#[repr(align(64))]
pub(crate) struct Chunk<W>([W; CHUNK]);

impl<W: Word> Chunk<W> {
    pub(crate) fn new() -> Self {
        Self([W::zeroed(); CHUNK])
    }
}
