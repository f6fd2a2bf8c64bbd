//! Arrays to compress.

use super::Number;

/// A field that is smooth along every axis, within ±100, with a little noise.
pub fn smooth<T: Number>(shape: &[usize]) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(1);
    let value = |mut rest: usize| {
        let mut phase = 0.0;
        for (axis, &extent) in shape.iter().enumerate().rev() {
            phase += (rest % extent) as f64 / (19 + 7 * axis) as f64;
            rest /= extent;
        }
        T::from_f64(99.0 * phase.sin() + rng.f64().powi(8))
    };
    (0..shape.iter().product()).map(value).collect()
}

/// Random bit patterns.
pub fn noise<T: Number>(n_values: usize) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(n_values);
    fastrand::Rng::with_seed(2).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// The shape and the values of the sample field.
pub fn relief() -> ([usize; 2], Vec<f32>) {
    const SHAPE: [usize; 2] = [270, 540];
    let file = include_bytes!("../../samples/relief.npy");
    (SHAPE, bytemuck::pod_collect_to_vec(&file[file.len() - 4 * SHAPE[0] * SHAPE[1]..]))
}
