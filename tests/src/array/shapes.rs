//! Shapes and views that do not fill whole, aligned blocks.

use warpfuse::Bound::{Absolute, Relative};
use warpfuse::{CodecError, Error, Predictor};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, smooth};

fn field<T: Number>(shape: &[usize]) -> Case<T> {
    Case::new(&smooth(shape), shape, Relative(1e-3))
}

/// Nothing, one value, and a brick or a block give or take one.
pub fn tiny_and_odd_shapes_round_trip(backend: &impl Backend) {
    let lines = [0, 1, 31, 33, 1023, 1024, 1025].map(|len| vec![len]);
    let others: [&[usize]; 7] =
        [&[], &[3, 0, 5], &[1, 1, 7], &[3, 5, 7], &[33, 65], &[8, 32, 32], &[9, 17, 36]];
    for shape in lines.iter().map(Vec::as_slice).chain(others) {
        field::<f32>(shape).check_all(backend);
        field::<f64>(shape).check_all(backend);
    }
}

/// Many tiles, and an index of many groups.
pub fn long_thin_and_four_axis_shapes_round_trip(backend: &impl Backend) {
    let thin = field::<f32>(&[4, 4, 65537]).with(|options| options.with_bound(Absolute(0.1)));
    thin.check(backend);
    field::<f32>(&[6, 10, 83, 83]).check(backend);
    field::<f64>(&[2, 3, 4, 5, 6, 7]).check_all(backend);
}

/// Every `elems_per_lane` below 32, with exceptions and a tail.
pub fn small_blocks_round_trip(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, predictor: Predictor, elems_per_lane: usize) {
        let mut case = field::<T>(&[3001])
            .with(|options| options.with_predictor(predictor).with_elems_per_lane(elems_per_lane));
        case.buffer[1000..1100].fill(T::from_f64(f64::NAN));
        case.buffer[2000] = T::from_f64(f64::INFINITY);
        case.check(backend);
        let layout = Layout::Strided { offset: 3000, strides: vec![-1] };
        Case { layout, ..case }.check(backend);
    }
    for elems_per_lane in [1, 2, 4, 8, 16] {
        check::<f32>(backend, Predictor::Lorenzo1D, elems_per_lane);
    }
    check::<f64>(backend, Predictor::Lorenzo1D, 1);
    check::<f64>(backend, Predictor::None, 8);

    // Lanes with no brick must not sway a choice that is close.
    let mut rng = fastrand::Rng::with_seed(4);
    let noise = |i| if i % 100 == 1 { f32::NAN } else { 200.0 * (rng.f32() - 0.5) };
    let case = Case::line(&(0..3000).map(noise).collect::<Vec<_>>(), Absolute(0.5));
    case.with(|options| options.with_elems_per_lane(4)).check(backend);
}

/// Ghost cells, every other value, a transpose and a flip. What lies between stays untouched.
pub fn strided_views_round_trip(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let mut whole = field::<T>(&[12, 20, 40]);
        whole.buffer[4321] = T::from_f64(f64::NAN);
        let views: [(&[usize], usize, &[isize]); 6] = [
            (&[10, 18, 38], 841, &[800, 40, 1]),
            (&[10, 16, 32], 884, &[800, 40, 1]),
            (&[12, 20, 20], 0, &[800, 40, 2]),
            (&[40, 20, 12], 0, &[1, 40, 800]),
            (&[12, 20, 40], 9560, &[-800, -40, 1]),
            (&[2, 5, 18, 33], 0, &[4800, 800, 40, 1]),
        ];
        for (shape, offset, strides) in views {
            let layout = Layout::Strided { offset, strides: strides.to_vec() };
            Case { layout, shape: shape.to_vec(), ..whole.clone() }.check_all(backend);
        }
    }
    check::<f32>(backend);
    check::<f64>(backend);
}

/// A view that leaves its buffer, and an output whose values overlap.
pub fn mismatched_views_are_refused<B: Backend>(backend: &B) {
    let is_refusal = |error| matches!(error, Error::Codec(CodecError::InvalidArgument(_)));
    let case = field::<f32>(&[10, 10]);
    let (descriptor, frame) = (case.descriptor(), case.reference_frame());
    let strided = |offset, strides: [isize; 2]| Layout::Strided { offset, strides: strides.into() };
    for (len, layout) in
        [(99, Layout::Dense), (100, strided(1, [10, 1])), (100, strided(8, [10, -1]))]
    {
        let mut buffer = vec![0f32; len];
        assert!(
            backend.decompress(&descriptor, &frame, &mut buffer, &layout).is_err_and(is_refusal)
        );
        let case = Case { buffer, layout, ..case.clone() };
        assert!(backend.compress(&case, B::PATHS[0], &mut [0; 1000]).is_err_and(is_refusal));
    }
    let overlapping =
        backend.decompress(&descriptor, &frame, &mut [0f32; 100], &strided(0, [9, 1]));
    assert!(overlapping.is_err_and(is_refusal));
}
