//! "Forms" and "Packed blocks", and how they are chosen.

use std::iter::zip;

use warpfuse_plan::DType;

use super::{Blocks, Grid, require};
use crate::array::tests::{has_magnitudes, m_and_x, nearest, sign_bit, truncate};

/// Whole numbers are below this.
fn limit(dtype: DType) -> i128 {
    1 << (m_and_x(dtype).0 + i32::from(dtype.size() == 2))
}

fn common_zeros(numbers: impl IntoIterator<Item = i128>) -> u32 {
    numbers.into_iter().filter(|&n| n != 0).map(i128::trailing_zeros).min().unwrap_or(0)
}

/// Changes the codes to their form, and returns it.
pub fn take_form(grid: &Grid, codes: &mut [i128]) -> u32 {
    let dtype = grid.dtype;
    let magnitude = |c: i128| if c < 0 && has_magnitudes(dtype) { -c - 1 } else { c };
    let (mut s, mut g, m) =
        (common_zeros(codes.iter().map(|&c| magnitude(c))), 0, m_and_x(dtype).0 as u32);
    if dtype.is_float() {
        let exponents = codes.iter().map(|&c| magnitude(c) >> m).filter(|&exponent| exponent != 0);
        (s, g) = (s.min(m), exponents.min().map_or(0, |least| least - 1));
    }
    if codes.iter().all(|&c| c == codes[0]) {
        return 0;
    }
    let values = Vec::from_iter(codes.iter().map(|&c| dtype.value_of(grid.value(c))));
    if s > 0
        && dtype.is_float()
        && values.iter().all(|x| x.fract() == 0.0 && x.abs() < limit(dtype) as f64)
    {
        let t = common_zeros(values.iter().map(|&x| x as i128));
        let vote = |&x: &f64| match (x.abs() as i128).checked_ilog2() {
            Some(e) => (e + s) as i32 - m_and_x(dtype).0 - t as i32,
            None => -8,
        };
        if values.iter().map(vote).sum::<i32>() <= 0 {
            let has_negative_zero = codes.contains(&-1);
            for (c, x) in zip(codes, values) {
                *c = (x as i128 >> t) - i128::from(has_negative_zero && x.is_sign_negative());
            }
            return t | 1 << 6 | u32::from(has_negative_zero) << 7;
        }
    }
    for c in codes {
        let toward_zero = if magnitude(*c) >> m == 0 { 0 } else { c.signum() * (g << m) };
        *c = (*c - toward_zero) >> s;
    }
    s | (g as u32) << 8
}

/// The value of a code, or `None` if the form is not allowed.
pub fn undo_form(grid: &Grid, form: usize, c: i128, value_of: impl Fn(i128) -> u64) -> Option<u64> {
    let (dtype, s, flags, g) = (grid.dtype, form & 63, form >> 6 & 3, form as i128 >> 8);
    require(s < 32 * grid.w() && (dtype.is_float() || form >> 6 == 0))?;
    require(flags != 2 && g < if flags == 0 { 2048 } else { 1 })?;
    let is_flipped = c < 0 && has_magnitudes(dtype);
    let m = match if is_flipped { -c - i128::from(flags != 1) } else { c } << s {
        m if flags == 0 => m,
        n => nearest(dtype, (n % limit(dtype)) as f64).into(),
    };
    let (x, mantissa_bits) =
        (value_of(grid.wrap(if is_flipped { -m - 1 } else { m })), m_and_x(dtype).0);
    let is_normal = (x & !sign_bit(dtype)) >> mantissa_bits != 0;
    Some(truncate(dtype, x.wrapping_add(if is_normal { (g as u64) << mantissa_bits } else { 0 })))
}

pub fn marker(dtype: DType, values: &[Option<u64>]) -> Option<u64> {
    let (size, values) = (|x: u64| x & !sign_bit(dtype), values.iter().flatten().copied());
    let peak = values.clone().max_by_key(|&x| size(x)).filter(|_| dtype.is_float())?;
    let mut others = values.filter(|&x| x != peak);
    let is_far_below = |x: u64| (size(x) >> m_and_x(dtype).0) + 4 <= size(peak) >> m_and_x(dtype).0;
    (others.clone().all(is_far_below) && others.any(|x| size(x) != 0)).then_some(peak)
}

/// The bits of the zeros that a block has, 0 before −0.
pub fn zeros(dtype: DType, values: &[Option<u64>]) -> Vec<u64> {
    let zeros = [Some(0), has_magnitudes(dtype).then(|| sign_bit(dtype))];
    zeros.into_iter().filter(|zero| values.contains(zero)).flatten().collect()
}

/// H, X and B.
fn count(blocks: &Blocks, is_hole: &dyn Fn(usize) -> bool) -> [usize; 3] {
    let counts = blocks.bricks.iter().map(|slots| slots.iter().filter(|&&at| is_hole(at)).count());
    let counts = Vec::from_iter(counts.filter(|&count| count < 32));
    [counts.iter().sum(), counts.iter().filter(|&&count| count > 0).count(), counts.len()]
}

pub fn are_costly(
    blocks: &Blocks,
    dtype: DType,
    is_hole: &dyn Fn(usize) -> bool,
    codes: &[i128],
) -> bool {
    let (flipped, m) = (|&c: &i128| if c < 0 { -c - 1 } else { c }, m_and_x(dtype).0 as u32);
    let s = common_zeros(codes.iter().map(|c| if has_magnitudes(dtype) { flipped(c) } else { *c }));
    let width = 128 - codes.iter().map(flipped).max().unwrap().leading_zeros();
    let precision = if dtype.is_float() { m + 3 - s.min(m) } else { width.saturating_sub(s) };
    let [h, x, b] = count(blocks, is_hole);
    h * precision as usize > 64 * x + 192 * (b - x)
}

pub fn may_pay(blocks: &Blocks, is_hole: &dyn Fn(usize) -> bool, n_words: usize) -> bool {
    let [h, x, b] = count(blocks, is_hole);
    h >= 4 * b && h * n_words > 64 * x * b
}

/// The codes once they have moved up, and the positions that they fill.
pub fn pack(
    blocks: &Blocks,
    is_hole: &dyn Fn(usize) -> bool,
    codes: &[i128],
) -> (Vec<i128>, Vec<bool>) {
    let (order, mut packed, mut is_filled) =
        (blocks.bricks.concat(), codes.to_vec(), vec![false; codes.len()]);
    for (&from, &to) in zip(order.iter().filter(|&&at| !is_hole(at)), &order) {
        (packed[to], is_filled[to]) = (codes[from], true);
    }
    (packed, is_filled)
}
