//! What a directory says of a table.

use super::{
    FormatError, Result, check_limit, damaged,
    wire::{Decoder, Encoder},
};

/// A table in a file. It has a segment for each column of each row group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableInfo {
    schema: Vec<u8>,
    column_raw_lens: Vec<u64>,
    row_groups: Vec<usize>,
}

impl TableInfo {
    /// The most rows in a row group, which bounds a reader's memory for each column.
    #[doc(hidden)]
    pub const MAX_GROUP_ROWS: usize = 1 << 25;
    /// The most columns. Arrow's reader refuses a schema of twice as many.
    #[doc(hidden)]
    pub const MAX_COLUMNS: usize = 1 << 18;
    const MAX_ROW_GROUPS: u64 = 1 << 24;

    /// A table with no rows yet.
    #[doc(hidden)]
    pub fn new(schema: Vec<u8>, n_columns: usize) -> Self {
        Self { schema, column_raw_lens: vec![0; n_columns], row_groups: Vec::new() }
    }

    /// Adds a row group whose columns take `raw_lens` bytes uncompressed.
    #[doc(hidden)]
    pub fn push_row_group(&mut self, n_rows: usize, raw_lens: impl Iterator<Item = u64>) {
        self.row_groups.push(n_rows);
        self.column_raw_lens.iter_mut().zip(raw_lens).for_each(|(total, len)| *total += len);
    }

    /// The names, types and metadata, as an Arrow IPC stream with no batches.
    #[doc(hidden)]
    pub fn schema_bytes(&self) -> &[u8] {
        &self.schema
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.column_raw_lens.len()
    }

    /// The number of rows in each row group.
    pub fn row_groups(&self) -> &[usize] {
        &self.row_groups
    }

    /// The number of rows.
    pub fn n_rows(&self) -> u64 {
        self.row_groups.iter().map(|&n_rows| n_rows as u64).sum()
    }

    /// The bytes that each column took as Arrow arrays when it was written.
    pub fn column_raw_lens(&self) -> &[u64] {
        &self.column_raw_lens
    }

    /// The bytes that all the columns took.
    pub fn raw_len(&self) -> u64 {
        self.column_raw_lens.iter().fold(0, |total, &len| total.saturating_add(len))
    }

    pub(super) fn encode(&self, out: &mut Encoder) {
        let flags = 0;
        out.number(flags);
        out.bytes(&self.schema);
        out.size(self.column_raw_lens.len());
        self.column_raw_lens.iter().for_each(|&len| out.number(len));
        out.size(self.row_groups.len());
        self.row_groups.iter().for_each(|&n_rows| out.size(n_rows));
    }

    pub(super) fn decode(fields: &mut Decoder<'_>) -> Result<Self> {
        if let flags @ 1.. = fields.number()? {
            return Err(FormatError::Unsupported(format!("table flag {flags:#x}")));
        }
        let schema = fields.bytes()?.to_vec();
        let n_columns = fields.number()?;
        check_limit("columns", n_columns, Self::MAX_COLUMNS as u64)?;
        let column_raw_lens = (0..n_columns).map(|_| fields.number()).collect::<Result<_>>()?;
        let n_groups = fields.number()?;
        check_limit("row groups", n_groups, Self::MAX_ROW_GROUPS)?;
        let row_groups = (0..n_groups).map(|_| {
            let n_rows = fields.size()?;
            check_limit("rows in a row group", n_rows as u64, Self::MAX_GROUP_ROWS as u64)?;
            Ok(n_rows)
        });
        Ok(Self { schema, column_raw_lens, row_groups: row_groups.collect::<Result<_>>()? })
    }

    pub(super) fn check_segments(&self, n_segments: usize) -> Result<()> {
        let needed = self.n_columns() as u64 * self.row_groups.len() as u64;
        if n_segments as u64 != needed {
            return Err(damaged!("a table has {n_segments} segments, not {needed}"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reread(table: &TableInfo) -> Result<TableInfo> {
        let mut out = Encoder::default();
        table.encode(&mut out);
        TableInfo::decode(&mut Decoder::new(&out.0))
    }

    fn table(n_columns: usize, n_rows: usize) -> TableInfo {
        let mut table = TableInfo::new(b"schema".to_vec(), n_columns);
        table.push_row_group(n_rows, 1..);
        table.push_row_group(1, 1..);
        table
    }

    #[test]
    fn round_trips_up_to_its_limits() {
        let largest = table(TableInfo::MAX_COLUMNS, TableInfo::MAX_GROUP_ROWS);
        assert!(reread(&largest) == Ok(largest));
        for past in [table(TableInfo::MAX_COLUMNS + 1, 1), table(1, TableInfo::MAX_GROUP_ROWS + 1)]
        {
            assert!(matches!(reread(&past), Err(FormatError::TooLarge(_))));
        }
    }

    #[test]
    fn has_a_segment_for_each_column_of_each_row_group() {
        let accepts = |n_segments| table(3, 10).check_segments(n_segments).is_ok();
        assert_eq!([5, 6, 7].map(accepts), [false, true, false]);
    }
}
