//! Random columns for the encoders, each with the frame that the CPU writes.

use std::ops::Range;

use fastrand::Rng;
use warpfuse_cpu::column::{Plain, Sample, decode_bytes};
use warpfuse_plan::column::encode::Recipe;
use warpfuse_plan::column::{Column, Type};

/// Rows as an encoder gets them. The first `n_skipped` in each buffer are not part of the column.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The type of its numbers, or `None` for booleans.
    pub ty: Option<Type>,
    /// The rows before its first.
    pub n_skipped: usize,
    /// Its own rows.
    pub len: usize,
    /// Numbers, or a bitmap.
    pub values: Vec<u8>,
    /// A bitmap.
    pub validity: Option<Vec<u8>>,
}

/// Some rows, a recipe that may not suit them, and what must come of the two.
#[derive(Clone, Debug)]
pub struct Case {
    /// What it is made from.
    pub seed: u64,
    /// The rows.
    pub rows: Rows,
    /// The recipe that suits them.
    pub own_recipe: Recipe,
    /// The recipe to encode them by. In some cases it was chosen for other rows.
    pub recipe: Recipe,
    /// The CPU's frame, which has been seen to hold the rows.
    pub frame: Vec<u8>,
}

impl Case {
    /// A column of up to `max_len` rows.
    pub fn new(seed: u64, max_len: usize) -> Self {
        use Type::*;
        let rng = &mut Rng::with_seed(seed);
        let types = [Type::ALL, &[I32, I64, F32, F64, F64, F64]].concat();
        let ty = types.get(rng.usize(..=types.len())).copied();
        let short = rng.choice([0, 1, 2, 33, 1023, 1024, 1025]).unwrap();
        let len = if rng.u8(..6) == 0 { short } else { rng.usize(max_len / 4..=max_len) };
        let habit = Habit::new(ty.unwrap_or(U8), rng);
        let chosen_for = Rows::new(ty, max_len, &habit, false, rng);
        let (is_mixed, is_given) = (rng.u8(..3) == 0, rng.bool());
        let rows = Rows::new(ty, len, &habit, is_mixed, rng);
        let own_recipe = rows.with_plain(|plain| plain.sample().recipe());
        let recipe = if is_given {
            // Some steps are chosen only for a column that is longer than its sample.
            let sample = chosen_for.with_plain(|plain| plain.sample());
            Sample { n_rows: sample.n_rows << (seed % 4 * 3), ..sample }.recipe()
        } else {
            own_recipe
        };
        let frame = rows.with_plain(|plain| plain.encode_by(&recipe).unwrap().to_frame().unwrap());
        assert!(rows.are_in(&frame), "seed {seed} does not come back from {recipe}");
        Self { seed, rows, own_recipe, recipe, frame }
    }

    /// Checks that another encoder wrote the same.
    pub fn check(&self, frame: &[u8]) {
        let shown = |frame| {
            Column::from_frame(frame)
                .map(|it| (it.values().to_string(), it.validity().map(ToString::to_string)))
        };
        let at = frame.iter().zip(&self.frame).position(|(a, b)| a != b);
        assert!(
            frame == self.frame,
            "seed {}, {}: byte {at:?} of\n{:?} is not that of\n{:?}",
            self.seed,
            self.recipe,
            shown(frame),
            shown(&self.frame)
        );
    }
}

/// The cases of these seeds.
pub fn cases(seeds: Range<u64>, max_len: usize) -> Vec<Case> {
    use rayon::prelude::*;
    seeds.into_par_iter().map(|seed| Case::new(seed, max_len)).collect()
}

impl Rows {
    /// If it `is_mixed`, stretches of it have other habits.
    fn new(ty: Option<Type>, len: usize, habit: &Habit, is_mixed: bool, rng: &mut Rng) -> Self {
        let n_skipped = if rng.bool() { 0 } else { rng.usize(..20) };
        let end = n_skipped + len;
        let mut words = habit.words(end, rng);
        for _ in 0..3 * usize::from(is_mixed) {
            let from = rng.usize(..=end);
            let to = rng.usize(from..=end.min(from + end / 3));
            words.splice(from..to, Habit::new(habit.ty, rng).words(to - from, rng));
        }
        let bytes = |ty: Type| {
            words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(ty.size())).collect()
        };
        let values = ty.map_or_else(|| bitmap(end, rng), bytes);
        Self { ty, n_skipped, len, values, validity: rng.bool().then(|| bitmap(end, rng)) }
    }

    /// The bits of its own rows.
    fn own_bits(&self, bitmap: &[u8]) -> Vec<u8> {
        packed((self.n_skipped..self.n_skipped + self.len).map(|row| bit(bitmap, row)))
    }

    fn with_plain<T>(&self, function: impl FnOnce(Plain) -> T) -> T {
        let validity = self.validity.as_ref().map(|bitmap| self.own_bits(bitmap));
        let plain = match self.ty {
            Some(ty) => {
                Plain::numbers(ty, &self.values[self.n_skipped * ty.size()..], validity.as_deref())
            }
            None => Plain::booleans(self.len, &self.own_bits(&self.values), validity.as_deref()),
        };
        function(plain.unwrap())
    }

    fn are_in(&self, frame: &[u8]) -> bool {
        let column = Column::from_frame(frame).unwrap();
        let (values, validity) = (
            decode_bytes(column.values()).unwrap(),
            column.validity().map(|it| decode_bytes(it).unwrap()),
        );
        let is_right = |(found, given): (usize, usize)| {
            let is_valid = self.validity.as_ref().is_none_or(|bitmap| bit(bitmap, given));
            let is_same = match self.ty.map(Type::size) {
                Some(size) => values[found * size..][..size] == self.values[given * size..][..size],
                None => bit(&values, found) == bit(&self.values, given),
            };
            is_valid == validity.as_ref().is_none_or(|bitmap| bit(bitmap, found))
                && (is_same || !is_valid)
        };
        column.len() == self.len as u64 && (0..self.len).zip(self.n_skipped..).all(is_right)
    }
}

