//! Dictionary columns whose row groups differ.

use std::{fs::File, sync::Arc};

use arrow_array::{cast::AsArray, types::Int8Type, *};
use arrow_ipc::{reader::FileReader, writer::StreamWriter};
use arrow_schema::{Field, Schema};

use crate::sandbox::Sandbox;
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

#[test]
fn ordered_dictionaries_are_merged_unless_their_orders_disagree() {
    for (later, merged) in [("abc", "abc"), ("b", "ab"), ("acb", "acb"), ("ca", "cab"), ("ba", "")]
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
        sandbox.ok("decompress a.wf -o b.arrows");
        sandbox.ok("verify b.arrows a.wf");
        if merged.is_empty() {
            sandbox.fails("decompress a.wf -o b.arrow", 1, "use .arrows");
            continue;
        }
        sandbox.ok("decompress a.wf -o b.arrow");
        sandbox.ok("verify b.arrow a.wf");
        let file = FileReader::try_new(File::open(sandbox.path("b.arrow")).unwrap(), None);
        let batch = file.unwrap().next().unwrap().unwrap();
        let values = batch["c"].as_any_dictionary().values().as_string::<i32>();
        assert_eq!(values.iter().flatten().collect::<String>(), merged);
    }
}
