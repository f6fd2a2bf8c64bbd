//! Adds the selected rows of a chunk to the words of an accumulator.
//! [`warpfuse_plan::query::totals`] says what those words mean.

use warpfuse_plan::query::{key, to_f64};

use super::input::Input;

/// Raises `word` to each key, with the bits of `flip` turned over.
pub(super) fn raise(word: &mut u64, input: &Input, rows: &[usize], flip: u64) {
    let keys = rows.iter().map(|&row| (key(input.ty, input.rows[row]) ^ flip) & input.ty.mask());
    *word = keys.fold(*word, u64::max);
}

/// Adds the products of one or two integer operands.
pub(super) fn add_exactly(digits: &mut [u64], operands: &[&Input], rows: &[usize]) {
    // A product is summed as two halves of 64 bits. It is below 2^128, or below 2^127 in magnitude
    // if an operand is signed.
    let is_signed = operands.iter().any(|input| input.ty.is_signed());
    let (mut low, mut high) = (0i128, 0i128);
    for &row in rows {
        let term = operands.iter().fold(1i128, |term, input| term.wrapping_mul(input.integer(row)));
        low += i128::from(term as u64);
        high += if is_signed { term >> 64 } else { (term.cast_unsigned() >> 64).cast_signed() };
    }
    high += low >> 64;
    let parts = [low, low >> 32, high, high >> 32].map(|part| i64::from(part as u32));
    for (digit, part) in digits.iter_mut().zip(parts.into_iter().chain([(high >> 64) as i64])) {
        *digit = digit.wrapping_add_signed(part);
    }
}

/// Sums the products of one or two operands in the order that a warp does, and adds that exactly.
pub(super) fn add_floats(words: &mut [u64], operands: &[&Input], rows: &[usize]) {
    let mut lanes = [0f64; 32];
    for &row in rows {
        lanes[row / 4 % 32] +=
            operands.iter().map(|input| to_f64(input.ty, input.rows[row])).product::<f64>();
    }
    for distance in [16, 8, 4, 2, 1] {
        (0..distance).for_each(|lane| lanes[lane] += lanes[lane + distance]);
    }

    let sum = lanes[0];
    if !sum.is_finite() {
        words[0] += u64::from(sum != f64::NEG_INFINITY);
        words[1] += u64::from(sum != f64::INFINITY);
        return;
    }
    let magnitude = sum.abs().to_bits();
    let position = (magnitude >> 52).saturating_sub(1);
    let shifted = u128::from(magnitude - (position << 52)) << (position % 32);
    for (at, digit) in words[2 + position as usize / 32..][..3].iter_mut().enumerate() {
        let part = i64::from((shifted >> (32 * at)) as u32);
        *digit = digit.wrapping_add_signed(if sum < 0.0 { -part } else { part });
    }
}
