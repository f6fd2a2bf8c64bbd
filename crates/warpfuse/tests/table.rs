//! Arrow arrays as columns, and tables in files.

use std::{io::Cursor, sync::Arc};

use arrow_array::{
    builder::{Int32Builder, ListBuilder},
    cast::AsArray,
    types::Int8Type,
    *,
};
use arrow_buffer::{Buffer, NullBuffer, i256};
use arrow_data::ArrayData;
use arrow_ipc::writer::{DictionaryHandling, IpcWriteOptions, StreamWriter};
use arrow_schema::{ArrowError, DataType, Field, IntervalUnit, Schema, TimeUnit};
use arrow_select::concat::concat_batches;
use warpfuse::table::{ColumnInfo, Source};
use warpfuse::{
    Device, column,
    file::{Reader, Writer},
};

const N_ROWS: usize = 3000;
const NO_LIMIT: u64 = u64::MAX;

/// An array with nulls, of any fixed-width type whose values may be any bits.
fn numbers(data_type: DataType) -> ArrayRef {
    let bytes = (0..N_ROWS * 16).map(|i| if i % 8 < 2 { (i * i % 251) as u8 } else { 0xfc });
    let nulls = NullBuffer::from_iter((0..N_ROWS).map(|row| row % 7 > 0));
    let data = ArrayData::builder(data_type).len(N_ROWS).add_buffer(Buffer::from_iter(bytes));
    make_array(data.nulls(Some(nulls)).align_buffers(true).build().unwrap())
}

fn held_by_trees() -> Vec<ArrayRef> {
    use DataType::*;
    let types = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Date32, Date64];
    let more = [
        Float16,
        Float32,
        Float64,
        Boolean,
        Time32(TimeUnit::Second),
        Duration(TimeUnit::Nanosecond),
        Timestamp(TimeUnit::Microsecond, Some("America/New_York".into())),
        Interval(IntervalUnit::DayTime),
        Decimal32(9, 2),
        Decimal64(18, -3),
    ];
    let extremes = || [Some(i64::MIN), None, Some(i64::MAX)].into_iter().cycle().take(N_ROWS);
    let decimals: [ArrayRef; 3] = [
        Arc::new(Decimal128Array::from_iter(extremes().map(|n| n.map(i128::from)))),
        Arc::new(Decimal256Array::from_iter(extremes().map(|n| n.map(i256::from)))),
        // What does not fit is under a null.
        Arc::new(Decimal128Array::new(
            vec![i128::MAX; N_ROWS].into(),
            Some(NullBuffer::new_null(N_ROWS)),
        )),
    ];
    types.into_iter().chain(more).map(numbers).chain(decimals).chain(more_than_numbers()).collect()
}

fn more_than_numbers() -> Vec<ArrayRef> {
    let names =
        || (0..N_ROWS).map(|row| [Some("é"), None, Some("a name past twelve bytes")][row % 3]);
    let mut lists = ListBuilder::new(Int32Builder::new());
    (0..N_ROWS as i32).for_each(|row| lists.append_value((0..row % 4).map(Some)));
    let field = Arc::new(Field::new("x", DataType::Int8, true));
    vec![
        Arc::new(StringArray::from_iter(names())),
        Arc::new(StringViewArray::from_iter(names())),
        Arc::new(DictionaryArray::<Int8Type>::from_iter(names())),
        Arc::new(lists.finish()),
        Arc::new(StructArray::from(vec![(field, numbers(DataType::Int8))])),
        Arc::new(Decimal128Array::from_value(i128::from(i64::MAX) + 1, N_ROWS)),
        numbers(DataType::FixedSizeBinary(4)),
    ]
}

