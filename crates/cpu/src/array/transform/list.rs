//! Lists of integers that are mostly zero: a dense start, then a gap and a value for each non-zero.
//!
//! ```text
//! | dense runs | sparse entries | round | round | …
//! round: | each run's parameters | each entry's low bits | each entry's quotients, in unary |
//! ```

use std::iter::zip;

use fearless_simd::{i32x8, prelude::*};
use warpfuse_plan::transform::*;

use super::geometry::Order;
use super::stream::{Sink, Source};
use crate::array::words::Fault;
use crate::simd::{WIDTH, load, vectorised};

const MAX_RUNS: usize = COEFFICIENT_ROUND / RUN_LEN;
/// Room for two quotients an entry, and for those that share a window with the last.
const MAX_ENDS: usize = 4 * COEFFICIENT_ROUND;

/// The Rice parameters of a run.
#[derive(Clone, Copy, Default)]
struct Run {
    is_sparse: bool,
    gap_bits: u32,
    /// The low bits of a value. In a sparse run, 0 stands for 1, and for values of only ±1.
    mode: u32,
}

impl Run {
    #[inline(always)]
    fn value_bits(self) -> u32 {
        self.mode.max(self.is_sparse.into())
    }

    #[inline(always)]
    fn has_value_quotients(self) -> bool {
        self.mode != 0 || !self.is_sparse
    }
}

/// Maps 0, −1, 1, −2, … to 0, 1, 2, 3, ….
#[inline(always)]
fn zigzag(integer: i32) -> u32 {
    (integer << 1 ^ integer >> 31) as u32
}

/// The greatest k for which `divisor` × 2^k is at most `dividend`, or else 0.
#[inline(always)]
pub(super) fn log2_of_ratio(dividend: u32, divisor: u32) -> u32 {
    (dividend / divisor).max(1).ilog2()
}

/// Writes lists on one thread.
pub(super) struct ListWriter {
    /// The list to write, by position. It must be 0 past the block's positions.
    pub integers: [i32; BLOCK_LEN],
    gaps: [u32; BLOCK_LEN],
    codes: [u32; BLOCK_LEN],
}

impl ListWriter {
    pub fn new() -> Self {
        Self { integers: [0; _], gaps: [0; _], codes: [0; _] }
    }

    /// Writes the integers, and leaves them all 0. Fails if that passes `max_bits`, or a round has too
    /// many bits of quotients.
    pub fn write(&mut self, order: &Order, sink: &mut Sink, max_bits: usize) -> Option<()> {
        vectorised!(simd => {
            let (n_dense, n_entries) = self.find_entries(simd, &order.group_lens);
            sink.put_number((n_dense / RUN_LEN) as u64, COUNT_WIDTH_BITS);
            sink.put_number((n_entries - n_dense) as u64, COUNT_WIDTH_BITS);
            let rounds = zip(self.gaps[..n_entries].chunks(order.round_len), self.codes[..n_entries].chunks(order.round_len));
            for (idx, (gaps, codes)) in rounds.enumerate() {
                let n_dense_runs = n_dense.saturating_sub(idx * order.round_len) / RUN_LEN;
                let n_unary_bits = write_round(gaps, codes, n_dense_runs, sink);
                if n_unary_bits > UNARY_BITS * order.round_len || sink.len > max_bits {
                    return None;
                }
            }
            Some(())
        })
    }

    /// Fills in the gaps and the codes. Returns the number of dense entries, and of all.
    #[inline(always)]
    fn find_entries<S: Simd>(&mut self, simd: S, group_lens: &[u8]) -> (usize, usize) {
        let mut non_zeros = [0u64; BLOCK_LEN / 64 + 1];
        for (mask, integers) in zip(&mut non_zeros, self.integers.as_chunks::<64>().0) {
            for at in (0..64).step_by(WIDTH) {
                *mask |=
                    (load::<S, i32x8<S>>(simd, integers, at).simd_eq(0).to_bitmask() ^ 0xff) << at;
            }
        }
        let (mut at, mut n_dense) = (0, 0);
        for len in group_lens.iter().map(|&len| usize::from(len)) {
            let window = u128::from(non_zeros[at / 64])
                | u128::from(non_zeros[(at / 64 + 1).min(BLOCK_LEN / 64)]) << 64;
            let count = ((window >> (at % 64)) as u64 & !(!0 << len)).count_ones() as usize;
            n_dense += if count * RUN_LEN >= len * MIN_DENSE { len } else { 0 };
            at += len;
        }
        n_dense -= n_dense % RUN_LEN;

        self.gaps[..n_dense].fill(0);
        for (code, integer) in zip(&mut self.codes, &mut self.integers[..n_dense]) {
            *code = zigzag(*integer);
            *integer = 0;
        }
        let (mut n_entries, mut next) = (n_dense, n_dense);
        for (idx, &mask) in non_zeros.iter().enumerate().skip(n_dense / 64) {
            let mut mask = mask & !0 << n_dense.saturating_sub(64 * idx);
            while mask != 0 {
                let position = (64 * idx + mask.trailing_zeros() as usize) % BLOCK_LEN;
                let integer = std::mem::take(&mut self.integers[position]);
                self.gaps[n_entries % BLOCK_LEN] = (position - next) as u32;
                self.codes[n_entries % BLOCK_LEN] = zigzag(integer) - 1;
                (n_entries, next, mask) = (n_entries + 1, position + 1, mask & (mask - 1));
            }
        }
        (n_dense, n_entries)
    }
}

