//! Random arrays, each made from a seed, that between them reach every kind of block.

use std::{fmt, sync::LazyLock};

use fastrand::Rng;
use warpfuse_plan::{
    BlockShape, Bound, Coder, DType, Descriptor, ExternalPredictor, Layout, Predictor, Tiling,
    Tolerance, WarpFusionSpec,
};

use super::{m_and_x, nearest, sign_bit, truncate};
use crate::{BlockPredictor, Code, PredictorTwin};

const BLOCK_SHAPES: [BlockShape; 3] = [BlockShape::Line, BlockShape::Square, BlockShape::Cube];

pub struct Case {
    pub seed: u64,
    pub descriptor: Descriptor,
    pub tolerance: Tolerance,
    pub values: Vec<u64>,
}

impl Case {
    /// A case of any type. Floats, which have more ways to go wrong, come up more often.
    pub fn new(seed: u64, max_values: usize) -> Self {
        let dtypes =
            [DType::ALL, &super::FLOATS.repeat(2), &[DType::F32, DType::F64].repeat(3)].concat();
        let mut case = Self::of(dtypes[seed as usize % dtypes.len()], seed, max_values);
        let rng = &mut Rng::with_seed(seed ^ 0x5eed);
        if rng.u8(..3) == 0 {
            case.change_bound(rng);
        }
        if rng.u8(..4) == 0 {
            case.split_points(rng);
        }
        case
    }

    /// Gives floats a pointwise bound, and integers an absolute or a relative one.
    fn change_bound(&mut self, rng: &mut Rng) {
        let (dtype, old) = (self.dtype(), self.tolerance);
        let some_value = rng.choice(&self.values).map_or(1.0, |&it| dtype.value_of(it).abs());
        let amount = some_value.min(1e300) * 0.5f64.powi(rng.i32(-2..12));
        let fraction =
            (1.0 + rng.choice([0.0, 0.37]).unwrap()) * 0.5f64.powi(rng.i32(1..=m_and_x(dtype).0));
        let bound = match (dtype.is_float(), dtype.is_integer(), rng.u8(..3)) {
            (true, _, 0) => Bound::Pointwise { fraction, absolute: amount * fraction },
            (true, ..) => Bound::Pointwise { fraction, absolute: 0.0 },
            (_, true, 0) => Bound::Relative(0.1f64.powi(rng.i32(0..5))),
            (_, true, 1) => Bound::Absolute(amount),
            (_, true, _) => Bound::Absolute(rng.f64() * 9.0),
            _ => return,
        };
        let new = Tolerance::new(dtype, bound, &old.fills().values(dtype)).unwrap();
        let new = if rng.bool() { new.with_exact_extremes() } else { new };
        self.tolerance = if old.is_padded() { new.with_padding() } else { new };
        let spec = self.descriptor.spec().clone().under(new.bound());
        self.descriptor = Descriptor::new(spec, self.descriptor.shape()).unwrap();
    }

    /// Makes components of a factor of the last extent, and of the axes that are left if they are short.
    fn split_points(&mut self, rng: &mut Rng) {
        let mut shape = self.descriptor.shape().to_vec();
        let Some(last) = shape.pop().filter(|&last| last > 0) else { return };
        let factors = Vec::from_iter((1..=16).filter(|factor| last % factor == 0));
        let factor = rng.choice(factors).unwrap();
        shape.extend([last / factor, factor]);
        let spec = self.descriptor.spec().clone();
        let spec = spec.clone().with_components(last).or(spec.with_components(factor)).unwrap();
        self.descriptor = Descriptor::new(spec, &shape).unwrap();
    }