fn held_as_arrow_data() -> Vec<ArrayRef> {
    let lists = (0..N_ROWS as i32).map(|row| Some((0..row % 4).map(Some)));
    let intervals = numbers(DataType::Interval(IntervalUnit::MonthDayNano));
    vec![
        Arc::new(ListViewArray::from_iter_primitive::<types::Int32Type, _, _>(lists)),
        Arc::new(StructArray::try_from(vec![("inner", intervals.clone())]).unwrap()),
        Arc::new(NullArray::new(N_ROWS)),
        Arc::new(Decimal256Array::from_value(i256::from_parts(0, 1), N_ROWS)),
        intervals,
    ]
}

/// Every column has the same name, which Arrow allows.
fn batch_of(columns: Vec<ArrayRef>) -> RecordBatch {
    let field = |column: &ArrayRef| {
        Field::new("c", column.data_type().clone(), true).with_metadata([("unit", "m")])
    };
    let schema = Schema::new(columns.iter().map(field).collect::<Vec<_>>());
    RecordBatch::try_new(schema.with_metadata([("source", "test")]).into(), columns).unwrap()
}

fn write(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let reader = RecordBatchIterator::new(batches.iter().cloned().map(Ok), batches[0].schema());
    writer.write_table("t", reader).unwrap();
    writer.finish().unwrap()
}

fn read(file: &[u8], max_len: u64) -> warpfuse::Result<Vec<RecordBatch>> {
    let mut reader = Reader::new(Cursor::new(file))?;
    let table = reader.table("t")?;
    let columns: Vec<usize> = (0..table.info().n_columns()).collect();
    let groups = 0..table.info().row_groups().len();
    groups.map(|group_idx| table.read(&Device::cpu(), group_idx, &columns, max_len)).collect()
}

#[test]
fn arrays_and_their_slices_come_back_from_trees() {
    for array in held_by_trees() {
        for (start, len) in [(0, N_ROWS), (3, 1025), (1, 5), (9, 0)] {
            let slice = array.slice(start, len);
            let encoded = column::from_arrow(&slice).unwrap().expect("a tree holds it");
            assert_eq!(&column::to_arrow(&encoded, slice.data_type()).unwrap(), &slice);
        }
    }
    assert!(held_as_arrow_data().iter().all(|array| column::from_arrow(array).unwrap().is_none()));
}

#[test]
fn a_column_is_not_read_as_another_type() {
    let bytes = column::encode(&[1u8, 2], None).unwrap();
    assert!(column::decode::<i8>(bytes.values()).is_err());
    for data_type in [DataType::Boolean, DataType::Int8, DataType::Utf8] {
        assert!(column::to_arrow(&bytes, &data_type).is_err());
    }
}

#[test]
fn every_kind_of_column_comes_back_from_a_file() {
    let batch = batch_of([held_by_trees(), held_as_arrow_data()].concat());
    let batches = [batch.slice(0, 1001), batch.slice(1001, 1999)];
    let file = write(&batches);
    assert_eq!(read(&file, NO_LIMIT).unwrap(), std::slice::from_ref(&batch));

    let mut reader = Reader::new(Cursor::new(file)).unwrap();
    let mut table = reader.table("t").unwrap();
    let last = batch.num_columns() - 1;
    let some = table.read(&Device::cpu(), 0, &[last, 2], NO_LIMIT).unwrap();
    assert_eq!(some, batch.project(&[last, 2]).unwrap());
    assert!(column::Column::from_frame(table.frame(0, 2).unwrap().unwrap()).is_ok());
    let has_trees = |info: ColumnInfo| Vec::from_iter(info.outlines.keys().map(Option::is_some));
    assert_eq!([2, last].map(|idx| has_trees(table.inspect(idx).unwrap())), [[true], [false]]);
    assert!(table.frame(0, last).unwrap().is_none() && table.inspect(last + 1).is_err());
    assert!(table.frame(1, 0).is_err() && table.frame(0, last + 1).is_err());
}

