//! "A block": from bytes to values.

use super::{
    super::{Bytes, require},
    Coded, Reals, Tiles,
    reals::INFINITIES,
};
use crate::array::tests::truncate;

/// A block's values in row-major order, or `None` if it breaks the format.
pub fn decode_block(reals: &Reals, tiles: &Tiles, block: &[u8]) -> Option<Vec<u64>> {
    let (size, n_values, w) = (block.len() / 4, tiles.places.len(), reals.w());
    let mut bytes = Bytes(block);
    if size == reals.r(n_values) {
        (0..n_values).map(|_| bytes.number(reals.dtype.size())).collect()
    } else if size == 0 {
        Some(vec![reals.empty(); n_values])
    } else if size == w {
        Some(vec![bytes.number(reals.dtype.size())?; n_values])
    } else {
        require((w + 1..=2048 * w).contains(&size) && size < reals.r(n_values))?;
        let values = decode_coded(reals, tiles, &Coded::read(block, w)?)?;
        Some(tiles.places.iter().map(|&at| values[at]).collect())
    }
}

/// The value at each place.
fn decode_coded(reals: &Reals, tiles: &Tiles, block: &Coded) -> Option<Vec<u64>> {
    let order = tiles.order_of_values();
    let results = tiles.inverse(&block.coefficients.integers(&tiles.order_of_coefficients())?);
    let corrections = block.corrections.integers(&order)?;
    let mut values = vec![0; 4096];
    for &at in &tiles.places {
        values[at] = corrected(reals, block, value(reals, block, results[at]), corrections[at]);
    }
    for (bits, flips) in &block.masks {
        let flips = flips.integers(&order)?;
        for group in &order {
            let mut is_masked = false;
            for &at in group {
                is_masked ^= flips[at] != 0;
                if is_masked {
                    values[at] = truncate(reals.dtype, *bits);
                }
            }
        }
    }
    Some(values)
}

/// Step 2.
pub fn value(reals: &Reals, block: &Coded, r: f32) -> u64 {
    let n = if reals.w() == 2 { block.offset as f64 } else { (block.offset as f32).into() };
    let x = reals.fma(r.into(), reals.step(block.number_of_t), reals.real(n * reals.u) + 0.0);
    reals.narrow(x, limits(reals, block))
}

/// Step 3.
pub fn corrected(reals: &Reals, block: &Coded, v: u64, c: i32) -> u64 {
    if c == 0 {
        return v;
    }
    let (h, p) = reals.half_and_pitch(block.fine);
    let n_pitches = c as f32 + h.copysign(c as f32);
    reals.narrow(reals.fma(n_pitches.into(), p, reals.dtype.value_of(v)), limits(reals, block))
}

fn limits(reals: &Reals, block: &Coded) -> [f64; 2] {
    let [low, high] = if block.clamp { reals.limits } else { INFINITIES };
    [if block.floor && low < 0.0 { 0.0 } else { low }, high]
}
