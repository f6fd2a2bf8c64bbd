//! Small tables for seeds and conditions, and `.wf` files that hold them.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use warpfuse::Device;
use warpfuse::file::{Attributes, Reader, Table, TableOptions, Writer};
use warpfuse::table::{Reading, Source};

/// A table in memory.
pub type InMemory = Table<'static, Cursor<Vec<u8>>>;

/// A column of each kind that a condition treats in its own way. Most rise, so that the statistics
/// of their row groups differ.
pub fn of_each_kind() -> RecordBatch {
    let rows = || (0..48).map(|row: i32| (row % 7 > 0).then_some(row - 9));
    let longs = |unit: i64| rows().map(move |row| Some(i64::from(row?) * unit));
    let word =
        |row: i32| ["", "a", "a name that is past the 32 bytes kept", "é"][row as usize / 12 % 4];
    let words = || rows().map(|row| row.map(word));
    let float = |row: i32| if row == 20 { f32::NAN } else { row as f32 / 2.0 };
    let decimals =
        |shift: u32| Decimal128Array::from_iter(rows().map(|row| Some(i128::from(row?) << shift)));
    let lists = rows().map(|row| Some([row?].map(Some)));
    let columns: [(_, ArrayRef); _] = [
        ("int", Arc::new(Int32Array::from_iter(rows()))),
        ("u64", Arc::new(UInt64Array::from_iter(rows().map(|row| Some(row? as u64))))),
        ("f32", Arc::new(Float32Array::from_iter(rows().map(|row| row.map(float))))),
        ("f64", Arc::new(Float64Array::from_iter(rows().map(|row| Some(1.0 / f64::from(row?)))))),
        ("flag", Arc::new(BooleanArray::from_iter(rows().map(|row| Some(row? > 12))))),
        ("price", Arc::new(decimals(0).with_precision_and_scale(9, 2).unwrap())),
        ("wide", Arc::new(decimals(70))),
        ("day", Arc::new(Date32Array::from_iter(rows()))),
        (
            "zoned",
            Arc::new(TimestampSecondArray::from_iter(longs(9999)).with_timezone("Europe/Paris")),
        ),
        ("local", Arc::new(TimestampNanosecondArray::from_iter(longs(1 << 46)))),
        (
            "clock",
            Arc::new(Time32SecondArray::from_iter(rows().map(|row| Some(row? * 999 + 9000)))),
        ),
        ("span", Arc::new(DurationMillisecondArray::from_iter(longs(500)))),
        ("text", Arc::new(StringArray::from_iter(rows().map(|row| Some(format!("{:03}", row?)))))),
        ("keyed", Arc::new(StringViewArray::from_iter(words()))),
        ("category", Arc::new(DictionaryArray::<Int8Type>::from_iter(words()))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A file whose one table has no name.
pub fn file_of(rows: &RecordBatch, group_rows: usize, attributes: Attributes) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let batches = RecordBatchIterator::new([Ok(rows.clone())], rows.schema());
    let options = TableOptions::new().row_group_rows(group_rows);
    *writer.write_table_with("", batches, &options).unwrap() = attributes;
    writer.finish().unwrap()
}

/// The first table of an intact file, if it has any.
pub fn open(file: Vec<u8>) -> Option<InMemory> {
    let reader = Reader::new(Cursor::new(file)).unwrap();
    let name = reader.entries().iter().find(|entry| entry.as_table().is_some())?.name.clone();
    Some(reader.into_table(&name).unwrap())
}

/// The first rows of an intact table.
pub fn head(table: &InMemory) -> RecordBatch {
    let columns = Vec::from_iter(0..table.schema().fields().len());
    let reading = Reading { device: &Device::cpu(), max_len: u64::MAX };
    let batch = table.batches(&columns, reading).unwrap().next().unwrap().unwrap();
    batch.slice(0, batch.num_rows().min(24))
}
