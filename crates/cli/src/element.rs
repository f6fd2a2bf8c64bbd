//! What the commands need of an element type.

use warpfuse::{Element, bf16, f16};

/// An element type, as a number that can be measured and drawn.
pub trait Number: Element {
    /// The nearest value to `value`.
    fn nearest(value: f64) -> Self;

    /// The value, which is exact for all but the 64-bit integers.
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($($T:ty),+: $value:ident => $nearest:expr, $to_f64:expr;)+) => {$($(
        impl Number for $T {
            fn nearest($value: f64) -> Self {
                $nearest
            }

            fn to_f64(self) -> f64 {
                let $value = self;
                $to_f64
            }
        }
    )+)+};
}

numbers! {
    f32, f64: value => value as Self, value as f64;
    f16, bf16: value => Self::from_f64(value), value.into();
    u8, i8, u16, i16, u32, i32, u64, i64: value => value.round() as Self, value as f64;
}

/// A buffer of zeros, or an error if there is not the memory for it.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> anyhow::Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        anyhow::anyhow!(
            "there is not enough memory for {} bytes",
            len.saturating_mul(size_of::<T>())
        )
    })
}
