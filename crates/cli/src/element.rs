//! From a type known at run time to code that is generic over it.

use warpfuse::Element;

/// An element type whose every value is also an `f64`.
pub trait Float: Element + Into<f64> {
    /// The nearest value to `value`.
    fn nearest(value: f64) -> Self;
}

impl Float for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

/// Evaluates `$body`, which gives an `anyhow::Result`, with `$T` as the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $dtype {
            warpfuse::DType::F32 => {
                type $T = f32;
                $body
            }
            warpfuse::DType::F64 => {
                type $T = f64;
                $body
            }
            other => Err(anyhow::anyhow!("the command line does not support {other}")),
        }
    };
}
pub(crate) use with_element;

/// A buffer of zeros, or an error if there is not the memory for it.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> anyhow::Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| {
        anyhow::anyhow!(
            "there is not enough memory for {} bytes",
            len.saturating_mul(size_of::<T>())
        )
    })
}
