//! What a query accumulates: words that start at zero, and are only added to or raised. Neither
//! depends on order, so nor does any result.
//!
//! The first word counts the selected rows. Each aggregate then has a count of its rows, and:
//!
//! | Aggregate | Words |
//! | --- | --- |
//! | An exact sum | Its digits |
//! | A float sum | Whether any chunk's sum was +inf or NaN; the same for -inf; then the digits of the exact total of the other chunks' sums, in units of 2⁻¹⁰⁷⁴ |
//! | A maximum | The greatest key |
//! | A minimum | The greatest complement of a key |
//!
//! Digits are in base 2³², least first. Each is a signed word, so carries can wait until the end.

use std::ops::Range;

use super::{Aggregate, Form, Scalar, keys};

/// The digits of an exact sum: four for a product of 128 bits, and one for their carries.
pub const EXACT_DIGITS: usize = 5;
/// The digits that span every finite `f64`.
pub const FLOAT_DIGITS: usize = 66;

/// The words of any number of queries of one form, put together.
#[derive(Clone, Debug)]
pub struct Totals {
    form: Form,
    words: Vec<i128>,
}

impl Form {
    /// The words of each aggregate.
    pub fn places(&self) -> impl Iterator<Item = (Aggregate, Range<usize>)> {
        self.aggregates.iter().scan(1, |end, &aggregate| {
            let start = *end;
            *end += 1 + match aggregate {
                Aggregate::Min(_) | Aggregate::Max(_) => 1,
                _ if self.reads_floats(aggregate) => 2 + FLOAT_DIGITS,
                _ => EXACT_DIGITS,
            };
            Some((aggregate, start..*end))
        })
    }

    /// The words in one copy of the totals. Copies do not share a cache line.
    pub fn n_words(&self) -> usize {
        self.places().last().map_or(1, |(_, words)| words.end).next_multiple_of(16)
    }
}

impl Totals {
    /// The totals of no rows.
    pub fn new(form: &Form) -> Self {
        Self { form: form.clone(), words: vec![0; form.n_words()] }
    }

    /// Takes in copies of the words, one after another.
    pub fn merge(&mut self, copies: &[u64]) {
        for copy in copies.chunks_exact(self.words.len()) {
            self.words[0] += i128::from(copy[0]);
            for (aggregate, place) in self.form.places() {
                let is_extreme = matches!(aggregate, Aggregate::Min(_) | Aggregate::Max(_));
                for at in place.clone() {
                    self.words[at] = match is_extreme && at > place.start {
                        true => self.words[at].max(copy[at].into()),
                        false => self.words[at] + i128::from(copy[at].cast_signed()),
                    };
                }
            }
        }
    }

    /// The number of selected rows.
    pub fn count(&self) -> u64 {
        self.words[0] as u64
    }

    /// Each aggregate's value, or `None` if it had no rows. The error is the number of the first
    /// exact sum that does not fit an `i128`.
    pub fn values(&self) -> Result<Vec<Option<Scalar>>, usize> {
        let value = |(idx, (aggregate, place)): (usize, (Aggregate, Range<usize>))| {
            let (n_rows, words) = (self.words[place.start], &self.words[place][1..]);
            let of_key = |input: usize, key| keys::value(self.form.inputs[input].ty(), key);
            Ok(Some(match aggregate {
                _ if n_rows == 0 => return Ok(None),
                Aggregate::Min(input) => of_key(input, !(words[0] as u64)),
                Aggregate::Max(input) => of_key(input, words[0] as u64),
                _ if self.form.reads_floats(aggregate) => Scalar::Float(float_sum(words)),
                _ => Scalar::Int(Whole::new(words).to_i128().ok_or(idx)?),
            }))
        };
        self.form.places().enumerate().map(value).collect()
    }
}

fn float_sum(words: &[i128]) -> f64 {
    match (words[0], words[1]) {
        (0, 0) => Whole::new(&words[2..]).to_f64(),
        (_, 0) => f64::INFINITY,
        (0, _) => f64::NEG_INFINITY,
        _ => f64::NAN,
    }
}

/// An integer of any size.
struct Whole {
    is_negative: bool,
    /// The magnitude's bits, least first, up to the highest that is set.
    bits: Vec<bool>,
}

impl Whole {
    fn new(digits: &[i128]) -> Self {
        let carried = |sign: i128| {
            let (mut bits, mut carry) = (Vec::new(), 0);
            // Four more digits use up any carry, and leave its sign.
            for digit in digits.iter().chain(&[0; 4]) {
                carry += sign * digit;
                bits.extend((0..32).map(|bit| carry >> bit & 1 == 1));
                carry >>= 32;
            }
            (carry < 0, bits)
        };
        let (is_negative, bits) = carried(1);
        let mut bits = if is_negative { carried(-1).1 } else { bits };
        bits.truncate(bits.iter().rposition(|&bit| bit).map_or(0, |highest| highest + 1));
        Self { is_negative, bits }
    }

    fn to_i128(&self) -> Option<i128> {
        let magnitude = (self.bits.len() <= 128).then(|| number(&self.bits))?;
        match self.is_negative {
            true => 0i128.checked_sub_unsigned(magnitude),
            false => magnitude.try_into().ok(),
        }
    }

    /// The nearest float to this many times 2⁻¹⁰⁷⁴, with ties to even.
    fn to_f64(&self) -> f64 {
        let (dropped, kept) = self.bits.split_at(self.bits.len().saturating_sub(53));
        let rounds_up = matches!(dropped, [below @ .., true] if kept[0] || below.contains(&true));
        // The mantissa's leading one, and any carry out of it, add to the exponent.
        let bits = ((dropped.len() as u64) << 52) + number(kept) as u64 + u64::from(rounds_up);
        let magnitude = f64::from_bits(bits.min(f64::INFINITY.to_bits()));
        if self.is_negative { -magnitude } else { magnitude }
    }
}

fn number(bits: &[bool]) -> u128 {
    bits.iter().rev().fold(0, |number, &bit| number << 1 | u128::from(bit))
}
