//! "What the encoder chooses", by its numbered steps.

use std::{collections::BTreeSet, iter::zip};

use warpfuse_plan::Tolerance;

use super::{
    Coded, List, Reals, Tiles,
    decode::{corrected, value},
    list::log,
    reals::INFINITIES,
    tiles::{Order, sum},
};
use crate::array::tests::m_and_x;

const TWO_TO_20: f32 = 1_048_576.0;

/// The kind of a block.
pub enum Choice {
    Raw(WhyRaw),
    Empty,
    Flat(u64),
    Coded(Coded),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WhyRaw {
    Spread,
    Uncorrected,
    NinthMask,
    PastTheLimit,
    NoSmaller,
}

/// The bytes of the block that has these values, in row-major order.
pub fn encode_block(
    reals: &Reals,
    tiles: &Tiles,
    tolerance: &Tolerance,
    values: &[u64],
) -> Vec<u8> {
    let bytes_of = |bits: &u64| bits.to_le_bytes().into_iter().take(reals.dtype.size());
    let mut bytes = match choose(reals, tiles, tolerance, values) {
        Choice::Raw(_) => values.iter().flat_map(bytes_of).collect(),
        Choice::Empty => Vec::new(),
        Choice::Flat(bits) => bytes_of(&bits).collect(),
        Choice::Coded(block) => block.write(reals.w()),
    };
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

pub fn choose(reals: &Reals, tiles: &Tiles, tolerance: &Tolerance, values: &[u64]) -> Choice {
    let block = Block::new(reals, tiles, tolerance, values);
    let (size, choice) = match block.one_value() {
        Some(bits) if bits == reals.empty() => (0, Choice::Empty),
        Some(bits) => (reals.w(), Choice::Flat(bits)),
        None => match block.code() {
            Ok(coded) => (coded.write(reals.w()).len() / 4, Choice::Coded(coded)),
            Err(why) => return Choice::Raw(why),
        },
    };
    if size >= reals.r(values.len()) {
        Choice::Raw(WhyRaw::NoSmaller)
    } else if size > 2048 * reals.w() {
        Choice::Raw(WhyRaw::PastTheLimit)
    } else {
        choice
    }
}

struct Block<'a> {
    reals: &'a Reals,
    tiles: &'a Tiles,
    fills: Vec<f64>,
    /// Each with its place.
    known: Vec<(usize, f64)>,
    exceptions: Vec<(usize, u64)>,
    least: f64,
    greatest: f64,
}

impl<'a> Block<'a> {
    fn new(reals: &'a Reals, tiles: &'a Tiles, tolerance: &Tolerance, values: &[u64]) -> Self {
        let (dtype, [low, high]) = (reals.dtype, reals.limits);
        let fills = Vec::from_iter(tolerance.fills().iter().map(|&fill| dtype.value_of(fill)));
        let reach = reals.u * 2f64.powi(if reals.w() == 2 { 52 + 2 } else { 23 + 2 });
        let (mut known, mut exceptions) = (Vec::new(), Vec::new());
        for (&at, &bits) in zip(&tiles.places, values) {
            let x = dtype.value_of(bits);
            let is_in_reach = reals.u > 0.0 && x.is_finite() && x.abs() <= reach;
            let is_exact = fills.contains(&x) || tolerance.is_padded() && x == 0.0;
            match is_in_reach && (low..=high).contains(&x) && !is_exact {
                true => known.push((at, x)),
                false => exceptions.push((at, bits)),
            }
        }
        let end = |pick| known.iter().map(|&(_, x)| x).reduce(pick).unwrap_or(0.0) + 0.0;
        let [least, greatest] = [f64::min, f64::max].map(end);
        Self { reals, tiles, fills, known, exceptions, least, greatest }
    }

    fn middle(&self) -> f64 {
        self.reals.fma(self.reals.real(self.greatest - self.least), 0.5, self.least)
    }

    fn is_limit(&self, x: f64) -> bool {
        self.reals.limits.contains(&x)
    }

    fn allows(&self, x: f64, bits: u64) -> bool {
        let y = self.reals.dtype.value_of(bits);
        self.reals.real(x - y).abs() < self.reals.b
            && !self.fills.contains(&y)
            && (x == y || !self.is_limit(x))
    }

    /// Step 1.
    fn one_value(&self) -> Option<u64> {
        if let Some(&(_, first)) = self.exceptions.first() {
            let are_alike = self.exceptions.iter().all(|&(_, bits)| bits == first);
            return (are_alike && self.known.is_empty()).then_some(first);
        }
        let ends = [self.least, self.greatest];
        let second = ends.into_iter().find(|&end| self.is_limit(end)).unwrap_or(self.middle());
        let tries = [self.reals.empty(), self.reals.narrow(second, INFINITIES)];
        tries.into_iter().find(|&bits| ends.iter().all(|&end| self.allows(end, bits)))
    }

