//! The transform codec, and how `max` chooses it.

use warpfuse::Bound::{Absolute, Lossless, Relative};
use warpfuse::Predictor::{Transform2D, Transform3D};
use warpfuse::{Coder, FrameInfo, Options, Predictor, bf16, f16};

use super::{Backend, Case, Number, noise, relief, smooth, varied};

fn each_transform<T: Number>(case: &Case<T>) -> [Case<T>; 2] {
    [Transform2D, Transform3D].map(|it| case.with(|options| options.with_predictor(it)))
}

fn check_both<T: Number>(backend: &impl Backend, case: &Case<T>) {
    each_transform(case).iter().for_each(|case| _ = case.check(backend));
}

/// Waves that several points resolve along each axis, with no noise.
pub fn resolved<T: Number>(shape: [usize; 3]) -> Vec<T> {
    let value = |idx: usize| {
        let at = [idx / shape[2] / shape[1], idx / shape[2] % shape[1], idx % shape[2]];
        let [z, y, x] = at.map(|at| at as f64);
        T::from_f64(40.0 * (x / 5.0 + y / 7.0).sin() * (z / 4.0 - y / 9.0).cos() + x * z / 50.0)
    };
    (0..shape.iter().product()).map(value).collect()
}

/// Every kind of block, in every float type, from bounds that leave nothing to ones that leave all.
pub fn every_kind_of_block_round_trips(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, predictor: Predictor, bounds: &[f64]) {
        let shape: &[usize] = if predictor == Transform3D { &[32, 32, 40] } else { &[128, 270] };
        let blank = Case::<T>::new(&[], shape, Absolute(1.0)).with(|o| o.with_predictor(predictor));
        let case = Case { buffer: varied(&blank.descriptor()), ..blank };
        for &bound in bounds {
            case.with(|options| options.with_bound(Absolute(bound))).check(backend);
        }
        case.with(|options| options.with_fill(127.0).with_exact_extremes()).check(backend);
    }
    for predictor in [Transform2D, Transform3D] {
        check::<f32>(backend, predictor.clone(), &[1e-40, 1e-6, 2e-4, 0.03, 20.0, 1e35]);
        check::<f64>(backend, predictor, &[1e-305, 1e-15, 2e-4, 0.03, 1e300]);
    }
    check::<f16>(backend, Transform3D, &[1e-6, 0.03, 3e4]);
    check::<bf16>(backend, Transform2D, &[1e-6, 0.03, 1e30]);
}

/// Each short length of each axis costs no more for each value than a few whole ones do.
pub fn edges_waste_nothing_on_padding(backend: &impl Backend) {
    for len in 1..32 {
        let shapes = [[1, 64 + len, 32 + (len * 7) % 32], [1 + len % 16, 1 + (len * 5) % 16, len]];
        for (shape, predictor) in shapes.into_iter().zip([Transform2D, Transform3D]) {
            let mut case = Case::new(&smooth::<f32>(&shape), &shape, Absolute(2e-3));
            case.buffer[len / 2] = if len % 3 == 0 { f32::NAN } else { 0.0 };
            case.with(|options| options.with_predictor(predictor)).check(backend);
        }
    }
    let bits_for_each = |shape: [usize; 3]| {
        let case = Case::new(&smooth::<f32>(&shape), &shape, Absolute(1e-3));
        8.0 * each_transform(&case)[1].reference_frame().len() as f64 / case.buffer.len() as f64
    };
    assert!(bits_for_each([17, 17, 17]) < 1.15 * bits_for_each([16, 16, 16]));
}

/// Where floats are nearly as coarse as the bound, or coarser, and where they are subnormal.
pub fn large_offsets_and_tiny_values_keep_the_bound(backend: &impl Backend) {
    const SHAPE: [usize; 3] = [16, 20, 64];
    fn check<T: Number>(backend: &impl Backend, scale: f64, offset: f64, bound: f64) {
        let values = resolved::<f64>(SHAPE).into_iter().map(|x| T::from_f64(offset + scale * x));
        check_both(backend, &Case::new(&Vec::from_iter(values), &SHAPE, Absolute(bound)));
    }
    for bound in [0.3, 0.01, 0.005, 0.003, 1e-3] {
        check::<f32>(backend, 1.0, 101_325.0, bound);
    }
    check::<f32>(backend, 1e-41, 0.0, 1e-42);
    check::<f32>(backend, 1e-38, 0.0, 1e-30);
    check::<f32>(backend, 7e36, 0.0, 1e30);
    check::<f64>(backend, 1.0, -1e15, 0.2);
    check::<f64>(backend, 1e-290, 1e-280, 1e-292);
    check::<f64>(backend, 4e306, 0.0, 1e299);
    let both_ends = (0..16 * 20 * 64).map(|i| [f64::MAX, f64::MIN, 1.7e308][i / 7 % 3]);
    check_both(backend, &Case::new(&Vec::from_iter(both_ends), &SHAPE, Absolute(1e290)));
}

