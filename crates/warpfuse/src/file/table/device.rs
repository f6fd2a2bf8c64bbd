//! Writes a table whose batches are in device memory. Of the columns that a GPU encodes, only
//! frames cross the bus.

use std::{io::Write, ops::Range};

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, FieldRef, IntervalUnit, SchemaRef};
use rayon::{iter::Either, prelude::*};
use warpfuse_cpu::column::extremes_of_keys;
use warpfuse_plan::column::encode::wire::Outcome;

use super::dictionaries::{Current, split_column, take_new_parts};
use super::row_groups::{USUAL_ROWS, cut, raw_len};
use super::writer::{MAX_WAITING_FRAMES, MAX_WAITING_LEN, Segment, Started};
use super::{TableOptions, compact::compact_column};
use crate::column::arrow::{key_type, statistics};
use crate::cuda::arrow::{DeviceArray, Node};
use crate::cuda::{AsStream, DeviceRows, DeviceSlice, Gpu, StreamRef};
use crate::file::{Attributes, Extremes, Result, Statistics, Writer, invalid};
use crate::table::stored::join;
use crate::threads;

/// A column of a batch.
enum Column<'a> {
    /// Its numbers, its booleans, or the keys of its dictionary.
    Device(Node<'a>, DeviceRows<'a>),
    /// A copy of it, with keys in place of any dictionaries.
    Host(ArrayRef),
}

impl<W: Write> Writer<W> {
    /// Adds a table as [`write_table`](Self::write_table) does, from record batches in device
    /// memory. Batches are cut into row groups, but are never joined. A group ends early only near
    /// 1 GiB.
    ///
    /// The GPU encodes numbers, booleans and the keys of dictionaries. Other columns, and the
    /// values of dictionaries, are downloaded. The result has the names of the columns that were.
    ///
    /// # Errors
    /// As for that, or if a batch does not have the schema's types, or the device fails.
    pub fn write_device_table(
        &mut self,
        name: &str,
        schema: &SchemaRef,
        batches: impl IntoIterator<Item = Result<DeviceArray>>,
        options: &TableOptions,
        (gpu, stream): (&Gpu, &(impl AsStream + ?Sized)),
    ) -> Result<(&mut Attributes, Vec<String>)> {
        let (stream, mut table) = (stream.as_stream()?, self.start_table(name, schema, options)?);
        let mut current = Current::all(schema);
        let mut downloaded = vec![false; schema.fields().len()];
        for batch in batches {
            let batch = batch?;
            let types = || schema.fields().iter().map(|field| field.data_type());
            let nodes = batch.open(&stream)?.columns(&stream)?;
            let Some(nodes) =
                nodes.filter(|nodes| nodes.iter().map(|node| node.data_type).eq(types()))
            else {
                let found = batch.data_type();
                return Err(invalid(format!(
                    "a batch of {found} has null rows, or does not fit the table's schema"
                )));
            };
            let columns = nodes
                .into_iter()
                .zip(schema.fields())
                .map(|(node, field)| Column::of(node, field, &stream));
            let (columns, dictionaries): (Vec<_>, Vec<_>) = columns.collect::<Result<_>>()?;
            for (known, values) in current.iter_mut().zip(dictionaries.iter().flatten()) {
                known.adopt(values.clone(), known.agrees_with(values));
            }
            let batch = Batch {
                gpu,
                stream: &stream,
                schema,
                columns,
                dictionaries,
                n_rows: batch.n_rows(),
            };
            self.append_batch(
                &mut table,
                &batch,
                options.row_group_rows.unwrap_or(USUAL_ROWS),
                &mut current,
                &mut downloaded,
            )?;
        }
        let names = schema
            .fields()
            .iter()
            .zip(downloaded)
            .filter(|(_, was)| *was)
            .map(|(field, _)| field.name().clone());
        Ok((self.finish_table(name, table), names.collect()))
    }

    fn append_batch(
        &mut self,
        table: &mut Started,
        batch: &Batch,
        group_rows: usize,
        current: &mut [Current],
        downloaded: &mut [bool],
    ) -> Result<()> {
        let Some(mut parts) = take_new_parts(current, batch.n_rows) else { return Ok(()) };
        let groups = batch.row_groups(group_rows)?;
        let most = (MAX_WAITING_LEN / batch.len_of(&groups[0]).max(1)) as usize;
        for wave in groups.chunks(most.min(MAX_WAITING_FRAMES / batch.columns.len().max(1)).max(1))
        {
            for (rows, segments) in wave.iter().zip(batch.encode(wave, downloaded)?) {
                self.append_group(table, rows.len(), &std::mem::take(&mut parts), segments)?;
            }
        }
        Ok(())
    }
}

impl<'a> Column<'a> {
    /// The column and its dictionaries. A dictionary column whose values include nulls is
    /// downloaded, because the GPU sees only the keys and so could not count the null rows.
    fn of(
        node: Node<'a>,
        field: &FieldRef,
        stream: &StreamRef<'_>,
    ) -> Result<(Self, Vec<ArrayRef>)> {
        let values = node.dictionary().map(|values| values.download(stream)).transpose()?;
        match node.rows()?.filter(|_| values.iter().all(|values| values.logical_null_count() == 0))
        {
            Some(rows) => Ok((Self::Device(node, rows), Vec::from_iter(values))),
            None => split_column(field, &node.download(stream)?)
                .map(|(keys, values)| (Self::Host(keys), values)),
        }
    }
}

struct Batch<'a> {
    gpu: &'a Gpu,
    stream: &'a StreamRef<'a>,
    schema: &'a SchemaRef,
    columns: Vec<Column<'a>>,
    /// The dictionaries of each column.
    dictionaries: Vec<Vec<ArrayRef>>,
    n_rows: usize,
}

