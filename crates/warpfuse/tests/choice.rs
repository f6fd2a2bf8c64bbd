//! What the coder `max` chooses, through the public API.

use std::io::Cursor;

use fastrand::Rng;
use warpfuse::file::{Reader, Writer};
use warpfuse::{Bound, Coder, Device, Options};

fn file(values: &[f32], shape: &[usize], options: &Options, segment_len: usize) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new()).unwrap().with_segment_len(segment_len);
    writer.write_array(&Device::cpu(), "a", values, shape, options).unwrap();
    writer.finish().unwrap()
}

/// Waves that suit a transform, or terraces that suit `tight`.
fn terrain(is_stepped: bool, [z, y, x]: [f32; 3]) -> f32 {
    let height = 40.0 * (x / 5.0 + y / 7.0).sin() * (z / 4.0 - y / 9.0).cos();
    if is_stepped { (height / 35.0).floor() * 35.0 } else { height }
}

fn field(shape: [usize; 3], mut value: impl FnMut([f32; 3]) -> f32) -> Vec<f32> {
    let at = |idx: usize| [idx / shape[2] / shape[1], idx / shape[2] % shape[1], idx % shape[2]];
    (0..shape.iter().product()).map(|idx| value(at(idx).map(|at| at as f32))).collect()
}

/// Fields that are patchy on many scales, so that a sample can mislead.
#[test]
fn max_is_never_more_than_a_hundredth_larger_than_tight() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let shape = [rng.choice([1, 3, 20, 70]).unwrap(), rng.usize(1..200), rng.usize(2..200)];
        let (patch_len, share_stepped) = (rng.choice([8.0, 30.0, 100.0]).unwrap(), rng.f32());
        let [noise, spikes, zeros] = [(); 3].map(|()| rng.f32().powi(6));
        let values = field(shape, |at| {
            let patch = at.iter().fold(seed, |idx, at| 101 * idx + (at / patch_len) as u64);
            let kind = &mut Rng::with_seed(patch);
            match kind.f32() < zeros {
                true => 0.0,
                false if rng.f32() < spikes / 50.0 => 500.0,
                false => terrain(kind.f32() < share_stepped, at) + noise * rng.f32(),
            }
        });
        let options = Options::new(Bound::Relative(0.1f64.powi(rng.i32(1..6))));
        let [tight, max] = [Coder::Tight, Coder::Max].map(|coder| {
            let options = options.clone().with_coder(coder);
            let frame = warpfuse::compress(&values, &shape, &options).unwrap();
            [frame.len(), file(&values, &shape, &options, 1 << 20).len()]
        });
        for (max, tight) in max.into_iter().zip(tight) {
            assert!(100 * max <= 101 * tight, "seed {seed}: {max} bytes, against {tight}");
        }
    }
}

/// A file's sample cuts these into lines, whose blocks lie quite otherwise than planes.
#[test]
fn unrelated_rows_are_left_to_tight() {
    for shape in [[1, 1000, 1000], [1, 300, 2048], [1, 450, 1800]] {
        let rng = &mut Rng::with_seed(1);
        let mut height = 0.0;
        let values = field(shape, |[_, _, x]| {
            height = if x == 0.0 { 1e3 * rng.f32() } else { height + rng.f32() - 0.5 };
            height
        });
        let [tight, max] = [Coder::Tight, Coder::Max].map(|coder| {
            file(&values, &shape, &Options::new(Bound::Absolute(0.02)).with_coder(coder), 1 << 25)
        });
        assert!(
            100 * max.len() <= 101 * tight.len(),
            "{shape:?}: {} bytes, against {}",
            max.len(),
            tight.len()
        );
    }
}

#[test]
fn each_segment_of_a_file_chooses_for_itself() {
    let shape = [64, 64, 64];
    let values = field(shape, |at| terrain(at[0] >= 32.0, at));
    let options = Options::new(Bound::Absolute(0.01)).with_coder(Coder::Max);
    let [whole, halves] = [1 << 20, 1 << 19].map(|len| file(&values, &shape, &options, len));
    assert!(10 * halves.len() < 9 * whole.len(), "{} against {}", halves.len(), whole.len());

    let mut reader = Reader::new(Cursor::new(halves)).unwrap();
    let decoded = reader.read_array::<f32>(&Device::cpu(), "a", u64::MAX).unwrap();
    assert_eq!(decoded.len(), values.len());
    assert!(values.iter().zip(decoded).all(|(&x, y)| (f64::from(x) - f64::from(y)).abs() <= 0.01));
}
