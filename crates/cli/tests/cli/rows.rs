//! `decompress --where` and `--rows`, and `compress --row-group-rows`.

use arrow_array::{cast::AsArray, types::*, *};
use arrow_select::take::take_record_batch;

use crate::sandbox::{Outcome, RELIEF, Sandbox};
use crate::tables::{arrow_file, read};

fn cities() -> (RecordBatch, Sandbox) {
    let city = |row: usize| [Some("Oslo"), Some("San José"), None][row % 3];
    let columns: [(_, ArrayRef); 3] = [
        ("id", std::sync::Arc::new(Int32Array::from_iter_values(0..100))),
        ("city", std::sync::Arc::new(StringArray::from_iter((0..100).map(city)))),
        ("kind", std::sync::Arc::new(DictionaryArray::<Int8Type>::from_iter((1..101).map(city)))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let sandbox = Sandbox::with("a.arrow", &arrow_file(&[batch.slice(0, 45), batch.slice(45, 55)]));
    sandbox.ok("compress a.arrow -o a.wf --row-group-rows 30");
    (batch, sandbox)
}

#[test]
fn the_chosen_rows_are_written_in_either_format() {
    let (batch, sandbox) = cities();
    for (flags, rows) in [
        (&["--rows", "28:32"][..], &[28, 29, 30, 31][..]),
        (&["--rows", "-2:"], &[98, 99]),
        (&["--rows", ":-98"], &[0, 1]),
        (&["--rows", "99:500"], &[99]),
        (&["--rows", "5:5"], &[]),
        (&["--rows", "97:-1"], &[97, 98]),
        (&["--rows", "70,3,-1,3"], &[70, 3, 99, 3]),
        (&["--where", "city = 'San José'", "--where", "id > 90"], &[91, 94, 97]),
        (&["--where", "kind is null or id = 0", "--rows", ":5"], &[0, 1, 4]),
        (&["--where", "kind like 'O%'", "--rows", "98,1,2"], &[98, 2]),
        (&["--where", "id > 100"], &[]),
    ] {
        let expected = take_record_batch(&batch, &Int32Array::from(rows.to_vec())).unwrap();
        for name in ["b.arrow", "b.parquet"] {
            let mut command = sandbox.command(&format!("decompress a.wf -o {name} --force --json"));
            assert_eq!(Outcome::of(command.args(flags), 0).json()["rows"], rows.len());
            assert_eq!(read(&sandbox, name), expected, "{flags:?}");
        }
    }
    sandbox.ok("decompress a.wf -o c.arrow --column id --where city>'P' --rows :5");
    assert_eq!(read(&sandbox, "c.arrow").column(0).as_primitive::<Int32Type>().values(), &[1, 4]);
}

#[test]
fn row_groups_have_the_chosen_rows() {
    let (_, sandbox) = cities();
    let mut reader =
        warpfuse::file::Reader::new(std::io::Cursor::new(sandbox.read("a.wf"))).unwrap();
    assert_eq!(reader.table("").unwrap().info().row_groups(), [30, 30, 30, 10]);
    assert_eq!(sandbox.json("verify a.arrow a.wf")["ok"], true);
}

#[test]
fn mistakes_are_usage_errors_and_leave_no_output() {
    let (_, sandbox) = cities();
    sandbox.write("n.npy", RELIEF);
    sandbox.ok("compress n.npy -o n.wf");
    let names = sandbox.names();
    for (args, cause) in [
        (
            "decompress a.wf -o b.arrow --rows 100",
            "no row 100; rows count from 0, and the table has 100",
        ),
        ("decompress a.wf -o b.arrow --rows 3,-101", "no row -101;"),
        ("decompress a.wf -o b.arrow --rows 5:2", "the range ends before it starts"),
        ("decompress a.wf -o b.arrow --rows -2:-5", "the range ends before it starts"),
        ("decompress a.wf -o b.arrow --rows 1:2:3", "rows are A:B"),
        ("decompress a.wf -o b.arrow --where age>3", "no column \"age\""),
        ("decompress a.wf -o b.arrow --where city=Oslo", "text goes in single quotes"),
        ("decompress n.wf -o b.npy --rows 1", "--rows is for tables"),
        ("decompress n.wf -o b.npy --where a=1", "--where is for tables"),
        ("compress n.npy -o b.wf --row-group-rows 5", "--row-group-rows is for tables"),
        ("compress a.arrow -o b.wf --row-group-rows 0", "1..=33554432"),
        ("compress a.arrow -o b.wf --row-group-rows 33554433", "1..=33554432"),
    ] {
        let outcome = Outcome::of(&mut sandbox.command(args), 2);
        assert!(outcome.stderr.contains(cause), "{args}: {}", outcome.stderr);
    }
    assert_eq!(sandbox.names(), names);
}
