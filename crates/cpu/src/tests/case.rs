//! Random arrays, each made from a seed, that between them reach every kind of block.

use std::{fmt, sync::LazyLock};

use fastrand::Rng;
use warpfuse_plan::{
    BlockShape, Bound, Descriptor, ExternalPredictor, Layout, Predictor, Tolerance, WarpFusionSpec,
};

use super::{bits, float};
use crate::{BlockPredictor, Code, PredictorTwin, float::Float};

const BLOCK_SHAPES: [BlockShape; 3] = [BlockShape::Line, BlockShape::Square, BlockShape::Cube];

pub struct Case<F> {
    seed: u64,
    pub descriptor: Descriptor,
    pub tolerance: Tolerance,
    pub values: Vec<F>,
}

impl<F: Float> Case<F> {
    pub fn new(seed: u64, max_values: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let descriptor = Descriptor::new(spec::<F>(rng), &shape(rng, max_values)).unwrap();
        let (m, x) = (F::MANTISSA_BITS as i32, F::MAX_EXPONENT as i32);
        let exponent = match rng.u8(..8) {
            0 => rng.i32(-x - m..-x + m),
            1 => rng.i32(x - m..x),
            _ => rng.i32(-20..20),
        };
        let unit = (1.0 + rng.f64()) * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        let bound = match rng.u8(..10) {
            0 => Bound::Lossless,
            1 => Bound::Relative(0.1f64.powi(rng.i32(0..9))),
            _ => Bound::Absolute(unit),
        };
        let mut values = field::<F>(rng, descriptor.n_values(), unit);
        let fill = match rng.u8(..8) {
            0 => Some(F::from_f64(rng.choice([0.0, -0.0, -9999.0, 1e30]).unwrap())),
            1 => rng.choice(&values).copied(),
            // A point of the grid, to which other values may decode.
            2 => Some(F::from_f64(unit) * F::from_f64(127.0 / 64.0)),
            _ => None,
        };
        mask(rng, &mut values, fill);
        let tolerance = Tolerance::new(F::DTYPE, bound, fill.map(Into::into)).unwrap();
        Self { seed, descriptor, tolerance, values }
    }

    /// A layout with gaps and with axes swapped and reversed, the position of each value in it, and
    /// the length of its buffer.
    pub fn scatter(&self) -> (Layout, Vec<usize>, usize) {
        let rng = &mut Rng::with_seed(!self.seed);
        let shape = self.descriptor.shape();
        let mut fastest_first: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.u8(..3) == 0 {
            rng.shuffle(&mut fastest_first);
        }
        let (mut offset, mut strides) = (rng.usize(..4), vec![0; shape.len()]);
        let mut span = 1;
        for axis in fastest_first {
            span += rng.choice([0, 0, 1, 3]).unwrap();
            strides[axis] = span as isize;
            if rng.u8(..4) == 0 {
                strides[axis] *= -1;
                offset += span * shape[axis].saturating_sub(1);
            }
            span *= shape[axis].max(1);
        }
        let mut positions = vec![offset];
        for (&extent, &stride) in std::iter::zip(shape, &strides) {
            let along = |at: usize| (0..extent as isize).map(move |i| at as isize + i * stride);
            positions = positions.into_iter().flat_map(along).map(|at| at as usize).collect();
        }
        (Layout::Strided { offset, strides }, positions, span + 8)
    }
}

impl<F> fmt::Display for Case<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, descriptor, tolerance, .. } = self;
        write!(f, "seed {seed}, {} {:?}, {tolerance:?}", descriptor.spec(), descriptor.shape())
    }
}

/// The twin that a spec of these tests needs.
pub fn twin_of(spec: &WarpFusionSpec) -> Option<&'static PredictorTwin> {
    static TWINS: LazyLock<[PredictorTwin; 3]> = LazyLock::new(|| {
        let [line, square, cube] = BLOCK_SHAPES;
        [
            PredictorTwin::of::<Pairs<1024>>(line).unwrap(),
            PredictorTwin::of::<Pairs<32>>(square).unwrap(),
            PredictorTwin::of::<Pairs<16>>(cube).unwrap(),
        ]
    });
    let Predictor::External(_) = spec.predictor() else { return None };
    TWINS.iter().find(|twin| twin.block_shape() == spec.predictor().block_shape())
}

