use std::{collections::BTreeSet, ops::Range};

use warpfuse_plan::{Descriptor, Layout, Region, Tiling};

use crate::{assert_refused, describe};

/// The block of each value of the box, found one value at a time.
fn blocks_by_value(descriptor: &Descriptor, ranges: &[Range<usize>]) -> Vec<u32> {
    let mut values = vec![0];
    for (extent, range) in descriptor.shape().iter().zip(ranges) {
        values = values.iter().flat_map(|at| range.clone().map(move |i| at * extent + i)).collect();
    }
    let Tiling { extents: [_, ny, nx], block, counts, .. } = Tiling::of(descriptor);
    let block_of = |i: usize| {
        let at = [i / nx / ny, i / nx % ny, i % nx];
        (0..3).fold(0, |sum, axis| sum * counts[axis] + at[axis] / block[axis]) as u32
    };
    values.into_iter().map(block_of).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn a_region_has_exactly_the_blocks_of_its_values() {
    let shapes: [&[usize]; 8] = [
        &[],
        &[3000],
        &[70, 100],
        &[1, 40, 1, 67],
        &[19, 20, 35],
        &[5, 7, 9, 33],
        &[3, 4, 1, 5, 11, 18],
        &[4, 0, 40],
    ];
    for spec in ["f32/none/fast/1", "f32/none", "f32/adaptive2d", "f32/adaptive3d"] {
        for shape in shapes {
            let descriptor = describe(spec, shape);
            for mut choice in 0..5usize.pow(shape.len().min(4) as u32) {
                let ranges = Vec::from_iter(shape.iter().map(|&n| {
                    let ranges =
                        [0..n, n / 3..n - n / 4, n / 2..n.min(n / 2 + 1), 0..n / 2, n / 2..n];
                    let range = ranges[choice % 5].clone();
                    choice /= 5;
                    range
                }));
                let blocks = Region::new(&descriptor, &ranges).unwrap().blocks().unwrap();
                assert_eq!(
                    blocks,
                    blocks_by_value(&descriptor, &ranges),
                    "{spec} {shape:?} {ranges:?}"
                );
            }
        }
    }
}

#[test]
fn a_small_region_of_a_vast_array_has_few_blocks() {
    let descriptor = describe("u8/none", &[1 << 13, 1 << 13, 1 << 14]);
    let region = Region::new(&descriptor, &[4096..4098, 1..2, 1023..1025]).unwrap();
    let blocks = [16, 17, 16 + (1 << 17), 17 + (1 << 17)].map(|idx| idx + (1 << 29));
    assert_eq!((region.shape(), region.n_values()), (vec![2, 1, 2], 4));
    assert_eq!(region.blocks().unwrap(), blocks);
}

#[test]
fn a_region_lies_inside_its_array() {
    let new = |ranges: &[_]| Region::new(&describe("f32/none", &[4, 6]), ranges);
    assert_eq!(new(&[0..4, 6..6]).unwrap().ranges(), [0..4, 6..6]);
    assert_refused(new(&[0..4, 6..7]), "6..7 is not within 0..6 on axis 1");
    assert_refused(new(&[Range { start: 3, end: 2 }, 0..6]), "3..2 is not within");
    assert_refused(new(&[0..4, 0..6, 0..1]), "needs 2 ranges");
}

#[test]
fn a_placement_fits_the_box_and_its_buffer() {
    let region = Region::new(&describe("f32/none", &[9, 9, 9]), &[1..3, 4..5, 2..5]).unwrap();
    assert_eq!(region.placement(&Layout::Dense, 6), Ok((0, vec![3, 3, 1])));
    assert_refused(region.placement(&Layout::Dense, 7), "has 7");
    let strided = |strides: [isize; 3]| Layout::Strided { offset: 4, strides: strides.to_vec() };
    assert_eq!(region.placement(&strided([-4, 0, 1]), 7), Ok((4, vec![-4, 0, 1])));
    assert_refused(region.placement(&strided([-4, 0, 1]), 6), "covers elements 0 to 6");
    assert_refused(region.placement(&strided([-2, 0, 1]), 7), "overlap");
}
