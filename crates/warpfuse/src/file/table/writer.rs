//! Writes a table a row group at a time.

use std::io::Write;

use arrow_array::{ArrayRef, RecordBatchReader};
use rayon::prelude::*;
use warpfuse_plan::file::{MAX_COLUMNS, TableSegments, new_entry};

use super::{
    compact::compact_column,
    dictionaries::NewPart,
    ipc,
    row_groups::{for_each_row_group, raw_len},
};
use crate::{
    column,
    file::{Attributes, Content, Result, TableInfo, Writer, invalid},
    threads,
};

impl<W: Write> Writer<W> {
    /// Adds a table without loss, and returns its attributes for the caller to fill.
    ///
    /// Small batches are joined and large ones cut, into row groups of up to 2²⁰ rows and about
    /// 1 GiB, unless one row is larger. One is in memory at a time, and its columns
    /// are encoded side by side. Those that
    /// [no tree can hold](column::from_arrow) are stored as compressed Arrow data.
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
        self.check_can_add(name)?;
        let schema = batches.schema();
        let (n_columns, most) = (schema.fields().len(), MAX_COLUMNS);
        if n_columns > most {
            return Err(invalid(format!("a table has at most {most} columns, not {n_columns}")));
        }
        let mut table = TableInfo::new(ipc::write_schema(&schema)?, n_columns);

        self.is_broken = true;
        let mut segments = Vec::new();
        for_each_row_group(batches, |group, dictionary_parts| {
            for NewPart { user, is_addition, values } in dictionary_parts {
                let values = compact_column(&values)?;
                segments.push(self.append(&ipc::write_column(&values)?)?);
                table.push_dictionary_part(user, is_addition, raw_len(&values));
            }
            let columns = group.columns();
            let encoded: Vec<_> =
                threads::install(|| Ok(columns.par_iter().map(encode).collect()))?;
            for segment in encoded {
                segments.push(self.append(&segment?)?);
            }
            table.push_row_group(group.num_rows(), columns.iter().map(|array| raw_len(array)));
            Ok(())
        })?;
        let mut entry = new_entry(name, Content::Table(table));
        entry.segments = segments;
        Ok(self.complete(entry))
    }
}

fn encode(array: &ArrayRef) -> Result<Vec<u8>> {
    match column::from_arrow(array)? {
        Some(column) => Ok(column.to_frame()?),
        None => ipc::write_column(array),
    }
}
