//! Seeded arrays that are made for the transform, and the test that they reach all of it.

use std::{collections::BTreeSet, iter::zip};

use fastrand::Rng;
use warpfuse_plan::{Bound, DType, Tolerance};

use crate::array::tests::{
    FLOATS,
    case::{Case, saturate},
    descriptor, m_and_x, nearest,
    reference::{
        self,
        transform::{Choice, Coded, List, Reals, WhyRaw},
    },
    sign_bit,
};

pub fn cases() -> impl Iterator<Item = Case> {
    (0..1280).map(case)
}

/// The seed counts through the types, then the block shapes, and then the lengths of a tile. Some
/// fields have subnormals for their small values, and some have only a few distinct values.
pub fn case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let (dtype, is_cube) = (FLOATS[seed as usize % 4], seed / 4 % 2 == 1);
    let (rank, side) = if is_cube { (3, 16) } else { (2, 32) };
    let turn = seed as usize / 8;
    let mut shape = vec![if is_cube { 16 } else { 64 }; rank];
    if turn < rank * side {
        shape.fill_with(|| if rng.bool() { side } else { rng.usize(2..side + 8) });
        shape[turn / side] = side + 1 + turn % side;
    } else if rng.u8(..4) == 0 {
        shape[rng.usize(..rank)] += rng.usize(1..=side);
    }

    let unit = unit(rng, dtype);
    let mut values = field(rng, dtype, &shape, unit);
    if rng.u8(..6) == 0 {
        saturate(rng, dtype, &mut values);
    }
    if rng.u8(..8) == 0 {
        for value in values.iter_mut().filter(|x| dtype.value_of(**x).abs() < unit) {
            *value = *value & sign_bit(dtype) | rng.u64(..4);
        }
    }
    let has_terraces = rng.u8(..10) == 0;
    if has_terraces {
        let len = values.len().div_ceil(rng.usize(1..=9));
        values.chunks_mut(len).for_each(|terrace| terrace.fill(terrace[0]));
    }
    let bound = match rng.u8(..if has_terraces { 4 } else { 24 }) {
        0 => Bound::Lossless,
        1 | 2 => Bound::Relative(0.1f64.powi(rng.i32(0..7))),
        _ => Bound::Absolute(unit),
    };
    // A fill among the values is one that others may decode to.
    let fills = [0.0, dtype.value_of(*rng.choice(&values).unwrap()), -9999.0];
    let fills = Vec::from_iter(fills.into_iter().filter(|x| x.is_finite() && rng.u8(..10) == 0));
    let tolerance = Tolerance::new(dtype, bound, &fills).unwrap();
    let tolerance = if rng.bool() { tolerance.with_exact_extremes() } else { tolerance };
    if rng.u8(..3) == 0 {
        mask(rng, dtype, &mut values, &tolerance.fills());
    }
    let descriptor = descriptor(&format!("{dtype}/transform{rank}d"), &shape);
    let mut case = Case { seed, descriptor, tolerance, values };
    if rng.u8(..16) == 0 {
        case.pad(rng);
    }
    case
}

