//! One chunk of a stream, on its way from rows to integers with no holes.

use warpfuse_plan::column::encode::{Factor, Floats, Steps};
use warpfuse_plan::column::{Type, alp};

use crate::bits::with_bits;
use crate::column::word::{CHUNK, Word};
use crate::simd::vectorised;

/// A bit for each row of a chunk.
pub(in crate::column) type Mask = [u64; CHUNK / 64];

/// The rows of a chunk. Those past its end are holes.
#[derive(Clone)]
#[repr(C, align(64))]
pub(in crate::column) struct Chunk {
    /// The bits of each row, zero-extended.
    pub values: [u64; CHUNK],
    /// The rows that are null or past the end.
    pub absent: Mask,
    /// The other rows that a step could not take.
    pub exceptions: Mask,
    pub len: usize,
}

/// The rows of a stream, as little-endian values.
#[derive(Clone, Copy)]
pub(in crate::column) struct Rows<'a> {
    pub ty: Type,
    pub values: &'a [u8],
    pub validity: Option<&'a [u8]>,
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        self.values.len() / self.ty.size()
    }

    pub fn n_chunks(&self) -> usize {
        self.len().div_ceil(CHUNK)
    }
}

impl Chunk {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            values: [0; CHUNK],
            absent: Mask::default(),
            exceptions: Mask::default(),
            len: 0,
        })
    }

    pub fn load(&mut self, rows: Rows, chunk_idx: usize) {
        self.len = CHUNK.min(rows.len() - chunk_idx * CHUNK);
        with_bits!(rows.ty, W => {
            let words = &rows.values.as_chunks().0[chunk_idx * CHUNK..];
            vectorised!(_ => for (value, &bytes) in self.values.iter_mut().zip(words) {
                *value = W::from_le_bytes(bytes).to_u64();
            });
        });
        let mut valid = [u8::MAX; CHUNK / 8];
        if let Some(bitmap) = rows.validity {
            let n_bytes = self.len.div_ceil(8);
            valid[..n_bytes].copy_from_slice(&bitmap[chunk_idx * CHUNK / 8..][..n_bytes]);
        }
        self.absent = std::array::from_fn(|idx| {
            let past_end = u64::MAX.unbounded_shl(self.len.saturating_sub(64 * idx) as u32);
            !u64::from_le_bytes(valid.as_chunks().0[idx]) | past_end
        });
        self.exceptions = Mask::default();
    }

    pub fn has_values(&self) -> bool {
        self.holes().iter().any(|&holes| holes != u64::MAX)
    }

    /// Whether its integers rise or fall by one step throughout.
    pub fn is_sequence(&self, ty: Type) -> bool {
        let step = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) & ty.mask();
        let values = &self.values[..self.len];
        values.windows(2).all(|pair| step(pair) == step(values) && step(pair) != 0)
    }

    /// Takes the steps before the dictionary. The right parts of floats go to `right`.
    pub fn make_integers(&mut self, steps: &Steps, right: impl FnOnce(&Self, u8)) {
        if steps.narrows {
            self.convert(narrowed);
        }
        match steps.floats {
            Some(Floats::Decimals { e, f }) => self.make_decimals(steps.float_type(), e, f),
            Some(Floats::Split { right_bits }) => {
                right(self, right_bits);
                self.convert(move |bits| (bits >> right_bits, true));
            }
            Some(Floats::Bits) | None => {}
        }
        if let Some(factor) = steps.factor {
            self.divide(steps.integer_type(), factor);
        }
        if let Some(ty) = steps.short {
            self.shorten(ty);
        }
    }

    /// Replaces each value with `function` of it, which also says whether that is exact.
    #[inline(always)]
    pub fn convert(&mut self, function: impl Fn(u64) -> (u64, bool)) {
        let parts = self.values.as_chunks_mut::<64>().0.iter_mut();
        vectorised!(_ => for ((values, exceptions), absent) in parts.zip(&mut self.exceptions).zip(self.absent) {
            let mut inexact = 0;
            for (bit, value) in values.iter_mut().enumerate() {
                let (converted, is_exact) = function(*value);
                *value = converted;
                inexact |= u64::from(!is_exact) << bit;
            }
            *exceptions |= inexact & !absent;
        });
    }

    fn make_decimals(&mut self, ty: Type, e: u8, f: u8) {
        let factors = alp::encoding_factors(ty, e, f);
        match ty == Type::F32 {
            true => self.convert(move |bits| digits_of_f32(bits, factors)),
            false => self.convert(move |bits| digits_of_f64(bits, factors)),
        }
    }

    pub fn divide(&mut self, ty: Type, factor: Factor) {
        let ([shift, inverse, least, span], mask) = (factor.constants(ty), ty.mask());
        let sign = ty.sign_bit();
        self.convert(move |value| {
            let multiple = value.wrapping_sub(factor.remainder) & mask;
            let shifted = ((multiple ^ sign) >> shift).wrapping_sub(sign >> shift);
            let quotient = shifted.wrapping_mul(inverse) & mask;
            (
                quotient,
                multiple & ((1 << shift) - 1) == 0 && quotient.wrapping_sub(least) & mask <= span,
            )
        });
    }

    pub fn shorten(&mut self, to: Type) {
        let below_zero = to.sign_bit();
        self.convert(move |value| {
            (value & Type::U32.mask(), value.wrapping_add(below_zero) >> 32 == 0)
        });
    }

    pub fn holes(&self) -> Mask {
        std::array::from_fn(|idx| self.absent[idx] | self.exceptions[idx])
    }

    /// Hands `visit` the value of each row that is not a hole.
    #[inline(always)]
    pub fn for_each_value(&self, mut visit: impl FnMut(u64)) {
        for (values, holes) in self.values.as_chunks::<64>().0.iter().zip(self.holes()) {
            match holes {
                0 => values.iter().for_each(|&value| visit(value)),
                _ => ones(&[!holes]).for_each(|row| visit(values[row])),
            }
        }
    }

    /// Gives each hole the value before it, and those at the start the first value, or else
    /// `filler`.
    pub fn fill(&mut self, filler: u64) {
        let holes = self.holes();
        let first = ones(&holes.map(|word| !word)).next().map_or(filler, |row| self.values[row]);
        for row in ones(&holes) {
            self.values[row] = row.checked_sub(1).map_or(first, |before| self.values[before]);
        }
    }
}

