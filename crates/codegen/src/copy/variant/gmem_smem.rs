//! Global ↔ shared memory. The tile is walked in the global side's order and dealt out a vector at
//! a time, so that a warp's accesses coalesce.

use super::between;
use crate::copy::check::Checked;
use crate::copy::digit::{Digit, Digits, Step, count, merge};
use crate::copy::partition::{Method, Partition, widest_vector};
use crate::copy::{Decline, Space};

pub(super) fn partition(copy: &Checked) -> Result<Partition, Decline> {
    let global = between(copy, Space::Global, &[Space::Shared])?;
    let mut digits = Digits::of(copy)?.free;
    sort_by_stride(&mut digits, global);
    let (vector, accesses) = widest_vector(copy, digits, &[]);

    let n_accesses = count(&accesses);
    let n_threads = copy.scope.n_threads().min(n_accesses);
    let (outer, threads) = match deal(accesses.clone(), n_threads) {
        Some((outer, threads)) => (outer, Some(threads)),
        None => (accesses, None),
    };
    Ok(Partition { method: Method::Staged, n_threads, n_accesses, outer, threads, vector })
}

/// Run-time strides cannot be compared, so with any of them the order stays row-major, except
/// that an axis known to be contiguous comes first.
fn sort_by_stride(digits: &mut [Digit], side: usize) {
    if digits.iter().all(|digit| digit.steps[side].runtime_axis.is_none()) {
        digits.sort_by_key(|digit| match digit.steps[side].factor {
            0 => i64::MAX,
            stride => stride.abs(),
        });
    } else {
        digits.sort_by_key(|digit| digit.steps[side] != Step::fixed(1));
    }
}

/// Gives the fastest digits to `n_threads` threads, and returns the remaining digits and theirs.
/// Fails if the threads would end part way through a row other than the slowest.
fn deal(mut digits: Vec<Digit>, n_threads: u32) -> Option<(Vec<Digit>, Vec<Digit>)> {
    let n_digits = digits.len();
    let mut threads = Vec::new();
    for (at, digit) in digits.iter_mut().enumerate() {
        let wanted = n_threads / count(&threads);
        if digit.extent % wanted == 0 || at + 1 == n_digits {
            threads.push(digit.take(wanted));
        } else if wanted.is_multiple_of(digit.extent) {
            threads.push(digit.take(digit.extent));
        } else {
            return None;
        }
    }
    Some((merge(digits), merge(threads)))
}
