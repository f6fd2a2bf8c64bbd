//! Arrays come back within their bound.

use warpfuse_plan::{Bound, DType, Descriptor, Frame, Layout, Tolerance, WarpFusionSpec};

#[test]
fn every_default_spec_keeps_the_bound() {
    let shape = [11, 37, 45];
    let value = |i| if i % 97 < 3 { f64::NAN } else { (f64::from(i) / 300.0).sin() * 50.0 };
    let wide: Vec<f64> = (0..11 * 37 * 45).map(value).collect();
    let narrow: Vec<f32> = wide.iter().map(|&value| value as f32).collect();
    for spec in WarpFusionSpec::defaults() {
        for bound in [0.0, 1e-14, 1e-5, 1e-2, 1e3] {
            let descriptor = Descriptor::new(spec.clone(), &shape).unwrap();
            match spec.dtype() {
                DType::F32 => check(&descriptor, bound, &narrow),
                _ => check(&descriptor, bound, &wide),
            }
        }
    }
}

fn check<T: warpfuse_plan::Element + Into<f64>>(descriptor: &Descriptor, bound: f64, values: &[T]) {
    let tolerance = Tolerance::new(T::DTYPE, Bound::Absolute(bound), None).unwrap();
    let frame = warpfuse_cpu::compress(descriptor, &tolerance, values, &Layout::Dense, None);
    let mut decoded = vec![T::zeroed(); values.len()];
    let frame = frame.unwrap();
    warpfuse_cpu::decompress(&Frame::parse(&frame).unwrap(), &mut decoded, &Layout::Dense, None)
        .unwrap();
    for (&before, after) in values.iter().zip(decoded) {
        let (before, after): (f64, f64) = (before.into(), after.into());
        assert!((before - after).abs() <= bound || before.is_nan() && after.is_nan());
    }
}
