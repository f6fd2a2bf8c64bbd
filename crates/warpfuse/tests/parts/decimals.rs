//! Decimals of over 64 bits, in tables of which only some row groups have such values.

use arrow_array::*;
use arrow_buffer::i256;
use warpfuse::Device;
use warpfuse::query::{Aggregate, Comparison, Query, Scalar};
use warpfuse::table::Selection;

use crate::samples::{array, batch_of};
use crate::{MAX_LEN, Table, read, rows_where, table_of};

const MOST: i128 = 10i128.pow(38) - 1;

fn cents(values: &[Option<i128>]) -> Table {
    let column = Decimal128Array::from(values.to_vec()).with_precision_and_scale(38, 2).unwrap();
    table_of(&batch_of(vec![array(column)]), 2)
}

fn value(table: &Table, query: Query) -> Result<Option<Scalar>, String> {
    let answer = table.query(&Device::cpu(), &query, MAX_LEN);
    answer.map(|answer| answer.values[0]).map_err(|error| error.to_string())
}

#[test]
fn sums_are_exact_or_overflow() {
    let sum = || Query::new().aggregate(Aggregate::Sum(0));
    let rows = [5, -7, 1 << 63, -(1 << 90), MOST, MOST, -MOST, -MOST, i64::MIN.into()].map(Some);
    let table = cents(&[&rows[..], &[None; 3]].concat());
    assert_eq!(value(&table, sum()), Ok(Some((-2 - (1i128 << 90)).into())));
    assert_eq!(value(&table, sum().between(0, "0", "1e20")), Ok(Some((5 + (1i128 << 63)).into())));
    assert_eq!(value(&table, sum().filter(0, Comparison::Eq, "3")), Ok(None));
    assert!(value(&table, sum().filter(0, Comparison::Gt, 0)).unwrap_err().contains("128"));
    let greatest = Query::new().aggregate(Aggregate::Max(0));
    assert!(value(&table, greatest.clone()).unwrap_err().contains("over 64 bits"));
    assert_eq!(value(&cents(&rows[..2]), greatest), Ok(Some(5.into())));
}

#[test]
fn literals_keep_all_their_digits() {
    let table = cents(&[Some(5), Some(-150), Some(1 << 64), None, Some(MOST), Some(-MOST)]);
    for (text, rows) in [
        ("c0 = 184467440737095516.16", &[2][..]),
        ("c0 = 0", &[]),
        ("c0 > 184467440737095516.159", &[2, 4]),
        ("c0 != 184467440737095516.161", &[0, 1, 2, 4, 5]),
        ("c0 <= -999999999999999999999999999999999999.99", &[5]),
        ("c0 between -1e60 and 1e60", &[0, 1, 2, 4, 5]),
        ("c0 > -inf", &[0, 1, 2, 4, 5]),
        ("c0 >= nan", &[]),
        ("c0 in (0.05, 184467440737095516.16, 0.001, 1e60)", &[0, 2]),
        ("c0 not in (-1.5, 184467440737095516.16, 0.001)", &[0, 4, 5]),
    ] {
        assert_eq!(rows_where(&table, text).as_deref(), Ok(rows), "{text}");
    }
}

/// A literal past 128 bits is taken as the nearest integer that has them, which must not equal a row.
#[test]
fn decimals_at_or_past_the_ends_of_128_bits_are_stored_and_never_misjudged() {
    let ends = [i128::MIN, -i128::MAX, i128::MAX].map(i256::from_i128);
    for value in ends.into_iter().chain([ends[2] + ends[2]]) {
        let column = Decimal256Array::from(vec![value]).with_precision_and_scale(76, 0).unwrap();
        let batch = batch_of(vec![array(column)]);
        let table = table_of(&batch, 1);
        assert!(read(&table, &Selection::new()) == batch);
        for text in ["c0 > -1e60", "c0 < 1e60"] {
            assert!(rows_where(&table, text).unwrap_err().contains("too large"), "{value}: {text}");
        }
    }
}
