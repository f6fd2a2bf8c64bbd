//! Arrow exports, read as a foreign consumer reads them: through its own declaration of the struct,
//! and on its own stream.

use std::ffi::c_void;
use std::sync::Arc;
use std::{ptr, thread};

use anyhow::Result;
use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::types::{Decimal64Type, Int8Type, Int32Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, DictionaryArray, Float64Array, Int16Array,
    LargeStringArray, ListArray, PrimitiveArray, RecordBatch, StringArray, StringViewArray,
    StructArray, TimestampSecondArray, make_array,
};
use arrow_data::{ArrayData, BufferSpec};
use arrow_schema::{DataType, Field, Schema};
use warpfuse::column::{Column, from_arrow};
use warpfuse::cuda::arrow::{ArrowDeviceArray, DeviceColumn, export_batch};
use warpfuse::cuda::{
    DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, Executor, Gpu, Stream,
};

use super::{N_BYTES, N_WORDS, Rig, When, assert_ramp};

/// `struct ArrowDeviceArray`. Dropping `array` releases it.
#[repr(C)]
struct Imported {
    array: FFI_ArrowArray,
    device_id: i64,
    device_type: i32,
    sync_event: *const *mut c_void,
    reserved: [i64; 3],
}

impl Imported {
    /// Moves the struct out of the producer's, and makes `stream` wait for its event.
    fn take(mut exported: ArrowDeviceArray, stream: &Stream) -> Result<FFI_ArrowArray> {
        type Wait = unsafe extern "C" fn(*mut c_void, *mut c_void, u32) -> u32;
        let source = ptr::from_mut(&mut exported).cast::<Self>();
        let _current = stream.context().enter()?;
        // SAFETY: both structs are the specification's, and the signature is that of cuda.h.
        unsafe {
            let moved = source.read();
            (*source).array.set_release(None);
            drop(exported);
            assert_eq!((moved.device_type, moved.device_id, moved.reserved), (2, 0, [0; 3]));
            let driver = libloading::Library::new("libcuda.so.1")?;
            let wait = driver.get::<Wait>("cuStreamWaitEvent")?;
            assert_eq!(wait(stream.as_raw(), *moved.sync_event, 0), 0);
            Ok(moved.array)
        }
    }
}

/// One of an array's buffers, which no tracker orders.
fn buffer<T: bytemuck::Pod>(array: &FFI_ArrowArray, idx: usize, len: usize) -> DeviceView<'_, T> {
    // SAFETY: callers ask for no more than the array's rows take, and a release waits for the device.
    unsafe { DeviceView::from_raw(array.buffer(idx) as u64, len) }
}

fn download(array: &FFI_ArrowArray, data_type: &DataType, stream: &Stream) -> Result<ArrayRef> {
    let (len, layout) = (array.len(), arrow_data::layout(data_type));
    assert_eq!((array.num_buffers(), array.offset()), (1 + layout.buffers.len(), 0));
    let bytes = |idx, n_bytes| stream.download_vec(&buffer::<u8>(array, idx, n_bytes));
    let has_offsets = layout.buffers.len() == 2 || matches!(data_type, DataType::List(_));
    let mut buffers: Vec<Vec<u8>> = Vec::new();
    for (idx, spec) in (1..).zip(&layout.buffers) {
        let n_bytes = match spec {
            BufferSpec::FixedWidth { byte_width, .. } => {
                (len + usize::from(has_offsets)) * byte_width
            }
            BufferSpec::VariableWidth => {
                let last = buffers[0].rchunks(buffers[0].len() / (len + 1)).next().unwrap();
                last.iter().rfold(0, |high, &low| high << 8 | usize::from(low))
            }
            _ => len.div_ceil(8),
        };
        buffers.push(bytes(idx, n_bytes)?);
    }
    let children = match data_type {
        DataType::List(item) => vec![(array.child(0), item.data_type())],
        DataType::Dictionary(_, values) => vec![(array.dictionary().unwrap(), &**values)],
        DataType::Struct(fields) => {
            (0..).zip(fields).map(|(idx, it)| (array.child(idx), it.data_type())).collect()
        }
        _ => Vec::new(),
    };
    let children =
        children.into_iter().map(|(child, ty)| Ok(download(child, ty, stream)?.to_data()));
    let validity = (!array.buffer(0).is_null()).then(|| bytes(0, len.div_ceil(8))).transpose()?;
    let builder = ArrayData::builder(data_type.clone()).len(len).align_buffers(true);
    let builder = builder.buffers(buffers.into_iter().map(Into::into).collect());
    let builder = builder.child_data(children.collect::<Result<_>>()?);
    Ok(make_array(builder.null_bit_buffer(validity.map(Into::into)).build()?))
}

