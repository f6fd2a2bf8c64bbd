//! The numeric columns of a Parquet file, as plain values that every codec can take.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use arrow_array::Array;
use arrow_schema::DataType;
use warpfuse::DType;
use warpfuse::column::Type;
use warpfuse_formats::table::{self, Format};

use super::{Input, Kind, ROW_UNIT};

pub fn numeric_columns(path: &Path, table: &str) -> Result<Vec<Input>> {
    let reader = table::Input::open(Format::Parquet, path, File::open(path)?, u64::MAX)?;
    let schema = reader.schema().clone();
    let batches = reader.collect::<Result<Vec<_>, _>>()?;
    let columns = schema.fields().iter().enumerate().filter_map(|(column_idx, field)| {
        let (ty, mut bytes) = (type_of(field.data_type())?, Vec::new());
        batches.iter().for_each(|batch| append(&mut bytes, batch.column(column_idx), ty.size()));
        let n_rows = bytes.len() / ty.size() / ROW_UNIT * ROW_UNIT;
        bytes.truncate(n_rows * ty.size());
        let name = format!("{table}/{}", field.name());
        // The types of columns are named as those of arrays are.
        let (ty, kind) = (ty.to_string().parse::<DType>().ok()?, Kind::Column(ty));
        (n_rows > 0).then(|| Input { name, ty, shape: vec![n_rows], bytes, kind })
    });
    Ok(columns.collect())
}

fn type_of(data_type: &DataType) -> Option<Type> {
    let size = data_type.primitive_width()?;
    let kind =
        (data_type.is_floating(), !data_type.is_floating() && !data_type.is_unsigned_integer());
    Type::ALL
        .iter()
        .copied()
        .find(|ty| ty.size() == size && (ty.is_float(), ty.is_signed()) == kind)
}

/// The peers have no nulls, so a null repeats the row before it.
fn append(bytes: &mut Vec<u8>, array: &dyn Array, size: usize) {
    let data = array.to_data();
    let rows = data.buffers()[0].chunks_exact(size).skip(data.offset()).take(data.len());
    for (row_idx, row) in rows.enumerate() {
        match bytes.len().checked_sub(size) {
            Some(previous) if data.is_null(row_idx) => bytes.extend_from_within(previous..),
            _ => bytes.extend(row),
        }
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::Int8Array;

    use super::*;

    #[test]
    fn a_null_repeats_the_row_before() {
        let (array, mut bytes) = (Int8Array::from(vec![Some(9), None, Some(4), None]), vec![7]);
        append(&mut bytes, &array.slice(1, 3), 1);
        assert_eq!(bytes, [7, 7, 4, 4]);
    }

    #[test]
    fn each_column_type_names_an_element_type() {
        for ty in Type::ALL {
            assert_eq!(ty.to_string().parse::<DType>().unwrap().size(), ty.size());
        }
    }

    #[test]
    fn numbers_and_dates_have_types() {
        use DataType::*;
        let types = [UInt16, Float64, Date32, Utf8, Boolean, Decimal128(9, 2)].map(|t| type_of(&t));
        assert_eq!(types, [Some(Type::U16), Some(Type::F64), Some(Type::I32), None, None, None]);
    }
}
