//! Rows as Arrow arrays: by way of trees, or by Vortex's own reader.

use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use vortex_array::stream::ArrayStreamExt;
use vortex_io::runtime::BlockingRuntime;
use warpfuse::{CodecError, Device};

use crate::error::guarded;
use crate::file::aligned;
use crate::{Coverage, File, Result, arrow};

impl File {
    /// Decodes some rows of `columns`, in that order. `device` decodes all that is
    /// [mapped](Self::map), as one batch.
    ///
    /// # Errors
    /// If the trees would take more than `max_len` bytes to decode, since a small file can hold a
    /// very large table. Also as for [`map`](Self::map), or if the device fails.
    pub fn read(
        &self,
        device: &Device,
        rows: Range<u64>,
        columns: &[usize],
        max_len: u64,
    ) -> Result<(RecordBatch, Coverage)> {
        let fetched = columns.iter().map(|&column_idx| self.fetch(rows.clone(), column_idx));
        let (fetched, mut coverage) = (fetched.collect::<Result<Vec<_>>>()?, Coverage::default());
        let mut typed = Vec::new();
        for (part, &column_idx) in fetched.iter().zip(columns) {
            coverage += &part.mapped.coverage;
            let data_type = self.schema().field(column_idx).data_type();
            typed.extend(part.mapped.column.as_ref().map(|column| (column, data_type)));
        }
        let lens = typed.iter().map(|(column, _)| column.decoding_bytes());
        CodecError::check_limit(lens.fold(0, u64::saturating_add), max_len)?;

        let mut decoded = device.decode_columns(typed)?.into_iter();
        let arrays = fetched.iter().map(|part| {
            let by_trees = part.mapped.column.as_ref().and_then(|_| decoded.next());
            by_trees.map_or_else(|| part.decode(), Ok)
        });
        Ok((self.batch(&rows, columns, arrays.collect::<Result<_>>()?)?, coverage))
    }

    /// The same rows from Vortex's own reader, with no tree involved. It is the reference that
    /// [`read`](Self::read) must agree with.
    ///
    /// # Errors
    /// As for [`map`](Self::map).
    pub fn read_by_vortex(&self, rows: Range<u64>, columns: &[usize]) -> Result<RecordBatch> {
        self.count(&rows)?;
        let column = |&column_idx: &usize| {
            let scan = self.inner.scan()?.with_projection(self.selector(column_idx)?.0.clone());
            let arrays = scan.with_row_range(rows.clone()).into_array_stream()?;
            arrow::decode(self.inner.session(), aligned(self.runtime.block_on(arrays.read_all())?)?)
        };
        self.batch(&rows, columns, guarded(|| columns.iter().map(column).collect())?)
    }

    fn batch(
        &self,
        rows: &Range<u64>,
        columns: &[usize],
        arrays: Vec<ArrayRef>,
    ) -> Result<RecordBatch> {
        let schema = self.schema().project(columns)?.into();
        let options = RecordBatchOptions::new().with_row_count(Some(self.count(rows)?));
        Ok(RecordBatch::try_new_with_options(schema, arrays, &options)?)
    }
}
