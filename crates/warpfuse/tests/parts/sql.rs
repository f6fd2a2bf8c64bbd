//! Conditions in SQL. The rows that each should give were worked out from SQL's rules.

use std::time::{Duration, Instant};

use arrow_array::*;

use crate::samples::{array, list};
use crate::{Table, rows_where, table_of};

fn table() -> Table {
    let decimals = |values: [i128; 5], scale| {
        array(Decimal128Array::from(values.to_vec()).with_precision_and_scale(18, scale).unwrap())
    };
    let a = array(Int32Array::from(vec![Some(1), Some(2), Some(3), None, Some(-5)]));
    let millis = TimestampMillisecondArray::from(vec![0, 86_400_001, 172_799_999, 0, -86_400_000]);
    let columns = [
        ("a", a.clone()),
        ("b", array(UInt8Array::from(vec![Some(1), None, Some(2), Some(4), Some(5)]))),
        (
            "s",
            array(StringArray::from(vec![
                Some("it's"),
                Some("50%"),
                None,
                Some(""),
                Some("a or b"),
            ])),
        ),
        ("t", array(StringViewArray::from(vec!["it's", "6", "x", "", "a"]))),
        (
            "ok",
            array(BooleanArray::from(vec![Some(true), Some(false), None, Some(true), Some(false)])),
        ),
        ("cents", decimals([100, 199, 301, 0, -500], 2)),
        ("mills", decimals([1000, 1991, 3009, 0, -5000], 3)),
        ("f", array(Float64Array::from(vec![1.0, 1.99, f64::NAN, -0.0, -6.0]))),
        ("day", array(Date32Array::from(vec![0, 1, 2, 3, -1]))),
        ("local", array(millis.clone())),
        ("utc", array(millis.with_timezone("UTC"))),
        ("items", list::<i32>(a.clone())),
        ("my \"a\"", a),
    ];
    table_of(&RecordBatch::try_from_iter(columns).unwrap(), 2)
}

fn check(cases: &[(&str, &[usize])]) {
    let table = table();
    for &(text, rows) in cases {
        assert_eq!(rows_where(&table, text).as_deref(), Ok(rows), "{text}");
    }
}

#[test]
fn not_binds_before_and_and_that_before_or() {
    check(&[
        ("a = 1 or a = 2 and b = 5", &[0]),
        ("(a = 1 or a = -5) and b = 5", &[4]),
        ("not a = 1 and b = 2", &[2]),
        ("not (a = 1 and b = 1)", &[1, 2, 3, 4]),
        ("a between 1 and 2 and b = 1 OR b = 4", &[0, 3]),
        ("not not a is null", &[3]),
        ("2 < a or -5 >= a", &[2, 4]),
        ("ok and true", &[0, 3]),
        ("not ok or false", &[1, 4]),
    ]);
}

#[test]
fn a_null_is_neither_true_nor_false() {
    check(&[
        ("a = null", &[]),
        ("not (a != null)", &[]),
        ("a = 1 or null", &[0]),
        ("not (a = 1 and null)", &[1, 2, 4]),
        ("a in (1, null)", &[0]),
        ("a not in (1, null)", &[]),
        ("a not in (1, 2.5)", &[1, 2, 4]),
        ("a not in (3, b)", &[4]),
        ("a not between 2 and null", &[0, 4]),
        ("a > 0 or b > 0", &[0, 1, 2, 3, 4]),
        ("s not in ('', '50%')", &[0, 4]),
        ("items is null", &[1]),
        ("s is not null and b is not null", &[0, 3, 4]),
    ]);
}

