//! `warpfuse query`. The answers for the sample table are DuckDB's.

use std::sync::Arc;

use arrow_array::*;
use serde_json::{Value, json};

use crate::sandbox::{FLIGHTS, Outcome, RELIEF, Sandbox};
use crate::tables::arrow_file;

fn compressed(name: &str, bytes: &[u8]) -> Sandbox {
    let sandbox = Sandbox::with(name, bytes);
    sandbox.ok(&format!("compress {name} -o a.wf"));
    sandbox
}

fn query(sandbox: &Sandbox, conditions: &[&str], args: &str, status: i32) -> Outcome {
    let mut command = sandbox.command(&format!("query a.wf {args}"));
    Outcome::of(command.args(conditions.iter().flat_map(|text| ["--where", text])), status)
}

fn answer(sandbox: &Sandbox, conditions: &[&str], args: &str) -> Value {
    query(sandbox, conditions, &format!("{args} --json"), 0).json()
}

/// Four rows of many types. The third is null in most.
fn sampler() -> Sandbox {
    let cents = |values: [Option<i128>; 4], scale| {
        Decimal128Array::from(values.to_vec()).with_precision_and_scale(38, scale).unwrap()
    };
    let seen = TimestampMillisecondArray::from(vec![Some(-1), Some(1500), None, Some(86_400_000)]);
    let columns: [(_, ArrayRef); 11] = [
        ("name", Arc::new(StringArray::from(vec!["a", "b", "c", "d"]))),
        ("price", Arc::new(cents([Some(5), Some(-150), None, Some(i64::MAX.into())], 2))),
        ("vast", Arc::new(cents([Some(1 << 100), None, None, None], 0))),
        ("big", Arc::new(UInt64Array::from(vec![u64::MAX, u64::MAX - 1, 0, 1]))),
        ("ratio", Arc::new(Float32Array::from(vec![Some(0.1), Some(-0.0), None, Some(f32::NAN)]))),
        ("half", Arc::new(Float64Array::from(vec![0.5, 0.5, 0.5, f64::NEG_INFINITY]))),
        ("day", Arc::new(Date32Array::from(vec![Some(8766), Some(-1), None, Some(8767)]))),
        ("seen", Arc::new(seen.with_timezone("Europe/Oslo"))),
        ("at", Arc::new(Time32SecondArray::from(vec![0, 60, 61, 86_399]))),
        ("ok", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None, Some(true)]))),
        ("a \"<\" b", Arc::new(Int8Array::from(vec![1, 2, 3, -128]))),
    ];
    compressed("a.arrow", &arrow_file(&[RecordBatch::try_from_iter(columns).unwrap()]))
}

#[test]
fn flights_have_duckdbs_answers() {
    let sandbox = compressed("a.parquet", FLIGHTS);
    let args = "--count --sum arr_delay --sum distance --min time_hour --max air_time \
                --sum-product distance air_time";
    let conditions = ["dep_delay > 60", "day BETWEEN 8 and 14", "origin_code<>1"];
    let expected = json!({
        "count": 132, "rows": 27_004, "device": "cpu",
        "sum": { "arr_delay": 16087, "distance": 113564 },
        "sum_product": { "distance*air_time": 20255472 },
        "min": { "time_hour": "2013-01-08T11:00:00Z" },
        "max": { "air_time": 392 },
    });
    assert_eq!(answer(&sandbox, &conditions, args), expected);
    let text = query(&sandbox, &conditions, args, 0);
    assert_eq!([text.line("count"), text.line("sum(arr_delay)")], ["132", "16087"]);
    assert_eq!(sandbox.ok("query a.wf").line("count"), "27004");

    for (condition, count) in [
        ("dep_delay > 60", 1821),
        ("dep_delay > 60.5", 1821),
        ("dep_delay >= 60.5", 1821),
        ("dep_delay <= -0.5", 15412),
        ("dep_delay = 60.5", 0),
        ("dep_delay != 60.5", 26483),
        ("dep_delay = 6e1", 31),
        ("dep_delay < 99999999999999999999", 26483),
        ("dep_delay > 3000000000", 0),
        ("dep_delay >= -1e300", 26483),
        ("time_hour < '2013-01-02 05:00:00-05:00'", 842),
    ] {
        assert_eq!(answer(&sandbox, &[condition], "")["count"], count, "{condition}");
    }
    let none = answer(&sandbox, &["day > 31"], "--sum day --min day");
    assert_eq!([&none["sum"], &none["min"]], [&json!({ "day": null }); 2]);
}

