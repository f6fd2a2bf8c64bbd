//! Whether stretches of memory overlap.

use std::ops::Range;

/// Whether no two of these ranges of addresses share a byte. The host and the GPUs have one address
/// space, so the ranges may be of both.
///
/// Code that is lent raw pointers can check this before it makes mutable views of them.
///
/// ```
/// assert!(warpfuse::are_apart([8..16, 0..8, 4..4]));
/// assert!(!warpfuse::are_apart([8..16, 0..9]));
/// ```
pub fn are_apart(ranges: impl IntoIterator<Item = Range<usize>>) -> bool {
    let mut ranges = Vec::from_iter(ranges.into_iter().filter(|range| !range.is_empty()));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.array_windows().all(|[a, b]| a.end <= b.start)
}
