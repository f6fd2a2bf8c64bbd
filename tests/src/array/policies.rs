//! The adaptive predictor, the tight coder, and the grids of the other types.

use warpfuse::Bound::{Absolute, Lossless, Relative};
use warpfuse::{Coder, Predictor, bf16, f16};
use warpfuse_plan::Layout;

use super::{Backend, Case, Number, coders_of_bricks, noise, relief, smooth};

/// Fields that are constant along each set of axes and rough along the others, and a very smooth one.
pub fn each_block_finds_its_axes(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, name: &str, value: impl Fn([usize; 3]) -> f64) {
        const SHAPE: [usize; 3] = [9, 32, 64];
        let values: Vec<T> =
            (0..9 * 32 * 64).map(|i| T::from_f64(value([i % 64, i / 64 % 32, i / 2048]))).collect();
        let case = Case::new(&values, &SHAPE, Absolute(0.01));
        let frame_len =
            |predictor| case.with(|o| o.with_predictor(predictor)).check(backend).frame.len();
        frame_len(Predictor::Adaptive1D);
        frame_len(Predictor::Adaptive2D);
        let fixed =
            case.with(|options| options.with_predictor(Predictor::Lorenzo3D)).reference_frame();
        let adaptive = frame_len(Predictor::Adaptive3D);
        assert!(adaptive < fixed.len(), "{name}: {adaptive} bytes, against {}", fixed.len());
    }
    for rough_axes in 1..8 {
        check::<f32>(backend, &format!("rough along {rough_axes}"), |at| {
            let seed = |axes: usize| {
                (0..3).map(|a| (axes >> a & 1) * at[a] * 100usize.pow(a as u32)).sum::<usize>()
            };
            let random = |axes| fastrand::Rng::with_seed(seed(axes) as u64).f64() - 0.5;
            50.0 * random(rough_axes) + 0.3 * random(7)
        });
    }
    let wave =
        |[x, y, z]: [usize; 3]| 9e4 * (x as f64 / 9.0 + y as f64 / 11.0 + z as f64 / 13.0).sin();
    check::<f64>(backend, "smooth", wave);
}

/// Noise around zero has few exponents, which is all there is to gain.
pub fn exact_weights_count_down_from_their_peak(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, bits_saved: usize) {
        let mut rng = fastrand::Rng::with_seed(3);
        let weights: Vec<T> =
            (0..8000).map(|_| T::from_f64((rng.f64() - rng.f64()) / 8.0)).collect();
        let frame = Case::line(&weights, Lossless).check(backend).frame;
        assert!(
            frame.len() < (8 * size_of::<T>() - bits_saved) * 1000,
            "{}: {}",
            T::DTYPE,
            frame.len()
        );
        Case::new(&weights, &[16, 20, 25], Lossless)
            .with(|o| o.with_predictor(Predictor::Adaptive3D))
            .check(backend);
    }
    check::<f32>(backend, 3);
    check::<f64>(backend, 5);
    check::<bf16>(backend, 3);
    check::<f16>(backend, 0);
}

/// Empty, sparse and full bricks, spikes, masks, every k, and small blocks.
pub fn each_coder_round_trips_every_mode(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, case: &Case<T>) {
        for coder in coders_of_bricks() {
            case.with(|options| options.with_coder(coder)).check(backend);
        }
    }
    let (shape, values) = relief();
    for fraction in [1e-1, 1e-2, 1e-4] {
        let fast = Case::new(&values[..64 * shape[1]], &[64, shape[1]], Relative(fraction));
        let tight = fast.with(|options| options.with_coder(Coder::Tight));
        assert!(tight.reference_frame().len() < fast.reference_frame().len());
        check(backend, &fast);
    }
    let mut field = Case::new(&smooth::<f32>(&[16, 23, 31]), &[16, 23, 31], Absolute(0.3));
    field.buffer[700..900].fill(f32::NAN);
    field.buffer[5000] = 3e5;
    check(backend, &field);

    // Each brick's values are one bit wider than the last's, and then all but one are zero.
    let widths = |(i, bits): (usize, &u64)| {
        if i < 2048 || i % 32 == 9 { *bits as i64 >> (i / 32 % 64) } else { 0 }
    };
    let wide: Vec<i64> = noise::<u64>(4096).iter().enumerate().map(widths).collect();
    check(backend, &Case::line(&wide, Lossless).with(|it| it.with_predictor(Predictor::None)));
    let narrow: Vec<f32> = wide.iter().map(|&value| f32::from_bits((value >> 32) as u32)).collect();
    check(backend, &Case::line(&narrow, Lossless));
    check(backend, &Case::line(&field.buffer, Absolute(0.3)).with(|it| it.with_elems_per_lane(4)));
}

/// All 65,536 bit patterns, at bounds from below the least value to above the greatest.
pub fn every_half_keeps_each_bound(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend) {
        let all: Vec<T> = bytemuck::pod_collect_to_vec(&(0..=u16::MAX).collect::<Vec<_>>());
        for bound in [0.0, 1e-45, 3e-8, 0.3, 700.0, 1e36] {
            Case::line(&all, Absolute(bound))
                .with(|options| options.with_fill(-3.0))
                .check(backend);
        }
        let field = Case::new(&smooth::<T>(&[16, 23, 40]), &[16, 23, 40], Relative(1e-2));
        assert!(2 * field.check(backend).frame.len() < size_of_val(&field.buffer[..]));
    }
    check::<f16>(backend);
    check::<bf16>(backend);
}

/// Ramps with a fill, then noise, in whole, clipped and misaligned blocks.
pub fn integers_are_exact(backend: &impl Backend) {
    fn check<T: Number>(backend: &impl Backend, predictor: Predictor) {
        let mut values = smooth::<T>(&[9, 40, 48]);
        values[100..300].fill(T::from_f64(127.0));
        values[8000..].copy_from_slice(&noise(9 * 40 * 48 - 8000));
        let case = Case::new(&values, &[9, 40, 48], Lossless)
            .with(|o| o.with_predictor(predictor).with_fill(127.0));
        assert!(case.check(backend).frame.len() < size_of_val(&values[..]), "{case}");
        let layout = Layout::Strided { offset: 1, strides: vec![40 * 48, 48, 1] };
        Case { layout, shape: vec![9, 39, 47], ..case }.check(backend);
    }
    check::<u8>(backend, Predictor::Adaptive3D);
    check::<i8>(backend, Predictor::Adaptive1D);
    check::<u16>(backend, Predictor::Adaptive2D);
    check::<i32>(backend, Predictor::Adaptive3D);
    check::<u64>(backend, Predictor::Adaptive2D);
}
