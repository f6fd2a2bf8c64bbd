//! Tables of every kind of column, and the parts of them that a reader can ask for.

mod conditions;
mod damage;
mod decimals;
mod layouts;
mod samples;
mod selections;
mod short_form;
mod skipping;
mod sql;

use std::io::Cursor;

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_select::concat::concat_batches;
use warpfuse::file::{Reader, TableOptions, Writer};
use warpfuse::query::{Expr, Query};
use warpfuse::table::{Condition, Reading, Selection, Source};
use warpfuse::{Device, Error};

type Result<T, E = Error> = std::result::Result<T, E>;
type Table = warpfuse::file::Table<'static, Cursor<Vec<u8>>>;

const MAX_LEN: u64 = 1 << 28;

fn file_of(batches: &[RecordBatch], options: &TableOptions) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let reader = RecordBatchIterator::new(batches.iter().cloned().map(Ok), batches[0].schema());
    writer.write_table_with("t", reader, options).unwrap();
    writer.finish().unwrap()
}

fn open(file: Vec<u8>) -> Result<Table> {
    Reader::new(Cursor::new(file))?.into_table("t")
}

fn table_of(batch: &RecordBatch, group_rows: usize) -> Table {
    let options = TableOptions::new().row_group_rows(group_rows);
    open(file_of(std::slice::from_ref(batch), &options)).unwrap()
}

fn batches(table: &impl Source, selection: &Selection) -> Result<Vec<RecordBatch>> {
    table.select(selection, Reading { device: &Device::cpu(), max_len: MAX_LEN })?.collect()
}

/// The whole selection in one batch.
fn read(table: &impl Source, selection: &Selection) -> RecordBatch {
    let schema = table.schema();
    let schema = schema.project(&selection.positions(schema.fields().len())).unwrap();
    concat_batches(&schema.into(), &batches(table, selection).unwrap()).unwrap()
}

/// The rows that a query selects.
fn matching(table: &impl Source, condition: impl Into<Expr>) -> Result<Vec<usize>> {
    let query = Query::new().matching(condition).with_selection();
    let answer = table.query(&Device::cpu(), &query, MAX_LEN)?;
    let bits = answer.selection.unwrap();
    let rows =
        Vec::from_iter((0..8 * bits.len()).filter(|row| bits[row / 8] >> (row % 8) & 1 == 1));
    assert_eq!(rows.len() as u64, answer.count);
    Ok(rows)
}

/// The rows that meet a condition in text, or why it is refused.
fn rows_where(table: &impl Source, text: &str) -> Result<Vec<usize>, String> {
    let rows = text.parse::<Condition>().and_then(|condition| matching(table, condition));
    rows.map_err(|error| error.to_string())
}