/// An ordinary bound, or one near an end of those that are usable, or of the type's values.
pub fn unit(rng: &mut Rng, dtype: DType) -> f64 {
    let ((m, x), reach) = (m_and_x(dtype), if dtype == DType::F64 { 996 } else { 100 });
    let exponent = match rng.u8(..12) {
        0 => rng.choice([-reach - 1, -reach, reach, reach + 1]).unwrap(),
        1 => rng.choice([-reach, reach]).unwrap().clamp(-x - m, x - 4),
        2 => rng.i32(-x - m..-x + 2),
        _ => rng.i32(-12..4),
    };
    let mantissa = [1.0, 2f64.next_down(), 1.0 + rng.f64(), 1.0 + rng.f64()][rng.usize(..4)];
    mantissa * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// Waves whose heights fall as their frequencies rise, with or without an offset, noise and spikes.
fn field(rng: &mut Rng, dtype: DType, shape: &[usize], unit: f64) -> Vec<u64> {
    let m = m_and_x(dtype).0;
    let top = rng.choice([0, 4, 8, 8, 12, 21]).unwrap().min(m + 3);
    let height = 2f64.powi(rng.i32(top - 4..=top));
    let offset = [0.0, 0.0, height, -2f64.powi(rng.i32(0..m + 3)), 2f64.powi(m - rng.i32(-2..9))];
    let offset = rng.choice(offset).unwrap();
    let noise = rng.choice([0.0, 0.0, 0.0, 1.0, 2.0, 4.0, 2.0 * height]).unwrap();
    let noise = if height > 2e4 && rng.bool() { height } else { noise };
    let spike = rng.choice([0.0, 0.0, 0.0, 3.0, 8.0 * height]).unwrap();
    let (decay, rate) = (0.2 + 0.7 * rng.f64(), 0.2 * rng.f64());
    let wave = |k| (height * decay.powi(k), [(); 3].map(|()| rate * f64::from(k) * rng.f64()));
    let waves = Vec::from_iter((1..5).map(wave));
    let floor = if rng.u8(..4) == 0 { 0.0 } else { f64::MIN };
    let (nx, ny) = (shape[shape.len() - 1], shape[shape.len() - 2]);
    let value = |i: usize| {
        let at = [i / nx / ny, i / nx % ny, i % nx];
        let phase = |rates: &[f64; 3]| zip(at, rates).map(|(i, r)| i as f64 * r).sum::<f64>();
        let smooth: f64 = waves.iter().map(|(size, rates)| size * (phase(rates) - 1.0).sin()).sum();
        let rough = noise * (rng.f64() - 0.5) + if rng.u8(..100) == 0 { spike } else { 0.0 };
        nearest(dtype, unit * (offset + smooth + rough).max(floor))
    };
    (0..shape.iter().product()).map(value).collect()
}

/// Overwrites runs of values with up to nine distinct exceptions.
fn mask(rng: &mut Rng, dtype: DType, values: &mut [u64], fills: &[u64]) {
    let (infinity, sign) = (nearest(dtype, f64::INFINITY), sign_bit(dtype));
    let sizes = [infinity - 1, infinity, infinity + 1, infinity + 2, sign - 1];
    let mut specials = [&sizes, &sizes.map(|size| size | sign), fills].concat();
    rng.shuffle(&mut specials);
    let (max_run, n_runs) = rng.choice([(1, 1), (1, 2000), (3, 60), (300, 4), (9000, 2)]).unwrap();
    let n_masks = if rng.u8(..4) == 0 { 1 } else { rng.usize(1..=9) };
    for special in specials.into_iter().take(n_masks) {
        for _ in 0..=n_runs / n_masks {
            let start = rng.usize(..values.len());
            values[start..].iter_mut().take(rng.usize(1..=max_run)).for_each(|x| *x = special);
        }
    }
}

/// What a list shows, and whether it does.
fn features_of_list(name: &str, list: &List, round_len: usize) -> [(String, bool); 5] {
    let has = |is_sparse: bool, has_mode: bool| {
        list.runs.iter().any(|run| run.g.is_some() == is_sparse && (run.m > 0) == has_mode)
    };
    [
        ("none", list.runs.is_empty() || name == "flips"),
        ("a dense run", has(false, false) || has(false, true)),
        ("a sparse run of mode 0", has(true, false)),
        ("a sparse run of a higher mode", has(true, true) || name == "flips"),
        ("several rounds", 32 * list.runs.len() > round_len),
    ]
    .map(|(feature, is_there)| (format!("{name}: {feature}"), is_there))
}

/// What a coded block shows, and whether it does.
fn features_of_coded(reals: &Reals, block: &Coded, values: &[u64]) -> Vec<(String, bool)> {
    let (dtype, (m, _)) = (reals.dtype, m_and_x(reals.dtype));
    let is_subnormal = |&bits: &u64| (1..1 << m).contains(&(bits & !sign_bit(dtype)));
    let mut features = vec![
        ("an unusable bound".into(), reals.u == 0.0),
        ("a large offset".into(), block.offset.abs() >> m > 0),
        ("a negative offset".into(), block.offset < 0),
        ("subnormals".into(), reals.u > 0.0 && values.iter().any(is_subnormal)),
    ];
    features.extend((0..8).map(|n| (format!("step {n}"), block.number_of_t == n)));
    features.extend((0..=8).map(|n| (format!("{n} masks"), block.masks.len() == n)));
    for (name, flag) in [("floor", block.floor), ("clamp", block.clamp), ("fine", block.fine)] {
        features.extend([(name.into(), flag), (format!("no {name}"), !flag)]);
    }
    features.extend(features_of_list("coefficients", &block.coefficients, 512));
    features.extend(features_of_list("corrections", &block.corrections, 128));
    features
        .extend(block.masks.iter().flat_map(|(_, flips)| features_of_list("flips", flips, 128)));
    features
}

#[test]
fn they_reach_every_part_of_the_format() {
    let (mut wanted, mut found) = (BTreeSet::new(), BTreeSet::new());
    let mut note = |feature: String, is_there: bool| {
        found.extend(is_there.then(|| feature.clone()));
        wanted.insert(feature);
    };
    for case in cases() {
        let (spec, predictor) = (case.descriptor.spec(), case.descriptor.spec().predictor());
        let (reals, blocks) =
            reference::transform_choices(&case.descriptor, &case.tolerance, &case.values);
        for (tiles, choice) in blocks {
            note(format!("{spec}: empty"), matches!(choice, Choice::Empty));
            note(format!("{spec}: flat"), matches!(choice, Choice::Flat(_)));
            note(format!("{spec}: raw"), matches!(choice, Choice::Raw(_)));
            note(format!("{spec}: coded"), matches!(choice, Choice::Coded(_)));
            use WhyRaw::*;
            for why in [Spread, Uncorrected, NinthMask, PastTheLimit, NoSmaller] {
                let is_why = matches!(choice, Choice::Raw(found) if found == why);
                note(format!("{predictor}: raw for {why:?}"), is_why);
            }
            let Choice::Coded(block) = choice else { continue };
            for (feature, is_there) in features_of_coded(&reals, &block, &case.values) {
                note(format!("{predictor}: {feature}"), is_there);
                note(format!("{}: {feature}", case.dtype()), is_there);
            }
            for axis in 3 - predictor.block_shape().rank()..3 {
                for len in 1..=tiles.side {
                    let has_it = |tile: &[usize; 3]| tile[axis] == len && !tile.contains(&0);
                    let is_there = tiles.lengths.iter().any(has_it);
                    let is_there = is_there && !block.coefficients.runs.is_empty();
                    note(format!("{predictor}: {len} along axis {axis}"), is_there);
                }
            }
        }
    }
    let missing = Vec::from_iter(wanted.difference(&found));
    assert!(missing.is_empty(), "no case has {missing:#?}");
}
