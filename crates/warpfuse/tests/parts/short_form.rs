//! One comparison needs no quotes, whatever SQL would make of its name and its value.

use arrow_array::*;

use crate::samples::array;
use crate::{rows_where, table_of};

#[test]
fn a_name_may_have_spaces_dashes_digits_and_words_of_sql() {
    let names = [
        "dep delay",
        "a-b",
        "2020",
        "1st",
        "not a",
        "a or b",
        "a and b",
        "select",
        "null",
        "true",
        "in",
        "a is null or b",
        "price ($)",
        "it's",
        "a.b",
        "é",
        "-- a",
    ];
    let others = ["a", "b"].map(|name| (name, array(Int8Array::from(vec![9, 9, 9]))));
    let columns = names.map(|name| (name, array(Int8Array::from(vec![1, 2, 3]))));
    let table =
        table_of(&RecordBatch::try_from_iter(columns.into_iter().chain(others)).unwrap(), 2);
    for name in names {
        for (test, rows) in [(">= 2", &[1, 2][..]), ("=='3'", &[2]), ("BETWEEN 1 AND 2", &[0, 1])] {
            assert_eq!(
                rows_where(&table, &format!("{name} {test}")).as_deref(),
                Ok(rows),
                "{name}"
            );
        }
    }
}

#[test]
fn a_bare_value_is_a_value_even_if_a_column_has_that_name() {
    let floats = array(Float64Array::from(vec![f64::NEG_INFINITY, f64::INFINITY, f64::NAN]));
    let columns = [
        ("x", floats.clone()),
        ("inf", floats),
        ("day", array(Date32Array::from(vec![0, 1, 2]))),
        ("at", array(TimestampSecondArray::from(vec![0, 60, 3600]))),
    ];
    let table = table_of(&RecordBatch::try_from_iter(columns).unwrap(), 2);
    for (text, rows) in [
        ("x = inf", &[1][..]),
        ("x = \"inf\"", &[0, 1, 2]),
        ("x = NaN", &[2]),
        ("x > -inf", &[1, 2]),
        ("day > 1970-01-02", &[2]),
        ("day between 1970-01-01 and 1970-01-02", &[0, 1]),
        ("at>=1970-01-01 00:01", &[1, 2]),
        ("at = 1970-01-01T01:00:00", &[2]),
    ] {
        assert_eq!(rows_where(&table, text).as_deref(), Ok(rows), "{text}");
    }
}
