//! Writes a table a few row groups at a time.

use std::{io::Write, ops::Range};

use arrow_array::{ArrayRef, RecordBatchReader};
use arrow_schema::Schema;
use rayon::prelude::*;
use warpfuse_plan::file::{MAX_COLUMNS, MAX_GROUP_ROWS, TableSegments, new_entry};

use super::{
    dictionaries::NewPart,
    ipc,
    row_groups::{RowGroup, for_each_row_group, raw_len},
    segment,
};
use crate::{
    Device,
    column::arrow::{statistics, upload},
    cuda::Gpu,
    file::{Attributes, Content, Result, Statistics, TableInfo, Writer, invalid},
    table::stored::join,
    threads,
};

/// Row groups wait for others to be encoded with until they have this many bytes.
pub(super) const MAX_WAITING_LEN: u64 = 256 << 20;
/// A GPU encodes about this many frames together at most, since even a short one takes scratch.
pub(super) const MAX_WAITING_FRAMES: usize = 4096;

/// How a table is written.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableOptions {
    pub(super) row_group_rows: Option<usize>,
    gpu: Option<Gpu>,
}

impl TableOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the rows of each row group, from 1 to 2²⁵. Small groups let a reader skip more, and
    /// large ones compress a little better.
    ///
    /// By default a group has 131,072 rows, or fewer once its batches have 32 MiB. Whatever its
    /// rows, a group also ends near 1 GiB, and where a dictionary is replaced.
    pub fn row_group_rows(self, n_rows: usize) -> Self {
        Self { row_group_rows: Some(n_rows), ..self }
    }

    /// Has a GPU encode the numbers, the booleans and the keys of dictionaries, if `device` is one
    /// that was asked for by name. The file is the same. [`Device::auto`] leaves them to the CPU,
    /// since each new recipe would first cost a GPU a second of compiling, and so does a GPU that
    /// has no NVRTC.
    pub fn device(self, device: &Device) -> Self {
        Self { gpu: device.named_gpu().cloned(), ..self }
    }
}

impl<W: Write> Writer<W> {
    /// Adds a table without loss, and returns its attributes for the caller to fill.
    ///
    /// Small batches are joined and large ones cut, into [row
    /// groups](TableOptions::row_group_rows). A few are in memory at a time, and their columns are
    /// encoded side by side. Those that [no trees can hold](crate::column::from_arrow) are stored
    /// as compressed Arrow data.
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
        let schema = batches.schema();
        let mut table = self.start_table(name, &schema, options)?;
        let (mut waiting, mut waiting_len) = (Vec::new(), 0);
        let enough = if options.gpu.is_some() {
            MAX_WAITING_FRAMES / schema.fields().len().max(1)
        } else {
            threads::count()?
        };
        for_each_row_group(batches, options.row_group_rows, |group| {
            waiting_len += waiting.push_mut(group).len();
            if waiting.len() >= enough || waiting_len >= MAX_WAITING_LEN {
                waiting_len = 0;
                self.append_groups(&mut table, &schema, std::mem::take(&mut waiting), options)?;
            }
            Ok(())
        })?;
        self.append_groups(&mut table, &schema, waiting, options)?;
        Ok(self.finish_table(name, table))
    }

    /// Checks what can be checked before anything is written.
    pub(super) fn start_table(
        &mut self,
        name: &str,
        schema: &Schema,
        options: &TableOptions,
    ) -> Result<Started> {
        self.check_can_add(name)?;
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
        let info = TableInfo::new(ipc::write_schema(schema)?, n_columns);
        self.is_broken = true;
        Ok(Started { info, segments: Vec::new() })
    }

    pub(super) fn finish_table(&mut self, name: &str, table: Started) -> &mut Attributes {
        let mut entry = new_entry(name, Content::Table(table.info));
        entry.segments = table.segments;
        self.complete(entry)
    }

    fn append_groups(
        &mut self,
        table: &mut Started,
        schema: &Schema,
        groups: Vec<RowGroup>,
        options: &TableOptions,
    ) -> Result<()> {
        let columns = Vec::from_iter(
            groups.iter().flat_map(|group| (0..schema.fields().len()).map(move |idx| (group, idx))),
        );
        let frames = match &options.gpu {
            Some(gpu) => upload::frames(
                gpu,
                &Vec::from_iter(columns.iter().map(|&(group, idx)| group.keys.column(idx))),
            )?,
            None => vec![None; columns.len()],
        };
        let segments =
            columns.into_par_iter().zip(frames).with_max_len(1).map(|((group, idx), frame)| {
                let keys = group.keys.column(idx);
                Segment::encode(
                    keys,
                    frame,
                    &join(&schema.fields()[idx], keys.clone(), group.dictionaries_of(idx))?,
                )
            });
        let segments: Vec<_> = threads::install(|| segments.collect())?;
        let mut segments = segments.into_iter();
        groups.iter().try_for_each(|group| {
            let columns = segments.by_ref().take(schema.fields().len()).collect();
            self.append_group(table, group.keys.num_rows(), &group.new_parts, columns)
        })
    }

    pub(super) fn append_group(
        &mut self,
        table: &mut Started,
        n_rows: usize,
        parts: &[NewPart],
        columns: Vec<Segment>,
    ) -> Result<()> {
        let encoded = parts.par_iter().map(|part| segment::write_values(&part.values));
        let encoded: Vec<_> = threads::install(|| encoded.collect())?;
        for bytes in encoded.iter().chain(columns.iter().map(|column| &column.bytes)) {
            table.segments.push(self.append(bytes)?);
        }
        for part in parts {
            table.info.push_dictionary_part(part.user, part.is_addition, raw_len(&part.values));
        }
        table.info.push_row_group(
            n_rows,
            columns.into_iter().map(|column| (column.raw_len, column.statistics)),
        );
        Ok(())
    }
}

/// A table of which some row groups have been written.
pub(super) struct Started {
    info: TableInfo,
    segments: Vec<Range<u64>>,
}

/// One column of a row group, and what the directory says of it.
pub(super) struct Segment {
    pub bytes: Vec<u8>,
    pub raw_len: u64,
    pub statistics: Statistics,
}

impl Segment {
    /// Encodes `keys`, unless a GPU has already made their `frame`. The statistics come from
    /// `values`, which is the same column with its dictionaries.
    pub fn encode(keys: &ArrayRef, frame: Option<Vec<u8>>, values: &ArrayRef) -> Result<Self> {
        let bytes = frame.map_or_else(|| segment::write(keys), Ok)?;
        Ok(Self { bytes, raw_len: raw_len(keys), statistics: statistics::of(values)? })
    }
}
