//! A Parquet interval has months, days and milliseconds. The `parquet` crate reads only some of
//! them, which loses nothing only if the file was written from Arrow.

use std::sync::Arc;

use anyhow::Result;
use parquet::{
    arrow::arrow_reader::ArrowReaderMetadata,
    basic::ConvertedType,
    file::metadata::{FileMetaData, ParquetMetaData},
    schema::types::{SchemaDescriptor, Type, TypePtr},
};

use super::times::arrow_copy;

/// Has the intervals of a file without an Arrow schema read as their 12 bytes.
pub fn keep_whole(metadata: ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let file = metadata.metadata().file_metadata();
    let mut columns = file.schema_descr().columns().iter();
    if !columns.any(|column| is_interval(column.self_type())) || arrow_copy(file).is_some() {
        return Ok(metadata);
    }
    let file = FileMetaData::new(
        file.version(),
        file.num_rows(),
        file.created_by().map(String::from),
        file.key_value_metadata().cloned(),
        Arc::new(SchemaDescriptor::new(as_bytes(&file.schema_descr().root_schema_ptr())?)),
        file.column_orders().cloned(),
    );
    let whole = ParquetMetaData::new(file, metadata.metadata().row_groups().to_vec());
    Ok(ArrowReaderMetadata::try_new(Arc::new(whole), Default::default())?)
}

fn is_interval(ty: &Type) -> bool {
    ty.get_basic_info().converted_type() == ConvertedType::INTERVAL
}

fn as_bytes(ty: &TypePtr) -> Result<TypePtr> {
    Ok(Arc::new(match &**ty {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(as_bytes).collect::<Result<_>>()?,
        },
        Type::PrimitiveType { basic_info: info, physical_type, type_length, .. }
            if is_interval(ty) =>
        {
            tracing::warn!("the intervals of {:?} are read as 12 plain bytes each", info.name());
            Type::primitive_type_builder(info.name(), *physical_type)
                .with_length(*type_length)
                .with_repetition(info.repetition())
                .with_id(info.has_id().then(|| info.id()))
                .build()?
        }
        other => other.clone(),
    }))
}
