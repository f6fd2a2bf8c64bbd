//! Arrow arrays to columns, and back.

mod assemble;
mod encode;
pub(crate) mod layout;
pub(crate) mod statistics;
pub(crate) mod upload;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
pub use encode::from_arrow;
pub(crate) use encode::not_empty;
use warpfuse_plan::column::Kind;

use super::{Column, Type};
use crate::{Device, Result};

/// Decodes a column into an Arrow array of `data_type`, on the CPU.
///
/// Text can be read as any type of strings or bytes, and lists as any type of lists.
///
/// # Errors
/// If [`from_arrow`] would not give such a column for that type, or it does not fit in memory.
pub fn to_arrow(column: &Column<impl AsRef<[u8]>>, data_type: &DataType) -> Result<ArrayRef> {
    Ok(Device::cpu().decode_columns([(column, data_type)])?.remove(0))
}

/// The kind of column that holds an array of `data_type`, or `None` for nested types, dictionaries
/// and types that no column holds. For decimals of 128 or 256 bits it gives `I64`, though a column
/// whose values do not fit that is `Kind::Wide`.
pub(crate) fn kind_for(data_type: &DataType) -> Option<Kind> {
    use DataType::*;
    Some(Kind::Numbers(match data_type {
        Boolean => return Some(Kind::Booleans),
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            return Some(Kind::Text);
        }
        UInt8 => Type::U8,
        UInt16 => Type::U16,
        UInt32 => Type::U32,
        UInt64 => Type::U64,
        Float16 => Type::F16,
        Float32 => Type::F32,
        Float64 => Type::F64,
        Decimal128(..) | Decimal256(..) => Type::I64,
        other => match other.primitive_width()? {
            1 => Type::I8,
            2 => Type::I16,
            4 => Type::I32,
            8 => Type::I64,
            _ => return None,
        },
    }))
}

/// The type of a dictionary's keys. Any other type stays as it is.
pub(crate) fn key_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(keys, _) = data_type { keys } else { data_type }
}
