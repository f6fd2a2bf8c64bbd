//! Arrays to compress.

use warpfuse::Descriptor;
use warpfuse_plan::Tiling;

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

/// An array whose blocks take turns to be smooth, masked with 127, riddled with special values, empty,
/// noise, far from zero, sparse, and without order.
pub fn varied<T: Number>(descriptor: &Descriptor) -> Vec<T> {
    let Tiling { extents: [_, height, width], block, counts, .. } = Tiling::of(descriptor);
    let (noise, mut rng) = (noise::<T>(descriptor.n_values()), fastrand::Rng::with_seed(3));
    let value = |(idx, smooth): (usize, f64)| {
        let at = [idx / width / height, idx / width % height, idx % width];
        let block_idx =
            (0..3).fold(0, |before, axis| before * counts[axis] + at[axis] / block[axis]);
        T::from_f64(match block_idx % 8 {
            1 if idx % 400 < 250 => 127.0,
            2 if idx % 37 == 0 => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY][idx % 3],
            3 => 0.0,
            4 => return noise[idx],
            5 => smooth * 3e4,
            6 => f64::from(u8::from(idx % 50 == 0)),
            7 => rng.f64() - rng.f64(),
            _ => smooth,
        })
    };
    smooth::<f64>(descriptor.shape()).into_iter().enumerate().map(value).collect()
}

/// The shape and the values of the sample field.
pub fn relief() -> ([usize; 2], Vec<f32>) {
    const SHAPE: [usize; 2] = [270, 540];
    let file = include_bytes!("../../samples/relief.npy");
    (SHAPE, bytemuck::pod_collect_to_vec(&file[file.len() - 4 * SHAPE[0] * SHAPE[1]..]))
}
