//! Tables that a GPU encodes, from host memory and from a foreign producer's Arrow device arrays.

use std::io::Cursor;
use std::{mem, ptr, sync::Arc};

use anyhow::Result;
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, DictionaryArray, Float32Array, Float64Array,
    Int16Array, ListArray, RecordBatch, RecordBatchIterator, StringArray, StructArray,
    TimestampNanosecondArray, UInt8Array, cast::AsArray,
};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Schema};
use warpfuse::Device;
use warpfuse::column::from_arrow;
use warpfuse::cuda::arrow::{ArrowDeviceArray, DeviceArray, EncodedArray};
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, Stream};
use warpfuse::file::{Reader, TableOptions, Writer};

use super::GPU;

const N_ROWS: usize = 30_011;

/// `struct ArrowArray`.
#[repr(C)]
struct Foreign {
    /// Its length, null count and offset, and the numbers of its buffers and of its children.
    counts: [i64; 5],
    buffers: *const u64,
    children: *const *const Self,
    dictionary: *const Self,
    release: Option<extern "C" fn(&mut Self)>,
    private_data: usize,
}

impl Foreign {
    /// A copy on the device, which is never freed.
    fn new(data: &ArrayData, stream: &Stream) -> Self {
        extern "C" fn release(array: &mut Foreign) {
            array.release = None;
        }
        let upload = |bytes: &[u8]| {
            Box::leak(DeviceBuffer::from_slice(stream, bytes).unwrap().into()) as &DeviceBuffer<u8>
        };
        let validity = data.nulls().map_or(0, |nulls| upload(nulls.validity()).device_ptr());
        let buffers =
            [validity].into_iter().chain(data.buffers().iter().map(|it| upload(it).device_ptr()));
        let children = data
            .child_data()
            .iter()
            .map(|child| Box::into_raw(Box::new(Self::new(child, stream))).cast_const());
        let (buffers, mut children) = (Vec::from_iter(buffers).leak(), Vec::from_iter(children));
        let dictionary = children.pop_if(|_| matches!(data.data_type(), DataType::Dictionary(..)));
        Self {
            counts: [data.len(), data.null_count(), 0, buffers.len(), children.len()]
                .map(|count| count as i64),
            buffers: buffers.as_ptr(),
            children: children.leak().as_ptr(),
            dictionary: dictionary.unwrap_or(ptr::null()),
            release: Some(release),
            private_data: 0,
        }
    }
}

/// The rows of a batch from `first` on, which its offset selects.
fn on_device(batch: &RecordBatch, first: usize, stream: &Stream) -> DeviceArray {
    /// `struct ArrowDeviceArray`: the device's number and type, then no event and the reserved words.
    #[repr(C)]
    struct OnDevice(Foreign, i64, i32, [u64; 4]);
    let data = StructArray::from(batch.clone()).into_data();
    let mut array = Foreign::new(&data, stream);
    (array.counts[0], array.counts[2]) = ((batch.num_rows() - first) as i64, first as i64);
    // SAFETY: both structs are the specification's, and the array is a copy of a valid one.
    unsafe {
        let array = mem::transmute::<OnDevice, ArrowDeviceArray>(OnDevice(array, 0, 2, [0; 4]));
        DeviceArray::new(array, data.data_type().clone())
    }
}

/// A GPU encodes all but the last three columns.
fn table() -> Result<RecordBatch> {
    let rows = |gap: i64| {
        (0..N_ROWS as i64).map(move |i| (i % gap != 1).then_some(i * 7919 % 3001 - 1000))
    };
    let float = |n: i64| {
        [f64::NAN, -0.0, f64::NEG_INFINITY].get(n as usize).copied().unwrap_or(n as f64 / 100.0)
    };
    let decimals =
        |unit: i128| Decimal128Array::from_iter(rows(5).map(|row| Some(i128::from(row?) * unit)));
    let modes = rows(11).map(|row| Some(["rail", "air", "ship"][row?.rem_euclid(3) as usize]));
    let columns: [(&str, ArrayRef); 12] = [
        ("level", Arc::new(Int16Array::from_iter(rows(3).map(|row| Some(row? as i16))))),
        ("empty", Arc::new(UInt8Array::new_null(N_ROWS))),
        ("price", Arc::new(Float64Array::from_iter(rows(50).map(|row| row.map(float))))),
        ("share", Arc::new(Float32Array::from_iter_values((0..N_ROWS).map(|i| (i as f32).sin())))),
        ("flag", Arc::new(BooleanArray::from_iter(rows(7).map(|row| Some(row? % 3 == 0))))),
        (
            "late",
            Arc::new(BooleanArray::from_iter(
                (0..N_ROWS).map(|i| (i % 9 > 0).then_some(i > 15_000)),
            )),
        ),
        (
            "time",
            Arc::new(TimestampNanosecondArray::from_iter(
                rows(99).map(|row| Some(row? * 1_000_000_000)),
            )),
        ),
        ("cents", Arc::new(decimals(1))),
        ("mode", Arc::new(DictionaryArray::<Int8Type>::from_iter(modes))),
        ("huge", Arc::new(decimals(1 << 70))),
        (
            "note",
            Arc::new(StringArray::from_iter(rows(13).map(|row| Some(format!("café {}", row?))))),
        ),
        (
            "list",
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
                rows(4).map(|row| Some([Some(row? as i32), None])),
            )),
        ),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn options() -> TableOptions {
    TableOptions::new().row_group_rows(10_001)
}

