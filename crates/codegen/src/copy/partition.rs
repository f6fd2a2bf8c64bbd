//! A variant's answer: which thread moves which elements in which step, and with what instruction.

use super::check::Checked;
use super::digit::{Digit, Step, count, merge};

/// The widest load or store.
pub(super) const MAX_ACCESS_BYTES: u32 = 16;

/// The tile as `[outer, threads, vector]`: in each step, each thread makes one access.
pub(super) struct Partition {
    pub method: Method,
    pub n_threads: u32,
    /// The accesses of all threads together. If it is not a multiple of `n_threads`, the last step
    /// is made by the first threads alone.
    pub n_accesses: u32,
    /// The digits of the step, or of the access's number if `threads` is `None`.
    pub outer: Vec<Digit>,
    /// The digits of the thread's index. `None` when the threads straddle the tile's rows, so that
    /// an offset is not a part for the thread plus a part for the step.
    pub threads: Option<Vec<Digit>>,
    /// The digits of an element's place within an access.
    pub vector: Vec<Digit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// Each access is read and then written.
    Direct,
    /// Many accesses are read before the first is written, so that their latencies overlap.
    Staged,
    /// `ldmatrix` or `stmatrix`. The digits of the thread give the row that a lane points to.
    Matrices { transposed: bool },
}

impl Partition {
    /// A partition in which every thread takes every step.
    pub fn even(
        method: Method,
        outer: Vec<Digit>,
        threads: Vec<Digit>,
        vector: Vec<Digit>,
    ) -> Self {
        let n_threads = count(&threads);
        let n_accesses = n_threads * count(&outer);
        Self { method, n_threads, n_accesses, outer, threads: Some(threads), vector }
    }

    pub fn n_steps(&self) -> u32 {
        self.n_accesses.div_ceil(self.n_threads)
    }

    /// The number of elements in one access.
    pub fn width(&self) -> u32 {
        count(&self.vector)
    }

    pub fn shape(&self) -> [u32; 3] {
        [self.n_steps(), self.n_threads, self.width()]
    }
}

/// Takes the widest vector out of `free` that is contiguous and aligned on each side in memory,
/// whatever values the remaining digits and `threads` have. Returns the vector and the remainder.
pub(super) fn widest_vector(
    copy: &Checked,
    free: Vec<Digit>,
    threads: &[Digit],
) -> (Vec<Digit>, Vec<Digit>) {
    let free = merge(free);
    let max_bytes = copy.memories().fold(MAX_ACCESS_BYTES, |max_bytes, (_, memory)| {
        max_bytes.min(memory.align_bytes).min(memory.swizzle.map_or(u32::MAX, |s| s.chunk_bytes()))
    });
    let max_width = max_bytes / copy.element.n_bytes();
    let mut widths = (1..=max_width.ilog2()).rev().map(|log| 1 << log);
    let widest = widths.find_map(|width| {
        let (vector, rest) = take_contiguous(copy, free.clone(), width)?;
        let is_aligned =
            |digit: &Digit| copy.memories().all(|(at, _)| digit.steps[at].is_multiple_of(width));
        rest.iter().chain(threads).all(is_aligned).then_some((vector, rest))
    });
    widest.unwrap_or((Vec::new(), free))
}

fn take_contiguous(
    copy: &Checked,
    mut digits: Vec<Digit>,
    width: u32,
) -> Option<(Vec<Digit>, Vec<Digit>)> {
    // The predicate of an edge can also cut short a row's last vector, but not a register array's.
    let may_overhang = copy.edge.is_some() && copy.memories().count() == 2;
    let mut vector = Vec::new();
    while count(&vector) < width {
        let (taken, wanted) = (Step::fixed(count(&vector)), width / count(&vector));
        let digit = digits.iter_mut().find(|digit| {
            digit.extent > 1 && copy.memories().all(|(at, _)| digit.steps[at] == taken)
        })?;
        if digit.extent % wanted == 0 || may_overhang && digit.extent > wanted {
            vector.push(digit.take(wanted));
        } else if wanted % digit.extent == 0 && copy.edge.is_none() {
            // A vector may run on into another digit, unless an edge has to measure it on one axis.
            vector.push(digit.take(digit.extent));
        } else {
            return None;
        }
    }
    Some((vector, merge(digits)))
}
