//! Answers a query over a table, a few row groups at a time.

use std::io::{Read, Seek};
use std::mem;
use std::ops::Range;

use arrow_schema::{DataType, Schema};
use warpfuse_plan::query::{Kind, Program, RowGroup};

use super::{Table, decode::Part};
use crate::column::arrow::tree_type;
use crate::file::{Result, invalid};
use crate::query::{Answer, BATCH_GROUPS, BATCH_LEN, Query, Running};
use crate::{CodecError, Device, table};

/// A row group that has been read: its segments, and its columns as ranges of those.
type Held = (Vec<u8>, RowGroup<Range<u64>>);

impl<R: Read + Seek> Table<'_, R> {
    /// Answers a query, whose names and literals are [resolved](table::resolve) by the schema. No
    /// other column is read. In the answer, a decimal, a date or a time is the integer that Arrow
    /// holds for it, which [`table::show`] turns into text.
    ///
    /// # Errors
    /// If a row group would take more than `max_len` bytes to decode, as for [`read`](Self::read).
    /// Also if a column is missing or [no tree holds it](crate::column::from_arrow), if a literal
    /// does not suit its column, if a segment is damaged,
    /// or if an exact sum [overflows](crate::Error::Overflow).
    pub fn query(&mut self, device: &Device, query: &Query, max_len: u64) -> Result<Answer> {
        let query = table::resolve(query, self.schema())?;
        let program = Program::new(&query, |idx| kind_of(self.schema(), idx))?;
        let mut running = Running::new(&program);
        let (mut batch, mut batch_len) = (Vec::new(), 0u64);
        let n_groups = self.info().row_groups().len();
        for group_idx in 0..n_groups {
            let (held, len) = self.hold(&program, group_idx)?;
            CodecError::check_limit(len, max_len)?;
            batch.push(held);
            batch_len = batch_len.saturating_add(len);
            let is_full = batch_len >= BATCH_LEN.min(max_len) || batch.len() == BATCH_GROUPS;
            if is_full || group_idx + 1 == n_groups {
                running.add(device, &batch.iter().map(borrow).collect::<Result<Vec<_>>>()?)?;
                (batch, batch_len) = (Vec::new(), 0);
            }
        }
        Ok(running.answer()?)
    }

    /// Also gives the bytes that the row group takes to decode.
    fn hold(&mut self, program: &Program, group_idx: usize) -> Result<(Held, u64)> {
        let n_rows = self.info().row_groups()[group_idx];
        let places = self.fetch(group_idx, program.columns())?;
        let bytes = mem::take(&mut self.fetched);
        let mut place_of = |buffer: &&[u8]| {
            let start = buffer.as_ptr().addr().saturating_sub(bytes.as_ptr().addr()) as u64;
            Ok::<_, CodecError>(start..start + buffer.len() as u64)
        };
        let (mut inputs, mut len) = (Vec::new(), n_rows.div_ceil(8) as u64);
        for (place, &idx) in places.into_iter().zip(program.columns()) {
            let field = self.schema().field(idx);
            let part = Part::parse(&bytes[place], field.data_type(), n_rows)?;
            let name = field.name();
            let too_wide = || invalid(format!("column {name:?} has values of over 64 bits"));
            inputs.push(part.column.ok_or_else(too_wide)?.try_map(&mut place_of)?);
            len = len.saturating_add(part.decoding_len);
        }
        let group = program.row_group(n_rows as u64, inputs)?;
        Ok(((bytes, group), len))
    }
}

fn borrow((bytes, group): &Held) -> Result<RowGroup<&[u8]>> {
    group.try_map(&mut |place| Ok(&bytes[place.start as usize..place.end as usize]))
}

fn kind_of(schema: &Schema, idx: usize) -> Result<Kind> {
    let field = schema.field(idx);
    let (name, data_type) = (field.name(), field.data_type());
    // The two halves of a day-time interval do not sort or add as one integer.
    let is_pair = *data_type == DataType::Interval(arrow_schema::IntervalUnit::DayTime);
    match tree_type(data_type).filter(|_| !is_pair) {
        Some(_) if *data_type == DataType::Boolean => Ok(Kind::Booleans),
        Some(ty) => Ok(Kind::Numbers(ty)),
        None => Err(invalid(format!("column {name:?} holds {data_type}, which is not a number"))),
    }
}
