//! Many arrays at a time, on several threads, against one at a time on the caller's.

use std::io::{self, Cursor, Write};

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse::file::{ArrayLayout, NewArray, Order, Reader, Wanted, Writer};
use warpfuse::{ArrayViewMut, Bound, Coder, DType, Device, Geometry, Memory, Options};

type Array = (String, Vec<usize>, Vec<f32>, Options);

/// More segments than one wave takes, some of them cut across their layers.
fn arrays() -> Vec<Array> {
    let large = [vec![20, 40, 70], vec![0, 3], vec![], vec![3, 9, 2000], vec![40, 40, 40]];
    let shapes = large.into_iter().chain((0..1500).map(|idx| vec![1 + idx % 90]));
    let array = |(idx, shape): (usize, Vec<usize>)| {
        let values = (0..shape.iter().product()).map(|at: usize| ((at + idx) as f32 / 50.0).sin());
        let bound = [Bound::Relative(1e-3), Bound::Absolute(0.01), Bound::Lossless][idx % 3];
        let coder = if idx == 4 { Coder::Max } else { Coder::Fast };
        (idx.to_string(), shape, values.collect(), Options::new(bound).with_coder(coder))
    };
    shapes.enumerate().map(array).collect()
}

fn writer() -> Writer<Vec<u8>> {
    Writer::new(Vec::new()).unwrap().with_segment_len(40 << 10)
}

fn one_at_a_time(arrays: &[Array]) -> Vec<u8> {
    let mut writer = writer();
    for (name, shape, values, options) in arrays {
        let source = |first: usize, run: &mut [f32]| {
            run.copy_from_slice(&values[first..][..run.len()]);
            Ok(())
        };
        writer
            .write_array_with(&Device::cpu(), name, shape, Order::RowMajor, options, source)
            .unwrap();
    }
    writer.finish().unwrap()
}

fn new_arrays(arrays: &[Array]) -> Vec<NewArray<'_>> {
    let new = arrays.iter().map(|(name, shape, values, options)| {
        let layout = ArrayLayout::new(DType::F32.into(), shape.clone(), Order::RowMajor);
        NewArray::with_source(name, layout, options.clone(), |at, bytes| {
            bytes.copy_from_slice(&cast_slice(values)[at..][..bytes.len()]);
            Ok(())
        })
    });
    new.collect()
}

#[test]
fn the_bytes_and_values_are_those_of_one_array_at_a_time_in_any_pool() {
    let (arrays, device) = (arrays(), &Device::cpu());
    let (bytes, mut file) = (one_at_a_time(&arrays), tempfile::tempfile().unwrap());
    file.write_all(&bytes).unwrap();
    let mut alone = Reader::new(Cursor::new(&bytes)).unwrap();
    let read = |it: &Array| alone.read_array::<f32>(device, &it.0, u64::MAX).unwrap();
    let expected = Vec::from_iter(arrays.iter().map(read));

    let check = || {
        let (mut writer, mut n_told) = (writer(), 0);
        let progress = |n_bytes| {
            n_told += n_bytes;
            Ok(())
        };
        writer.write_arrays(device, &new_arrays(&arrays), progress).unwrap();
        assert!(writer.finish().unwrap() == bytes);
        assert_eq!(n_told, arrays.iter().map(|it| 4 * it.2.len() as u64).sum::<u64>());

        let mut found = Vec::from_iter(expected.iter().map(|values| vec![9f32; values.len()]));
        let views = arrays.iter().zip(&mut found).rev().map(|((name, shape, ..), out)| {
            let (geometry, span) = (Geometry::new(shape.clone(), None), cast_slice_mut(out));
            let view = ArrayViewMut::new(DType::F32.into(), geometry.unwrap(), Memory::Host(span));
            (Wanted { name, region: None }, view.unwrap())
        });
        Reader::open(file.try_clone().unwrap())
            .unwrap()
            .read_views(device, views, |_| Ok(()))
            .unwrap();
        assert!(found == expected);
    };
    check();
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(check);
}

#[test]
fn a_taken_name_adds_nothing_and_a_failing_source_spoils_the_file() {
    let (arrays, mut writer, device) = (&arrays()[..2], writer(), &Device::cpu());
    let twice = Vec::from_iter(new_arrays(arrays).into_iter().chain(new_arrays(arrays)));
    let error = writer.write_arrays(device, &twice, |_| Ok(())).unwrap_err();
    assert_eq!((error.to_string().contains("already"), writer.entries().len()), (true, 0));

    let layout = ArrayLayout::new(DType::U8.into(), vec![40 << 20], Order::RowMajor);
    let source =
        |at, _: &mut [u8]| if at < 20 << 20 { Ok(()) } else { Err(io::Error::other("gone")) };
    let failing = [NewArray::with_source("a", layout, Options::default(), source)];
    assert_eq!(writer.write_arrays(device, &failing, |_| Ok(())).unwrap_err().to_string(), "gone");
    assert!(writer.finish().is_err());
}
