//! Registers ↔ shared memory with `ldmatrix` and `stmatrix`, which move 1, 2 or 4 matrices of 8 × 8
//! 16-bit elements. A row is 16 contiguous bytes, and lane `8 * m + r` points to row `r` of matrix
//! `m`. Each lane holds a pair of elements of each matrix:
//!
//! ```text
//!              row                      column
//! plain        lane / 4                 2 * (lane % 4) + half
//! transposed   2 * (lane % 4) + half    lane / 4
//! ```
//!
//! So the variant cuts the lane's index into bits and looks for three, among those and the pair's,
//! that step through memory by 1, 2 and 4 elements. The other three then pick the row.

use super::between;
use crate::copy::check::{Checked, SRC};
use crate::copy::digit::{Digit, Digits, Step, count, merge};
use crate::copy::partition::{Method, Partition};
use crate::copy::{Decline, Space, WARP_THREADS};

const ROW_ELEMENTS: u32 = 8;
const ROW_BYTES: u32 = 16;
const MAX_MATRICES: u32 = 4;

pub(super) fn partition(copy: &Checked) -> Result<Partition, Decline> {
    let shared = between(copy, Space::Shared, &[Space::Registers])?;
    let Digits { threads, free } = Digits::of(copy)?;
    check_instruction(copy, shared, count(&threads))?;

    let (mut warps, mut outer) = (merge(threads), merge(free));
    let fragment = Fragment::take(&mut warps, &mut outer, shared).ok_or(Decline::NotFragments)?;
    check_rows(copy, fragment.rows.iter().chain(&warps).chain(&outer))?;

    let matrices: Vec<_> =
        (0..MAX_MATRICES.ilog2()).map_while(|_| take_bit(&mut outer, |_| true)).collect();
    // With fewer than four matrices, the spare lanes repeat the addresses of the first.
    let spare = Digit { extent: MAX_MATRICES / count(&matrices), ..Digit::default() };
    Ok(Partition::even(
        Method::Matrices { transposed: fragment.transposed },
        outer,
        merge([&fragment.rows[..], &matrices, &[spare], &warps].concat()),
        [&[fragment.half][..], &matrices].concat(),
    ))
}

fn check_instruction(copy: &Checked, shared: usize, n_threads: u32) -> Result<(), Decline> {
    let (instruction, needed_sm) = if shared == SRC { ("ldmatrix", 75) } else { ("stmatrix", 90) };
    if copy.element.n_bytes() != 2 {
        Err(Decline::ElementWidth(copy.element))
    } else if copy.sm < needed_sm {
        Err(Decline::Target { instruction, needed_sm, target_sm: copy.sm })
    } else if copy.edge.is_some() {
        Err(Decline::RuntimeExtents)
    } else if !n_threads.is_multiple_of(WARP_THREADS) {
        Err(Decline::PartialWarp { n_threads })
    } else {
        Ok(())
    }
}

/// `digits` are all those that lead from one row to another.
fn check_rows<'a>(
    copy: &Checked,
    digits: impl Iterator<Item = &'a Digit> + Clone,
) -> Result<(), Decline> {
    for (at, memory) in copy.memories() {
        let steps_by_rows = digits.clone().all(|d| d.steps[at].is_multiple_of(ROW_ELEMENTS));
        if memory.align_bytes < ROW_BYTES || !steps_by_rows {
            return Err(Decline::MisalignedRows);
        }
        if let Some(chunk_bytes @ ..ROW_BYTES) = memory.swizzle.map(|s| s.chunk_bytes()) {
            return Err(Decline::SwizzleBreaksRows { chunk_bytes });
        }
    }
    Ok(())
}

/// The bits that span one matrix, apart from its columns.
struct Fragment {
    transposed: bool,
    /// Picks one element of a lane's pair.
    half: Digit,
    rows: [Digit; 3],
}

impl Fragment {
    /// Removes the lane's bits from `threads` and the pair's from `free`.
    fn take(threads: &mut Vec<Digit>, free: &mut Vec<Digit>, shared: usize) -> Option<Self> {
        let mut lane = [Digit::default(); WARP_THREADS.ilog2() as usize];
        for bit in &mut lane {
            *bit = threads.first_mut().filter(|digit| digit.extent % 2 == 0)?.take(2);
            threads.retain(|digit| digit.extent > 1);
        }
        let [l0, l1, l2, l3, l4] = lane;
        let steps_by = |digit: &Digit, n: u32| digit.steps[shared] == Step::fixed(n);
        if steps_by(&l0, 2) && steps_by(&l1, 4) {
            let half = take_bit(free, |digit| steps_by(digit, 1))?;
            Some(Self { transposed: false, half, rows: [l2, l3, l4] })
        } else if steps_by(&l2, 1) && steps_by(&l3, 2) && steps_by(&l4, 4) {
            let half = take_bit(free, |_| true)?;
            Some(Self { transposed: true, half, rows: [half, l0, l1] })
        } else {
            None
        }
    }
}

/// Cuts the lowest bit off the first digit that has one and is `wanted`.
fn take_bit(digits: &mut Vec<Digit>, wanted: impl Fn(&Digit) -> bool) -> Option<Digit> {
    let bit = digits.iter_mut().find(|digit| digit.extent % 2 == 0 && wanted(digit))?.take(2);
    digits.retain(|digit| digit.extent > 1);
    Some(bit)
}