#[test]
fn batches_are_joined_and_cut_into_row_groups() {
    let n_rows = (1 << 18) + 1;
    let batch = batch_of(vec![Arc::new(Int32Array::from_iter_values(0..n_rows as i32))]);
    let cuts = [0, 0, 40_000, 80_000, n_rows];
    let batches: Vec<_> = cuts.array_windows().map(|&[a, b]| batch.slice(a, b - a)).collect();
    let groups = read(&write(&batches), NO_LIMIT).unwrap();
    assert_eq!(groups.iter().map(RecordBatch::num_rows).collect::<Vec<_>>(), [1 << 17, 1 << 17, 1]);
    assert!(concat_batches(&batch.schema(), &groups).unwrap() == batch);
}

/// A dictionary column, and the same inside a struct. Each letter is a category.
fn categories(letters: &str, n_rows: usize) -> RecordBatch {
    let values =
        StringArray::from_iter_values(letters.chars().map(|it| it.to_string().repeat(999)));
    let keys = Int8Array::from_iter_values((0..n_rows).map(|row| (row % letters.len()) as i8));
    let column: ArrayRef = Arc::new(DictionaryArray::new(keys, Arc::new(values)));
    let nested = StructArray::try_from(vec![("inner", column.clone())]).unwrap();
    batch_of(vec![column, Arc::new(nested)])
}

#[test]
fn row_groups_share_a_dictionary_until_it_changes() {
    const ROWS: usize = 1 << 17;
    let batches = ["ab", "ab", "abc", "a", "ba"].map(|letters| categories(letters, ROWS));
    let file = write(&batches);
    let groups = read(&file, NO_LIMIT).unwrap();
    assert!(groups == batches);
    for (group, letters) in groups.iter().zip(["abc", "abc", "abc", "abc", "ba"]) {
        let expected = categories(letters, 0);
        for column in [group.column(0), group.column(1).as_struct().column(0)] {
            let expected = expected.column(0).as_any_dictionary().values();
            assert_eq!(column.as_any_dictionary().values(), expected);
        }
    }

    let mut reader = Reader::new(Cursor::new(file)).unwrap();
    let stored_len = reader.entries()[0].stored_len();
    let table = reader.table("t").unwrap();
    // Five values are stored, each with an offset, in three parts that have one more.
    assert_eq!(table.info().column_raw_lens()[0], 5 * ROWS as u64 + 5 * 999 + 8 * 4);
    assert_eq!(
        table.inspect(0).unwrap().stored_len + table.inspect(1).unwrap().stored_len,
        stored_len
    );
    for group_idx in [4, 2, 4] {
        assert!(
            table.read(&Device::cpu(), group_idx, &[0, 1], NO_LIMIT).unwrap() == batches[group_idx]
        );
    }
}

#[test]
fn a_dictionary_is_kept_without_rows_and_counts_toward_the_limit() {
    let file = write(&[categories("abc", 0)]);
    assert_eq!(read(&file, 10_000).unwrap()[0].column(0).as_any_dictionary().values().len(), 3);
    // Each of the two columns has three values of 999 bytes.
    assert!(read(&file, 5000).unwrap_err().to_string().contains("the limit is 5000"));
}

#[test]
fn a_table_may_have_no_rows_or_no_columns() {
    let batch = RecordBatch::new_empty(batch_of(held_as_arrow_data()).schema());
    let mut reader = Reader::new(Cursor::new(write(&[batch.slice(0, 0)]))).unwrap();
    let table = reader.table("t").unwrap();
    assert_eq!((table.info().n_rows(), table.schema()), (0, batch.schema_ref()));
    let no_columns = [batch_of(held_as_arrow_data()).project(&[]).unwrap()];
    assert_eq!(read(&write(&no_columns), 0).unwrap(), no_columns);
}

#[test]
fn a_row_group_obeys_the_callers_limit() {
    let zeros = write(&[batch_of(vec![Arc::new(Int64Array::from_value(0, 1000))])]);
    assert!(read(&zeros, 8000).is_ok());
    assert!(read(&zeros, 7999).unwrap_err().to_string().contains("takes 8000 bytes"));
    let text = write(&[batch_of(vec![Arc::new(StringArray::from(vec!["a".repeat(100_000)]))])]);
    // Text also counts its table of tokens.
    assert!(text.len() < 2000 && read(&text, 120_000).is_ok() && read(&text, 100_000).is_err());
    let spans = new_null_array(&DataType::Interval(IntervalUnit::MonthDayNano), 6250);
    let spans = write(&[batch_of(vec![spans])]);
    assert!(spans.len() < 1000 && read(&spans, 102_000).is_ok() && read(&spans, 100_000).is_err());
}

