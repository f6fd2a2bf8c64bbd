//! How a tile lies in global or shared memory.

/// The strides, alignment and swizzle of a tile in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryLayout {
    /// `None` is dense and row-major.
    pub(super) strides: Option<Vec<Stride>>,
    /// `None` is the element's size.
    pub(super) align_bytes: Option<u32>,
    pub(super) swizzle: Option<Swizzle>,
    pub(super) cache: Cache,
}

impl MemoryLayout {
    /// A dense tile whose last axis is contiguous.
    pub fn row_major() -> Self {
        Self { strides: None, align_bytes: None, swizzle: None, cache: Cache::Default }
    }

    /// A tile with one stride for each axis, slowest first.
    pub fn strided(strides: &[Stride]) -> Self {
        Self { strides: Some(strides.to_vec()), ..Self::row_major() }
    }

    /// Promises that the tile's address, and each run-time stride taken in bytes, is a multiple of
    /// `n_bytes`, a power of two. Without it, only the element's own alignment is assumed.
    #[must_use]
    pub fn aligned(self, n_bytes: u32) -> Self {
        Self { align_bytes: Some(n_bytes), ..self }
    }

    /// Permutes the tile's offsets. The strides must be fixed and not negative.
    #[must_use]
    pub fn swizzled(self, swizzle: Swizzle) -> Self {
        Self { swizzle: Some(swizzle), ..self }
    }

    /// Sets the cache policy of a tile in global memory.
    #[must_use]
    pub fn cached(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }
}

/// The distance, in elements, between neighbours along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stride {
    /// Known now. It may be negative, and in a source it may be zero.
    Fixed(i64),
    /// An `i64` argument of the generated function.
    Runtime,
}

/// An XOR swizzle of byte offsets from the start of the tile, as in CuTe's `Swizzle<B, M, S>`.
///
/// ```text
///                       bits            bits     base
/// byte offset:  ... [ y  y  y ] ... [ x  x  x ] [ . . . . ]      x ^= y
///                           |<---- shift ---->|
/// ```
///
/// It moves chunks of `2^base` bytes within rows of `2^(base + bits)` bytes, so the tile's storage
/// must end on a whole row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swizzle {
    pub(super) bits: u32,
    pub(super) base: u32,
    pub(super) shift: u32,
}

impl Swizzle {
    /// `Swizzle::new(3, 4, 3)` spreads a column of 16-byte chunks in 128-byte rows over all banks.
    /// `shift` must be at least `bits`, and a chunk must hold whole elements.
    pub const fn new(bits: u32, base: u32, shift: u32) -> Self {
        Self { bits, base, shift }
    }

    pub(super) fn chunk_bytes(self) -> u32 {
        1 << self.base
    }

    /// The number of low bits of a byte offset that the swizzle reads or changes.
    pub(super) fn reach(self) -> u32 {
        self.base.saturating_add(self.shift).saturating_add(self.bits)
    }
}

/// How accesses to global memory use the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cache {
    /// Plain loads and stores.
    #[default]
    Default,
    /// The data is touched once and may be evicted first: `__ldcs` and `__stcs`.
    Streaming,
}