#[test]
fn a_literal_means_what_its_columns_type_says() {
    let sandbox = sampler();
    for (condition, rows) in [
        ("price = 0.05", 0b0001),
        ("price >= 0.045", 0b1001),
        ("price < -1.499", 0b0010),
        ("price != 0.051", 0b1011),
        ("price < inf", 0b1011),
        ("big > 18446744073709551614", 0b0001),
        ("big > -1", 0b1111),
        ("ratio = 0.1", 0b0001),
        ("ratio = 0", 0b0010),
        ("ratio > 1e300", 0b1000),
        ("ratio >= 1e-60", 0b1001),
        ("ratio = nan", 0b1000),
        ("half = -inf", 0b1000),
        ("day >= '1994-01-01'", 0b1001),
        ("day < 1994-01-01 00:00:01", 0b0011),
        ("day = 1969-12-31", 0b0010),
        ("seen between 1970-01-01 01:00 and 1970-01-01T00:00:01.5Z", 0b0010),
        ("seen = 1970-01-01 19:00-05:00", 0b1000),
        ("seen < 1970-01-01 00:59:59.9995", 0b0001),
        ("at > 00:01", 0b1100),
        ("ok = TRUE", 0b1001),
        ("ok != true", 0b0010),
        (r#""a ""<"" b" <= 1"#, 0b1001),
    ] {
        query(&sandbox, &[condition], "--bitmap rows --force", 0);
        assert_eq!(sandbox.read("rows"), [rows], "{condition}");
    }
}

#[test]
fn results_keep_their_types_and_every_digit() {
    let args = "--sum price --sum big --sum ok --sum half --sum-product price price --min ratio \
                --min day --min seen --min ok --max ratio --max at --sum big --json";
    let text = String::from_utf8(query(&sampler(), &[], args, 0).stdout).unwrap();
    for part in [
        r#""sum":{"price":92233720368547756.62,"big":36893488147419103230,"ok":2,"half":"-Infinity"}"#,
        r#""sum_product":{"price*price":8507059173023461584739690778423252.3774}"#,
        r#""min":{"ratio":-0.0,"day":"1969-12-31","seen":"1969-12-31T23:59:59.999Z","ok":false}"#,
        r#""max":{"ratio":"NaN","at":"23:59:59"}"#,
    ] {
        assert!(text.contains(part), "{text} lacks {part}");
    }
    let mixed = answer(&sampler(), &["price < 1"], "--sum-product price half --max ratio");
    assert_eq!([&mixed["sum_product"]["price*half"], &mixed["max"]["ratio"]], [-0.725, 0.1]);
}

#[test]
fn a_subnormal_is_found_by_the_text_that_shows_it() {
    let tiny: ArrayRef = Arc::new(Float32Array::from(vec![1e-45, 1e-40, 1.0]));
    let table = RecordBatch::try_from_iter([("tiny", tiny)]).unwrap();
    let sandbox = compressed("a.arrow", &arrow_file(&[table]));
    assert_eq!(sandbox.ok("query a.wf --min tiny").line("min(tiny)"), "1e-45");
    for condition in ["tiny = 1e-45", "tiny = 1e-40", "tiny <= 1e-45"] {
        assert_eq!(answer(&sandbox, &[condition], "")["count"], 1, "{condition}");
    }
}

#[test]
fn mistakes_are_named() {
    let sandbox = sampler();
    sandbox.fails("query a.wf --sum prise", 2, r#"no column "prise" among ["name", "price""#);
    sandbox.fails("query a.wf --where name=a", 2, "text goes in single quotes");
    sandbox.fails("query a.wf --sum name", 2, r#"column "name" holds Utf8"#);
    sandbox.fails("query a.wf --sum day", 2, "Date32, which has no sum");
    sandbox.fails("query a.wf --where price>cheap", 2, "it is not a number");
    sandbox.fails("query a.wf --where day>1994-02-30", 2, "it is not like 2013-01-31");
    sandbox.fails("query a.wf --where ok=maybe", 2, "not true or false");
    sandbox.fails("query a.wf --max vast --bitmap rows", 1, "values of over 64 bits");
    sandbox.fails("query a.wf --sum-product big big --bitmap rows", 1, "big*big overflows");
    sandbox.write("taken", b"old");
    sandbox.fails("query a.wf --bitmap taken", 1, "--force");
    for condition in ["price", "> 1", "price >", "price between 1", "big > 1 and ok =", "\"ok = 1"]
    {
        assert!(
            query(&sandbox, &[condition], "", 2).stderr.contains("a condition compares a column")
        );
    }
    let quotes = format!("\"{}\" > 1", "\"\"".repeat(60_000));
    assert!(query(&sandbox, &[&quotes], "", 2).stderr.contains("no column"));
    compressed("a.npy", RELIEF).fails("query a.wf", 2, "does not hold just one table");
}
