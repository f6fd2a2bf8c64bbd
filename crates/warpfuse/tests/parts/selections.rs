//! Ranges, indices and conditions, against Arrow's own `take`.

use std::sync::Arc;

use arrow_array::{cast::AsArray, *};
use arrow_schema::{DataType, Field, IntervalUnit};
use arrow_select::take::take;
use fastrand::Rng;
use warpfuse::Device;
use warpfuse::file::TableOptions;
use warpfuse::query::{Comparison, Expr, Query};
use warpfuse::table::{Batches, Reading, Selection};

use crate::samples::{self, array, batch_of};
use crate::{Table, batches, file_of, matching, open, read, table_of};

const N_ROWS: u64 = 7000;

/// The row's number, its remainder by 10, columns that go as Arrow data, and all that trees hold.
fn sample() -> (RecordBatch, Table) {
    let len = N_ROWS as usize;
    let ids = array(UInt64Array::from_iter_values(0..N_ROWS));
    let item = Field::new("item", DataType::UInt64, true).into();
    let views =
        ListViewArray::new(item, (0..len as i32).collect(), vec![1; len].into(), ids.clone(), None);
    let first = vec![
        ids,
        array(UInt8Array::from_iter_values((0..N_ROWS).map(|row| (row % 10) as u8))),
        array(views),
        array(NullArray::new(len)),
        new_null_array(&DataType::Interval(IntervalUnit::MonthDayNano), len),
    ];
    let batch = batch_of([first, samples::all(len)].concat());
    let table = table_of(&batch, 3300);
    (batch, table)
}

fn check(table: &Table, whole: &RecordBatch, selection: Selection, rows: Vec<u64>) {
    let (mut rest, columns) = (&rows[..], selection.positions(whole.num_columns()));
    for found in batches(table, &selection).unwrap() {
        let rows = rest.split_off(..found.num_rows()).expect("too many rows");
        let rows = UInt64Array::from(rows.to_vec());
        for (found, &idx) in found.columns().iter().zip(&columns) {
            assert!(
                found == &take(whole.column(idx), &rows, None).unwrap(),
                "{idx} of {selection:?}"
            );
        }
    }
    assert!(rest.is_empty(), "{selection:?} lacks {} rows", rest.len());
}

#[test]
fn ranges_give_their_rows() {
    let (whole, table) = sample();
    for (start, end) in
        [(0, 1), (1023, 1025), (3299, 6601), (6999, 9000), (5, 5), (9, 2), (7000, u64::MAX)]
    {
        check(
            &table,
            &whole,
            Selection::new().rows(start..end),
            (start..end.min(N_ROWS)).collect(),
        );
    }
    let ids = || Selection::new().columns([0]);
    check(&table, &whole, ids().rows(..=2), vec![0, 1, 2]);
    check(&table, &whole, ids().slice(Some(-3), Some(-1), N_ROWS), vec![6997, 6998]);
    check(&table, &whole, ids().slice(Some(i64::MIN), Some(1), N_ROWS), vec![0]);
    check(&table, &whole, Selection::new().columns([]).rows(3000..4000), (3000..4000).collect());
}

#[test]
fn indices_give_their_rows_in_order_and_as_often_as_asked() {
    let ((whole, table), mut rng) = (sample(), Rng::with_seed(1));
    let random = Vec::from_iter((0..200).map(|_| rng.u64(..N_ROWS)));
    for rows in
        [vec![], vec![5, 3200, 3299, 6999], vec![6999, 0, 0, 3300, 6999], vec![4, 4], random]
    {
        check(&table, &whole, Selection::new().indices(rows.clone()), rows.clone());
        check(&table, &whole, Selection::new().columns([]).indices(rows.clone()), rows);
    }
    let refusal = |selection| batches(&table, &selection).unwrap_err().to_string();
    assert!(
        refusal(Selection::new().indices([1, N_ROWS]))
            .contains("no row 7000; rows count from 0, and the table has 7000")
    );
    assert!(refusal(Selection::new().columns([999])).contains("no column 999"));
    assert!(Selection::new().signed_indices([-7001], N_ROWS).is_err());
}

