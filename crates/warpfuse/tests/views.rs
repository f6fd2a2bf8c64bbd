//! Arrays whose type is known at run time, in frames and in files.

use std::io::{self, Cursor};
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse::file::{NewArray, Order, Reader, Wanted, Writer};
use warpfuse::{
    ArrayView, ArrayViewMut, DType, Device, F8E4M3, Geometry, Memory, Options, StoredType,
};

fn view<'a>(span: &'a [i32], shape: &[usize], strides: &[isize]) -> ArrayView<'a> {
    let geometry = Geometry::new(shape.to_vec(), Some(strides.to_vec())).unwrap();
    ArrayView::new(DType::I32.into(), geometry, Memory::Host(cast_slice(span))).unwrap()
}

fn view_mut<'a>(span: &'a mut [i32], shape: &[usize], strides: &[isize]) -> ArrayViewMut<'a> {
    let geometry = Geometry::new(shape.to_vec(), Some(strides.to_vec())).unwrap();
    ArrayViewMut::new(DType::I32.into(), geometry, Memory::Host(cast_slice_mut(span))).unwrap()
}

fn file_of(values: &ArrayView) -> Reader<Cursor<Vec<u8>>> {
    let mut writer = Writer::new(Vec::new()).unwrap();
    let array = NewArray::of_view("a", values, Options::default()).unwrap();
    writer.write_arrays(&Device::cpu(), &[array], |_| Ok(())).unwrap();
    Reader::new(Cursor::new(writer.finish().unwrap())).unwrap()
}

#[test]
fn every_type_has_its_names_and_gives_the_frame_of_the_typed_call() {
    let (words, options) =
        (Vec::from_iter((0..24u64).map(|i| i * 0x0101_0101_0101)), Options::default());
    for &dtype in DType::ALL {
        let ty = StoredType::from(dtype);
        assert_eq!((ty.bits(), ty.numpy_name().is_some()), (Some(8 * dtype.size()), true));
        let shape = vec![192 / dtype.size()];
        let geometry = Geometry::new(shape.clone(), None).unwrap();
        let values = ArrayView::new(ty, geometry, Memory::Host(cast_slice(&words))).unwrap();
        let typed = warpfuse_plan::with_element!(dtype, T => {
            warpfuse::compress::<T>(cast_slice(&words), &shape, &options)
        });
        assert_eq!(Device::cpu().compress_view(&values, &options).unwrap(), typed.unwrap());
    }
}

#[test]
fn strides_are_followed_both_ways_and_gaps_are_left_alone() {
    // Both are the matrix [[1, 2, 3], [4, 5, 6]].
    let backwards = view(&[4, 5, 6, 0, 1, 2, 3], &[2, 3], &[-4, 1]);
    let by_columns = view(&[1, 4, 2, 5, 3, 6], &[2, 3], &[1, 2]);
    for (values, order) in [(backwards, Order::RowMajor), (by_columns, Order::ColumnMajor)] {
        let (device, region) = (Device::cpu(), [0..2, 1..3]);
        let frame = device.compress_view(&values, &Options::default()).unwrap();
        let mut reader = file_of(&values);
        assert_eq!(reader.layout("a").unwrap().order, order);

        let [mut from_frame, mut from_file] = [[9; 7]; 2];
        let out = view_mut(&mut from_frame, &[2, 2], &[4, -2]);
        device.decompress_view(&frame, Some(&region), out).unwrap();
        let out = view_mut(&mut from_file, &[2, 2], &[4, -2]);
        reader
            .read_views(&device, [(Wanted { name: "a", region: Some(&region) }, out)], |_| Ok(()))
            .unwrap();
        assert_eq!([from_frame, from_file], [[3, 9, 2, 9, 6, 9, 5]; 2]);
    }
}

#[test]
fn a_file_holds_every_type_with_no_attribute() {
    let words = Vec::from_iter((0..24u64).map(|i| i * 0x0101_0101_0101));
    for &dtype in DType::ALL {
        let geometry = Geometry::new(vec![192 / dtype.size()], None).unwrap();
        let values = ArrayView::new(dtype.into(), geometry, Memory::Host(cast_slice(&words)));
        let reader = file_of(&values.unwrap());
        assert_eq!(reader.array("a").unwrap().dtype(), dtype);
        assert!(reader.entry("a").unwrap().attributes.is_empty());
    }
}

/// Several segments of bytes that stand for `name`, which is how older files hold `bool` and fp8.
fn file_of_bytes(name: &str, bytes: &[u8], shape: &[usize]) -> Reader<Cursor<Vec<u8>>> {
    let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(4096);
    let options = Options::default().with_fill(127.0);
    let attributes = writer.write_array(&Device::cpu(), "a", bytes, shape, &options).unwrap();
    attributes.insert("warpfuse.type".into(), name.into());
    Reader::new(Cursor::new(writer.finish().unwrap())).unwrap()
}

