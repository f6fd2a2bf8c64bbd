//! The frozen tables that the library wrote, whose values are recorded here.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_select::{concat::concat_batches, filter::filter_record_batch};
use warpfuse::Device;
use warpfuse::file::{Reader, Writer};
use warpfuse::table::{Condition, Reading, Selection, Source};

use crate::{Archive, path_of};

const NAME: &str = "table.wf";
const DICTIONARIES: &str = "table-dictionaries.wf";
const N_IN_FRAMES: usize = 7;

/// Two row groups. The first columns fit column frames, and the others are kept as Arrow data.
fn row_groups() -> [RecordBatch; 2] {
    [0..1100i32, 1100..1130].map(|rows| {
        let all = || rows.clone();
        let some = || all().map(|row| (row % 7 > 0).then_some(row));
        let word = |row: i32| ["é", "", "a name past twelve bytes"][row as usize % 3];
        let words = || some().map(|row| row.map(word));
        let times =
            all().map(|row| 1_700_000_000_000 + 60_000 * i64::from(row) + i64::from(row % 5));
        let cents = all().map(|row| i128::from(row % 90 - 45));
        let lists = all().map(|row| Some((0..row % 4).map(Some)));
        let columns: [(_, ArrayRef); _] = [
            ("id", Arc::new(Int32Array::from_iter_values(all()))),
            ("code", Arc::new(UInt8Array::from_iter(some().map(|row| Some((row? % 11) as u8))))),
            ("run", Arc::new(Int64Array::from_iter_values(all().map(|row| -1 << (row / 100))))),
            (
                "price",
                Arc::new(Float64Array::from_iter_values(all().map(|n| f64::from(n % 97) / 1e2))),
            ),
            ("flag", Arc::new(BooleanArray::from_iter(some().map(|row| Some(row? % 3 == 0))))),
            (
                "time",
                Arc::new(TimestampMillisecondArray::from_iter_values(times).with_timezone("UTC")),
            ),
            ("cents", Arc::new(Decimal128Array::from_iter_values(cents))),
            ("text", Arc::new(StringArray::from_iter(words()))),
            ("view", Arc::new(StringViewArray::from_iter(words()))),
            ("category", Arc::new(DictionaryArray::<Int8Type>::from_iter(words()))),
            ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
            ("wide", Arc::new(Decimal128Array::from_value(1 << 70, rows.len()))),
        ];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        let schema = batch.schema().as_ref().clone().with_metadata([("source", "frozen")]);
        batch.with_schema(schema.into()).unwrap()
    })
}

/// Row groups whose dictionaries, of these letters, are shared, added to and replaced.
fn dictionary_groups() -> [RecordBatch; 4] {
    [("ba", 1 << 16), ("ba", 1 << 16), ("bad", 9), ("cd", 5)].map(|(letters, n_rows)| {
        let values = StringArray::from_iter_values(letters.chars().map(String::from));
        let key = |row: usize| (row != 3).then_some((row * letters.len() / n_rows) as i8);
        let keys = Int8Array::from_iter((0..n_rows).map(key));
        let column: ArrayRef = Arc::new(DictionaryArray::new(keys, Arc::new(values)));
        let zeros: ArrayRef = Arc::new(Int8Array::from_value(0, n_rows));
        let nested = StructArray::try_from(vec![("zero", zeros), ("inner", column.clone())]);
        RecordBatch::try_from_iter([("top", column), ("nested", Arc::new(nested.unwrap()))])
            .unwrap()
    })
}

fn archive(name: &str, groups: &[RecordBatch]) -> Archive {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let batches = RecordBatchIterator::new(groups.iter().cloned().map(Ok), groups[0].schema());
    writer.write_table("t", batches).unwrap();
    (name.into(), writer.finish().unwrap())
}

pub fn archives() -> Vec<Archive> {
    vec![archive(NAME, &row_groups()), archive(DICTIONARIES, &dictionary_groups())]
}

#[test]
fn shared_dictionaries_decode_to_their_values() {
    let mut reader =
        Reader::new(Cursor::new(std::fs::read(path_of(DICTIONARIES)).unwrap())).unwrap();
    let table = reader.table("t").unwrap();
    let expected = dictionary_groups().into_iter().zip(["bad", "bad", "bad", "cd"]);
    for (group_idx, (rows, letters)) in expected.enumerate() {
        let found = table.read(&Device::cpu(), group_idx, &[0, 1], 1 << 20).unwrap();
        assert!(found == rows);
        for column in [&found["top"], &found["nested"].as_struct()["inner"]] {
            let values = column.as_any_dictionary().values().as_string::<i32>();
            assert_eq!(values.iter().flatten().collect::<String>(), letters);
        }
    }
}

#[test]
fn decodes_to_its_values() {
    let mut reader = Reader::new(Cursor::new(std::fs::read(path_of(NAME)).unwrap())).unwrap();
    let mut table = reader.table("t").unwrap();
    let columns: Vec<_> = (0..table.info().n_columns()).collect();
    for (group_idx, expected) in row_groups().iter().enumerate() {
        assert_eq!(&table.read(&Device::cpu(), group_idx, &columns, 1 << 20).unwrap(), expected);
        for &idx in &columns {
            assert_eq!(table.frame(group_idx, idx).unwrap().is_some(), idx < N_IN_FRAMES);
        }
    }
}

/// Checks that the rows of a frozen table which meet a condition are those of `groups` that are wanted.
pub fn check_rows(name: &str, groups: &[RecordBatch], text: &str, is_wanted: fn(usize) -> bool) {
    let reader = Reader::new(Cursor::new(std::fs::read(path_of(name)).unwrap())).unwrap();
    let table = reader.into_table("t").unwrap();
    let selection = Selection::new().matching(text.parse::<Condition>().unwrap());
    let found = table.select(&selection, Reading { device: &Device::cpu(), max_len: 1 << 24 });
    let found = found.unwrap().collect::<Result<Vec<_>, _>>().unwrap();
    let whole = concat_batches(table.schema(), groups).unwrap();
    let wanted = BooleanArray::from_iter((0..whole.num_rows()).map(is_wanted));
    let expected = filter_record_batch(&whole, &wanted).unwrap();
    assert!(concat_batches(table.schema(), &found).unwrap() == expected, "{text}");
}

#[test]
fn tables_without_statistics_or_trees_of_text_can_be_filtered() {
    let check = |text, is_wanted| check_rows(NAME, &row_groups(), text, is_wanted);
    check("id between 1090 and 1110", |row| (1090..=1110).contains(&row));
    check("text = 'é'", |row| row % 7 > 0 && row % 3 == 0);
    check("view like 'a name%' or category is null", |row| row % 7 == 0 || row % 3 == 2);
    check("category < 'a' and text = view", |row| row % 7 > 0 && row % 3 == 1);
    check("wide > 1e11 and list is not null and id < 3", |row| row < 3);
    check_rows(DICTIONARIES, &dictionary_groups(), "top in ('c', 'd')", |row| {
        row.checked_sub(2 << 16).is_some_and(|row| row >= 6 && row != 12)
    });
}
