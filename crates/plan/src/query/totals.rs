//! What a query accumulates: words that start at zero, and are only added to or raised. Neither
//! depends on order, so nor does any result.
//!
//! The first word counts the selected rows. Each aggregate then has a count of its rows, and:
//!
//! | Aggregate | Words |
//! | --- | --- |
//! | An exact sum | Its digits |
//! | A sum of 128-bit integers | Two exact sums: of their low halves, and then of their high halves |
//! | A float sum | Whether any chunk's sum was +inf or NaN; the same for -inf; then the digits of the exact total of the other chunks' sums, in units of 2⁻¹⁰⁷⁴ |
//! | A maximum | The greatest key |
//! | A minimum | The greatest complement of a key |
//!
//! Digits are in base 2³², least first. Each is a signed word, so carries can wait until the end.

use std::ops::Range;

use num_bigint::{BigInt, Sign};

use super::{Form, Scalar, keys};

/// The digits of an exact sum: four for a product of 128 bits, and one for their carries.
const EXACT_DIGITS: usize = 5;
/// The digits that span every finite `f64`.
const FLOAT_DIGITS: usize = 66;

/// The words of any number of queries of one form, put together.
#[derive(Clone, Debug)]
pub struct Totals {
    form: Form,
    words: Vec<i128>,
}

/// The words of the totals that make one aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Accumulator {
    /// How rows go into the words.
    pub fold: Fold,
    /// The inputs that it reads. If there are two, a row's term is their product.
    pub operands: Vec<usize>,
    /// The word that counts its rows, and then those of the fold.
    pub words: Range<usize>,
}

/// How an accumulator takes in rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the module describes each")]
pub enum Fold {
    ExactSum,
    HighSum,
    FloatSum,
    Max,
    Min,
}

impl Form {
    /// Adds an accumulator, whose words follow those of the others.
    pub(super) fn accumulate(&mut self, fold: Fold, operands: Vec<usize>) {
        let n_words = match fold {
            Fold::Min | Fold::Max => 1,
            Fold::ExactSum | Fold::HighSum => EXACT_DIGITS,
            Fold::FloatSum => 2 + FLOAT_DIGITS,
        };
        let start = self.accumulators.last().map_or(1, |last| last.words.end);
        self.accumulators.push(Accumulator { fold, operands, words: start..start + 1 + n_words });
    }

    /// The words in one copy of the totals. Copies do not share a cache line.
    pub fn n_words(&self) -> usize {
        self.accumulators.last().map_or(1, |last| last.words.end).next_multiple_of(16)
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
            for Accumulator { fold, words, .. } in &self.form.accumulators {
                for at in words.clone() {
                    let (total, word) = (self.words[at], copy[at]);
                    self.words[at] = match fold {
                        _ if at == words.start => total + i128::from(word),
                        Fold::Min | Fold::Max => total.max(word.into()),
                        Fold::ExactSum | Fold::HighSum | Fold::FloatSum => {
                            total + i128::from(word.cast_signed())
                        }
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
        let words_of = |accumulator: &Accumulator| &self.words[accumulator.words.clone()][1..];
        let aggregates = self.form.accumulators.chunk_by(|_, next| next.fold == Fold::HighSum);
        let value = |(idx, parts): (usize, &[Accumulator])| {
            let (Accumulator { fold, operands, words: place }, words) =
                (&parts[0], words_of(&parts[0]));
            let of_key = |key| keys::value(self.form.inputs[operands[0]].ty(), key);
            Ok(Some(match fold {
                _ if self.words[place.start] == 0 => return Ok(None),
                Fold::Min => of_key(!(words[0] as u64)),
                Fold::Max => of_key(words[0] as u64),
                Fold::FloatSum => Scalar::Float(float_sum(words)),
                Fold::ExactSum | Fold::HighSum => {
                    let halves = parts.iter().map(|part| whole(words_of(part)));
                    let sum = halves.rfold(BigInt::ZERO, |high, low| (high << 64) + low);
                    Scalar::Int(sum.try_into().or(Err(idx))?)
                }
            }))
        };
        aggregates.enumerate().map(value).collect()
    }
}

fn float_sum(words: &[i128]) -> f64 {
    match (words[0], words[1]) {
        (0, 0) => nearest_float(&whole(&words[2..])),
        (_, 0) => f64::INFINITY,
        (0, _) => f64::NEG_INFINITY,
        _ => f64::NAN,
    }
}

/// The integer that has these digits, with their carries put through.
fn whole(digits: &[i128]) -> BigInt {
    digits.iter().rfold(BigInt::ZERO, |higher, &digit| (higher << 32) + digit)
}

/// The nearest float to `units` times 2⁻¹⁰⁷⁴, with ties to even.
fn nearest_float(units: &BigInt) -> f64 {
    let (magnitude, n_dropped) = (units.magnitude(), units.bits().saturating_sub(53));
    let kept = (magnitude >> n_dropped).iter_u64_digits().next().unwrap_or(0);
    let is_tie = magnitude.trailing_zeros() == n_dropped.checked_sub(1);
    let rounds_up = n_dropped > 0 && magnitude.bit(n_dropped - 1) && (kept % 2 == 1 || !is_tie);
    // The mantissa's leading one, and any carry out of it, add to the exponent.
    let bits = (n_dropped << 52) + kept + u64::from(rounds_up);
    let float = f64::from_bits(bits.min(f64::INFINITY.to_bits()));
    if units.sign() == Sign::Minus { -float } else { float }
}
