//! Lossless columns, as trees of light encodings that a GPU decodes at memory speed.
//!
//! ```
//! use warpfuse::column::{self, Column};
//!
//! let prices: Vec<f64> = (0..10_000).map(|i| f64::from(i * 7919 % 5000) / 100.0).collect();
//! let frame = column::encode(&prices, None)?.to_frame()?;
//! assert!(frame.len() < prices.len() * 2);
//!
//! let stored = Column::from_frame(&frame)?;
//! assert!(stored.values().outline().contains("alp"));
//! assert_eq!(column::decode::<f64>(stored.values())?, prices);
//! # Ok::<(), warpfuse::Error>(())
//! ```
//!
//! [`encode`] picks a [`Tree`] by sampling; you can also build one over buffers of your own. The
//! `arrow` feature adds `from_arrow` and `to_arrow`, which take text and nested types too, and
//! tables in [files](crate::file).

#[cfg(feature = "arrow")]
pub(crate) mod arrow;
#[cfg(feature = "arrow")]
mod batch;
#[cfg(feature = "arrow")]
mod block;
mod host;

#[cfg(feature = "arrow")]
pub use arrow::{from_arrow, to_arrow};
pub use warpfuse_plan::column::encode::Recipe;
pub use warpfuse_plan::column::strings::text_trees;
pub use warpfuse_plan::column::{Buffer, Column, Content, Encoding, Reference, Tree, Type, Widths};

use warpfuse_cpu::column::Plain;

use crate::{Result, error::invalid};

/// A Rust type that a column's rows can have.
pub trait Value: bytemuck::Pod + sealed::Sealed {
    /// Its name in a tree.
    const TYPE: Type;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! impl_value {
    ($($rust:ty: $ty:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Value for $rust {
            const TYPE: Type = Type::$ty;
        }
    )*};
}
impl_value!(u8: U8, u16: U16, u32: U32, u64: U64, i8: I8, i16: I16, i32: I32, i64: I64);
impl_value!(f32: F32, f64: F64);

/// Encodes `values` on one CPU thread. The same values always give the same column.
///
/// `validity` has a bit for each row, lowest first, that is zero if the row is null. Every other
/// row comes back bit for bit.
///
/// # Errors
/// If `validity` is too short.
pub fn encode<T: Value>(values: &[T], validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    Ok(warpfuse_cpu::column::encode(T::TYPE, bytemuck::cast_slice(values), validity)?)
}

/// The recipe that [`encode`] would choose for these values. It looks at up to 8,192 of them.
///
/// # Errors
/// If `validity` is too short.
pub fn choose<T: Value>(values: &[T], validity: Option<&[u8]>) -> Result<Recipe> {
    Ok(Plain::numbers(T::TYPE, bytemuck::cast_slice(values), validity)?.sample().recipe())
}

/// Like [`encode`], by a recipe that was chosen before, on either device and for any values of this
/// type.
///
/// # Errors
/// If the recipe is for another type, or `validity` is too short.
pub fn encode_by<T: Value>(
    recipe: &Recipe,
    values: &[T],
    validity: Option<&[u8]>,
) -> Result<Column<Vec<u8>>> {
    Ok(Plain::numbers(T::TYPE, bytemuck::cast_slice(values), validity)?.encode_by(recipe)?)
}

/// Like [`encode`], for strings of bytes. [`text_trees`] gives the trees that decode them.
///
/// # Errors
/// If `validity` is too short, or a string has 4 GiB or more.
pub fn encode_text(rows: &[impl AsRef<[u8]>], validity: Option<&[u8]>) -> Result<Column<Vec<u8>>> {
    Ok(warpfuse_cpu::column::encode_text(
        &Vec::from_iter(rows.iter().map(AsRef::as_ref)),
        validity,
    )?)
}

/// Decodes a tree in host memory, on one CPU thread. Rows of `f16` are read as `u16`.
///
/// # Errors
/// If the tree has another type, or does not fit in memory. Read a stranger's frame with
/// [`Column::from_frame_within`].
pub fn decode<T: Value>(tree: &Tree<impl AsRef<[u8]>>) -> Result<Vec<T>> {
    if tree.ty() != T::TYPE && (tree.ty(), T::TYPE) != (Type::F16, Type::U16) {
        return Err(invalid(format!("the column holds {}, not {}", tree.ty(), T::TYPE)));
    }
    Ok(warpfuse_cpu::column::decode(tree)?)
}