impl Batch<'_> {
    /// About how many bytes some rows take.
    fn len_of(&self, rows: &Range<usize>) -> u64 {
        let len = |column: &Column| match column {
            Column::Device(_, all) => (rows.len() * all.ty().map_or(1, |ty| ty.size())) as u64,
            Column::Host(keys) => raw_len(&keys.slice(rows.start, rows.len())),
        };
        self.columns.iter().map(len).sum()
    }

    /// The rows of each row group: `group_rows` of them, unless those take too many bytes.
    fn row_groups(&self, group_rows: usize) -> Result<Vec<Range<usize>>> {
        let measure = |rows: &Range<usize>| (rows.len(), self.len_of(rows));
        let slice = |rows: &Range<usize>, part: Range<usize>| {
            Ok(rows.start + part.start..rows.start + part.end)
        };
        let mut groups = Vec::new();
        for start in (0..self.n_rows.max(1)).step_by(group_rows) {
            cut(start..self.n_rows.min(start + group_rows), &measure, &slice, &mut |rows| {
                groups.push(rows);
                Ok(())
            })?;
        }
        Ok(groups)
    }

    /// The segments of each of some row groups.
    fn encode(
        &self,
        groups: &[Range<usize>],
        downloaded: &mut [bool],
    ) -> Result<Vec<Vec<Segment>>> {
        let on_device = |rows: &Range<usize>| {
            let all = self
                .columns
                .iter()
                .filter_map(|it| if let Column::Device(_, all) = it { Some(all) } else { None });
            Vec::from_iter(all.map(|all| all.slice(rows.clone())))
        };
        let slices = groups.iter().flat_map(on_device).collect::<Result<Vec<_>>>()?;
        let frames = self.gpu.column_encoder().frames(&slices, true, self.stream)?;
        let mut frames = frames.into_iter().zip(&slices);

        let mut pending = Vec::new();
        for (rows, (idx, column)) in
            groups.iter().flat_map(|rows| self.columns.iter().enumerate().map(move |it| (rows, it)))
        {
            let keys = match column {
                Column::Host(keys) => compact_column(&keys.slice(rows.start, rows.len()))?,
                Column::Device(node, _) => {
                    if let Some((Some((room, outcome)), slice)) = frames.next() {
                        let bytes =
                            self.stream.download_vec(&room.slice(..outcome.frame_len as usize)?)?;
                        pending
                            .push((idx, Either::Left(self.segment(idx, bytes, slice, &outcome)?)));
                        continue;
                    }
                    split_column(
                        &self.schema.fields()[idx],
                        &node.slice(rows.clone()).download(self.stream)?,
                    )?
                    .0
                }
            };
            downloaded[idx] = true;
            pending.push((idx, Either::Right(keys)));
        }
        let (schema, dictionaries) = (self.schema, &self.dictionaries);
        let finished = pending.into_par_iter().map(|(idx, done)| {
            done.either(Ok, |keys: ArrayRef| {
                Segment::encode(
                    &keys,
                    None,
                    &join(&schema.fields()[idx], keys.clone(), dictionaries[idx].iter())?,
                )
            })
        });
        let finished: Vec<Segment> = threads::install(|| finished.collect())?;
        for (segment, field) in finished.iter().zip(schema.fields().iter().cycle()) {
            if segment.statistics.null_count > 0 && !field.is_nullable() {
                return Err(invalid(format!(
                    "{:?} has nulls, but its field is not nullable",
                    field.name()
                )));
            }
        }
        let mut finished = finished.into_iter();
        Ok(groups.iter().map(|_| finished.by_ref().take(self.columns.len()).collect()).collect())
    }

    /// The segment of a frame that the GPU wrote. For booleans, `outcome.n_odd` counts the rows
    /// that are false or null.
    fn segment(
        &self,
        column_idx: usize,
        bytes: Vec<u8>,
        rows: &DeviceRows,
        outcome: &Outcome,
    ) -> Result<Segment> {
        let (field, n_rows, null_count) =
            (self.schema.field(column_idx), rows.len() as u64, outcome.null_count);
        let keys = [!outcome.greatest[1], outcome.greatest[0]];
        let numbers = rows.ty().and_then(|ty| extremes_of_keys(ty, keys));
        let extremes = match (numbers, &self.dictionaries[column_idx][..]) {
            _ if null_count == n_rows
                || *field.data_type() == DataType::Interval(IntervalUnit::DayTime) =>
            {
                None
            }
            // The rows use only the dictionary's values from the least key to the greatest, so the
            // extremes of those values bound the rows.
            (Some(Extremes::Integers([least, greatest])), [values]) => {
                if least < 0 || greatest >= values.len() as i128 {
                    return Err(invalid(format!(
                        "{:?} has a key that its dictionary has no value for",
                        field.name()
                    )));
                }
                statistics::of(&values.slice(least as usize, (greatest - least) as usize + 1))?
                    .extremes
            }
            (Some(extremes), _) => Some(extremes),
            (None, _) => Some(Extremes::Integers(
                [outcome.n_odd == null_count, outcome.n_odd < n_rows].map(i128::from),
            )),
        };
        let data_type = key_type(field.data_type());
        let values_len =
            data_type.primitive_width().map_or(n_rows.div_ceil(8), |width| n_rows * width as u64);
        let raw_len = values_len + if null_count > 0 { n_rows.div_ceil(8) } else { 0 };
        Ok(Segment { bytes, raw_len, statistics: Statistics { null_count, extremes } })
    }
}
