//! Boxes of an array.

use std::ops::Range;

use warpfuse::Bound::Absolute;
use warpfuse::Predictor;
use warpfuse_plan::Layout;

use super::{Backend, Case, noise, smooth};

/// A value, nothing, everything and boxes that cut blocks, each into a reversed view between guards.
pub fn a_region_is_that_part_of_the_array(backend: &impl Backend) {
    const SHAPE: [usize; 4] = [3, 7, 19, 37];
    const GUARD: f32 = -7777.0;
    let mut whole = Case::new(&smooth::<f32>(&SHAPE), &SHAPE, Absolute(1e-2));
    whole.buffer[..6000].copy_from_slice(&noise(6000));
    let boxes: [[Range<usize>; 4]; 4] = [
        [2..3, 6..7, 18..19, 36..37],
        [0..3, 2..2, 0..19, 0..37],
        SHAPE.map(|n| 0..n),
        [0..2, 3..6, 5..17, 14..35],
    ];

    for predictor in [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D] {
        let case = whole.with(|options| options.with_predictor(predictor));
        let (descriptor, frame) = (case.descriptor(), case.reference_frame());
        let decoded = warpfuse::decompress::<f32>(&frame).unwrap().values;
        for ranges in &boxes {
            let mut positions = vec![0];
            for (range, extent) in ranges.iter().zip(SHAPE) {
                positions = positions
                    .iter()
                    .flat_map(|at| range.clone().map(move |i| at * extent + i))
                    .collect();
            }
            let inside = positions.iter().rev().map(|&at| decoded[at]);
            let expected: Vec<f32> = [GUARD].into_iter().chain(inside).chain([GUARD]).collect();

            let stride = |axis: usize| {
                -ranges[axis + 1..].iter().map(|r| r.len() as isize).product::<isize>()
            };
            let layout =
                Layout::Strided { offset: positions.len(), strides: (0..4).map(stride).collect() };
            let mut values = vec![GUARD; expected.len()];
            backend.decompress_region(&descriptor, &frame, ranges, &mut values, &layout).unwrap();
            assert!(
                values.iter().zip(expected).all(|(a, b)| a.to_bits() == b.to_bits()),
                "{case}, {ranges:?}"
            );
        }
        let outside = [0..1, 0..1, 0..1, 37..38];
        assert!(
            backend
                .decompress_region(&descriptor, &frame, &outside, &mut [0f32], &Layout::Dense)
                .is_err()
        );
    }
}