/// The positions of the bits that are set.
pub(in crate::column) fn ones(mask: &[u64]) -> impl Iterator<Item = usize> {
    mask.iter().enumerate().flat_map(|(idx, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|&rest| rest != 0)
            .map(move |rest| 64 * idx + rest.trailing_zeros() as usize)
    })
}

/// The bits of an `f64` as an `f32`, and whether that is exact and not subnormal. Only integers are
/// used, so the processor's floating-point mode does not matter.
#[inline(always)]
pub(in crate::column) fn narrowed(bits: u64) -> (u64, bool) {
    let (magnitude, exponent) = (bits << 1 >> 30, bits << 1 >> 53);
    let lowered = if exponent == 0x7ff { 0x700 << 23 } else { 896 << 23 };
    let is_held = exponent.wrapping_sub(897) < 254 || exponent == 0x7ff || magnitude == 0;
    let single = bits >> 63 << 31 | magnitude.saturating_sub(lowered) & 0x7fff_ffff;
    (single, is_held && bits << 35 == 0)
}

/// Defines a function that gives a float's decimal digits, and whether they decode to the same
/// bits. It rounds by adding 1.5 times a power of two, which leaves the whole number in the low
/// bits.
macro_rules! digits {
    ($name:ident, $float:ty, $bits:ty) => {
        #[inline(always)]
        pub(in crate::column) fn $name(bits: u64, factors: [u64; 4]) -> (u64, bool) {
            const LIMIT: $bits = 1 << (<$float>::MANTISSA_DIGITS - 2);
            const ROUNDER: $float = 3.0 * LIMIT as $float;
            let [up, down, back_up, back_down] = factors.map(|it| <$float>::from_bits(it as $bits));
            let scaled = <$float>::from_bits(bits as $bits) * up * down;
            let sum = scaled + ROUNDER;
            let back = (sum - ROUNDER) * back_up * back_down;
            let is_exact = scaled.abs() < LIMIT as $float && back.to_bits() == bits as $bits;
            (sum.to_bits().wrapping_sub(ROUNDER.to_bits()).into(), is_exact)
        }
    };
}
digits!(digits_of_f32, f32, u32);
digits!(digits_of_f64, f64, u64);