fn bit(bitmap: &[u8], row: usize) -> bool {
    bitmap[row / 8] >> (row % 8) & 1 == 1
}

fn packed(bits: impl Iterator<Item = bool>) -> Vec<u8> {
    let byte = |bits: &[bool]| bits.iter().rfold(0, |high, &low| high << 1 | u8::from(low));
    Vec::from_iter(bits).chunks(8).map(byte).collect()
}

/// It has all ones, all zeros or any share of them, in stretches of any length.
fn bitmap(len: usize, rng: &mut Rng) -> Vec<u8> {
    let share = rng.choice([0.0, 0.05, 0.5, 0.9, 0.9, 0.999, 0.999, 1.0]).unwrap();
    let (stretch, mut last) = (rng.choice([1, 1, 40, 1500]).unwrap(), share > 0.5);
    packed((0..len).map(|_| {
        if rng.u32(..stretch) == 0 {
            last = rng.f64() < share;
        }
        last
    }))
}

/// How the numbers of a column are drawn.
struct Habit {
    ty: Type,
    /// The way to draw integers, and the way to make floats of them.
    ways: [u8; 2],
    first: u64,
    /// The greatest distance from `first`, or the greatest step.
    reach: u64,
    unit: u64,
    /// One row in this many is an outlier.
    rarity: u32,
}

impl Habit {
    fn new(ty: Type, rng: &mut Rng) -> Self {
        let (top, is_wide) = (ty.mask() / 2, ty.size() >= 4);
        let edges = [0, 1000, top - 50, top + 1, ty.mask() - 50, rng.u64(..)];
        let most_bits = if rng.u8(..5) == 0 { ty.bits() } else { ty.bits().min(20) / 2 + 2 };
        Self {
            ty,
            ways: [rng.u8(..9), if is_wide { rng.u8(..6) } else { 5 }],
            first: edges[rng.usize(..if ty.is_float() { 2 } else { 6 })],
            reach: u64::MAX >> (64 - rng.u32(1..=most_bits)),
            unit: rng.choice([1, 1, 1, 8, 60, 1_000_000_000]).unwrap(),
            rarity: rng.choice([u32::MAX, u32::MAX, 3000, 100, 12]).unwrap(),
        }
    }

    fn words(&self, len: usize, rng: &mut Rng) -> Vec<u64> {
        let mut last = 0u64;
        let word = |row: u64| {
            let draw = rng.u64(..=self.reach);
            last = match self.ways[0] {
                0 => 0,
                1 => row.wrapping_mul(self.reach),
                2 => last.wrapping_add(draw),
                3 => last.wrapping_add(draw).wrapping_sub(self.reach / 2),
                4 if rng.u8(..40) > 0 => last,
                5 => (draw % 40).pow(2) * 7 % 4001,
                6 => (draw % 300).wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes(),
                7 => (row / 1024 * 100_003).wrapping_add(draw >> (row / 1024 % 3)),
                _ => draw,
            };
            let integer = last.wrapping_mul(self.unit).wrapping_add(self.first);
            if rng.u32(..self.rarity) == 0 {
                self.outlier(integer, rng)
            } else {
                self.word(integer)
            }
        };
        (0..len as u64).map(word).collect()
    }

    fn word(&self, integer: u64) -> u64 {
        let number = integer as i64 as f64;
        let float = match self.ways[1] {
            0 => number,
            1 => number / 100.0,
            2 => f64::from(number as f32 / 10.0),
            3 => f64::from(number.sin() as f32),
            4 => number.sin(),
            _ => return integer,
        };
        self.bits(float).unwrap_or(integer)
    }

    fn bits(&self, float: f64) -> Option<u64> {
        match self.ty {
            Type::F32 => Some((float as f32).to_bits().into()),
            Type::F64 => Some(float.to_bits()),
            _ => None,
        }
    }

    fn outlier(&self, integer: u64, rng: &mut Rng) -> u64 {
        let (top, near) = (self.ty.mask() / 2, self.word(integer ^ rng.u64(..4096)));
        let floats = [
            f64::NAN,
            f64::INFINITY,
            -0.0,
            1e-40,
            f64::from(1e-40f32),
            f32::MAX.into(),
            2f64.powi(51),
            -4194304.0,
        ];
        let special = self.bits(rng.choice(floats).unwrap()).unwrap_or(near);
        let any = rng.u64(..);
        rng.choice([0, 1, top, top + 1, self.ty.mask(), any, near, near, special, special]).unwrap()
    }
}