fn decode(gpu: &Gpu, arrays: &[ArrayRef], stream: &Stream) -> Result<Vec<DeviceColumn>> {
    let upload = |array: &ArrayRef| {
        let column = from_arrow(array)?.unwrap();
        column.try_map(&mut |bytes| anyhow::Ok(DeviceBuffer::from_slice(stream, bytes)?))
    };
    let columns: Vec<Column<_>> = arrays.iter().map(upload).collect::<Result<_>>()?;
    let typed = columns.iter().zip(arrays.iter().map(|array| array.data_type()));
    Ok(gpu.column_decoder(Executor::Interpreter).decode_arrow(typed, stream)?)
}

fn table(len: i64) -> Result<RecordBatch> {
    let rows = |gap: i64| (0..len).map(move |i| (i % gap != 1).then_some(i * 7919 % 3001));
    let cents = Decimal128Array::from_iter(rows(5).map(|row| row.map(i128::from)));
    let columns: [(&str, ArrayRef); 5] = [
        ("level", Arc::new(Int16Array::from_iter(rows(3).map(|row| row.map(|n| n as i16))))),
        ("price", Arc::new(Float64Array::from_iter_values((0..len).map(|i| i as f64 / 100.0)))),
        ("flag", Arc::new(BooleanArray::from_iter(rows(7).map(|row| row.map(|n| n % 3 == 0))))),
        ("time", Arc::new(TimestampSecondArray::from_iter(rows(99)).with_timezone("+01:00"))),
        ("cents", Arc::new(cents.with_precision_and_scale(15, 2)?)),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

#[test]
#[ignore = "needs a GPU"]
fn text_and_nested_columns_are_exported_as_arrow_lays_them_out() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let (ours, theirs) = (Stream::new(gpu.context())?, Stream::new(gpu.context())?);
    for len in [0, 30_001] {
        let text = |n_values: i32| {
            (0..len).map(move |i| (i % 11 != 3).then(|| format!("café {}", i * 7919 % n_values)))
        };
        let modes: Vec<_> = text(7).collect();
        let lists = (0..len)
            .map(|i| (i % 5 != 0).then(|| (0..i % 4).map(move |it| (it != 2).then_some(it + i))));
        let mut arrays: Vec<ArrayRef> = vec![
            Arc::new(StringArray::from(modes.clone())),
            Arc::new(LargeStringArray::from_iter(text(1_000_003))),
            Arc::new(DictionaryArray::<Int8Type>::from_iter(modes.iter().map(Option::as_deref))),
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(
                lists.map(|it| it.map(Vec::from_iter)),
            )),
        ];
        arrays.push(Arc::new(StructArray::try_from(vec![
            ("a", arrays[1].clone()),
            ("b", arrays[3].clone()),
        ])?));
        let expected = [&arrays[..], &arrays[..1]].concat();
        arrays.push(Arc::new(StringViewArray::from(modes)));
        for (column, expected) in decode(&gpu, &arrays, &ours)?.into_iter().zip(expected) {
            let (array, schema) = column.export(&ours)?;
            let (array, data_type) =
                (Imported::take(array, &theirs)?, DataType::try_from(&schema)?);
            assert!(download(&array, &data_type, &theirs)? == expected, "{data_type}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_is_exported_in_place_and_outlives_the_gpu() -> Result<()> {
    let (gpu, mut exports) = (Gpu::new(0)?, Vec::new());
    let (ours, theirs) = (Stream::new(gpu.context())?, Stream::new(gpu.context())?);
    for len in [0, 100_003] {
        let batch = table(len)?;
        let mut columns = decode(&gpu, batch.columns(), &ours)?;
        assert_eq!(columns[0].count_nulls(&ours)?, batch.column(0).null_count());
        let addresses: Vec<_> = columns.iter().map(|column| column.values().device_ptr()).collect();
        exports.push((export_batch(&batch.schema(), columns, &ours)?, batch, addresses));
    }
    drop((gpu, ours));

    for ((array, schema), batch, addresses) in exports {
        let (array, schema) = (Imported::take(array, &theirs)?, Schema::try_from(&schema)?);
        assert_eq!((array.len(), array.num_children()), (batch.num_rows(), 5));
        assert_eq!(schema.fields()[..4], batch.schema().fields()[..4]);
        let mut expected = batch.columns().to_vec();
        let cents = expected[4].as_any().downcast_ref::<Decimal128Array>().unwrap();
        let cents: PrimitiveArray<Decimal64Type> = cents.unary(|n| n as i64);
        expected[4] = Arc::new(cents.with_precision_and_scale(15, 2)?);

        for (idx, (field, expected)) in schema.fields().iter().zip(&expected).enumerate() {
            let (child, n_nulls) = (array.child(idx), expected.null_count());
            assert_eq!(child.buffer(1) as u64, addresses[idx]);
            assert_eq!(child.null_count_opt(), (idx == 0 || n_nulls == 0).then_some(n_nulls));
            assert!(*download(child, field.data_type(), &theirs)? == **expected, "{field}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_event_follows_the_writer_and_a_release_follows_the_reader() -> Result<()> {
    let (rig, gpu) = (Rig::new(), Gpu::new(0)?);
    let (ours, theirs) = (rig.new_stream(), rig.new_stream());
    let (source, mut early, mut late) = (rig.ramp(0), rig.ramp(0), rig.ramp(0));

    // The rows are written late, and on another stream than the one that exports them.
    let mut values = gpu.pool().alloc::<u8>(&rig.stream, N_BYTES)?;
    rig.stream.fill_bytes(&mut values, 0)?;
    rig.add(&rig.stream, When::Late, &source, 5, &mut values.view_mut().cast()?)?;
    let column = DeviceColumn::new(DataType::UInt32, N_WORDS, values.into_buffer(), None)?;
    let (array, schema) = column.export(&ours)?;
    assert_eq!((schema.format(), gpu.pool().stats().reserved_bytes), ("I", 0));

    let array = Imported::take(array, &theirs)?;
    rig.add(&theirs, When::Now, &buffer(&array, 1, N_WORDS), 1, &mut early)?;
    rig.add(&theirs, When::Late, &buffer(&array, 1, N_WORDS), 2, &mut late)?;
    thread::spawn(move || drop(array)).join().unwrap();
    let mut reused = gpu.pool().alloc::<u8>(&ours, N_BYTES)?;
    ours.fill_bytes(&mut reused, 0xff)?;

    assert_ramp(&theirs, &early, 6);
    assert_ramp(&theirs, &late, 7);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn columns_that_do_not_fit_their_schema_are_refused() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let (stream, levels) = (Stream::new(gpu.context())?, table(9)?.column(0).clone());
    let field = |is_nullable| Field::new("level", DataType::Int16, is_nullable);
    for (fields, arrays, words) in [
        (vec![field(true)], vec![], "0 columns for 1 fields"),
        (vec![field(false)], vec![levels.clone()], "is not nullable"),
        (vec![field(true); 2], vec![levels.clone(), levels.slice(0, 8)], "8 rows, not 9"),
    ] {
        let columns = decode(&gpu, &arrays, &stream)?;
        let error = export_batch(&Schema::new(fields), columns, &stream).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(gpu.pool().stats().in_use_bytes, 0);
    Ok(())
}
