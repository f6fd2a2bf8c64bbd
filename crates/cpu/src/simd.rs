//! Run-time choice of the instruction set.
//!
//! Each stage's loop is compiled for every level of vector instructions, inside [`vectorised`].
//! What it calls must be `#[inline(always)]`, or it is compiled for the baseline only.

use fearless_simd::{Level, SimdIntElement, prelude::*, u32x8, u32x16, u64x8};

use crate::{Code, PredictorTwin, array::bricks::twin::Transforms};

/// Evaluates an expression with the best instructions of this CPU, whose token it can name.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
}
pub(crate) use vectorised;

#[cfg(not(test))]
#[inline(always)]
pub(crate) fn level() -> Level {
    Level::new()
}

#[cfg(test)]
pub(crate) fn level() -> Level {
    LEVEL.get()
}

#[cfg(test)]
thread_local! {
    /// Lets tests run the levels below this CPU's best.
    pub(crate) static LEVEL: std::cell::Cell<Level> = Level::new().into();
}

/// The codes in a vector, whatever the instruction set.
pub(crate) const WIDTH: usize = 8;

/// Keeps vectors from straddling cache lines.
#[derive(Clone, Copy, Debug, derive_more::Deref, derive_more::DerefMut)]
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub T);

impl<T: bytemuck::Zeroable, const N: usize> Default for Aligned<[T; N]> {
    fn default() -> Self {
        Self(bytemuck::Zeroable::zeroed())
    }
}

/// A code that has a vector type.
pub(crate) trait Lane: Code + SimdIntElement + bytemuck::Pod {
    type Vector<S: Simd>: SimdInt<S, Element = Self>;

    /// The twin's functions for codes of this width.
    fn transforms(twin: &PredictorTwin) -> Transforms<Self>;

    /// The same signed number in another width, if it fits.
    #[inline(always)]
    fn resize<C: Code>(self) -> C {
        let n_spare = u64::BITS - <Self as Code>::BITS;
        C::truncate((self.to_u64() << n_spare).signed_shr(n_spare))
    }
}

impl Lane for u32 {
    type Vector<S: Simd> = u32x8<S>;

    fn transforms(twin: &PredictorTwin) -> Transforms<Self> {
        twin.narrow
    }
}

impl Lane for u64 {
    type Vector<S: Simd> = u64x8<S>;

    fn transforms(twin: &PredictorTwin) -> Transforms<Self> {
        twin.wide
    }
}

/// The vector at `slice[at]`.
#[inline(always)]
pub(crate) fn load<S: Simd, V: SimdInt<S>>(simd: S, slice: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &slice[at..at + V::LEN])
}

/// Writes a vector at `slice[at]`.
#[inline(always)]
pub(crate) fn store<S: Simd, V: SimdInt<S>>(vector: V, slice: &mut [V::Element], at: usize) {
    vector.store_slice(&mut slice[at..at + V::LEN]);
}

/// A bit for each of the words that is not 0.
#[inline(always)]
pub(crate) fn non_zeros<S: Simd>(simd: S, words: &[u32; 64]) -> u64 {
    let mut zeros = 0;
    for at in (0..64).step_by(16) {
        zeros |= load::<S, u32x16<S>>(simd, words, at).simd_eq(0).to_bitmask() << at;
    }
    !zeros
}

/// The index of each set bit, rising.
#[inline(always)]
pub(crate) fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let idx = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        idx
    })
}