#[test]
fn a_failed_table_is_never_finished() {
    let batch = batch_of(vec![numbers(DataType::Int8)]);
    let other = batch_of(vec![numbers(DataType::UInt8)]);
    for second in [Ok(other), Err(ArrowError::ParseError("cut".into()))] {
        let mut writer = Writer::new(Vec::new()).unwrap();
        let batches = RecordBatchIterator::new([Ok(batch.clone()), second], batch.schema());
        assert!(writer.write_table("t", batches).is_err() && writer.finish().is_err());
    }
}

/// Checksums hide such damage from the reader, unless a faulty writer made it.
#[test]
fn damage_under_valid_checksums_never_panics() {
    let columns =
        [&held_by_trees()[11..14], &more_than_numbers()[2..4], &held_as_arrow_data()[..1]].concat();
    let file = write(&[batch_of(columns).slice(0, 40)]);
    let refused = (0..footer(&file)[1] as usize).filter(|&at| {
        read(&edited(&file, |content| content[at] ^= 1 << (at % 7)), 1 << 20).is_err()
    });
    assert!(refused.count() > 500);
}

#[test]
fn slices_of_views_are_stored_without_the_other_rows() {
    let strings = (0..N_ROWS).map(|row| format!("{row:01000}"));
    let views: ArrayRef = Arc::new(StringViewArray::from_iter_values(strings));
    let item = Arc::new(Field::new("item", DataType::Utf8View, true));
    let offsets = arrow_buffer::OffsetBuffer::from_lengths([1; N_ROWS]);
    let lists = ListArray::new(item.clone(), offsets, views.clone(), None);
    let structs = StructArray::from(vec![(item, views.clone())]);
    let slice = [batch_of(vec![views, Arc::new(lists), Arc::new(structs)]).slice(7, 10)];
    // Each column has 10,000 bytes of text, and a table of tokens that takes under 15,000 to decode.
    assert_eq!(read(&write(&slice), 75_000).unwrap(), slice);
    let beside = [slice[0].columns(), &[Arc::new(NullArray::new(10))]].concat();
    let beside = StructArray::from(batch_of(beside));
    let as_arrow_data = [batch_of(vec![Arc::new(beside)])];
    assert_eq!(read(&write(&as_arrow_data), 40_000).unwrap(), as_arrow_data);
}

#[test]
fn arrow_data_with_its_own_compression_is_refused() {
    let nulls = batch_of(vec![Arc::new(NullArray::new(N_ROWS))]);
    let options =
        IpcWriteOptions::default().try_with_compression(Some(arrow_ipc::CompressionType::ZSTD));
    let error = refusal_of_arrow_data(&stream_of(&[nulls], options.unwrap()));
    assert!(error.contains("compressed twice"), "{error}");
}

/// Each part would copy all those before it.
#[test]
fn arrow_data_with_a_dictionary_in_parts_is_refused() {
    let batches = [&["a"][..], &["a", "b"]].map(|words| {
        batch_of(vec![Arc::new(DictionaryArray::<Int8Type>::from_iter(words.iter().copied()))])
    });
    let options = IpcWriteOptions::default().with_dictionary_handling(DictionaryHandling::Delta);
    let error = refusal_of_arrow_data(&stream_of(&batches, options));
    assert!(error.contains("comes in parts"), "{error}");
}