    pub fn of(dtype: DType, seed: u64, max_values: usize) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let descriptor = Descriptor::new(spec(rng, dtype), &shape(rng, max_values)).unwrap();
        let (m, x) = m_and_x(dtype);
        let exponent = match rng.u8(..8) {
            _ if !dtype.is_float() => 0,
            0 => rng.i32(-x - m..-x + m),
            1 => rng.i32(x - m..x),
            _ => rng.i32(-x.min(20)..(x - 10).min(20)),
        };
        let unit = (1.0 + rng.f64()) * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
        let bound = match rng.u8(..10) {
            _ if !dtype.is_float() => Bound::Lossless,
            0 | 1 => Bound::Lossless,
            2 => Bound::Relative(0.1f64.powi(rng.i32(0..9))),
            _ => Bound::Absolute(unit),
        };
        let descriptor = match bound == Bound::Lossless && !seed.is_multiple_of(5) {
            true => {
                Descriptor::new(descriptor.spec().clone().lossless(), descriptor.shape()).unwrap()
            }
            false => descriptor,
        };
        let mut values = field(rng, &descriptor, unit);
        let n_fills = rng.choice([0, 0, 0, 0, 0, 1, 1, 3]).unwrap();
        let fill = |_| match rng.u8(..3) {
            0 => rng.choice([0.0, -0.0, -9999.0, 1e30]),
            1 => rng.choice(&values).map(|&value| dtype.value_of(value)),
            // A point of the grid, to which other values may decode.
            _ if dtype.size() == 2 => Some(2f64.powi(exponent + 1)),
            _ => Some(dtype.value_of(nearest(dtype, unit)) * (127.0 / 64.0)),
        };
        let fills = (0..n_fills).filter_map(fill).map(|fill| dtype.value_of(nearest(dtype, fill)));
        let tolerance = Tolerance::new(dtype, bound, &Vec::from_iter(fills)).unwrap();
        let tolerance = if rng.bool() { tolerance.with_exact_extremes() } else { tolerance };
        if rng.u8(..4) == 0 {
            saturate(rng, dtype, &mut values);
        }
        mask(rng, dtype, &mut values, &tolerance.fills());
        let mut case = Self { seed, descriptor, tolerance, values };
        if rng.u8(..8) == 0 {
            case.pad(rng);
        }
        case
    }

    /// Turns the end of each row into padding, as in a chunk that lies over the edge of its array.
    pub fn pad(&mut self, rng: &mut Rng) {
        let row_len = self.descriptor.shape().last().map_or(1, |&len| len.max(1));
        let n_kept = rng.usize(1..=row_len);
        self.values.chunks_mut(row_len).for_each(|row| row[n_kept..].fill(0));
        self.tolerance = self.tolerance.with_padding();
    }

    pub fn dtype(&self) -> DType {
        self.descriptor.spec().dtype()
    }

    pub fn frame(&self) -> Vec<u8> {
        super::encode(&self.descriptor, &self.tolerance, &self.values)
    }

    /// A layout for `shape` with gaps and with axes swapped and reversed, the position of each value
    /// in it, and the length of its buffer.
    pub fn scatter(&self, shape: &[usize]) -> (Layout, Vec<usize>, usize) {
        let rng = &mut Rng::with_seed(!self.seed);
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

impl fmt::Display for Case {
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

fn spec(rng: &mut Rng, dtype: DType) -> WarpFusionSpec {
    let external = ExternalPredictor::new("pairs", 7, rng.choice(BLOCK_SHAPES).unwrap()).unwrap();
    let adaptive = [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D];
    let predictors = [Predictor::BUILT_IN, &adaptive, &[Predictor::External(external)]].concat();
    let spec = WarpFusionSpec::new(dtype, rng.choice(predictors).unwrap())
        .with_coder(*rng.choice(Coder::ALL).unwrap());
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

/// A sum of terms, each absent or of any size from `unit` up: an offset, spikes, a wave, and noise
/// that is the same all along some axes. So each set of axes, and each order, is sometimes best.
fn field(rng: &mut Rng, descriptor: &Descriptor, unit: f64) -> Vec<u64> {
    let (dtype, len) = (descriptor.spec().dtype(), descriptor.n_values());
    if rng.u8(..16) == 0 {
        return (0..len).map(|_| truncate(dtype, rng.u64(..))).collect();
    }
    let width = if dtype.is_float() { m_and_x(dtype).0 + 4 } else { 8 * dtype.size() as i32 };
    let max_bits = rng.choice([4, 8, 17, 34, width]).unwrap().min(width);
    let [offset, spike, wave, noise, streaks] = [(); 5].map(|()| {
        rng.choice([0.0, 0.0, 1.0, -1.0]).unwrap() * unit * 2f64.powi(rng.i32(-2..max_bits))
    });
    let mut rates =
        || [(); 3].map(|()| rng.choice([0.0, 0.03, 0.2, 0.5, 2.0]).unwrap() * rng.f64());
    let (wave_rates, streak_rates) = (rates(), rates());
    let [_, ny, nx] = Tiling::of(descriptor).extents;
    let value = |i: usize| {
        let at = [i / nx / ny, i / nx % ny, i % nx];
        let phase = |rates: [f64; 3]| (0..3).map(|axis| at[axis] as f64 * rates[axis]).sum::<f64>();
        let spike = if rng.u8(..200) == 0 { spike } else { 0.0 };
        let smooth = offset + wave * phase(wave_rates).sin();
        let rough = streaks * (1e4 * phase(streak_rates)).sin() + noise * (rng.f64() - 0.5);
        nearest(dtype, smooth + rough + spike)
    };
    (0..len).map(value).collect()
}

/// Clamps the values between two of them, so that the extremes are common.
pub fn saturate(rng: &mut Rng, dtype: DType, values: &mut [u64]) {
    let Some((&a, &b)) = rng.choice(&*values).zip(rng.choice(&*values)) else { return };
    let is_less = |a, b| dtype.value_of(a) < dtype.value_of(b);
    let (low, high) = if is_less(a, b) { (a, b) } else { (b, a) };
    for value in values {
        *value = if is_less(*value, low) {
            low
        } else if is_less(high, *value) {
            high
        } else {
            *value
        };
    }
}

/// Overwrites some runs with fills, with markers that are not declared, or with special values.
pub fn mask(rng: &mut Rng, dtype: DType, values: &mut [u64], fills: &[u64]) {
    let (infinity, sign) = (nearest(dtype, f64::INFINITY), sign_bit(dtype));
    let [nan, greatest] = [infinity.wrapping_add(1), infinity.wrapping_sub(1)];
    let markers = [-9999.0, -8888.0, 999.9, 3e4].map(|marker| nearest(dtype, marker));
    let specials = [infinity, infinity | sign, nan, !0, sign, sign - 1, 0, 1, greatest];
    let specials = [if rng.bool() { &specials[..] } else { &markers }, fills].concat();
    let undeclared = rng.choice([nan, greatest, markers[0]]).unwrap();
    let shared = rng.choice(fills).copied().unwrap_or(undeclared);
    let (is_shared, max_run) = (rng.bool(), rng.choice([1, 5, 100, 3000]).unwrap());
    for _ in 0..rng.choice([0, 0, 0, 1, 4, 30]).unwrap() {
        let value =
            truncate(dtype, if is_shared { shared } else { *rng.choice(&specials).unwrap() });
        let start = rng.usize(..=values.len());
        values[start..].iter_mut().take(rng.usize(1..=max_run)).for_each(|held| *held = value);
    }
}