#[test]
fn bytes_that_stand_for_a_type_open_as_that_type() {
    let (device, shape) = (Device::cpu(), [100, 130]);
    let bytes = Vec::from_iter((0..13_000usize).map(|i| (i * i / 7) as u8));
    for name in ["bool", "f8_e4m3", "f8_e4m3fnuz", "f8_e5m2", "f8_e5m2fnuz", "f8_e8m0"] {
        let (mut reader, dtype) =
            (file_of_bytes(name, &bytes, &shape), name.parse::<DType>().unwrap());
        assert_eq!(reader.layout("a").unwrap().ty, StoredType::from(dtype));

        let (mut part, geometry) = ([0; 6], Geometry::new(vec![2, 2], Some(vec![4, 1])).unwrap());
        let out = ArrayViewMut::new(dtype.into(), geometry, Memory::Host(&mut part[..])).unwrap();
        let wanted = Wanted { name: "a", region: Some(&[98..100, 5..7]) };
        reader.read_views(&device, [(wanted, out)], |_| Ok(())).unwrap();
        assert_eq!(part, [bytes[12_745], bytes[12_746], 0, 0, bytes[12_875], bytes[12_876]]);

        let original = |at: usize, run: &mut [u8]| {
            run.copy_from_slice(&bytes[at..][..run.len()]);
            Ok(())
        };
        let watch = |run: Range<usize>, pair_at: &dyn Fn(usize) -> (f64, f64)| {
            let expected = dtype.value_of(bytes[run.start].into());
            assert_eq!(pair_at(run.start).1.to_bits(), expected.to_bits());
        };
        assert_eq!(reader.verify(&device, "a", original, watch).unwrap().n_violations(), 0);
    }
    let mut reader = file_of_bytes("f8_e4m3", &bytes, &shape);
    let typed: Vec<F8E4M3> = reader.read_array(&device, "a", u64::MAX).unwrap();
    assert_eq!(cast_slice::<_, u8>(&typed), bytes);
    assert_eq!(reader.read_array::<u8>(&device, "a", u64::MAX).unwrap(), bytes);
    assert!(reader.read_array::<i8>(&device, "a", u64::MAX).is_err());
}

#[test]
fn bytes_that_claim_a_wider_type_stay_bytes() {
    let ty = file_of_bytes("f32", &[1, 2, 3], &[3]).layout("a").unwrap().ty;
    assert_eq!((ty.dtype(), ty.is_packed()), (DType::U8, true));
}

#[test]
fn a_file_records_a_foreign_type_and_a_frame_refuses_it() {
    let (ty, geometry) = (StoredType::named("I4X1"), Geometry::new(vec![3], None).unwrap());
    let values =
        ArrayView::new(ty.clone(), geometry.clone(), Memory::Host(&[1, 2, 3][..])).unwrap();
    assert!(Device::cpu().compress_view(&values, &Options::default()).is_err());

    let (mut reader, mut bytes) = (file_of(&values), [0; 3]);
    assert_eq!(reader.layout("a").unwrap().ty.numpy_name(), Some("int4"));
    for (ty, fits) in [(DType::U8.into(), false), (ty, true)] {
        let out = ArrayViewMut::new(ty, geometry.clone(), Memory::Host(&mut bytes[..])).unwrap();
        let region = [Range { start: 0, end: 3 }];
        assert_eq!(
            reader
                .read_views(
                    &Device::cpu(),
                    [(Wanted { name: "a", region: Some(&region) }, out)],
                    |_| Ok(())
                )
                .is_ok(),
            fits
        );
    }
    assert_eq!(bytes, [1, 2, 3]);
}

#[test]
fn a_view_that_does_not_fit_its_memory_is_refused_and_a_check_stops_a_write() {
    let (bytes, pair) = (cast_slice::<u32, u8>(&[0; 3]), Geometry::new(vec![2], None).unwrap());
    for (span, fits) in [(0..8, true), (0..7, false), (0..12, false), (1..9, false)] {
        let view: warpfuse::Result<ArrayView> =
            ArrayView::new(DType::I32.into(), pair.clone(), Memory::Host(&bytes[span]));
        assert_eq!(view.is_ok(), fits);
    }
    assert!(Geometry::new(vec![2, 2], Some(vec![1])).is_err());
    assert!(Geometry::new(vec![3, 2], Some(vec![isize::MAX, 1])).is_err());

    let (mut writer, stop) = (Writer::new(Vec::new()).unwrap(), |_| Err(io::Error::other("stop")));
    let values = view(&[1, 2], &[2], &[1]);
    let array = NewArray::of_view("a", &values, Options::default()).unwrap();
    let outcome = writer.write_arrays(&Device::cpu(), &[array], stop);
    assert_eq!(outcome.unwrap_err().to_string(), "stop");
}

#[test]
fn an_output_that_gives_two_values_one_place_is_refused() {
    let (device, values) = (Device::cpu(), view(&[1, 2, 3, 4], &[2, 2], &[2, 1]));
    let (frame, mut out) = (device.compress_view(&values, &Options::default()).unwrap(), [9; 2]);
    assert!(device.decompress_view(&frame, None, view_mut(&mut out, &[2, 2], &[0, 1])).is_err());
    let folded = view_mut(&mut out, &[2, 2], &[0, 1]);
    assert!(
        file_of(&values)
            .read_views(
                &device,
                [(Wanted { name: "a", region: Some(&[0..2, 0..2]) }, folded)],
                |_| Ok(())
            )
            .is_err()
    );
    assert_eq!(out, [9; 2]);
}

#[test]
fn values_that_did_not_come_back_are_not_accurate() {
    let error = warpfuse::Accuracy::of(&[1f32, 2.0], &[1.0], &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "1 values came back of 2");
}
