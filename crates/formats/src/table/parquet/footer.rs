//! What a Parquet file says of its table as a whole: its schema and its metadata.

use std::sync::Arc;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use parquet::{
    arrow::ARROW_SCHEMA_META_KEY,
    file::metadata::{
        FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
    },
    schema::types::{SchemaDescriptor, TypePtr},
};

use super::{footer_checks::check_stored, tree::with_fields};
use crate::table::arrow::{embedded::Embedded, schema::unique};

/// What follows the metadata in a file: its length and the magic.
pub(super) const TRAILER_LEN: usize = 8;

#[derive(Clone)]
pub struct Footer {
    pub(super) root: TypePtr,
    pub(super) metadata: Vec<KeyValue>,
}

impl Footer {
    pub(super) fn of(file: &FileMetaData) -> Self {
        let metadata = file.key_value_metadata().cloned().unwrap_or_default();
        Self { root: file.schema_descr().root_schema_ptr(), metadata }
    }

    /// Parquet's own form of it: the `FileMetaData` of a file with no rows, in Thrift.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let schema = Arc::new(SchemaDescriptor::new(self.root.clone()));
        let file = FileMetaData::new(1, 0, None, Some(self.metadata.clone()), schema, None);
        let mut bytes = Vec::new();
        let written =
            ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaData::new(file, Vec::new()))
                .finish();
        written.context("its schema has a type that could not be written back")?;
        bytes.truncate(bytes.len() - TRAILER_LEN);
        Ok(bytes)
    }

    pub fn from_bytes(bytes: &[u8], max_len: u64) -> Result<Self> {
        check_stored(bytes, max_len)?;
        Ok(Self::of(ParquetMetaDataReader::decode_metadata(bytes)?.file_metadata()))
    }

    /// Fails if an Arrow file would lose part of this footer's metadata, or of its types for
    /// `columns`.
    pub fn check_fits_arrow(&self, columns: &[usize]) -> Result<()> {
        unique(self.metadata.iter().map(|pair| (Some(&*pair.key), pair.value.as_deref())))?;
        match self.arrow_schema()? {
            Some(schema) => schema.check_columns(columns),
            None => Ok(()),
        }
    }

    /// The Arrow schema that the writer left in the file.
    pub(super) fn arrow_schema(&self) -> Result<Option<Embedded>> {
        let pair = self.metadata.iter().find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
        let bytes = pair.and_then(|pair| pair.value.as_ref()).map(|it| BASE64_STANDARD.decode(it));
        Ok(bytes.transpose().ok().context("its Arrow schema is not base64")?.map(Embedded))
    }

    /// The footer of a file that has only `columns`, in that order.
    pub(super) fn project(&self, columns: &[usize]) -> Result<Self> {
        let all = self.root.get_fields();
        if columns.iter().copied().eq(0..all.len()) {
            return Ok(self.clone());
        }
        let fields = columns.iter().map(|&idx| all.get(idx).cloned()).collect::<Option<_>>();
        let fields = fields.context("its Parquet schema has too few columns")?;
        let mut metadata = self.metadata.clone();
        if let Some(schema) = self.arrow_schema()? {
            let text = BASE64_STANDARD.encode(schema.project(columns)?.0);
            let pairs = metadata.iter_mut().filter(|pair| pair.key == ARROW_SCHEMA_META_KEY);
            pairs.for_each(|pair| pair.value = Some(text.clone()));
        }
        Ok(Self { root: with_fields(&self.root, fields), metadata })
    }
}
