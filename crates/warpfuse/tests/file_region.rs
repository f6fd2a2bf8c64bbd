//! Boxes of the arrays in `.wf` files.

use std::{
    cell::Cell,
    io::{self, Cursor, Read, Seek, SeekFrom},
    ops::Range,
};

use warpfuse::{
    Bound, Device, Error, Options, Predictor,
    file::{Order, Reader, Writer},
};

/// A file of one array, whose value at each position is `value(position)`.
fn write<T: warpfuse::Element>(
    (shape, order): (&[usize], Order),
    options: &Options,
    segment_len: usize,
    value: impl Fn(usize) -> T,
) -> Vec<u8> {
    let source = |first, run: &mut [T]| {
        run.iter_mut().zip(first..).for_each(|(slot, position)| *slot = value(position));
        Ok(())
    };
    let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(segment_len);
    writer.write_array_with(&Device::cpu(), "a", shape, order, options, source).unwrap();
    writer.finish().unwrap()
}

/// The positions of a box's values in its array, in the array's order.
fn positions(shape: &[usize], region: &[Range<usize>], order: Order) -> Vec<u32> {
    let mut axes: Vec<_> = shape.iter().zip(region).collect();
    if order == Order::ColumnMajor {
        axes.reverse();
    }
    axes.into_iter().fold(vec![0], |outer, (&extent, range)| {
        let row = |outer: u32| range.clone().map(move |at| outer * extent as u32 + at as u32);
        outer.into_iter().flat_map(row).collect()
    })
}

#[test]
fn a_box_has_the_values_of_the_whole_array() {
    let shapes: [&[usize]; 9] = [
        &[],
        &[3, 0],
        &[4097],
        &[65, 97],
        &[2049, 3],
        &[33, 65, 2],
        &[9, 9, 17, 2, 2],
        &[17, 25, 33],
        &[2, 5, 1, 9, 70],
    ];
    let cuts: [fn(usize) -> Range<usize>; 5] =
        [|n| 0..n, |n| n.saturating_sub(1)..n, |n| n / 3..n - n / 4, |n| 0..n.min(2), |n| n..n];
    for predictor in [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D] {
        let options = Options::default().with_predictor(predictor);
        for (shape, order) in
            shapes.iter().flat_map(|&s| [(s, Order::RowMajor), (s, Order::ColumnMajor)])
        {
            for segment_len in [0, 14_000, usize::MAX] {
                let file = write((shape, order), &options, segment_len, |position| position as u32);
                let mut reader = Reader::new(Cursor::new(file)).unwrap();
                // Each pair of neighbouring axes is cut in every pair of ways.
                for pair in 0..cuts.len().pow(2) {
                    let cut = |axis: usize| cuts[[pair % cuts.len(), pair / cuts.len()][axis % 2]];
                    let region: Vec<_> = (0..shape.len()).map(|at| cut(at)(shape[at])).collect();
                    let found: Vec<u32> = reader.read_region(&Device::cpu(), "a", &region).unwrap();
                    let case = format!("{region:?} of {shape:?}, {order:?}, {segment_len}");
                    assert!(found == positions(shape, &region, order), "{case}, {options:?}");
                }
            }
        }
    }
}

/// Counts the bytes that are read through it.
struct Counted<'a>(Cursor<&'a [u8]>, &'a Cell<usize>);

impl Read for Counted<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).inspect(|n_read| self.1.set(self.1.get() + n_read))
    }
}

impl Seek for Counted<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

fn noise(position: usize) -> f32 {
    (position as u32).wrapping_mul(0x9e37_79b9).wrapping_pow(3) as f32
}

#[test]
fn a_small_box_reads_a_twentieth_of_the_file_at_most() {
    let (shape, region) = ([64, 256, 256], [20..36, 100..116, 30..46]);
    let positions = positions(&shape, &region, Order::RowMajor);
    for predictor in [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D] {
        let options = Options::new(Bound::Absolute(1e3)).with_predictor(predictor);
        let file = write((&shape, Order::RowMajor), &options, 4 << 20, noise);
        let n_read = Cell::new(0);
        let mut reader = Reader::new(Counted(Cursor::new(&file), &n_read)).unwrap();
        let found: Vec<f32> = reader.read_region(&Device::cpu(), "a", &region).unwrap();
        assert!(20 * n_read.get() <= file.len(), "{} of {}", n_read.get(), file.len());
        assert_eq!(found.len(), positions.len());
        assert!(found.iter().zip(&positions).all(|(a, &at)| (a - noise(at as usize)).abs() <= 1e3));
    }
}

#[test]
fn only_damage_to_the_pages_of_a_box_is_an_error() {
    let mut file = write((&[400, 100], Order::RowMajor), &Options::default(), usize::MAX, noise);
    let middle = file.len() / 2;
    file[middle] ^= 1;
    let mut reader = Reader::new(Cursor::new(file)).unwrap();
    let mut read = |rows| reader.read_region::<f32>(&Device::cpu(), "a", &[rows, 0..100]);
    assert_eq!(read(399..400).unwrap()[7], noise(39_907));
    assert!(matches!(read(150..250), Err(Error::Format(_))));
}

#[test]
fn a_box_must_lie_inside_its_array() {
    let file = write((&[4, 5], Order::RowMajor), &Options::default(), usize::MAX, noise);
    let mut reader = Reader::new(Cursor::new(file)).unwrap();
    let reversed = Range { start: 3, end: 2 };
    for region in [&[][..], &[0..4, 0..6], &[0..4, reversed], &[0..1, 0..1, 0..1]] {
        let error = reader.read_region::<f32>(&Device::cpu(), "a", region).unwrap_err();
        let cause = if region.len() == 2 { "inside the shape [4, 5]" } else { "but the array 2" };
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}
