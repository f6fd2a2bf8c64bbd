//! The unsigned integers that hold a value's bits while it is decoded or packed.

use std::ops::{BitAnd, BitOr, BitXor, Deref, DerefMut, Shl, Shr};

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

/// Evaluates an expression in which a name stands for the word of a type's size.
macro_rules! with_word {
    ($ty:expr, $word:ident => $body:expr) => {
        with_word!(@ $ty, $word, $body, 1 u8, 2 u16, 4 u32, _ u64)
    };
    (@ $ty:expr, $word:ident, $body:expr, $($size:tt $type:ty),*) => {
        match $ty.size() {
            $($size => {
                type $word = $type;
                $body
            })*
        }
    };
}
pub(super) use with_word;

/// Room for a chunk, on a cache line so that no vector straddles two.
#[repr(align(64))]
pub(crate) struct Chunk<W>([W; CHUNK]);

impl<W: Word> Chunk<W> {
    pub(crate) fn new() -> Self {
        Self([W::zeroed(); CHUNK])
    }
}

impl<W> Deref for Chunk<W> {
    type Target = [W; CHUNK];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<W> DerefMut for Chunk<W> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