/// Rain: zeros, with showers that have sharp edges.
pub fn no_value_turns_negative(backend: &impl Backend) {
    let shape = [16, 40, 64];
    let rain = Vec::from_iter(resolved::<f32>(shape).iter().map(|x| (x - 15.0).max(0.0)));
    for case in each_transform(&Case::new(&rain, &shape, Absolute(0.1))) {
        assert!(case.check(backend).decoded.iter().all(|x| x.is_sign_positive()), "{case}");
        let mut with_round_off = case.clone();
        with_round_off.buffer.iter_mut().step_by(1000).for_each(|x| *x = -1e-12);
        assert!(with_round_off.check(backend).decoded.iter().all(|&x| x >= 0.0), "{case}");
        with_round_off.with(Options::with_exact_extremes).check(backend);
    }
}

/// Empty blocks overtake the others, in stretches that span groups of the index and end the array.
pub fn stretches_of_empty_blocks_keep_their_places(backend: &impl Backend) {
    let shape = [1, 9 * 64, 11 * 64];
    let mut case = Case::new(&resolved::<f32>(shape), &shape, Absolute(0.1));
    for (idx, value) in case.buffer.iter_mut().enumerate() {
        let block_idx = idx / shape[2] / 64 * 11 + idx % shape[2] / 64;
        *value = if [3, 4, 9, 40, 64, 70].contains(&block_idx) { *value } else { 0.0 };
    }
    case.with(|options| options.with_predictor(Transform2D)).check(backend);
}

/// They share blocks with values of both signs.
pub fn zeros_that_pad_stay_zero(backend: &impl Backend) {
    let shape = [16, 40, 64];
    let mut case = Case::new(&resolved::<f32>(shape), &shape, Absolute(0.1));
    case.buffer.chunks_mut(64).for_each(|row| row[37..].fill(0.0));
    for case in each_transform(&case.with(|it| it.with_exact_extremes().with_zero_padding())) {
        let decoded = case.check(backend).decoded;
        assert!(decoded.chunks(64).all(|row| row[37..] == [0.0; 27]), "{case}");
    }
}

/// Masked land costs far less than with `tight`, and than land that has a value like the sea's.
pub fn a_mask_does_not_spoil_its_block(backend: &impl Backend) {
    let shape = [16, 64, 64];
    let open_sea = Case::new(&resolved::<f32>(shape), &shape, Absolute(0.01));
    let with_land = |land: f32| {
        let mut case = open_sea.with(|options| options.with_fill(-9999.0));
        let is_land = |i: &usize| (i % 64 + i / 64 % 64) % 50 < 20;
        (0..case.buffer.len()).filter(is_land).for_each(|i| case.buffer[i] = land);
        case
    };
    let with_cliffs = each_transform(&with_land(0.0))[1].reference_frame().len();
    for land in [f32::NAN, 1e20, -9999.0] {
        let case = with_land(land);
        let tight = case.with(|options| options.with_coder(Coder::Tight)).reference_frame().len();
        let [_, cubes] = each_transform(&case).map(|case| case.check(backend).frame.len());
        assert!(3 * cubes < 2 * tight.min(with_cliffs), "{land}: {cubes} bytes, against {tight}");
    }
    let mut many = open_sea;
    for n_kinds in [8, 9] {
        (0..n_kinds).for_each(|kind| many.buffer[kind as usize] = f32::from_bits(!kind));
        check_both(backend, &many);
    }
}

/// It takes cubes, planes or `tight`, whichever suits the values.
pub fn max_takes_the_smallest(backend: &impl Backend) {
    let chosen = |case: Case<f32>| {
        let frame = case.with(|options| options.with_coder(Coder::Max)).check(backend).frame;
        let tight = case.with(|options| options.with_coder(Coder::Tight)).reference_frame();
        assert!(frame.len() <= tight.len(), "{case}");
        FrameInfo::read(&frame).unwrap().descriptor().spec().to_string()
    };
    let shape = [32, 64, 64];
    let field = Case::new(&resolved::<f32>(shape), &shape, Relative(1e-3));
    assert_eq!(chosen(field.clone()), "f32/transform3d/max/32");
    assert_eq!(
        chosen(field.with(|options| options.with_bound(Lossless))),
        "f32/adaptive3d/tight/32/lossless"
    );

    let layers = resolved::<f32>([320, 64, 64]);
    let order = noise::<u8>(32).into_iter().map(|z| 4096 * usize::from(z));
    let unrelated = Vec::from_iter(order.flat_map(|at| layers[at..][..4096].to_vec()));
    assert_eq!(chosen(Case::new(&unrelated, &shape, Absolute(0.01))), "f32/transform2d/max/32");

    let (shape, heights) = relief();
    let terraces = Vec::from_iter(heights.iter().map(|height| (height / 3000.0).floor()));
    assert_eq!(chosen(Case::new(&terraces, &shape, Absolute(1e-3))), "f32/adaptive2d/tight/32");
}