fn file_of(batch: &RecordBatch, options: &TableOptions) -> Result<Vec<u8>> {
    let mut writer = Writer::new(Vec::new())?;
    writer.write_table_with(
        "",
        RecordBatchIterator::new([Ok(batch.clone())], batch.schema()),
        options,
    )?;
    Ok(writer.finish()?)
}

#[test]
#[ignore = "needs a GPU"]
fn both_devices_write_the_same_file() -> Result<()> {
    let batch = table()?.slice(3, N_ROWS - 3);
    assert!(
        file_of(&batch, &options().device(&GPU.clone().into()))? == file_of(&batch, &options())?
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_device_arrays_that_get_the_cpus_frames() -> Result<()> {
    let (stream, batch) = (Stream::new(GPU.context())?, table()?);
    let frame_of = |array: &dyn Array| anyhow::Ok(from_arrow(array)?.unwrap().to_frame()?);
    for first in [0, 13, N_ROWS] {
        let encoded =
            GPU.column_encoder().encode_arrow(&on_device(&batch, first, &stream), &stream)?;
        let rows = batch.slice(first, N_ROWS - first);
        assert_eq!(encoded.len(), rows.num_columns());
        for (idx, (found, array)) in encoded.into_iter().zip(rows.columns()).enumerate() {
            let is_right = match found {
                EncodedArray::Device(frame) => stream.download_vec(&frame)? == frame_of(array)?,
                EncodedArray::Dictionary { keys, values } => {
                    let array = array.as_any_dictionary();
                    stream.download_vec(&keys)? == frame_of(array.keys())?
                        && values == frame_of(array.values())?
                }
                EncodedArray::Host(frame) => idx >= 9 && frame == frame_of(array)?,
                other => panic!("{other:?}"),
            };
            assert!(is_right, "column {idx} from row {first}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_table_on_the_device_is_written_as_the_cpu_would() -> Result<()> {
    let (stream, batch) = (Stream::new(GPU.context())?, table()?);
    let write = |batch: &RecordBatch, firsts: &[usize]| {
        let batches = firsts.iter().map(|&first| Ok(on_device(batch, first, &stream)));
        let mut writer = Writer::new(Vec::new())?;
        let downloaded =
            writer.write_device_table("", &batch.schema(), batches, &options(), (&GPU, &stream))?.1;
        anyhow::Ok((writer.finish()?, downloaded))
    };
    let (file, downloaded) = write(&batch, &[5, N_ROWS, 20_010])?;
    assert_eq!(downloaded, ["huge", "note", "list"]);
    let table = Reader::new(Cursor::new(file))?.into_table("")?;
    for (idx, (first, len)) in
        [(5, 10_001), (10_006, 10_001), (20_007, 10_001), (30_008, 3), (20_010, 10_001)]
            .into_iter()
            .enumerate()
    {
        let found =
            table.read(&Device::cpu(), idx, &Vec::from_iter(0..batch.num_columns()), u64::MAX)?;
        assert!(found == batch.slice(first, len), "row group {idx}");
    }

    for name in ["level", "note"] {
        let column = batch.project(&[batch.schema().index_of(name)?])?;
        let strict =
            Arc::new(Schema::new(vec![column.schema().field(0).clone().with_nullable(false)]));
        let (mut writer, batches) =
            (Writer::new(Vec::new())?, [Ok(on_device(&column, 0, &stream))]);
        let error = writer
            .write_device_table("", &strict, batches, &options(), (&GPU, &stream))
            .unwrap_err();
        assert!(error.to_string().contains("is not nullable"), "{error}");
    }

    // The statistics are the same too, but for those of a dictionary, which may be wider.
    let numbers = batch.project(&Vec::from_iter(0..8))?;
    assert!(write(&numbers, &[5])?.0 == file_of(&numbers.slice(5, N_ROWS - 5), &options())?);
    Ok(())
}
