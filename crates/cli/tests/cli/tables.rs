//! Parquet and Arrow IPC files.

use std::{fs::File, sync::Arc};

use arrow_array::{cast::AsArray, types::TimestampMillisecondType, *};
use arrow_ipc::{reader::FileReader, writer::FileWriter};
use arrow_select::concat::concat_batches;
use parquet::arrow::{ArrowWriter, arrow_reader::ParquetRecordBatchReaderBuilder};
use serde_json::json;

use crate::sandbox::{FLIGHTS, Outcome, RELIEF, Sandbox, number};

/// A whole file, read without the code under test.
pub fn read(sandbox: &Sandbox, name: &str) -> RecordBatch {
    let file = File::open(sandbox.path(name)).unwrap();
    let (schema, batches): (_, Result<Vec<_>, _>) = if name.ends_with(".parquet") {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        (builder.schema().clone(), builder.build().unwrap().collect())
    } else {
        let reader = FileReader::try_new(file, None).unwrap();
        (reader.schema(), reader.collect())
    };
    concat_batches(&schema, &batches.unwrap()).unwrap()
}

pub fn arrow_file(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = FileWriter::try_new(Vec::new(), batches[0].schema_ref()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn people(weights: [f64; 3]) -> RecordBatch {
    let times = TimestampMillisecondArray::from(vec![Some(1), None, Some(3)]);
    let columns: [(_, ArrayRef); 3] = [
        ("name", Arc::new(StringArray::from(vec![Some("Ada"), None, Some("")]))),
        ("weight", Arc::new(Float64Array::from(weights.to_vec()))),
        ("seen", Arc::new(times.with_timezone("Europe/Oslo"))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let schema = (*batch.schema()).clone().with_metadata([("source", "census")]);
    batch.with_schema(schema.into()).unwrap()
}

#[test]
fn flights_come_back_as_parquet_and_as_arrow() {
    let sandbox = Sandbox::with("a.parquet", FLIGHTS);
    assert!(number(&sandbox.json("compress a.parquet -o a.wf")["file_bytes"]) < 380_000.0);
    for name in ["b.parquet", "b.arrow"] {
        assert_eq!(sandbox.json(&format!("decompress a.wf -o {name}"))["rows"], 27_004);
        assert!(read(&sandbox, name) == read(&sandbox, "a.parquet"));
        assert_eq!(sandbox.json(&format!("verify {name} a.wf"))["ok"], true);
    }
    let mut one_thread = sandbox.command("compress a.parquet -o b.wf");
    assert!(one_thread.env("RAYON_NUM_THREADS", "1").output().unwrap().status.success());
    assert!(sandbox.read("a.wf") == sandbox.read("b.wf"));
}

#[test]
fn strings_zones_and_metadata_come_back() {
    let batch = people([f64::NAN, -0.0, 61.5]);
    let sandbox = Sandbox::with("a.arrow", &arrow_file(&[batch.slice(0, 1), batch.slice(1, 2)]));
    sandbox.ok("compress a.arrow -o a.wf");
    for name in ["b.parquet", "b.arrow"] {
        sandbox.ok(&format!("decompress a.wf -o {name}"));
        assert_eq!(read(&sandbox, name), batch);
    }

    let table = &sandbox.json("info a.wf")["entries"][0];
    assert_eq!((&table["rows"], &table["metadata"]), (&json!(3), &json!({ "source": "census" })));
    assert_ne!(table["columns"][0]["plans"][0]["values"], "compressed Arrow data");
    assert_eq!(table["columns"][2]["plans"][0]["validity"], "constant");
    assert_eq!(sandbox.ok("info a.wf").line("table"), "3 rows of 3 columns");

    let nulls = RecordBatch::try_from_iter([("c", Arc::new(NullArray::new(3)) as ArrayRef)]);
    sandbox.write("c.arrow", &arrow_file(&[nulls.unwrap()]));
    sandbox.ok("compress c.arrow -o c.wf");
    let column = &sandbox.json("info c.wf")["entries"][0]["columns"][0];
    assert_eq!(column["plans"][0]["values"], "compressed Arrow data");
}

#[test]
fn times_that_parquet_lacks_are_stored_as_its_nearest_types() {
    let seconds = TimestampSecondArray::from(vec![Some(-7), None]).with_timezone("Asia/Tokyo");
    let table = |millis| {
        let columns: [(_, ArrayRef); 3] = [
            ("at", Arc::new(seconds.clone())),
            ("time", Arc::new(Time32SecondArray::from(vec![1, 86_399]))),
            ("day", Arc::new(Date64Array::from(vec![0, millis]))),
        ];
        arrow_file(&[RecordBatch::try_from_iter(columns).unwrap()])
    };
    let sandbox = Sandbox::with("a.arrow", &table(86_400_000));
    sandbox.ok("compress a.arrow -o a.wf");
    sandbox.ok("decompress a.wf -o b.parquet");
    sandbox.ok("verify b.parquet a.wf");
    let stored = read(&sandbox, "b.parquet");
    assert_eq!(stored["at"].as_primitive::<TimestampMillisecondType>().value(0), -7000);

    sandbox.write("a.arrow", &table(1));
    sandbox.ok("compress a.arrow -o a.wf --force");
    sandbox.fails(
        "decompress a.wf -o c.parquet",
        1,
        "\"day\", so use .arrow: a value does not fit",
    );
}

#[test]
fn columns_are_chosen_by_name() {
    let sandbox = Sandbox::with("a.arrow", &arrow_file(&[people([1.0; 3])]));
    sandbox.ok("compress a.arrow -o a.wf");
    sandbox.ok("decompress a.wf -o b.arrow --column seen --column name");
    assert_eq!(read(&sandbox, "b.arrow"), people([1.0; 3]).project(&[2, 0]).unwrap());
    sandbox.fails(
        "decompress a.wf -o c.arrow --column age",
        2,
        "no column \"age\" among [\"name\"",
    );
    sandbox.fails("decompress a.wf -o c.arrow --column seen --column seen", 2, "given twice");
}

#[test]
fn what_parquet_cannot_hold_is_refused() {
    let no_bytes = FixedSizeBinaryArray::new_null(0, 3);
    let no_bytes = RecordBatch::try_from_iter([("c", Arc::new(no_bytes) as ArrayRef)]).unwrap();
    let no_columns = no_bytes.project(&[]).unwrap();
    for (batch, cause) in [(no_bytes, "cannot hold column \"c\""), (no_columns, "without columns")]
    {
        let sandbox = Sandbox::with("a.arrow", &arrow_file(&[batch]));
        sandbox.ok("compress a.arrow -o a.wf");
        sandbox.fails("decompress a.wf -o b.parquet", 1, cause);
    }
}

#[test]
fn verify_names_the_first_difference() {
    let batch = people([1.0, 0.0, 2.0]);
    let sandbox = Sandbox::with("a.arrow", &arrow_file(std::slice::from_ref(&batch)));
    sandbox.ok("compress a.arrow -o a.wf");
    let bare = (*batch.schema()).clone().with_metadata([("source", "guess")]);
    for (batches, cause) in [
        (vec![people([1.0, -0.0, 3.0])], "2 values differ; the first is in row 1 of \"weight\""),
        (vec![batch.slice(0, 2)], "it has 3 rows, but the original has 2"),
        (vec![batch.clone(), batch.clone()], "it has 3 rows, but the original has 6"),
        (vec![batch.project(&[0, 1]).unwrap()], "it has 3 columns, but the original has 2"),
        (vec![batch.project(&[0, 2, 1]).unwrap()], "where the original has"),
        (vec![RecordBatch::try_new(bare.into(), batch.columns().into()).unwrap()], "metadata"),
    ] {
        sandbox.write("b.arrow", &arrow_file(&batches));
        let outcome = Outcome::of(&mut sandbox.command("verify b.arrow a.wf"), 1);
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn bench_compares_with_parquet() {
    let report = Sandbox::with("a.parquet", FLIGHTS).json("bench a.parquet --repeat 1");
    assert_eq!((&report["ok"], &report["rows"]), (&json!(true), &json!(27_004)));
    assert!(number(&report["ratio"]) > 5.0 && number(&report["parquet"]["ratio"]) > 1.0);
    assert!(number(&report["decompress_speedup"]) > 0.0);
}

#[test]
fn tables_and_arrays_are_not_mixed_up() {
    let sandbox = Sandbox::with("t.parquet", FLIGHTS);
    sandbox.write("a.npy", RELIEF);
    sandbox.ok("compress t.parquet -o t.wf --abs 0");
    sandbox.ok("compress a.npy -o a.wf");
    sandbox.fails("compress t.parquet --rel 1e-3", 2, "--rel is for arrays");
    sandbox.fails("bench t.parquet --tile-to 9x9", 2, "--tile-to is a number of rows");
    sandbox.fails("compress t.parquet -o u.arrow", 2, "would not be a .arrow file");
    sandbox.fails("decompress t.wf -o b.npy", 2, "end b.npy in .parquet or .arrow");
    sandbox.fails("decompress a.wf -o b.parquet", 1, "b.parquet names a table");
    sandbox.fails("decompress a.wf -o b.npy --column x", 2, "--column is for tables");
    sandbox.fails("verify a.npy t.wf", 2, "t.wf holds a table");
}

#[test]
fn a_negative_place_in_a_parquet_footer_is_an_error() {
    let batch = people([1.0; 3]).project(&[1]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let mut file = writer.into_inner().unwrap();
    // The dictionary is at byte 4, which Thrift writes as a field's tag and then twice that number.
    let at = file.windows(2).position(|field| field == [0x26, 8]).unwrap();
    file[at + 1] = 7;
    Sandbox::with("a.parquet", &file).fails("compress a.parquet", 1, "bytes at byte -4");
}

#[test]
fn damaged_files_leave_no_output() {
    let sandbox = Sandbox::with("a.parquet", FLIGHTS);
    sandbox.ok("compress a.parquet -o a.wf");
    let mut archive = sandbox.read("a.wf");
    archive[200_000] ^= 1;
    sandbox.write("a.wf", &archive);
    sandbox.fails("decompress a.wf -o b.parquet", 1, "fail their checksum");
    sandbox.ok("decompress a.wf -o b.parquet --column day");

    sandbox.write("cut.parquet", &FLIGHTS[..100_000]);
    sandbox.fails("compress cut.parquet", 1, "cannot read cut.parquet");
    let mut zeroed = FLIGHTS.to_vec();
    zeroed[1000..300_000].fill(0);
    sandbox.write("zeroed.parquet", &zeroed);
    sandbox.fails("compress zeroed.parquet", 1, "cannot compress zeroed.parquet");
    sandbox.write("a.arrow", FLIGHTS);
    sandbox.fails("compress a.arrow", 1, "does not start as an Arrow IPC file");
}
