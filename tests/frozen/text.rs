//! The frozen archives of text, nested columns and wide decimals, whose values are recorded here.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use warpfuse::column::{Column, Content, Encoding, from_arrow, to_arrow};
use warpfuse::file::{Extremes, Reader, Statistics, TableOptions, Writer};

use crate::table::check_rows;
use crate::{Archive, path_of};

const TABLE: &str = "table-text.wf";
const FRAME: &str = "nested.wfcl";
const N_ROWS: i32 = 1300;

fn rows() -> RecordBatch {
    let some = || (0..N_ROWS).map(|row| (row % 7 > 0).then_some(row));
    let word = |row: i32| ["é", "", "a name past twelve bytes"][row as usize % 3];
    let words = || some().map(|row| row.map(word));
    let remark = |row: i32| format!("{row:04} carefully final deposits sleep {}", word(row));
    let pairs = (0..N_ROWS).map(|row| Some([Some(row), None]));
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for row in 0..N_ROWS {
        for item in 0..row % 3 {
            maps.keys().append_value(word(item));
            maps.values().append_value(row);
        }
        maps.append(row % 9 > 0).unwrap();
    }
    let flags = BooleanArray::from_iter(some().map(|row| Some(row? % 3 == 0)));
    let halves = Float32Array::from_iter_values((0..N_ROWS).map(|row| row as f32 / 2.0));
    let inner: ArrayRef = Arc::new(flags);
    let wide = some().map(|row| Some(i128::from(1100 - row?) << if row? < 1100 { 70 } else { 0 }));
    let columns: [(_, ArrayRef); _] = [
        ("remark", Arc::new(StringArray::from_iter(some().map(|row| row.map(remark))))),
        ("keyed", Arc::new(StringViewArray::from_iter(words()))),
        ("category", Arc::new(DictionaryArray::<Int8Type>::from_iter(words()))),
        ("wide", Arc::new(Decimal128Array::from_iter(wide))),
        ("half", Arc::new(halves)),
        ("pair", Arc::new(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(pairs, 2))),
        ("map", Arc::new(maps.finish())),
        ("nested", Arc::new(StructArray::try_from(vec![("flag", inner)]).unwrap())),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn archives() -> Vec<Archive> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let batches = RecordBatchIterator::new([Ok(rows())], rows().schema());
    writer.write_table_with("t", batches, &TableOptions::new().row_group_rows(1100)).unwrap();
    let frame = from_arrow(&StructArray::from(rows())).unwrap().unwrap().to_frame().unwrap();
    vec![(TABLE.into(), writer.finish().unwrap()), (FRAME.into(), frame)]
}

#[test]
fn the_frame_decodes_to_its_values() {
    let (frame, expected) = (std::fs::read(path_of(FRAME)).unwrap(), StructArray::from(rows()));
    let found = to_arrow(&Column::from_frame(&frame).unwrap(), expected.data_type()).unwrap();
    assert!(found.to_data() == expected.to_data());
}

#[test]
fn the_table_decodes_to_its_values_and_can_be_filtered() {
    let check = |text, is_wanted| check_rows(TABLE, &[rows()], text, is_wanted);
    check("true", |_| true);
    check("remark like '12%'", |row| row % 7 > 0 && row >= 1200);
    check("keyed = 'é' and category = keyed", |row| row % 7 > 0 && row % 3 == 0);
    check("wide > 1e9 or half = 600", |row| row % 7 > 0 && row < 1100 || row == 1200);
}

#[test]
fn the_table_has_statistics_and_both_kinds_of_text() {
    let reader = Reader::new(Cursor::new(std::fs::read(path_of(TABLE)).unwrap())).unwrap();
    let mut table = reader.into_table("t").unwrap();
    let remarks = ["0001", "1098"].map(|row| format!("{row} carefully final deposits sl").into());
    for (idx, null_count, extremes) in [
        (0, 158, Some(Extremes::Text(remarks))),
        (2, 158, Some(Extremes::Text([Vec::new(), "é".into()]))),
        (3, 158, Some(Extremes::Integers([2 << 70, 1099 << 70]))),
        (4, 0, Some(Extremes::Floats([0.0, 549.5]))),
        (6, 123, None),
    ] {
        assert_eq!(table.info().statistics(0, idx), Some(&Statistics { null_count, extremes }));
    }
    let remarks = Column::from_frame(table.frame(0, 0).unwrap().unwrap()).unwrap();
    let Content::Text { bytes, .. } = remarks.content() else { panic!("the remarks are keyed") };
    assert!(matches!(bytes.encoding(), Encoding::Tokens { .. }));
    let words = Column::from_frame(table.frame(0, 1).unwrap().unwrap()).unwrap();
    assert!(matches!(words.content(), Content::Keyed { .. }));
}
