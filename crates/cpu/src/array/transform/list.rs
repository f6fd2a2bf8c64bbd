//! Lists of integers that are mostly zero: a dense start, then a gap and a value for each non-zero.
//!
//! ```text
//! | dense runs | sparse entries | round | round | …
//! round: | each run's parameters | each entry's low bits | each entry's quotients, in unary |
//! ```

use std::iter::zip;

use fearless_simd::Simd;
use warpfuse_plan::transform::*;

use super::geometry::Order;
use super::stream::{Sink, Source};
use crate::array::words::Fault;
use crate::simd::{non_zeros, set_bits, vectorised};

const MAX_RUNS: usize = COEFFICIENT_ROUND / RUN_LEN;
/// Room for the ends of a round's quotients: two for each entry, and any further ones in the last
/// window of bits that is read.
const MAX_ENDS: usize = 4 * COEFFICIENT_ROUND;

/// The Rice parameters of a run.
#[derive(Clone, Copy, Default)]
struct Run {
    is_sparse: bool,
    gap_bits: u32,
    /// The number of low bits of each value that are stored as they are. In a sparse run, 0 means
    /// that every value is ±1, and takes one low bit and no quotient.
    mode: u32,
}

/// A number for each entry of a run, and then zeros.
type Entries = [u32; RUN_LEN];

impl Run {
    #[inline(always)]
    fn choose(gaps: &Entries, codes: &Entries, len: u32, is_sparse: bool) -> Self {
        let parameter =
            |numbers: &Entries| log2_of_ratio(numbers.iter().sum::<u32>() + len / 2, len);
        let mode = parameter(codes).min(MAX_MODE);
        if !is_sparse {
            return Self { is_sparse, gap_bits: 0, mode };
        }
        let are_units = codes.iter().fold(0, |any, code| any | code) < 2;
        let gap_bits = parameter(gaps).min((1 << GAP_BITS) - 1);
        Self { is_sparse, gap_bits, mode: if are_units { 0 } else { mode.max(1) } }
    }

    #[inline(always)]
    fn write_quotients(self, gaps: &Entries, codes: &Entries, len: u32, sink: &mut Sink) {
        let (has_gap, has_value) =
            (u32::from(self.is_sparse), u32::from(self.has_value_quotients()));
        // An entry that does not fit a word comes out wrong here, but `put_all` then refuses it.
        let (mut ones, mut widths) = ([0; RUN_LEN], [0; RUN_LEN]);
        for i in 0..RUN_LEN {
            let (gap, exists) = (gaps[i] >> self.gap_bits, u32::from((i as u32) < len));
            let last_at = gap + has_gap + (codes[i] >> self.value_bits());
            ones[i] =
                (has_gap & exists).wrapping_shl(gap) | (has_value & exists).wrapping_shl(last_at);
            widths[i] = (last_at + has_value) & exists.wrapping_neg();
        }
        if sink.put_all(&ones, &widths) {
            return;
        }
        for (gap, code) in zip(gaps, codes).take(len as usize) {
            if self.is_sparse {
                sink.put_unary(gap >> self.gap_bits);
            }
            if self.has_value_quotients() {
                sink.put_unary(code >> self.mode);
            }
        }
    }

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

    /// Writes the integers, and leaves them all 0. Fails if that passes `max_bits`, or a round has
    /// too many bits of quotients.
    pub fn write(&mut self, order: &Order, sink: &mut Sink, max_bits: usize) -> Option<()> {
        vectorised!(simd => {
            let (n_dense, n_entries) = self.find_entries(simd, &order.group_lens);
            sink.put_number((n_dense / RUN_LEN) as u64, COUNT_WIDTH_BITS);
            sink.put_number((n_entries - n_dense) as u64, COUNT_WIDTH_BITS);
            for first in (0..n_entries).step_by(order.round_len) {
                let [gaps, codes] = [&self.gaps, &self.codes].map(|all| all[first..].as_chunks().0);
                let len = (n_entries - first).min(order.round_len);
                let n_unary_bits = write_round(gaps, codes, len, n_dense.saturating_sub(first), sink);
                if n_unary_bits > UNARY_BITS * order.round_len || sink.len > max_bits {
                    return None;
                }
            }
            Some(())
        })
    }

