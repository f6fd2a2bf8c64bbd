//! Writes a table a few row groups at a time.

use std::{io::Write, ops::Range};

use arrow_array::RecordBatchReader;
use arrow_schema::Schema;
use rayon::prelude::*;
use warpfuse_plan::file::{MAX_COLUMNS, MAX_GROUP_ROWS, TableSegments, new_entry};

use super::{
    ipc,
    row_groups::{RowGroup, for_each_row_group, raw_len},
    segment,
};
use crate::{
    column::arrow::statistics,
    file::{Attributes, Content, Result, TableInfo, Writer, invalid},
    table::stored::join,
    threads,
};

/// Row groups wait for others to be encoded with until they have this many bytes.
const MAX_WAITING_LEN: u64 = 256 << 20;

/// How a table is written.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableOptions {
    row_group_rows: Option<usize>,
}

impl TableOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the rows of each row group, from 1 to 2²⁵. Small groups let a reader skip more, and large ones
    /// compress a little better.
    ///
    /// By default a group has 131,072 rows, or fewer once its batches have 32 MiB. Whatever its rows, a
    /// group also ends near 1 GiB, and where a dictionary is replaced.
    pub fn row_group_rows(self, n_rows: usize) -> Self {
        Self { row_group_rows: Some(n_rows) }
    }
}

impl<W: Write> Writer<W> {
    /// Adds a table without loss, and returns its attributes for the caller to fill.
    ///
    /// Small batches are joined and large ones cut, into [row groups](TableOptions::row_group_rows). A few
    /// are in memory at a time, and their columns are encoded side by side. Those that
    /// [no trees can hold](crate::column::from_arrow) are stored as compressed Arrow data.
    ///
    /// Batches in a row share one stored dictionary for as long as each has the same values, or
    /// only more or fewer at the end. They are all read back with the longest.
    ///
    /// # Errors
    /// If the name is taken or the schema is past a limit; the file can then still be finished.
    /// After a failure of the sink or of `batches`, it cannot.
    pub fn write_table(
        &mut self,
        name: &str,
        batches: impl RecordBatchReader,
    ) -> Result<&mut Attributes> {
        self.write_table_with(name, batches, &TableOptions::new())
    }

    /// Like [`write_table`](Self::write_table), with options.
    pub fn write_table_with(
        &mut self,
        name: &str,
        batches: impl RecordBatchReader,
        options: &TableOptions,
    ) -> Result<&mut Attributes> {
        self.check_can_add(name)?;
        let schema = batches.schema();
        let (n_columns, most) = (schema.fields().len(), MAX_COLUMNS);
        if n_columns > most {
            return Err(invalid(format!("a table has at most {most} columns, not {n_columns}")));
        }
        if let Some(n_rows) = options.row_group_rows.filter(|it| !(1..=MAX_GROUP_ROWS).contains(it))
        {
            return Err(invalid(format!(
                "a row group has 1 to {MAX_GROUP_ROWS} rows, not {n_rows}"
            )));
        }
        let mut table = TableInfo::new(ipc::write_schema(&schema)?, n_columns);

        self.is_broken = true;
        let (mut segments, mut waiting, mut waiting_len) = (Vec::new(), Vec::new(), 0);
        for_each_row_group(batches, options.row_group_rows, |group| {
            waiting_len += waiting.push_mut(group).len();
            if waiting.len() >= threads::count()? || waiting_len >= MAX_WAITING_LEN {
                waiting_len = 0;
                self.append_groups(
                    &schema,
                    std::mem::take(&mut waiting),
                    &mut table,
                    &mut segments,
                )?;
            }
            Ok(())
        })?;
        self.append_groups(&schema, waiting, &mut table, &mut segments)?;
        let mut entry = new_entry(name, Content::Table(table));
        entry.segments = segments;
        Ok(self.complete(entry))
    }

    fn append_groups(
        &mut self,
        schema: &Schema,
        groups: Vec<RowGroup>,
        table: &mut TableInfo,
        segments: &mut Vec<Range<u64>>,
    ) -> Result<()> {
        let encode = |group: &RowGroup| -> Result<(Vec<_>, Vec<_>)> {
            let parts = group.new_parts.par_iter().map(|part| segment::write_values(&part.values));
            let columns = group.keys.columns().par_iter().enumerate().map(|(idx, array)| {
                let values =
                    join(&schema.fields()[idx], array.clone(), group.dictionaries_of(idx))?;
                Ok((segment::write(array)?, statistics::of(&values)?))
            });
            Ok((parts.collect::<Result<_>>()?, columns.collect::<Result<_>>()?))
        };
        let encoded: Vec<_> = threads::install(|| groups.par_iter().map(encode).collect())?;
        for (group, (parts, columns)) in groups.iter().zip(encoded) {
            for segment in parts.iter().chain(columns.iter().map(|(segment, _)| segment)) {
                segments.push(self.append(segment)?);
            }
            for part in &group.new_parts {
                table.push_dictionary_part(part.user, part.is_addition, raw_len(&part.values));
            }
            let raw_lens = group.keys.columns().iter().map(|array| raw_len(array));
            table.push_row_group(
                group.keys.num_rows(),
                raw_lens.zip(columns.into_iter().map(|it| it.1)),
            );
        }
        Ok(())
    }
}
