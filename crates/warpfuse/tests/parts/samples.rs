//! Arrays of every layout that trees hold.

use std::sync::Arc;

use arrow_array::{types::*, *};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_schema::{Field, FieldRef};

pub fn array(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// The columns are called `c0`, `c1` and so on.
pub fn batch_of(columns: Vec<ArrayRef>) -> RecordBatch {
    let named = columns.into_iter().enumerate().map(|(idx, it)| (format!("c{idx}"), it, true));
    RecordBatch::try_from_iter_with_nullable(named).unwrap()
}

/// Strings that repeat, that do not, that are empty, that have one byte each, and that are all null.
fn wordings(n_rows: usize) -> [Vec<Option<String>>; 6] {
    let few = ["é", "", "a name past twelve bytes", "\0", "日本語"];
    let each = |word: &dyn Fn(usize) -> Option<String>| Vec::from_iter((0..n_rows).map(word));
    [
        each(&|row| (row % 7 != 3).then(|| few[row * row % 11 % 5].into())),
        each(&|row| (row % 9 != 0).then(|| format!("carefully final déposits {}", row * 7919))),
        each(&|row| Some(format!("{}{row}", "quick packages ".repeat(row % 5)))),
        each(&|_| Some(String::new())),
        each(&|row| Some(["A", "N", "R"][row * row % 7 % 3].into())),
        each(&|_| None),
    ]
}

pub fn text(n_rows: usize) -> Vec<ArrayRef> {
    let layouts = |words: Vec<Option<String>>| {
        let rows = || words.iter().map(Option::as_deref);
        let fixed = |size: usize| {
            let padded = |word: &str| Vec::from_iter(word.bytes().rev().chain(0..).take(size));
            let rows = rows().map(|row| row.map(padded));
            array(FixedSizeBinaryArray::try_from_sparse_iter_with_size(rows, size as i32).unwrap())
        };
        [
            array(StringArray::from_iter(rows())),
            array(LargeStringArray::from_iter(rows())),
            array(StringViewArray::from_iter(rows())),
            array(BinaryArray::from_iter(rows())),
            array(LargeBinaryArray::from_iter(rows())),
            array(BinaryViewArray::from_iter(rows())),
            array(DictionaryArray::<Int16Type>::from_iter(rows())),
            fixed(0),
            fixed(5),
        ]
    };
    wordings(n_rows).into_iter().flat_map(layouts).collect()
}

/// Dictionaries with no values, with values that repeat, and with more than their keys can name.
pub fn dictionaries(n_rows: usize) -> Vec<ArrayRef> {
    let keyed = |values: ArrayRef| {
        let n_named = values.len().min(128);
        let key = |row: usize| (row % 5 != 1 && n_named > 0).then(|| (row * 7 % n_named) as i8);
        array(DictionaryArray::new(Int8Array::from_iter((0..n_rows).map(key)), values))
    };
    let numbers = |len: usize, most: usize| (0..len).map(move |it| format!("{:013}", it % most));
    let values = [
        array(StringArray::new_null(0)),
        array(StringViewArray::new_null(0)),
        array(FixedSizeBinaryArray::new_null(3, 0)),
        array(StringArray::from_iter_values(numbers(120, 2))),
        array(LargeBinaryArray::from_iter_values(numbers(300, 300))),
        array(StringViewArray::from_iter_values(numbers(9, 9))),
        array(FixedSizeBinaryArray::try_from_iter(numbers(9, 9)).unwrap()),
    ];
    values.map(keyed).into()
}

pub fn wide(n_rows: usize) -> Vec<ArrayRef> {
    let value = |row: i128| (row % 6 != 2).then_some((row % 3 - 1) * (row << (row % 100)) + row);
    let values = || (0..n_rows as i128).map(value);
    vec![
        array(Decimal128Array::from_iter(values())),
        array(Decimal256Array::from_iter(values().map(|it| it.map(i256::from_i128)))),
    ]
}

fn nulls(n_rows: usize, period: usize) -> Option<NullBuffer> {
    Some(NullBuffer::from_iter((0..n_rows).map(|row| row % period != 1)))
}

fn field(name: &str, of: &ArrayRef) -> FieldRef {
    Field::new(name, of.data_type().clone(), true).into()
}

/// Lists of up to three items each, which has room for as many items as there are rows.
fn offsets<O: OffsetSizeTrait>(n_rows: usize) -> OffsetBuffer<O> {
    OffsetBuffer::from_lengths((0..n_rows).map(|row| [0, 1, 0, 3][row % 4]))
}

pub fn list<O: OffsetSizeTrait>(items: ArrayRef) -> ArrayRef {
    let (item, len) = (field("item", &items), items.len());
    array(GenericListArray::<O>::new(item, offsets(len), items, nulls(len, 5)))
}

pub fn structure(fields: Vec<ArrayRef>) -> ArrayRef {
    let (batch, len) = (batch_of(fields.clone()), fields[0].len());
    array(StructArray::new(batch.schema().fields().clone(), fields, nulls(len, 11)))
}

fn fixed_list(items: ArrayRef, size: usize, len: usize) -> ArrayRef {
    let (item, items) = (field("item", &items), items.slice(0, size * len));
    let lists =
        FixedSizeListArray::try_new_with_length(item, size as i32, items, nulls(len, 3), len);
    array(lists.unwrap())
}

fn map(values: ArrayRef) -> ArrayRef {
    let len = values.len();
    let keys = array(StringArray::from_iter_values((0..len).map(|row| format!("k{}", row % 3))));
    let key = Field::new("key", keys.data_type().clone(), false).into();
    let entries = StructArray::from(vec![(key, keys), (field("value", &values), values)]);
    let entry = Field::new("entries", entries.data_type().clone(), false).into();
    array(MapArray::new(entry, offsets(len), entries, nulls(len, 7), false))
}

pub fn nested(n_rows: usize) -> Vec<ArrayRef> {
    let leaves = |len: usize| {
        let text = text(len);
        let flags =
            BooleanArray::from_iter((0..len).map(|row| (row % 4 > 0).then_some(row % 3 > 0)));
        let numbers = Int32Array::from_iter_values(0..len as i32);
        let others = [array(flags), array(numbers), wide(len).remove(0)];
        [0, 2, 6, 8, 9].map(|idx| text[idx].clone()).into_iter().chain(others)
    };
    let all = structure(leaves(n_rows).collect());
    let mut columns = vec![
        list::<i64>(list::<i32>(all.clone())),
        structure(vec![map(list::<i32>(all.clone())), all.clone()]),
        fixed_list(structure(leaves(2 * n_rows).collect()), 2, n_rows),
        fixed_list(array(Int8Array::new_null(0)), 0, n_rows),
        array(StructArray::new_empty_fields(n_rows, nulls(n_rows, 4))),
        new_null_array(list::<i32>(text(1).remove(0)).data_type(), n_rows),
        all,
    ];
    columns.extend(leaves(n_rows).map(list::<i32>));
    columns
}

pub fn all(n_rows: usize) -> Vec<ArrayRef> {
    [text(n_rows), dictionaries(n_rows), wide(n_rows), nested(n_rows)].concat()
}