#[test]
fn quotes_tell_text_from_names() {
    check(&[
        ("s = 'it''s'", &[0]),
        ("s = 'a or b'", &[4]),
        ("s = ''", &[3]),
        ("s = t", &[0, 3]),
        ("s < \"t\"", &[1]),
        ("t = 's'", &[]),
        ("t = x'36'", &[1]),
        ("s like 'it%' or s like ''", &[0, 3]),
        ("s not like '%'", &[]),
        ("starts_with(s, '50%')", &[1]),
        ("t between '6' and 'a'", &[1, 4]),
        (r#""my ""a""" in (2, 3)"#, &[1, 2]),
        ("day >= date '1970-01-03' and local < timestamp '1970-01-02 12:00'", &[3]),
        ("day = cast('1970-01-02' as date) or utc < timestamptz '1970-01-01'", &[1, 4]),
        ("day = '1969-12-31'::date or f = 'nan'", &[2, 4]),
    ]);
}

#[test]
fn a_keyword_that_conditions_do_not_use_is_a_name() {
    for name in
        ["case", "interval", "select", "order", "position", "current_date", "date", "time", "cast"]
    {
        let batch = RecordBatch::try_from_iter([(name, array(Int8Array::from(vec![1, 2, 3])))]);
        let text = format!("({name} in (1) or not {name} < 3)");
        assert_eq!(rows_where(&table_of(&batch.unwrap(), 3), &text), Ok(vec![0, 2]), "{text}");
    }
}

#[test]
fn columns_are_compared_across_scales_and_units() {
    check(&[
        ("a = b", &[0]),
        ("a < b", &[4]),
        ("a = cents", &[0, 4]),
        ("cents < mills", &[1]),
        ("mills < cents", &[2]),
        ("f = cents", &[0, 1, 3]),
        ("mills < f", &[2]),
        ("day = local", &[0, 4]),
        ("local > day", &[1]),
        ("a between b and cents", &[0, 2]),
    ]);
}

#[test]
fn refusals_say_why() {
    let table = table();
    for (text, cause) in [
        ("", "cannot read the condition"),
        ("a = 1; drop table t", "not a number"),
        ("a in (1) b", "cannot read the condition"),
        ("s = 'open", "cannot read the condition"),
        ("s = abc", "text goes in single quotes"),
        ("s = 5", "write '5' in single quotes"),
        ("s", "not true or false"),
        ("ok and a", "not true or false"),
        ("s like '%a'", "only a prefix"),
        ("a like '1%'", "has no prefix"),
        ("a + 1 > 2", "arithmetic; compare the column itself"),
        ("a+1 = 2", "arithmetic; compare the column itself"),
        ("ok or a > 3 - 1", "arithmetic; compare the column itself"),
        ("abs(a) > 2", "that kind of value"),
        ("1 = 1", "compares two values"),
        ("'a' < 'b'", "compares two values"),
        ("ok and 1 = 1", "compares two values"),
        ("a = 1 or nope = 2", "no column \"nope\""),
        ("nope = null", "no column \"nope\""),
        ("a = 1 or starts_with(nope, null)", "no column \"nope\""),
        ("A is null", "no column \"A\""),
        ("a = s", "different things"),
        ("local = utc", "only one has a time zone"),
        ("items = 1", "only be tested for nulls"),
        ("a in (select 1)", "cannot read the condition"),
        ("items[1] is null", "[ has no meaning"),
        (&format!("{}ok{}", "(".repeat(60), ")".repeat(60)), "nested too deeply"),
        ("day > 1970-01-01 or ok", "a date needs single quotes"),
        ("ok or local = '1970-01-01 12:00'::date", "a date that has a time"),
    ] {
        let error = rows_where(&table, text).expect_err(text);
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_refusal_names_only_the_first_columns_of_a_wide_table() {
    let columns = (0..53).map(|idx| (format!("c{idx}"), array(Int8Array::from(vec![1]))));
    let table = table_of(&RecordBatch::try_from_iter(columns).unwrap(), 1);
    let error = rows_where(&table, "nope = 1").unwrap_err();
    assert!(error.ends_with(r#""c49"] and 3 more"#), "{error}");
}

#[test]
fn a_refusal_has_no_terminal_escapes() {
    let table = table();
    for form in
        ["@", "a = @", "@ = 1", "\"@\" is null", "a in ('@')", "s = \"@\"", "ok '@'", "day < '@'"]
    {
        let error = rows_where(&table, &form.replace('@', "\x1b[2J\u{9b}\r\x07")).unwrap_err();
        assert!(!error.contains(char::is_control), "{error:?}");
    }
}

#[test]
fn a_list_may_be_long() {
    let list = |item: fn(i32) -> String| Vec::from_iter((3..20_000).map(item)).join(", ");
    check(&[
        (&format!("a in ({})", list(|it| format!("-{it}"))), &[4]),
        (&format!("t in ({})", list(|it| format!("'{it}'"))), &[1]),
        (&format!("day in ({})", list(|it| format!("date '{}-01-01'", 1000 + it % 999))), &[0]),
        (&format!("{}a = 1{}", "(".repeat(40), ")".repeat(40)), &[0]),
    ]);
}

/// A test's thread has a small stack, as a caller's may.
#[test]
fn long_or_deep_text_is_refused_quickly() {
    let table = table();
    let openers = [
        "(",
        "not ",
        "- ",
        "a + ",
        "a = 1 or ",
        "a = ",
        "(1, ",
        "a in (",
        "f(",
        "cast(",
        "[",
        "a[",
        "{a: ",
        "case when ",
        "case ",
        "interval ",
        "position(",
        "substring(",
        "trim(",
        "ceil(",
        "not (",
        "(select ",
        "exists (",
        "a between ",
        "a::struct(a ",
        "array[",
        "date ",
        "a.",
        "a -> ",
        "1 union ",
        "with(",
        "(with a as ",
        "not(not ",
        "date(date(",
        "not date(",
        "and(",
        "time(",
        "cast('1' = ",
        "a is not ",
        "date(",
        "a like ",
        "f(a, ",
    ];
    for (opener, n) in
        openers.iter().flat_map(|it| [15, 22, 45, 200, 1000, 30_000].map(|n| (it, n)))
    {
        let (text, start) = (format!("ok or {}", opener.repeat(n)), Instant::now());
        assert!(rows_where(&table, &text).is_err(), "{n} of {opener}");
        assert!(start.elapsed() < Duration::from_secs(5), "{n} of {opener}");
    }
    for tail in [" is null", "::date", "[1]", "::int[]", " = 1", " and ok"] {
        for n in [300, 500, 1000, 30_000] {
            assert!(rows_where(&table, &format!("ok{}", tail.repeat(n))).is_err(), "{n} of {tail}");
        }
    }
}
