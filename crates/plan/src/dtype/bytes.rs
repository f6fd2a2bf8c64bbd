//! Rust types for the values of one byte that the language and `half` lack. They hold bits, and do
//! no arithmetic: cast a slice of bytes to one of them with `bytemuck`.

use bytemuck::{Pod, Zeroable};

use super::Element;

macro_rules! bytes {
    ($($name:ident,)*) => {$(
        #[doc = concat!("The bits of a [`DType::", stringify!($name), "`](crate::DType::", stringify!($name), ").")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub u8);

        impl $name {
            /// The value that is [nearest](crate::DType::nearest_bits) to `value`.
            pub fn from_f64(value: f64) -> Self {
                Self(Self::DTYPE.nearest_bits(value) as u8)
            }
        }

        impl From<$name> for f64 {
            fn from(value: $name) -> Self {
                $name::DTYPE.value_of(value.0.into())
            }
        }
    )*};
}

bytes! {
    Bool,
    F8E4M3,
    F8E4M3Fnuz,
    F8E5M2,
    F8E5M2Fnuz,
    F8E8M0,
    F8E4M3Ieee,
    F8E4M3B11Fnuz,
    F8E3M4,
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.0 != 0
    }
}