/// Arrow copies each buffer that is misaligned, however many share their bytes.
#[test]
fn arrow_data_whose_buffers_overlap_is_refused() {
    let batch = batch_of(vec![Arc::new(Int64Array::from_value(0, N_ROWS))]);
    let mut stream = stream_of(&[batch], IpcWriteOptions::default());
    let values = arrow_ipc::Buffer::new(0, 8 * N_ROWS as i64).0;
    let at = stream.windows(16).position(|bytes| bytes == values).unwrap();
    // The validity's place is listed just before.
    stream[at - 16..at].copy_from_slice(&values);
    let error = refusal_of_arrow_data(&stream);
    assert!(error.contains("more bytes than it has"), "{error}");
}

/// These 5 KB describe a schema of a megabyte.
#[test]
fn a_schema_that_repeats_one_field_is_refused() {
    let mut builder = arrow_ipc::convert::IpcSchemaEncoder::new().schema_to_fb(&Schema::empty());
    builder.reset();
    let name = Some(builder.create_string(&"n".repeat(4096)));
    let type_ = Some(arrow_ipc::Null::create(&mut builder, &Default::default()).as_union_value());
    let field = arrow_ipc::FieldArgs {
        name,
        type_type: arrow_ipc::Type::Null,
        type_,
        ..Default::default()
    };
    let field = arrow_ipc::Field::create(&mut builder, &field);
    let schema = arrow_ipc::SchemaArgs {
        fields: Some(builder.create_vector(&[field; 256])),
        ..Default::default()
    };
    let header = Some(arrow_ipc::Schema::create(&mut builder, &schema).as_union_value());
    let header_type = arrow_ipc::MessageHeader::Schema;
    let message = arrow_ipc::MessageArgs { header_type, header, ..Default::default() };
    let message = arrow_ipc::Message::create(&mut builder, &message);
    builder.finish(message, None);

    let message = builder.finished_data();
    let error = refusal_of_arrow_data(&[&(message.len() as u32).to_le_bytes(), message].concat());
    assert!(error.contains("Apparent size too large"), "{error}");
}

#[test]
fn a_schema_that_could_not_be_read_back_is_not_written() {
    let write = |depth| {
        let nested = (0..depth).fold(DataType::Int8, |item, _| DataType::new_list(item, true));
        let schema = Schema::new(vec![Field::new("c", nested, true)]);
        let mut writer = Writer::new(Vec::new())?;
        writer.write_table("t", RecordBatchIterator::new([], schema.into()))?;
        writer.finish()
    };
    assert!(read(&write(60).unwrap(), 0).is_ok());
    assert!(write(61).unwrap_err().to_string().contains("too deep"));
}

fn stream_of(batches: &[RecordBatch], options: IpcWriteOptions) -> Vec<u8> {
    let mut stream =
        StreamWriter::try_new_with_options(Vec::new(), &batches[0].schema(), options).unwrap();
    batches.iter().for_each(|batch| stream.write(batch).unwrap());
    stream.into_inner().unwrap()
}

/// Why a table is refused if one of its segments holds `stream`.
fn refusal_of_arrow_data(stream: &[u8]) -> String {
    let segment = zstd::bulk::compress(stream, 1).unwrap();
    let intervals = numbers(DataType::Interval(IntervalUnit::MonthDayNano));
    let file = edited(&write(&[batch_of(vec![intervals])]), |content| {
        let at = content.windows(4).position(|magic| magic == &segment[..4]).unwrap();
        content[at..][..segment.len()].copy_from_slice(&segment);
    });
    read(&file, NO_LIMIT).unwrap_err().to_string()
}

/// A file with other content, under valid checksums.
fn edited(file: &[u8], edit: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let [directory_at, content_len] = footer(file);
    let mut content = file[..content_len as usize].to_vec();
    edit(&mut content);
    let mut checksums = warpfuse_plan::file::Checksums::default();
    checksums.update(&content);
    content.extend(checksums.finish(directory_at).unwrap());
    content
}

/// Where the directory starts, and where the content ends.
fn footer(file: &[u8]) -> [u64; 2] {
    let words = file[file.len() - 24..].as_chunks().0;
    [words[0], words[1]].map(u64::from_le_bytes)
}
