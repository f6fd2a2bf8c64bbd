//! Decodes the wanted rows of one row group, and as few others as it can.

use std::{cmp::Reverse, ops::Range};

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{ArrowError, SchemaRef};
use arrow_select::{concat::concat, filter::FilterBuilder};
use rayon::prelude::*;
use warpfuse_cpu::column::derive::slice;
use warpfuse_plan::column::CHUNK_ROWS;

use super::{Stored, new_batch};
use crate::error::damaged;
use crate::{CodecError, Device, Error, Result, threads};

/// The most pieces that a row group is decoded in. Each decodes the tables of its trees again.
const MAX_PIECES: usize = 16;

/// The rows of a row group that are set in `wanted`, or all `n_rows`.
pub(crate) fn decode(
    device: &Device,
    schema: &SchemaRef,
    columns: &[Stored],
    n_rows: usize,
    wanted: Option<&BooleanBuffer>,
) -> Result<RecordBatch> {
    let pieces = wanted.map_or_else(|| Vec::from_iter(Some(0..n_rows)), pieces);
    let trees = columns.iter().filter_map(|stored| Some((stored.column()?, &stored.data_type)));
    let slices = trees.flat_map(|(column, data_type)| {
        pieces
            .iter()
            .map(move |rows| Ok((slice(column, rows.start as u64..rows.end as u64)?, data_type)))
    });
    let slices = slices.collect::<Result<Vec<_>>>().map_err(as_damage)?;
    let decoded =
        device.decode_columns(slices.iter().map(|(column, data_type)| (column, *data_type)));
    let mut decoded = decoded.map_err(as_damage)?.into_iter();
    let mut parts_of = |stored: &Stored| {
        stored.column().map(|_| Vec::from_iter(decoded.by_ref().take(pieces.len())))
    };
    let parts: Vec<_> = columns.iter().map(&mut parts_of).collect();

    let filter = |rows: &Range<usize>| {
        let wanted = BooleanArray::new(wanted?.slice(rows.start, rows.len()), None);
        Some(FilterBuilder::new(&wanted).optimize().build())
    };
    let filters: Vec<_> = pieces.iter().map(filter).collect();
    let column = |((stored, field), parts): ((&Stored, _), Option<Vec<ArrayRef>>)| {
        let parts = parts.map_or_else(|| cut(stored.decode()?, n_rows, &pieces), Ok)?;
        let kept = parts.into_iter().zip(&filters).map(|(part, filter)| match filter {
            Some(filter) => filter.filter(&part),
            None => Ok(part),
        });
        let rows = match &kept.collect::<std::result::Result<Vec<_>, _>>()?[..] {
            [only] => only.clone(),
            several => concat(&Vec::from_iter(several.iter().map(AsRef::as_ref)))?,
        };
        stored.join(field, rows).map_err(misfit)
    };
    let all = columns.par_iter().zip(&schema.fields()[..]).zip(parts);
    let arrays = threads::install(|| all.map(column).collect())?;
    let n_kept = wanted.map_or(n_rows, BooleanBuffer::count_set_bits);
    new_batch(schema.clone(), arrays, n_kept).map_err(misfit)
}

/// Ranges that have all the wanted rows, and leave out the longest gaps that have a whole chunk.
fn pieces(wanted: &BooleanBuffer) -> Vec<Range<usize>> {
    let (mut gaps, mut span) = (Vec::new(), None::<Range<usize>>);
    for (start, end) in wanted.set_slices() {
        let span = span.get_or_insert(start..start);
        let chunk = CHUNK_ROWS as usize;
        gaps.extend((span.end.div_ceil(chunk) < start / chunk).then_some(span.end..start));
        span.end = end;
    }
    gaps.sort_by_key(|gap| Reverse(gap.len()));
    gaps.truncate(MAX_PIECES - 1);
    gaps.sort_by_key(|gap| gap.start);
    let span = span.unwrap_or_default();
    let starts = [span.start].into_iter().chain(gaps.iter().map(|gap| gap.end));
    starts
        .zip(gaps.iter().map(|gap| gap.start).chain([span.end]))
        .map(|(start, end)| start..end)
        .collect()
}

fn cut(array: ArrayRef, n_rows: usize, pieces: &[Range<usize>]) -> Result<Vec<ArrayRef>> {
    if array.len() != n_rows {
        return Err(damaged(format!("a column has {} rows, not {n_rows}", array.len())));
    }
    Ok(pieces.iter().map(|rows| array.slice(rows.start, rows.len())).collect())
}

/// The columns were checked against their types, so what is still wrong with them is in the file.
fn as_damage(error: Error) -> Error {
    if let Error::Codec(CodecError::InvalidArgument(why)) = error { damaged(why) } else { error }
}

fn misfit(error: ArrowError) -> Error {
    damaged(format!("a row group does not fit its table: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pieces_of(rows: &[usize]) -> Vec<Range<usize>> {
        pieces(&BooleanBuffer::collect_bool(1 << 17, |row| rows.contains(&row)))
    }

    #[test]
    fn only_the_chunks_of_a_few_rows_are_decoded() {
        assert_eq!(
            pieces_of(&[5, 2047, 4096, 4097, 131_071]),
            [5..2048, 4096..4098, 131_071..131_072]
        );
        let ten = Vec::from_iter((0..10).map(|idx| 13_000 * idx + 7));
        assert_eq!(pieces_of(&ten), Vec::from_iter(ten.iter().map(|&row| row..row + 1)));
    }

    #[test]
    fn many_rows_share_pieces() {
        let rows = Vec::from_iter((0..40).map(|idx| 3000 * idx));
        let pieces = pieces_of(&rows);
        assert_eq!(pieces.len(), MAX_PIECES);
        assert!(rows.iter().all(|row| pieces.iter().any(|piece| piece.contains(row))));
    }
}
