//! What a directory says of a table.

use super::{
    FormatError, Result, Statistics, check_limit, damaged,
    directory::MAX_SEGMENTS,
    no_room,
    wire::{Decoder, Encoder},
};
use crate::memory;

/// The table's dictionaries are in segments of their own.
const FLAG_DICTIONARIES: u64 = 1;
/// Each column of each row group has statistics.
const FLAG_STATISTICS: u64 = 2;

/// A table in a file. Each row group has a segment for each part of a dictionary that it brings,
/// and then one for each column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableInfo {
    schema: Vec<u8>,
    column_raw_lens: Vec<u64>,
    row_groups: Vec<usize>,
    dictionary_parts: Vec<DictionaryPart>,
    /// For each column of each row group in turn, or none at all.
    pub(super) statistics: Vec<Statistics>,
}

/// The field that a dictionary belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DictionaryUser {
    /// The position of its column.
    pub column_idx: usize,
    /// Its position among the leaves of that column.
    pub leaf_idx: usize,
}

/// A segment with values of a dictionary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DictionaryPart {
    /// The row group that it is stored with.
    pub group_idx: usize,
    /// The field that has the dictionary.
    pub user: DictionaryUser,
    /// Whether it adds to the field's last dictionary. Otherwise it starts a new one.
    pub is_addition: bool,
}

/// The most columns. Arrow's reader refuses a schema of twice as many.
pub const MAX_COLUMNS: usize = 1 << 18;
/// The most rows in a row group, which bounds a reader's memory for each column.
pub const MAX_GROUP_ROWS: usize = 1 << 25;
const MAX_ROW_GROUPS: u64 = 1 << 24;
const MAX_DICTIONARY_PARTS: u64 = 1 << 24;

/// What the reader and the writer of files need of a [`TableInfo`], and their users do not.
pub trait TableSegments {
    /// A table with no rows yet.
    fn new(schema: Vec<u8>, n_columns: usize) -> Self;
    /// Adds a part of a dictionary, of `raw_len` bytes uncompressed, to the next row group.
    fn push_dictionary_part(&mut self, user: DictionaryUser, is_addition: bool, raw_len: u64);
    /// Adds a row group, given each column's uncompressed bytes and its statistics.
    fn push_row_group(&mut self, n_rows: usize, columns: impl Iterator<Item = (u64, Statistics)>);
    /// The names, types and metadata, as an Arrow IPC stream with no batches.
    fn schema_bytes(&self) -> &[u8];
    /// Each part of a dictionary, paired with its position among the table's segments. If there are
    /// none, any dictionaries are inside the segments of their columns.
    fn dictionary_parts(&self) -> impl ExactSizeIterator<Item = (usize, &DictionaryPart)>;
    /// The position among the table's segments of one column of a row group.
    fn segment_idx(&self, group_idx: usize, column_idx: usize) -> usize;
}

impl TableSegments for TableInfo {
    fn new(schema: Vec<u8>, n_columns: usize) -> Self {
        let column_raw_lens = vec![0; n_columns];
        let (row_groups, dictionary_parts, statistics) = Default::default();
        Self { schema, column_raw_lens, row_groups, dictionary_parts, statistics }
    }

    fn push_dictionary_part(&mut self, user: DictionaryUser, is_addition: bool, raw_len: u64) {
        let group_idx = self.row_groups.len();
        self.dictionary_parts.push(DictionaryPart { group_idx, user, is_addition });
        self.column_raw_lens[user.column_idx] += raw_len;
    }

    fn push_row_group(&mut self, n_rows: usize, columns: impl Iterator<Item = (u64, Statistics)>) {
        self.row_groups.push(n_rows);
        for (total, (raw_len, statistics)) in self.column_raw_lens.iter_mut().zip(columns) {
            *total += raw_len;
            self.statistics.push(statistics);
        }
    }

    fn schema_bytes(&self) -> &[u8] {
        &self.schema
    }

