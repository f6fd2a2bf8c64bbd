//! Parquet files from writers that know nothing of Arrow.

use std::sync::Arc;

use arrow_array::{RecordBatch, cast::AsArray, types::*};
use parquet::{
    data_type::{ByteArray, ByteArrayType, DataType, FixedLenByteArrayType, Int96, Int96Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};

use crate::{
    sandbox::{Outcome, Sandbox, number},
    tables::read,
};

/// A sandbox whose `a.parquet` has these fields, and these values in their required leaves.
fn sandbox_with<T: DataType>(fields: &str, leaves: &[&[T::T]]) -> Sandbox {
    let schema = parse_message_type(&format!("message table {{ {fields} }}")).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for values in leaves {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    Sandbox::with("a.parquet", &writer.into_inner().unwrap())
}

fn round_trip(sandbox: &Sandbox) -> RecordBatch {
    for command in ["compress a.parquet -o a.wf", "verify a.parquet a.wf"] {
        Outcome::of(&mut sandbox.command(command), 0);
    }
    sandbox.ok("decompress a.wf -o b.arrow");
    read(sandbox, "b.arrow")
}

#[test]
fn an_interval_keeps_its_months() {
    let bytes = [14u32, 3, 500].map(u32::to_le_bytes).concat();
    let field = "required fixed_len_byte_array(12) wait (INTERVAL);";
    let sandbox = sandbox_with::<FixedLenByteArrayType>(field, &[&[bytes.clone().into()]]);
    assert_eq!(round_trip(&sandbox)["wait"].as_fixed_size_binary().value(0), bytes);
}

#[test]
fn int96_times_never_wrap_around() {
    let time = |julian_day, nanos| Int96::from(vec![nanos, 0, julian_day]);
    let (year_1, year_1970, year_9999) = (1_721_426, 2_440_588, 5_373_484);
    let near = [time(year_1970, 1), time(year_1970, 2)];
    let far = [time(year_1, 0), time(year_9999, 1000)];
    let fields = "required int96 near; required group valid { required int96 far; }";
    let table = round_trip(&sandbox_with::<Int96Type>(fields, &[&near, &far]));
    assert_eq!(table["near"].as_primitive::<TimestampNanosecondType>().values(), &[1, 2]);
    let micros = table["valid"].as_struct()["far"].as_primitive::<TimestampMicrosecondType>();
    assert_eq!(micros.values(), &[-62_135_596_800_000_000, 253_402_214_400_000_001]);

    let sandbox = sandbox_with::<Int96Type>("required int96 at;", &[&[time(year_9999, 1)]]);
    sandbox.fails("compress a.parquet", 1, "fit neither nanoseconds nor microseconds");
}

#[test]
fn repeated_strings_are_read_in_batches_of_their_decoded_size() {
    // These 280 MB take about 100 kB in the file.
    let strings = vec![ByteArray::from(vec![b'a'; 100_000]); 2800];
    let sandbox = sandbox_with::<ByteArrayType>("required binary text;", &[&strings]);
    sandbox.ok("compress a.parquet -o a.wf");
    assert!(number(&sandbox.json("info a.wf")["entries"][0]["row_groups"]) > 1.0);
}
