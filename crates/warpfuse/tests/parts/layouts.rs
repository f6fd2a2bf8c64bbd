//! Text, nested and wide columns come back from trees and from files.

use arrow_array::{cast::AsArray, *};
use arrow_schema::{DataType, Field};
use warpfuse::column::{Column, from_arrow, to_arrow};
use warpfuse::table::Selection;
use warpfuse_cpu::column::derive::slice;

use crate::samples::{self, array, batch_of, list, structure};
use crate::{batches, read, table_of};

const N_ROWS: usize = 2500;

fn encoded(array: &ArrayRef) -> Column<Vec<u8>> {
    from_arrow(array).unwrap().unwrap_or_else(|| panic!("no tree holds {}", array.data_type()))
}

#[test]
fn arrays_and_their_slices_come_back_from_frames() {
    for (idx, whole) in samples::all(N_ROWS).iter().enumerate() {
        for (start, len) in [(0, N_ROWS), (3, 1025), (8, 1024), (1, 1), (9, 0)] {
            let (rows, data_type) = (whole.slice(start, len), whole.data_type());
            let frame = encoded(&rows).to_frame().unwrap();
            let found = to_arrow(&Column::from_frame(&frame).unwrap(), data_type);
            let found = found.unwrap_or_else(|error| panic!("{idx}, {data_type}: {error}"));
            found.to_data().validate_full().unwrap();
            assert!(*found == *rows, "{len} rows from {start} of {idx}, {data_type}");
        }
    }
}

#[test]
fn a_slice_of_a_column_is_the_slice_of_its_array() {
    for (idx, whole) in samples::all(N_ROWS).iter().enumerate() {
        let column = encoded(whole);
        for (start, end) in [(0, 0), (0, 1024), (1023, 1025), (5, 2499), (2048, 2500), (2500, 2500)]
        {
            let found =
                to_arrow(&slice(&column, start as u64..end as u64).unwrap(), whole.data_type());
            assert!(*found.unwrap() == *whole.slice(start, end - start), "{start}..{end} of {idx}");
        }
        for (start, end) in [(0, 2501), (2501, 2501), (2, 1), (u64::MAX, 0)] {
            assert!(slice(&column, start..end).is_err(), "{start}..{end} of {idx}");
        }
    }
}

#[test]
fn every_layout_is_stored_in_trees_and_comes_back() {
    let batch = batch_of(samples::all(N_ROWS));
    let mut table = table_of(&batch, 1100);
    assert_eq!(table.info().row_groups(), [1100, 1100, 300]);
    assert!((0..batch.num_columns()).all(|idx| table.frame(1, idx).unwrap().is_some()));
    let groups = [(0, 1100), (1100, 1100), (2200, 300)].map(|(start, len)| batch.slice(start, len));
    assert!(batches(&table, &Selection::new()).unwrap() == groups);
    let empty = batch.slice(0, 0);
    assert!(read(&table_of(&empty, 10), &Selection::new()) == empty);
}

#[test]
fn text_is_read_in_any_layout() {
    for layouts in samples::text(N_ROWS).chunks(9) {
        for (from, to) in
            layouts[..7].iter().flat_map(|it| layouts[..6].iter().map(move |to| (it, to)))
        {
            assert!(&to_arrow(&encoded(from), to.data_type()).unwrap() == to);
        }
    }
}

#[test]
fn a_null_value_of_a_dictionary_is_a_null_row() {
    let values = array(StringArray::from(vec![Some("b"), None, Some("a")]));
    let keys = UInt8Array::from(vec![Some(2), Some(1), None, Some(0)]);
    let found = to_arrow(&encoded(&array(DictionaryArray::new(keys, values))), &DataType::Utf8);
    assert_eq!(
        Vec::from_iter(found.unwrap().as_string::<i32>()),
        [Some("a"), None, None, Some("b")]
    );
}

#[test]
fn a_type_that_does_not_fit_is_refused() {
    let bytes = |rows: &[&[u8]]| encoded(&array(BinaryArray::from_iter_values(rows)));
    let keyed = |keys| DataType::Dictionary(Box::new(keys), Box::new(DataType::Utf8));
    let words = Vec::from_iter((0..300).map(|it| it.to_string()));
    let many = DictionaryArray::<types::Int16Type>::from_iter(words.iter().map(String::as_str));
    let many = encoded(&array(many));
    let item = Field::new("item", DataType::Int8, true);
    let no_lists = encoded(&list::<i32>(array(Int8Array::new_null(0))));
    for (column, data_type) in [
        (bytes(&[b"\xff"]), DataType::Utf8),
        (bytes(&[b"\xc3", b"\xa9"]), DataType::Utf8View),
        (bytes(&[b"ab", b"c"]), DataType::FixedSizeBinary(2)),
        (bytes(&[]), DataType::FixedSizeBinary(-1)),
        (many.clone(), keyed(DataType::Int8)),
        (many, keyed(DataType::Date32)),
        (no_lists.clone(), DataType::FixedSizeList(item.clone().into(), -1)),
        (no_lists, DataType::Map(item.into(), false)),
    ] {
        assert!(to_arrow(&column, &data_type).is_err(), "{data_type}");
    }
}

#[test]
fn a_struct_may_have_hundreds_of_fields() {
    let fields = samples::text(40).into_iter().chain(samples::wide(40)).cycle().take(700);
    let batch = batch_of(vec![structure(fields.collect())]);
    let mut table = table_of(&batch, 40);
    assert!(table.frame(0, 0).unwrap().is_some());
    assert!(
        warpfuse::table::Source::inspect(&table, 0).unwrap().outlines.keys().all(Option::is_some)
    );
    assert!(read(&table, &Selection::new().rows(7..31)) == batch.slice(7, 24));
}

#[test]
fn columns_of_any_depth_come_back() {
    for depth in [22, 23, 24, 25, 40] {
        let deep = (0..depth).fold(samples::text(12).remove(0), |items, _| list::<i32>(items));
        let batch = batch_of(vec![deep]);
        assert!(read(&table_of(&batch, 12), &Selection::new().rows(3..)) == batch.slice(3, 9));
    }
}