    fn dictionary_parts(&self) -> impl ExactSizeIterator<Item = (usize, &DictionaryPart)> {
        let parts = self.dictionary_parts.iter().enumerate();
        parts.map(|(n_before, part)| (part.group_idx * self.n_columns() + n_before, part))
    }

    fn segment_idx(&self, group_idx: usize, column_idx: usize) -> usize {
        let n_parts = self.dictionary_parts.partition_point(|part| part.group_idx <= group_idx);
        n_parts + group_idx * self.n_columns() + column_idx
    }
}

impl TableInfo {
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

    /// The bytes that each column took as Arrow arrays when it was written. A dictionary that row
    /// groups share counts once.
    pub fn column_raw_lens(&self) -> &[u64] {
        &self.column_raw_lens
    }

    /// What the file says of one column of a row group. It is `None` if the file has no statistics,
    /// as files of the first release do not.
    pub fn statistics(&self, group_idx: usize, column_idx: usize) -> Option<&Statistics> {
        self.statistics.chunks(self.n_columns().max(1)).nth(group_idx)?.get(column_idx)
    }

    /// The bytes that all the columns took.
    pub fn raw_len(&self) -> u64 {
        self.column_raw_lens.iter().fold(0, |total, &len| total.saturating_add(len))
    }

    pub(super) fn encode(&self, out: &mut Encoder) {
        let has_parts = !self.dictionary_parts.is_empty();
        let statistics_flag = u64::from(!self.statistics.is_empty()) * FLAG_STATISTICS;
        out.number((u64::from(has_parts) * FLAG_DICTIONARIES) | statistics_flag);
        out.bytes(&self.schema);
        out.size(self.column_raw_lens.len());
        self.column_raw_lens.iter().for_each(|&len| out.number(len));
        out.size(self.row_groups.len());
        self.row_groups.iter().for_each(|&n_rows| out.size(n_rows));
        if has_parts {
            out.size(self.dictionary_parts.len());
            for &DictionaryPart { group_idx, user, is_addition } in &self.dictionary_parts {
                let numbers = [group_idx, user.column_idx, user.leaf_idx, is_addition.into()];
                numbers.into_iter().for_each(|number| out.size(number));
            }
        }
        self.statistics.iter().for_each(|statistics| statistics.encode(out));
    }

    pub(super) fn decode(fields: &mut Decoder<'_>) -> Result<Self> {
        let flags = fields.number()?;
        if let unknown @ 1.. = flags & !(FLAG_DICTIONARIES | FLAG_STATISTICS) {
            return Err(FormatError::Unsupported(format!("table flag {unknown:#x}")));
        }
        let schema = fields.bytes()?.to_vec();
        let n_columns = fields.number()?;
        check_limit("columns", n_columns, MAX_COLUMNS as u64)?;
        let column_raw_lens = (0..n_columns).map(|_| fields.number()).collect::<Result<_>>()?;
        let n_groups = fields.number()?;
        check_limit("row groups", n_groups, MAX_ROW_GROUPS)?;
        let row_groups = (0..n_groups).map(|_| {
            let n_rows = fields.size()?;
            check_limit("rows in a row group", n_rows as u64, MAX_GROUP_ROWS as u64)?;
            Ok(n_rows)
        });
        let row_groups = row_groups.collect::<Result<_>>()?;
        let mut table = Self { column_raw_lens, row_groups, ..Self::new(schema, 0) };
        if flags & FLAG_DICTIONARIES != 0 {
            table.decode_dictionary_parts(fields)?;
        }
        if flags & FLAG_STATISTICS != 0 {
            check_limit("segments", n_columns * n_groups, MAX_SEGMENTS)?;
            for _ in 0..n_columns * n_groups {
                let statistics = Statistics::decode(fields)?;
                memory::reserve(&mut table.statistics, 1).map_err(no_room)?;
                table.statistics.push(statistics);
            }
        }
        Ok(table)
    }

