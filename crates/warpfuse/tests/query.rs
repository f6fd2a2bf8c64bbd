//! Queries over row groups in host memory and in files.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator, StringArray};
use warpfuse::column::{self, Column};
use warpfuse::query::{Aggregate, Comparison, Query};
use warpfuse::{Device, file};

#[test]
fn row_groups_must_agree() {
    let ints = |len: u8| column::encode(&Vec::from_iter(0..len), None).unwrap();
    let floats = column::encode(&[1f32], None).unwrap();
    let sum = |groups: &[Vec<Column<Vec<u8>>>]| {
        let answer = Device::cpu().query(&Query::new().aggregate(Aggregate::Sum(1)), groups);
        answer.map(|answer| (answer.count, answer.values[0])).map_err(|error| error.to_string())
    };
    assert_eq!(sum(&[]), Ok((0, None)));
    assert_eq!(sum(&[vec![ints(0); 2], vec![ints(4); 2]]), Ok((4, Some(6.into()))));
    for (second, cause) in [
        (vec![ints(1)], "there is no column 1 among 1"),
        (vec![ints(1), floats], "column 1 holds both u8 and f32"),
        (vec![ints(1), ints(2)], "column 1 has 2 rows in a row group of 1"),
    ] {
        assert_eq!(sum(&[vec![ints(3); 2], second]).unwrap_err(), cause);
    }
}

#[test]
fn a_table_is_streamed_within_its_limit() {
    const GROUP_ROWS: i64 = 70_001;
    let batch = |first: i64| {
        let rows = first..first + GROUP_ROWS;
        let names = StringArray::from_iter_values(rows.clone().map(|_| "a"));
        let columns: [(_, ArrayRef); 2] =
            [("name", Arc::new(names)), ("row", Arc::new(Int64Array::from_iter_values(rows)))];
        RecordBatch::try_from_iter(columns)
    };
    let batches = (0..3).map(|group| batch(group * GROUP_ROWS));
    let mut writer = file::Writer::new(Vec::new()).unwrap();
    writer.write_table("t", RecordBatchIterator::new(batches, batch(0).unwrap().schema())).unwrap();
    let mut reader = file::Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
    let (mut table, cpu) = (reader.table("t").unwrap(), Device::cpu());
    assert_eq!(table.info().row_groups().len(), 3);

    let kept = 70_000..=140_002;
    let query = Query::new().between(1, *kept.start(), *kept.end()).with_selection();
    let query = query.aggregate(Aggregate::Sum(1)).aggregate(Aggregate::Min(1));
    let mut bitmap = vec![0u8; (3 * GROUP_ROWS as usize).div_ceil(8)];
    kept.clone().for_each(|row| bitmap[row as usize / 8] |= 1 << (row % 8));
    // The first limit has room for just one row group.
    for max_len in [600_000, 1 << 30] {
        let answer = table.query(&cpu, &query, max_len).unwrap();
        assert_eq!(answer.values, [kept.clone().sum(), 70_000i64].map(|it| Some(it.into())));
        assert!(answer.selection.as_ref() == Some(&bitmap));
    }

    let mut error =
        |query: &Query, max_len| table.query(&cpu, query, max_len).unwrap_err().to_string();
    assert!(error(&query, 500_000).contains("the limit is 500000"));
    assert!(error(&Query::new().filter(0, Comparison::Eq, 1), 1 << 30).contains("holds Utf8"));
    assert!(error(&Query::new().aggregate(Aggregate::Max(2)), 1 << 30).contains("no column 2"));
}
