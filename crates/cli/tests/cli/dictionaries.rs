//! Dictionary columns whose row groups differ.

use std::{fs::File, sync::Arc};

use arrow_array::{types::Int8Type, *};
use arrow_ipc::{reader::StreamReader, writer::StreamWriter};
use arrow_schema::{Field, Schema};

use crate::sandbox::{Outcome, Sandbox, arrow_footer};
use crate::tables::read;

fn arrow_stream(batches: impl IntoIterator<Item = RecordBatch>) -> Vec<u8> {
    let mut batches = batches.into_iter().peekable();
    let mut writer = StreamWriter::try_new(Vec::new(), &batches.peek().unwrap().schema()).unwrap();
    batches.for_each(|batch| writer.write(&batch).unwrap());
    writer.into_inner().unwrap()
}

#[test]
fn row_groups_may_have_different_dictionaries() {
    let colours = [vec![Some("red"), None, Some("blue")], vec![Some("green"), None, Some("red")]];
    let batch = |rows: &[Option<&str>]| {
        let column = DictionaryArray::<Int8Type>::from_iter(rows.iter().copied());
        RecordBatch::try_from_iter([("colour", Arc::new(column) as ArrayRef)]).unwrap()
    };
    // Without merging, this many dictionaries would outgrow their keys.
    let batches = colours.iter().cycle().take(100).map(|rows| batch(rows));
    let sandbox = Sandbox::with("a.arrow", &arrow_stream(batches));
    sandbox.ok("compress a.arrow -o a.wf");
    for name in ["b.parquet", "b.arrow"] {
        sandbox.ok(&format!("decompress a.wf -o {name}"));
        assert_eq!(read(&sandbox, name), batch(&colours.concat().repeat(50)));
    }
}

/// Each addition costs as much as the whole dictionary, so there must be few.
#[test]
fn a_dictionary_that_every_row_group_adds_to_is_written_in_few_parts() {
    let batch = |group: usize| {
        let words: Vec<_> = (0..100).map(|row| format!("{:050}", 70 * group + row)).collect();
        let column: DictionaryArray<arrow_array::types::Int32Type> =
            words.iter().map(String::as_str).collect();
        RecordBatch::try_from_iter([("word", Arc::new(column) as ArrayRef)]).unwrap()
    };
    let sandbox = Sandbox::with("a.arrow", &arrow_stream((0..200).map(batch)));
    sandbox.ok("compress a.arrow -o a.wf");
    sandbox.ok("decompress a.wf -o b.arrow");
    sandbox.ok("verify b.arrow a.wf");

    let file = sandbox.read("b.arrow");
    let n_parts = arrow_footer(&file).dictionaries().unwrap().len();
    assert!(n_parts < 50, "{n_parts} parts");
}

#[test]
fn dictionaries_that_cannot_be_merged_come_back_as_a_stream() {
    let words = |first: i32| -> ArrayRef {
        let values = StringArray::from_iter_values((first..first + 100).map(|n| n.to_string()));
        Arc::new(DictionaryArray::new(Int8Array::from_iter_values(0..100), Arc::new(values)))
    };
    let nested = |first| -> ArrayRef {
        Arc::new(StructArray::try_from(vec![("word", words(first))]).unwrap())
    };
    for columns in [[words(0), words(100)], [nested(0), nested(1)]] {
        let batches = columns.map(|column| RecordBatch::try_from_iter([("c", column)]).unwrap());
        let sandbox = Sandbox::with("a.arrow", &arrow_stream(batches.clone()));
        sandbox.ok("compress a.arrow -o a.wf");
        let outcome = Outcome::of(&mut sandbox.command("decompress a.wf -o b.arrow"), 0);
        assert!(outcome.stderr.contains("stream format"), "{}", outcome.stderr);
        let reader = StreamReader::try_new(File::open(sandbox.path("b.arrow")).unwrap(), None);
        assert_eq!(reader.unwrap().map(Result::unwrap).collect::<Vec<_>>(), batches);
    }
}

#[test]
fn ordered_dictionaries_are_merged_only_in_order() {
    for (later, is_merged) in
        [("abc", true), ("b", true), ("acb", false), ("ba", false), ("ac", false)]
    {
        let batches = ["ab", later].map(|letters| {
            let values = StringArray::from_iter_values(letters.chars().map(String::from));
            let column = DictionaryArray::new(Int8Array::from(vec![0]), Arc::new(values));
            let field =
                Field::new("c", column.data_type().clone(), false).with_dict_is_ordered(true);
            RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(column)]).unwrap()
        });
        let sandbox = Sandbox::with("a.arrows", &arrow_stream(batches));
        sandbox.ok("compress a.arrows -o a.wf");
        for (name, is_file) in [("b.arrow", is_merged), ("b.arrows", false)] {
            Outcome::of(&mut sandbox.command(&format!("decompress a.wf -o {name}")), 0);
            assert_eq!(sandbox.read(name).starts_with(b"ARROW1"), is_file, "{later} as {name}");
            sandbox.ok(&format!("verify {name} a.wf"));
        }
    }
}