    fn decode_dictionary_parts(&mut self, fields: &mut Decoder<'_>) -> Result<()> {
        let n_parts = fields.number()?;
        check_limit("parts of dictionaries", n_parts, MAX_DICTIONARY_PARTS)?;
        for _ in 0..n_parts {
            let (group_idx, column_idx, leaf_idx) =
                (fields.size()?, fields.size()?, fields.size()?);
            let is_addition = match fields.number()? {
                kind @ 0..=1 => kind == 1,
                kind => {
                    return Err(FormatError::Unsupported(format!("dictionary part kind {kind}")));
                }
            };
            let earliest = self.dictionary_parts.last().map_or(0, |last| last.group_idx);
            if !(earliest..self.row_groups.len()).contains(&group_idx)
                || column_idx >= self.n_columns()
            {
                return Err(damaged!(
                    "column {column_idx} of row group {group_idx} cannot bring a dictionary"
                ));
            }
            let user = DictionaryUser { column_idx, leaf_idx };
            self.dictionary_parts.push(DictionaryPart { group_idx, user, is_addition });
        }
        Ok(())
    }

    pub(super) fn check_segments(&self, n_segments: usize) -> Result<()> {
        let n_parts = self.dictionary_parts.len() as u64;
        let needed = self.n_columns() as u64 * self.row_groups.len() as u64 + n_parts;
        if n_segments as u64 != needed {
            return Err(damaged!("a table has {n_segments} segments, not {needed}"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::Extremes;

    fn reread(table: &TableInfo) -> Result<TableInfo> {
        let mut out = Encoder::default();
        table.encode(&mut out);
        TableInfo::decode(&mut Decoder::new(&out.0))
    }

    fn columns() -> impl Iterator<Item = (u64, Statistics)> {
        let extremes = [
            Some(Extremes::Integers([i128::MIN, 0])),
            Some(Extremes::Floats([-0.0, f64::NAN])),
            Some(Extremes::Text([Vec::new(), vec![0xff; Extremes::MAX_TEXT_LEN]])),
            Some(Extremes::Integers([-129, i128::MAX])),
            None,
        ];
        let all = (1..).zip(extremes.into_iter().cycle());
        all.map(|(null_count, extremes)| (null_count, Statistics { null_count, extremes }))
    }

    fn table(n_columns: usize, n_rows: usize) -> TableInfo {
        let mut table = TableInfo::new(b"schema".to_vec(), n_columns);
        table.push_row_group(n_rows, columns());
        table.push_row_group(1, columns());
        table
    }

    #[test]
    fn round_trips_up_to_its_limits() {
        let largest = table(MAX_COLUMNS, MAX_GROUP_ROWS);
        assert!(reread(&largest) == Ok(largest));
        for past in [table(MAX_COLUMNS + 1, 1), table(1, MAX_GROUP_ROWS + 1)] {
            assert!(matches!(reread(&past), Err(FormatError::TooLarge(_))));
        }
    }

    #[test]
    fn has_a_segment_for_each_column_of_each_row_group() {
        let accepts = |n_segments| table(3, 10).check_segments(n_segments).is_ok();
        assert_eq!([5, 6, 7].map(accepts), [false, true, false]);
    }

    #[test]
    fn the_parts_of_dictionaries_come_before_the_columns_of_their_row_group() {
        let (mut table, user) = (table(2, 10), DictionaryUser { column_idx: 1, leaf_idx: 0 });
        table.push_dictionary_part(user, false, 5);
        assert!(matches!(reread(&table), Err(FormatError::Corrupt(_))));
        table.push_row_group(1, columns());
        assert_eq!(reread(&table).as_ref(), Ok(&table));
        assert_eq!(table.dictionary_parts().map(|(at, _)| at).collect::<Vec<_>>(), [4]);
        assert_eq!([table.segment_idx(1, 1), table.segment_idx(2, 0)], [3, 5]);
        assert!(table.check_segments(7).is_ok());
    }
}
