//! Queries over row groups in host memory and in files.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::*;
use warpfuse::column::{self, Column};
use warpfuse::query::{Aggregate, Comparison, Literal, Query, Scalar};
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
        (vec![ints(1)], "there is no column 1; columns count from 0, and the table has 1"),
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
    let batches = RecordBatchIterator::new(batches, batch(0).unwrap().schema());
    let options = file::TableOptions::new().row_group_rows(GROUP_ROWS as usize);
    writer.write_table_with("t", batches, &options).unwrap();
    let mut reader = file::Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
    let (table, cpu) = (reader.table("t").unwrap(), Device::cpu());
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

    let error = |query: &Query, max_len| table.query(&cpu, query, max_len).unwrap_err().to_string();
    assert!(error(&query, 500_000).contains("the limit is 500000"));
    assert!(error(&Query::new().filter(0, Comparison::Eq, 1), 1 << 30).contains("holds Utf8"));
    assert!(error(&Query::new().aggregate(Aggregate::Max(2)), 1 << 30).contains("no column 2"));
}

/// The answer of a table whose one column is called `c`.
fn ask(column: impl Array + 'static, query: Query) -> Result<(u64, Vec<Option<Scalar>>), String> {
    let batch = RecordBatch::try_from_iter([("c", Arc::new(column) as ArrayRef)]).unwrap();
    let mut writer = file::Writer::new(Vec::new()).unwrap();
    writer.write_table("t", RecordBatchIterator::new([Ok(batch.clone())], batch.schema())).unwrap();
    let mut reader = file::Reader::new(Cursor::new(writer.finish().unwrap())).unwrap();
    let answer = reader.table("t").unwrap().query(&Device::cpu(), &query, 1 << 20);
    answer.map(|answer| (answer.count, answer.values)).map_err(|error| error.to_string())
}

#[test]
fn a_decimal_literal_is_the_number_that_it_shows() {
    let cents =
        || Decimal128Array::from_iter_values(0..=600).with_precision_and_scale(15, 2).unwrap();
    let between = |low: Literal, high: Literal| {
        ask(cents(), Query::new().between("c", low, high).aggregate(Aggregate::Sum("c")))
    };
    for (low, high) in [
        (0.05.into(), 0.07.into()),
        (0.05f32.into(), 0.07f32.into()),
        ("0.05".into(), "7e-2".into()),
        (0.041.into(), 0.079.into()),
        (Literal::Stored(5.into()), Literal::Stored(7.into())),
    ] {
        assert_eq!(between(low, high), Ok((3, vec![Some(18.into())])));
    }
    assert_eq!(between(0.into(), 5.0.into()).unwrap().0, 501);
    assert!(between(5.into(), 7.into()).unwrap_err().contains("the integer 5 is ambiguous"));
}

#[test]
fn a_float_literal_finds_the_f32_that_shows_so() {
    let query = Query::new().filter(0, Comparison::Eq, 0.1);
    assert_eq!(ask(Float32Array::from(vec![0.1, 0.2]), query).unwrap().0, 1);
}

#[test]
fn a_time_without_an_offset_is_in_its_columns_zone() {
    // The 48 hours from `start`, of which some number are before `literal`.
    let n_before = |zone: &str, start: i64, literal: &str| {
        let hours = TimestampSecondArray::from_iter_values((0..48).map(|hour| start + 3600 * hour));
        let query = Query::new().filter("c", Comparison::Lt, literal);
        ask(hours.with_timezone(zone), query).map(|answer| answer.0)
    };
    let (new_york, new_year) = ("America/New_York", 1_577_854_800);
    assert_eq!(n_before(new_york, new_year, "2020-01-02"), Ok(24));
    assert_eq!(n_before(new_york, new_year, "2020-01-02T00:00Z"), Ok(19));
    assert_eq!(n_before("+05:30", new_year, "2020-01-02"), Ok(14));
    assert!(n_before("Mars/Olympus", new_year, "2020-01-02").unwrap_err().contains("unknown"));

    // These days start at local midnight, and have 23 and 25 hours.
    let (spring, autumn) = (1_583_643_600, 1_604_203_200);
    assert_eq!(n_before(new_york, spring, "2020-03-09"), Ok(23));
    assert_eq!(n_before(new_york, autumn, "2020-11-02"), Ok(25));
    assert!(n_before(new_york, spring, "2020-03-08 02:30").unwrap_err().contains("skip"));
    assert!(n_before(new_york, autumn, "2020-11-01 01:30").unwrap_err().contains("twice"));
    // The second of these days has no midnight, and the last has two.
    assert_eq!(n_before("America/Sao_Paulo", 1_541_214_000, "2018-11-04"), Ok(24));
    assert_eq!(n_before("America/Havana", 1_604_116_800, "2020-11-01"), Ok(24));
}

#[test]
fn bare_columns_have_no_names_and_take_no_text() {
    let groups = [[column::encode(&[1u8], None).unwrap()]];
    for query in
        [Query::new().filter("c", Comparison::Eq, 1), Query::new().filter(0, Comparison::Eq, "1")]
    {
        assert!(
            Device::cpu().query(&query, &groups).unwrap_err().to_string().contains("only a table")
        );
    }
}
