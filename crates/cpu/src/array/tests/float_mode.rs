//! The floating-point mode of the calling thread, and of the pool's, changes nothing.

use std::hint::black_box;

use warpfuse_plan::{Bound, DType, Tolerance};

use super::{assert_same, decode, descriptor, encode, nearest};
use crate::float_mode::register::{self, DEFAULT};

const FLUSH_SUBNORMALS: u32 = DEFAULT | 0x8040;
const ROUND_UP: u32 = DEFAULT | 0x4000;

#[test]
fn subnormal_values_give_the_same_frames_and_values() {
    for (dtype, unit) in [(DType::F32, 5e-39), (DType::F64, 1e-309), (DType::BF16, 5e-39)] {
        let descriptor = descriptor(&format!("{dtype}/adaptive1d"), &[300_000]);
        let wave = |i| nearest(dtype, 40.0 * unit * (f64::from(i) / 300.0).sin());
        let values = Vec::from_iter((0..300_000).map(wave));
        for bound in [Bound::Absolute(unit), Bound::Relative(1e-2)] {
            let tolerance = Tolerance::new(dtype, bound, &[]).unwrap();
            let frame = encode(&descriptor, &tolerance, &values);
            let decoded = decode(&frame).unwrap();
            for mode in [FLUSH_SUBNORMALS, ROUND_UP] {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(3);
                let pool = pool.start_handler(move |_| register::set(mode)).build().unwrap();
                let (its_frame, its_values, mode_after) = pool.install(|| {
                    let frame = encode(&descriptor, &tolerance, &values);
                    let decoded = decode(&frame).unwrap();
                    (frame, decoded, register::get())
                });
                let context = format!("{dtype} {bound:?} in mode {mode:#x}");
                assert_same(&its_frame, &frame, &context);
                assert_same(&its_values, &decoded, &context);
                // The low six bits record what arithmetic has met, and are no part of the mode.
                assert_eq!(mode_after & !0x3f, mode, "{context}");
            }
        }
    }
}

/// The library reads extremes and fills from their bits on the caller's thread.
#[test]
fn bits_have_the_same_value_where_subnormals_are_flushed() {
    let least = [(DType::F32, -149), (DType::BF16, -133), (DType::F16, -24)];
    let cases = least.map(|(dtype, exponent)| {
        let sign = 1 << (8 * dtype.size() - 1);
        (dtype, [1, sign | 3, sign], [1.0, -3.0, -0.0].map(|n| n * 2f64.powi(exponent)))
    });
    for (dtype, bits, expected) in cases {
        register::set(FLUSH_SUBNORMALS);
        let found = black_box(black_box(bits).map(|bits| dtype.value_of(bits)));
        register::set(DEFAULT);
        assert_eq!(found.map(f64::to_bits), expected.map(f64::to_bits), "{dtype}");
    }
}