    /// Fills in the gaps and the codes, and zeros up to a whole run. Returns the number of dense
    /// entries, and of all.
    #[inline(always)]
    fn find_entries<S: Simd>(&mut self, simd: S, group_lens: &[u8]) -> (usize, usize) {
        let mut masks = [0u64; BLOCK_LEN / 64 + 1];
        for (mask, integers) in zip(&mut masks, self.integers.as_chunks::<64>().0) {
            *mask = non_zeros(simd, bytemuck::cast_ref(integers));
        }
        let is_full =
            |group: u64, len: usize| group.count_ones() as usize * RUN_LEN >= len * MIN_DENSE;
        let (mut at, mut n_dense) = (0, 0);
        for len in group_lens.iter().map(|&len| usize::from(len)) {
            let bytes = &bytemuck::bytes_of(&masks)[at / 8 % (BLOCK_LEN / 8)..];
            let window = u64::from_le_bytes(*bytes.first_chunk().expect("a spare word follows"));
            n_dense += if is_full(window >> (at % 8) & !(!0 << len), len) { len } else { 0 };
            at += len;
        }
        n_dense -= n_dense % RUN_LEN;

        self.gaps[..n_dense].fill(0);
        for (code, integer) in zip(&mut self.codes, &mut self.integers[..n_dense]) {
            *code = zigzag(*integer);
            *integer = 0;
        }
        let (mut n_entries, mut next) = (n_dense, n_dense);
        for (idx, &mask) in masks.iter().enumerate().skip(n_dense / 64) {
            for i in set_bits(mask & !0 << n_dense.saturating_sub(64 * idx)) {
                let position = (64 * idx + i) % BLOCK_LEN;
                let integer = std::mem::take(&mut self.integers[position]);
                self.gaps[n_entries % BLOCK_LEN] = (position - next) as u32;
                self.codes[n_entries % BLOCK_LEN] = zigzag(integer) - 1;
                (n_entries, next) = (n_entries + 1, position + 1);
            }
        }
        let rest_of_run = n_entries..n_entries.next_multiple_of(RUN_LEN);
        self.gaps[rest_of_run.clone()].fill(0);
        self.codes[rest_of_run].fill(0);
        (n_dense, n_entries)
    }
}

/// Writes the first `len` entries. Returns the bits that their quotients take.
#[inline(always)]
fn write_round(
    gaps: &[Entries],
    codes: &[Entries],
    len: usize,
    n_dense: usize,
    sink: &mut Sink,
) -> usize {
    let lens = (0..len).step_by(RUN_LEN).map(|first| (len - first).min(RUN_LEN) as u32);
    let entries = || zip(zip(gaps, codes), lens.clone());
    let mut runs = [Run::default(); MAX_RUNS];
    for (idx, (run, ((gaps, codes), len))) in zip(&mut runs, entries()).enumerate() {
        *run = Run::choose(gaps, codes, len, idx * RUN_LEN >= n_dense);
        let n_bits = MODE_BITS + GAP_BITS * u32::from(run.is_sparse);
        sink.put((run.mode | run.gap_bits << MODE_BITS).into(), n_bits);
    }
    for (run, ((gaps, codes), len)) in zip(runs, entries()) {
        let (gap_bits, value_bits) = (run.gap_bits, run.value_bits());
        let (mut lows, mut widths) = ([0; RUN_LEN], [0; RUN_LEN]);
        for i in 0..RUN_LEN {
            lows[i] = gaps[i] & !(!0 << gap_bits) | (codes[i] & !(!0 << value_bits)) << gap_bits;
            widths[i] = if (i as u32) < len { gap_bits + value_bits } else { 0 };
        }
        if !sink.put_all(&lows, &widths) {
            zip(lows, widths).for_each(|(low, width)| sink.put(low.into(), width));
        }
    }
    let start = sink.len;
    for (run, ((gaps, codes), len)) in zip(runs, entries()) {
        run.write_quotients(gaps, codes, len, sink);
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

/// Reads `n_quotients` unary codes. The result starts with 0, followed by the bit at which each
/// code ends.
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
