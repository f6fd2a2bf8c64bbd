//! A region decodes to its part of the whole array, from its own blocks alone.

use std::{iter::zip, ops::Range};

use fastrand::Rng;
use warpfuse_plan::{DType, Frame, Layout, Region, Result, with_element};

use super::{
    absolute, assert_refused, assert_same,
    case::{Case, twin_of},
    decode, descriptor, encode, typed, untyped,
};
use crate::decompress_region;

fn random_range(rng: &mut Rng, extent: usize) -> Range<usize> {
    match rng.u8(..50) {
        0 => extent / 2..extent / 2,
        _ if extent == 0 => 0..0,
        1..15 => 0..extent,
        _ => {
            let start = rng.usize(..extent);
            start..rng.usize(start + 1..=extent)
        }
    }
}

/// Decodes a random region of the case, into a random layout.
pub fn check_region(case: &Case) {
    let rng = &mut Rng::with_seed(case.seed + 1);
    let (bytes, shape) = (case.frame(), case.descriptor.shape());
    let ranges = Vec::from_iter(shape.iter().map(|&extent| random_range(rng, extent)));
    let region = Region::new(&case.descriptor, &ranges).unwrap();
    let (layout, positions, buffer_len) = match rng.bool() {
        true => case.scatter(&region.shape()),
        false => (Layout::Dense, (0..region.n_values()).collect(), region.n_values()),
    };

    let mut indices = vec![0];
    for (extent, range) in zip(shape, &ranges) {
        let along = |at: usize| range.clone().map(move |i| at * extent + i);
        indices = indices.into_iter().flat_map(along).collect();
    }
    let (whole, mut expected) = (decode(&bytes).unwrap(), vec![0x55; buffer_len]);
    zip(positions, indices).for_each(|(at, i)| expected[at] = whole[i]);

    let (frame, twin) = (Frame::parse(&bytes).unwrap(), twin_of(case.descriptor.spec()));
    let blocks = frame.blocks(&region).unwrap();
    let found = with_element!(case.dtype(), T => {
        let mut out = typed::<T>(&vec![0x55; buffer_len]);
        for batch in blocks.chunks(rng.usize(1..=2 * blocks.len() + 1)) {
            decompress_region(frame.header(), &region, batch, &mut out, &layout, twin).unwrap();
        }
        untyped(&out)
    });
    assert_same(&found, &expected, &format!("{case}, {ranges:?}, {layout:?}"));
}

#[test]
fn a_region_is_its_part_of_the_array() {
    for seed in 0..3000 {
        check_region(&Case::new(seed, if seed % 50 == 0 { 400_000 } else { 12_000 }));
    }
}

#[test]
fn the_blocks_of_a_region_are_checked() {
    let array = descriptor("f32/adaptive2d", &[40, 40]);
    let bytes = encode(&array, &absolute(DType::F32, 0.1), &[0; 1600]);
    let frame = Frame::parse(&bytes).unwrap();
    let call = |array, blocks: &[(u32, &[u8])]| -> Result<()> {
        let region = Region::new(array, &[30..34, 0..1])?;
        decompress_region(frame.header(), &region, blocks, &mut [0f32; 4], &Layout::Dense, None)
    };
    assert_eq!(call(&array, &[(0, &[]), (3, &[])]), Ok(()));
    assert_refused(call(&array, &[(0, &[]), (4, &[])]), "below 4");
    assert_refused(call(&array, &[(2, &[]), (2, &[])]), "must rise");
    assert_refused(call(&array, &[(2, &[0; 9])]), "whole number of words");
    assert_refused(call(&array, &[(2, &[0; 4])]), "block 2 ends in the middle of its anchor");
    assert_refused(call(&descriptor("f32/adaptive2d", &[40, 41]), &[]), "another array");
}