#[test]
fn a_condition_narrows_ranges_and_indices() {
    let (whole, table) = sample();
    let sevens = || Selection::new().matching(Expr::compare("c1", Comparison::Eq, 7));
    check(&table, &whole, sevens(), (7..N_ROWS).step_by(10).collect());
    check(&table, &whole, sevens().rows(3290..3320).columns([1, 5, 1]), vec![3297, 3307, 3317]);
    check(&table, &whole, sevens().indices([6997, 8, 7, 6997, 3307]), vec![6997, 7, 6997, 3307]);
    check(&table, &whole, sevens().indices([9, 8]), vec![]);
    check(&table, &whole, sevens().matching(Expr::compare(0, Comparison::Lt, 20)), vec![7, 17]);
    let ids = || Selection::new().columns([0]);
    check(&table, &whole, ids().matching(Expr::default()), (0..N_ROWS).collect());
    check(&table, &whole, ids().matching(!Expr::default()), vec![]);
}

#[test]
fn any_column_can_be_tested_for_nulls() {
    let (whole, table) = sample();
    for (idx, column) in whole.columns().iter().enumerate() {
        let nulls = column.logical_nulls();
        let is_null = |row: &usize| nulls.as_ref().is_some_and(|it| it.is_null(*row));
        let (null, valid): (Vec<_>, Vec<_>) = (0..column.len()).partition(is_null);
        assert!(matching(&table, Expr::is_null(idx)).unwrap() == null, "{idx}");
        assert!(matching(&table, !Expr::is_null(idx)).unwrap() == valid, "{idx}");
    }
}

#[test]
fn unordered_rows_may_have_more_categories_than_one_dictionary_can_name() {
    let group = |first: usize| {
        let values = StringArray::from_iter_values((first..first + 100).map(|it| it.to_string()));
        let column =
            array(DictionaryArray::new(Int8Array::from_iter_values(0..100), array(values)));
        let item = Field::new("item", column.data_type().clone(), true).into();
        batch_of(vec![column.clone(), array(FixedSizeListArray::new(item, 1, column, None))])
    };
    let table = open(file_of(&[0, 100, 200].map(group), &TableOptions::new())).unwrap();
    for idx in 0..2 {
        let found = batches(&table, &Selection::new().columns([idx]).indices((0..300).rev()));
        let words = found.unwrap().into_iter().flat_map(|batch| {
            let column = batch.column(0);
            let column = column.as_fixed_size_list_opt().map_or(column, |it| it.values());
            let column = column.as_any_dictionary();
            let words = take(column.values(), column.keys(), None).unwrap();
            Vec::from_iter(words.as_string::<i32>().iter().flatten().map(String::from))
        });
        assert!(words.eq((0..300).rev().map(|it| it.to_string())));
    }
}

#[test]
fn a_row_group_over_the_limit_ends_the_batches() {
    let table = table_of(&batch_of(vec![array(Int64Array::from_iter_values(0..3000))]), 1000);
    for selection in [Selection::new(), Selection::new().matching(!Expr::is_null(0))] {
        let are_ok = |max_len| {
            let found =
                Batches::new(&table, &selection, Reading { device: &Device::cpu(), max_len });
            Vec::from_iter(found.unwrap().map(|batch| batch.is_ok()))
        };
        assert_eq!([are_ok(7999), are_ok(9000)], [vec![false], vec![true; 3]]);
    }
}

#[test]
fn many_threads_share_one_table() {
    let ids = array(UInt64Array::from_iter_values(0..N_ROWS));
    let whole = batch_of([vec![ids], samples::text(N_ROWS as usize)[..16].to_vec()].concat());
    let table = Arc::new(table_of(&whole, 500));
    let reader = |seed| {
        let (table, whole, mut rng) = (table.clone(), whole.clone(), Rng::with_seed(seed));
        std::thread::spawn(move || {
            for start in (0..10).map(|_| rng.usize(..6000)) {
                let late = Expr::compare(0, Comparison::Ge, start as u64);
                let found =
                    read(&*table, &Selection::new().rows(..start as u64 + 700).matching(late));
                assert!(found == whole.slice(start, 700));
            }
        })
    };
    Vec::from_iter((0..8).map(reader)).into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn a_query_obeys_the_limit_before_it_decodes_keys() {
    let keys = Int64Array::from_value(0, 10_000);
    let column = DictionaryArray::new(keys, array(BooleanArray::from(vec![true])));
    let table = table_of(&batch_of(vec![array(column)]), 10_000);
    let query = Query::new().filter(0, Comparison::Eq, true);
    let count = |max_len| table.query(&Device::cpu(), &query, max_len).map(|answer| answer.count);
    assert_eq!([count(79_999).ok(), count(81_000).ok()], [None, Some(10_000)]);
}