    /// Steps 2 to 9.
    fn code(&self) -> Result<Coded, WhyRaw> {
        let (reals, order) = (self.reals, self.tiles.order_of_values());
        let mut coded = Coded::default();
        let coefficients = if reals.u == 0.0 { vec![0; 4096] } else { self.transform(&mut coded)? };
        coded.coefficients = List::of(&coefficients, &self.tiles.order_of_coefficients());

        let [low, high] = reals.limits;
        let end_of_fine = reals.u * 2f64.powi(m_and_x(reals.dtype).0 - 8);
        let lowest = if self.least == low { 0.0 } else { -reals.b / 64.0 };
        coded.floor = (lowest..=reals.b).contains(&self.least);
        coded.clamp =
            [self.least - low, high - self.greatest].iter().any(|&gap| reals.real(gap) <= reals.b);
        coded.fine = self.least.abs().max(self.greatest.abs()) < end_of_fine;

        coded.corrections = List::of(&self.corrections(&coded, &coefficients)?, &order);
        coded.masks = self.masks(&order)?;
        Ok(coded)
    }

    /// Steps 2 to 6, which give the coefficients and set the block's step and offset.
    fn transform(&self, coded: &mut Coded) -> Result<Vec<i32>, WhyRaw> {
        let (reals, tiles) = (self.reals, self.tiles);
        let v = 1.0 / reals.u;
        let centre = reals.real(self.middle() * v);
        let number = |x| reals.fma(x, v, -centre) as f32;
        let spread = number(self.greatest).abs();
        if spread >= TWO_TO_20 {
            return Err(WhyRaw::Spread);
        }
        let mut numbers = vec![0.0; 4096];
        self.known.iter().for_each(|&(at, x)| numbers[at] = number(x));
        let mut d = if self.exceptions.is_empty() { 0 } else { (4 * spread as u32 + 1).ilog2() };
        loop {
            let mut c = tiles.forward(&numbers);

            let w = 1.0 / ((reals.b * v) as f32 * 1.625);
            let share = |c: &f32| (c.abs() * w).min(1.0);
            let energy = |row: &[f32]| sum(row.iter().map(|c| (share(c), share(c))));
            let e: u64 = c.chunks(tiles.side).map(|row| (16.0 * energy(row)) as u64).sum();
            coded.number_of_t = log(16 * tiles.places.len() as u64, e + 1).min(7) as usize;
            let step = (reals.step(coded.number_of_t) * v) as f32 * (1 << d) as f32;

            let gain = |tile: usize| (tiles.lengths[tile].iter().product::<usize>() as f32).sqrt();
            let offset = reals.real(centre + f64::from(c[0] * (1.0 / gain(0)))).round_ties_even();
            let shift = reals.real(offset - centre) as f32;
            coded.offset = offset as i64;
            for tile in 0..tiles.lengths.len() {
                let first = &mut c[tiles.place(tile, [0; 3])];
                *first = (-shift).mul_add(gain(tile), *first);
            }

            let whole = |q: f32| if q.abs() < 21.0 / 32.0 { 0 } else { q.round_ties_even() as i32 };
            let coefficients = Vec::from_iter(c.iter().map(|c| whole(c * (1.0 / step))));
            if d == 0 {
                return Ok(coefficients);
            }
            let results = tiles.inverse(&coefficients);
            for &(at, _) in &self.exceptions {
                numbers[at] = results[at].mul_add(step, shift).clamp(-TWO_TO_20, TWO_TO_20);
            }
            d -= 1;
        }
    }

    /// Step 8.
    fn corrections(&self, coded: &Coded, coefficients: &[i32]) -> Result<Vec<i32>, WhyRaw> {
        let (reals, results) = (self.reals, self.tiles.inverse(coefficients));
        let (h, p) = reals.half_and_pitch(coded.fine);
        let mut corrections = vec![0; 4096];
        for &(at, x) in &self.known {
            let y = value(reals, coded, results[at]);
            if self.allows(x, y) {
                continue;
            }
            let miss = reals.real(x - reals.dtype.value_of(y));
            let size = (((miss.abs() / p) as f32).min(TWO_TO_20) + (0.5 - h)) as i32;
            let size = (size + i32::from(self.is_limit(x))).max(1);
            corrections[at] = if miss < 0.0 { -size } else { size };
            if !self.allows(x, corrected(reals, coded, y, corrections[at])) {
                return Err(WhyRaw::Uncorrected);
            }
        }
        Ok(corrections)
    }

    /// Step 9.
    fn masks(&self, order: &Order) -> Result<Vec<(u64, List)>, WhyRaw> {
        let distinct = BTreeSet::from_iter(self.exceptions.iter().map(|&(_, bits)| bits));
        if distinct.len() > 8 {
            return Err(WhyRaw::NinthMask);
        }
        let mask = |value: u64| {
            let (mut is_masked, mut flips) = (vec![false; 4096], vec![0; 4096]);
            self.exceptions.iter().for_each(|&(at, bits)| is_masked[at] = bits == value);
            for group in order {
                let mut was_masked = false;
                for &at in group {
                    flips[at] = (is_masked[at] != was_masked).into();
                    was_masked = is_masked[at];
                }
            }
            (value, List::of(&flips, order))
        };
        Ok(distinct.into_iter().map(mask).collect())
    }
}