/// Returns the bits that its quotients take.
#[inline(always)]
fn write_round(gaps: &[u32], codes: &[u32], n_dense_runs: usize, sink: &mut Sink) -> usize {
    let entries = || zip(gaps.chunks(RUN_LEN), codes.chunks(RUN_LEN));
    let mut runs = [Run::default(); MAX_RUNS];
    for (idx, (run, (gaps, codes))) in zip(&mut runs, entries()).enumerate() {
        let len = codes.len() as u32;
        let parameter = |numbers: &[u32]| log2_of_ratio(numbers.iter().sum::<u32>() + len / 2, len);
        *run = Run {
            is_sparse: idx >= n_dense_runs,
            gap_bits: 0,
            mode: parameter(codes).min(MAX_MODE),
        };
        if run.is_sparse {
            run.gap_bits = parameter(gaps).min((1 << GAP_BITS) - 1);
            run.mode =
                if codes.iter().fold(0, |any, code| any | code) < 2 { 0 } else { run.mode.max(1) };
        }
        sink.put(
            (run.mode | run.gap_bits << MODE_BITS).into(),
            MODE_BITS + GAP_BITS * u32::from(run.is_sparse),
        );
    }
    for (run, (gaps, codes)) in zip(runs, entries()) {
        let (gap_bits, value_bits) = (run.gap_bits, run.value_bits());
        for (gap, code) in zip(gaps, codes) {
            let low = gap & !(!0 << gap_bits) | (code & !(!0 << value_bits)) << gap_bits;
            sink.put(low.into(), gap_bits + value_bits);
        }
    }
    let start = sink.len;
    for (run, (gaps, codes)) in zip(runs, entries()) {
        for (gap, code) in zip(gaps, codes) {
            if run.is_sparse {
                sink.put_unary(gap >> run.gap_bits);
            }
            if run.has_value_quotients() {
                sink.put_unary(code >> run.mode);
            }
        }
    }
    sink.len - start
}

/// Reads a list, and calls `put(place, integer)` for each entry.
#[inline(always)]
pub(super) fn read_list(
    source: &mut Source,
    order: &Order,
    mut put: impl FnMut(usize, i32),
) -> Result<(), Fault> {
    let n_dense = RUN_LEN * source.take_number(COUNT_WIDTH_BITS) as usize;
    let n_entries = n_dense + source.take_number(COUNT_WIDTH_BITS) as usize;
    let mut next = 0;
    for first in (0..n_entries).step_by(order.round_len) {
        let lens = || {
            (first..n_entries.min(first + order.round_len))
                .step_by(RUN_LEN)
                .map(|at| (n_entries - at).min(RUN_LEN))
        };
        let (mut runs, mut n_low_bits, mut n_quotients) = ([Run::default(); MAX_RUNS], 0, 0);
        for (idx, (run, len)) in zip(&mut runs, lens()).enumerate() {
            let (is_sparse, mode) = (first + idx * RUN_LEN >= n_dense, source.take(MODE_BITS));
            if mode > MAX_MODE {
                return Err(Fault::Mode { mode, limit: MAX_MODE });
            }
            *run = Run { is_sparse, gap_bits: source.take(GAP_BITS * u32::from(is_sparse)), mode };
            n_low_bits += len * (run.gap_bits + run.value_bits()) as usize;
            n_quotients += len * (usize::from(is_sparse) + usize::from(run.has_value_quotients()));
        }
        let mut low = *source;
        source.at += n_low_bits;
        let ends = read_unary(source, n_quotients, UNARY_BITS * order.round_len)?;
        let mut taken = 0;
        for (run, len) in zip(runs, lens()) {
            let (gap_bits, value_bits) = (run.gap_bits, run.value_bits());
            let mut quotient = || {
                taken += 1;
                u32::from(ends[taken % ends.len()] - ends[(taken - 1) % ends.len()] - 1)
            };
            for _ in 0..len {
                let bits = low.take(gap_bits + value_bits);
                let code = if run.is_sparse {
                    next += (quotient() << gap_bits | bits & !(!0 << gap_bits)) as usize;
                    let high = if run.mode == 0 { 0 } else { quotient() << value_bits };
                    (high | bits >> gap_bits).wrapping_add(1)
                } else {
                    quotient() << value_bits | bits
                };
                let place = order.places.get(next).ok_or(Fault::Excess("positions in a list"))?;
                put(
                    usize::from(*place) % BLOCK_LEN,
                    (code >> 1 ^ (code & 1).wrapping_neg()) as i32,
                );
                next += 1;
            }
        }
    }
    source.check("lists")
}

/// Takes `n_quotients`, and gives 0 and then the number of bits up to the end of each.
#[inline(always)]
fn read_unary(
    source: &mut Source,
    n_quotients: usize,
    max_bits: usize,
) -> Result<[u16; MAX_ENDS], Fault> {
    let (mut ends, mut n_found, start) = ([0; MAX_ENDS], 0, source.at);
    while n_found < n_quotients && source.at - start < max_bits {
        let (mut window, before) = (source.peek() & !(!0 << 48), (source.at - start) as u16);
        let count = window.count_ones() as usize;
        // Taking eight at a time, whether or not they are there, keeps the branches predictable.
        for eight in ends[n_found + 1..].as_chunks_mut::<8>().0.iter_mut().take(count.div_ceil(8)) {
            for end in eight {
                *end = before + window.trailing_zeros() as u16 + 1;
                window &= window.wrapping_sub(1);
            }
        }
        (n_found, source.at) = (n_found + count, source.at + 48);
    }
    if n_found < n_quotients || usize::from(ends[n_quotients]) > max_bits {
        return Err(Fault::Unary("too few ones"));
    }
    source.at = start + usize::from(ends[n_quotients]);
    source.check("lists").map(|()| ends)
}
