//! Values as unsigned integers. Only a grid knows what they mean, so all the types of one size
//! share the rest of the code.

use bytemuck::Pod;

use crate::{Code, simd::Lane};

/// The bits of a value.
pub(crate) trait Bits: Pod + Default + Ord + Send + Sync {
    type Code: Lane;

    /// The bits, extended with zeros.
    fn widen(self) -> Self::Code;
    /// The low bits of a code.
    fn low_bits_of(code: Self::Code) -> Self;

    /// The sign bit, widened.
    #[inline(always)]
    fn top_bit() -> Self::Code {
        Self::Code::ONE << (8 * size_of::<Self>() as u32 - 1)
    }
}

macro_rules! bits {
    ($($bits:ty: $code:ty;)*) => {$(
        impl Bits for $bits {
            type Code = $code;

            #[inline(always)]
            fn widen(self) -> $code {
                self.into()
            }
            #[inline(always)]
            fn low_bits_of(code: $code) -> Self {
                code as Self
            }
        }
    )*};
}

bits! {
    u8: u32;
    u16: u32;
    u32: u32;
    u64: u64;
}

/// Evaluates `$body` with `$bits` as the [`Bits`] of a type. Public functions are generic only up
/// to here, so that the codec is compiled once, in this crate, and not in each caller.
macro_rules! with_bits {
    ($dtype:expr, $bits:ident => $body:expr) => {
        $crate::bits::with_bits!($dtype, $bits => $body; 1: u8, 2: u16, 4: u32, _: u64)
    };
    ($dtype:expr, $bits:ident => $body:expr; $($size:tt: $type:ty),*) => {
        match $dtype.size() {
            $($size => {
                type $bits = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_bits;