/// Predicts a code by the one two places earlier in its row.
struct Pairs<const ROW_LEN: usize>;

impl<const ROW_LEN: usize> BlockPredictor for Pairs<ROW_LEN> {
    fn forward<C: Code>(block: &mut [C]) {
        for i in (0..block.len()).rev().filter(|i| i % ROW_LEN >= 2) {
            block[i] = block[i].wrapping_sub(block[i - 2]);
        }
    }

    fn inverse<C: Code>(block: &mut [C]) {
        for i in (0..block.len()).filter(|i| i % ROW_LEN >= 2) {
            block[i] = block[i].wrapping_add(block[i - 2]);
        }
    }
}

fn spec<F: Float>(rng: &mut Rng) -> WarpFusionSpec {
    let external = ExternalPredictor::new("pairs", 7, rng.choice(BLOCK_SHAPES).unwrap()).unwrap();
    let predictors = [Predictor::BUILT_IN, &[Predictor::External(external)]].concat();
    let spec = WarpFusionSpec::new(F::DTYPE, rng.choice(predictors).unwrap());
    spec.clone().with_elems_per_lane(1 << rng.u32(..6)).unwrap_or(spec)
}

fn shape(rng: &mut Rng, max_values: usize) -> Vec<usize> {
    loop {
        let rank =
            rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 5, 6]).unwrap();
        let extent = |_| match rng.u8(..100) {
            0 => 0,
            1..10 => 1,
            _ if rank == 1 => rng.usize(..max_values),
            10..50 => (8 << rng.u32(..4)) + rng.usize(..3) - 1,
            _ => rng.usize(2..150 / rank / rank + 8),
        };
        let shape: Vec<usize> = (0..rank).map(extent).collect();
        if shape.iter().product::<usize>() <= max_values {
            return shape;
        }
    }
}

/// An offset, a slope, noise and spikes, each absent or of any size from `unit` up.
fn field<F: Float>(rng: &mut Rng, len: usize, unit: f64) -> Vec<F> {
    if rng.u8(..16) == 0 {
        return (0..len).map(|_| float(rng.u64(..))).collect();
    }
    let max_bits = rng.choice([8, 17, 34, F::MANTISSA_BITS as i32 + 4]).unwrap();
    let [offset, slope, noise, spike] =
        [max_bits, max_bits - 6, max_bits, max_bits].map(|n_bits| {
            rng.choice([0.0, 1.0, -1.0]).unwrap() * unit * 2f64.powi(rng.i32(-2..n_bits))
        });
    let value = |i| {
        let spike = if rng.u8(..200) == 0 { spike } else { 0.0 };
        F::from_f64(offset + slope * (i % 300) as f64 + noise * (rng.f64() - 0.5) + spike)
    };
    (0..len).map(value).collect()
}

/// Overwrites some runs with the fill, or with special values.
fn mask<F: Float>(rng: &mut Rng, values: &mut [F], fill: Option<F>) {
    let (infinity, sign) = (bits(F::INFINITY), bits(F::from_f64(-0.0)));
    let specials = [infinity, infinity | sign, infinity + 1, !0, sign, 0, 1, infinity - 1];
    let shared = fill.unwrap_or(F::from_f64(f64::NAN));
    let (is_shared, max_run) = (rng.bool(), rng.choice([1, 5, 100, 3000]).unwrap());
    for _ in 0..rng.choice([0, 0, 0, 1, 4, 30]).unwrap() {
        let value = if is_shared { shared } else { float(rng.choice(specials).unwrap()) };
        let start = rng.usize(..=values.len());
        values[start..].iter_mut().take(rng.usize(1..=max_run)).for_each(|held| *held = value);
    }
}
