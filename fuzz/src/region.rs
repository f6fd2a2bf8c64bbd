//! Boxes of an array, which must decode to their part of the whole.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use bytemuck::{Pod, bytes_of};

/// A box of `shape` that the input decides. It is empty only if the array is.
pub fn pick(shape: &[usize], input: &[u8]) -> Vec<Range<usize>> {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    let mut below = |limit: usize| {
        limit.hash(&mut hasher);
        hasher.finish() as usize % limit.max(1)
    };
    let range = |&extent: &usize| {
        let (a, b) = (below(extent), below(extent));
        a.min(b)..extent.min(a.max(b) + 1)
    };
    shape.iter().map(range).collect()
}

/// Requires `part` to be that box of the row-major array `whole`.
pub fn check<T: Pod>(part: &[T], ranges: &[Range<usize>], whole: &[T], shape: &[usize]) {
    assert_eq!(part.len(), ranges.iter().map(Range::len).product::<usize>());
    for (idx, value) in part.iter().enumerate() {
        let (mut rest, mut position, mut stride) = (idx, 0, 1);
        for (range, extent) in ranges.iter().zip(shape).rev() {
            position += (range.start + rest % range.len()) * stride;
            (rest, stride) = (rest / range.len(), stride * extent);
        }
        assert_eq!(bytes_of(value), bytes_of(&whole[position]), "{ranges:?} of {shape:?}");
    }
}
