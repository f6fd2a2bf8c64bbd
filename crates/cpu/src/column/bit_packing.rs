//! A bit-packed chunk, as [`Encoding::BitPacked`](warpfuse_plan::column::Encoding) lays it out.
//!
//! Field `f` of every lane lies at the same bits of the same line, and those fields are consecutive
//! rows. So each step shifts whole vectors, and one loop serves every width.

use bytemuck::{Zeroable, cast, pod_read_unaligned};

use super::word::{CHUNK, LINE, Word};
use crate::simd::vectorised;

/// The row that holds field `field` of lane 0.
#[inline(always)]
fn first_row(field: usize) -> usize {
    128 * (field % 8) + 16 * [0, 4, 2, 6, 1, 5, 3, 7][field / 8]
}

/// Unpacks a chunk, whose width is its number of lines.
pub(super) fn unpack<W: Word>(lines: &[[u8; LINE]], rows: &mut [W; CHUNK]) {
    match lines {
        [] => rows.fill(W::zeroed()),
        _ => vectorised!(_ => unpack_fields(lines, rows)),
    }
}

/// A function of its own, because the compiler knows that reference arguments do not overlap, and
/// can then vectorise the loop.
#[inline(always)]
fn unpack_fields<W: Word>(lines: &[[u8; LINE]], rows: &mut [W; CHUNK]) {
    let width = lines.len();
    let mask = W::truncate(u64::MAX >> (64 - width));
    for field in 0..W::BITS {
        let (line_idx, shift) = (field * width / W::BITS, field * width % W::BITS);
        let rows = &mut rows[first_row(field)..][..CHUNK / W::BITS];
        let word = |line: &[u8; LINE], lane: usize| -> W {
            pod_read_unaligned(&line[lane * size_of::<W>()..][..size_of::<W>()])
        };
        let low = &lines[line_idx];
        if shift + width <= W::BITS {
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = word(low, lane) >> shift & mask;
            }
        } else {
            let (high, n_low_bits) = (&lines[line_idx + 1], (W::BITS - shift) % W::BITS);
            for (lane, row) in rows.iter_mut().enumerate() {
                *row = (word(low, lane) >> shift | word(high, lane) << n_low_bits) & mask;
            }
        }
    }
}

/// Appends the `width` lines of a chunk whose rows all fit that many bits.
pub(super) fn pack<W: Word>(rows: &[W; CHUNK], width: usize, lines: &mut Vec<[u8; LINE]>) {
    let mut line = W::Line::zeroed();
    vectorised!(_ => for field in 0..W::BITS {
        let (rows, shift) = (&rows[first_row(field)..][..CHUNK / W::BITS], field * width % W::BITS);
        for (word, &row) in line.as_mut().iter_mut().zip(rows) {
            *word = *word | row << shift;
        }
        if shift + width >= W::BITS {
            lines.push(cast(line));
            for (word, &row) in line.as_mut().iter_mut().zip(rows) {
                *word = row >> 1 >> (W::BITS - 1 - shift);
            }
        }
    });
}
