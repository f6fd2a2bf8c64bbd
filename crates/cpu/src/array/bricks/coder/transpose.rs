//! Transposes the 32 × 32 bits of every brick at once: slots become planes, and planes slots.
//!
//! A transpose is five exchanges, in any order, each of which swaps one bit of the row's number
//! with the same bit of the bit's number. With few planes, `reorder` has done the widest exchanges
//! by folding the rows.

use std::iter::zip;

use crate::{
    array::bricks::geometry::{Matrix, Row},
    simd::vectorised,
};

/// Turns the rows that `reorder` made of words of `n_planes` bits into a row for each plane. The
/// other rows are left with no meaning.
pub(super) fn to_planes(matrix: &mut Matrix, n_planes: usize) {
    vectorised!(_ => {
        if n_planes > 16 { exchange::<16>(matrix) }
        if n_planes > 8 { exchange::<8>(rows(matrix, n_planes, 16)) }
        exchange_in_bytes(rows(matrix, n_planes, 8));
    });
}

/// The inverse of [`to_planes`], for 8, 16 or 32 planes.
pub(super) fn to_slots(planes: &mut [Row]) {
    vectorised!(_ => {
        exchange_in_bytes(planes);
        exchange::<8>(planes);
        exchange::<16>(planes);
    });
}

/// The whole groups of `group_len` rows that hold the planes.
#[inline(always)]
fn rows(matrix: &mut Matrix, n_planes: usize, group_len: usize) -> &mut [Row] {
    &mut matrix[..n_planes.next_multiple_of(group_len)]
}

/// The bits whose number has bit `distance` clear.
const fn low_bits(distance: usize) -> u32 {
    u32::MAX / ((1 << distance) + 1)
}

#[inline(always)]
fn swap_bits(low: u32, high: u32, distance: usize) -> (u32, u32) {
    let mask = low_bits(distance);
    (low & mask | high << distance & !mask, low >> distance & mask | high & !mask)
}

#[inline(always)]
fn exchange<const DISTANCE: usize>(rows: &mut [Row]) {
    for group in rows.chunks_exact_mut(2 * DISTANCE) {
        let (low, high) = group.split_at_mut(DISTANCE);
        for (low, high) in zip(low.as_flattened_mut(), high.as_flattened_mut()) {
            (*low, *high) = swap_bits(*low, *high, DISTANCE);
        }
    }
}

/// The three narrowest exchanges, on eight rows at a time so that they stay in registers.
#[inline(always)]
fn exchange_in_bytes(rows: &mut [Row]) {
    for group in rows.as_chunks_mut::<8>().0 {
        for brick_idx in 0..group[0].len() {
            let mut words = [0; 8];
            for (word, row) in zip(&mut words, &*group) {
                *word = row[brick_idx];
            }
            for (distance, lows) in [(4, [0, 1, 2, 3]), (2, [0, 1, 4, 5]), (1, [0, 2, 4, 6])] {
                for low in lows {
                    let high = low + distance;
                    (words[low], words[high]) = swap_bits(words[low], words[high], distance);
                }
            }
            for (word, row) in zip(words, &mut *group) {
                row[brick_idx] = word;
            }
        }
    }
}
