//! `tight` is never larger than `fast`, nor `max` than `tight`, by more than 1%.

use fastrand::Rng;
use warpfuse::file::Writer;
use warpfuse::{Bound, Coder, DType, Device, Element, Options};
use warpfuse_plan::with_element;

const N_CASES: u64 = 1200;

fn shape(rng: &mut Rng) -> Vec<usize> {
    match rng.u8(..4) {
        0 => vec![rng.usize(1..60_000)],
        1 => vec![rng.usize(1..300), rng.usize(1..300)],
        2 => vec![rng.usize(1..40), rng.usize(1..60), rng.usize(1..80)],
        _ => vec![8 << rng.u32(..2), 32, 64 << rng.u32(..2)],
    }
}

/// Waves, noise, steps, spikes and repeats in any mixture, which may be rounded, rectified or masked.
fn values<T: Element>(rng: &mut Rng, shape: &[usize]) -> Vec<T> {
    let [offset, wave, even, bell, steps, spikes, repeats] =
        [(); 7].map(|()| rng.choice([0.0, 0.0, 1.0]).unwrap() * 2f64.powi(rng.i32(-2..12)));
    let rates = [(); 3].map(|()| rng.choice([0.0, 0.02, 0.2, 1.5]).unwrap() * rng.f64());
    let (period, change, dropped) =
        (rng.usize(2..70), rng.u8(..8), rng.usize(..16 * size_of::<T>()));
    let value = |idx: usize| {
        let (mut rest, mut phase) = (idx, 0.0);
        for (extent, rate) in shape.iter().rev().zip(rates) {
            (rest, phase) = (rest / extent, phase + (rest % extent) as f64 * rate);
        }
        let smooth = offset + wave * f64::sin(phase) + steps * f64::floor(phase);
        let rough = even * rng.f64() + bell * (rng.f64() - rng.f64()) * rng.f64();
        let x = smooth
            + rough
            + spikes * rng.f64().powi(300)
            + repeats * (idx % period).pow(3) as f64 % 7.0;
        let bits = T::DTYPE.nearest_bits(match change {
            0 => x.round(),
            1 => (x - offset).max(0.0),
            2 if idx % 500 < 100 => f64::NAN,
            3 => x * f64::from(u8::from(rng.bool())),
            _ => x,
        });
        let bits = if dropped < 7 * size_of::<T>() { bits >> dropped << dropped } else { bits };
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
    };
    (0..shape.iter().product()).map(value).collect()
}

/// The bytes in a frame and in a file.
fn sizes<T: Element>(values: &[T], shape: &[usize], options: &Options) -> [usize; 2] {
    let mut writer = Writer::new(Vec::new()).unwrap();
    writer.write_array(&Device::cpu(), "", values, shape, options).unwrap();
    [warpfuse::compress(values, shape, options).unwrap().len(), writer.finish().unwrap().len()]
}

#[test]
fn each_coder_is_no_larger_than_the_one_before() {
    let dtypes =
        [DType::ALL, &[DType::F32, DType::F32, DType::F64, DType::BF16].repeat(6)].concat();
    for seed in 0..N_CASES {
        let rng = &mut Rng::with_seed(seed);
        let (dtype, shape) = (*rng.choice(&dtypes).unwrap(), shape(rng));
        let bound = match rng.u8(..3) {
            0 if dtype.is_float() => Bound::Absolute(2f64.powi(rng.i32(-12..8))),
            1 if dtype.is_float() => Bound::Relative(0.1f64.powi(rng.i32(1..6))),
            _ => Bound::Lossless,
        };
        let sizes = with_element!(dtype, T => {
            let values = values::<T>(rng, &shape);
            [Coder::Fast, Coder::Tight, Coder::Max].map(|coder| sizes(&values, &shape, &Options::new(bound).with_coder(coder)))
        });
        let is_in_order =
            sizes.windows(2).all(|pair| (0..2).all(|i| 100 * pair[1][i] <= 101 * pair[0][i]));
        assert!(is_in_order, "seed {seed}, {dtype} {shape:?} {bound:?}: {sizes:?}");
    }
}
