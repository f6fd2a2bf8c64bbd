//! Leaves out the padding of an edge chunk.
//!
//! HDF5 does not say where a dataset ends. It pads a chunk that reaches past the end with one
//! repeated value. A block that holds both that value and a marker of missing data compresses
//! badly, so the end is worked out from the values, and only the box before it is compressed.

use warpfuse::Geometry;

const MAGIC: &[u8] = b"WFPD";

/// The most bytes in a chunk whose padding is left out, so that a few bytes cannot ask for any
/// amount of memory.
const MAX_LEN: usize = u32::MAX as usize;

/// The extents of the smallest box, from the chunk's first corner, outside which every value equals
/// `last`. It is `None` if that box is the whole chunk.
pub fn kept_extents(values: &[u8], whole: &Geometry, last: &[u8]) -> Option<Vec<usize>> {
    let size = last.len();
    if !may_have(whole, size) || values.len() != whole.span_len * size {
        return None;
    }
    let is_padding = |run: &[u8]| run.starts_with(last) && run[size..] == run[..run.len() - size];
    let mut slab_len = values.len();
    let kept = Vec::from_iter(whole.shape.iter().map(|&extent| {
        let stacks = values.chunks_exact(slab_len);
        slab_len /= extent;
        stacks.fold(1, |n_kept, stack| match &stack[n_kept * slab_len..] {
            rest if rest.is_empty() || is_padding(rest) => n_kept,
            rest => {
                extent - rest.rchunks_exact(slab_len).take_while(|slab| is_padding(slab)).count()
            }
        })
    }));
    (kept != whole.shape).then_some(kept)
}

/// What goes before the frame of such a box.
pub fn prefix(whole: &Geometry, padding: &[u8]) -> Vec<u8> {
    let extents = whole.shape.iter().flat_map(|&extent| (extent as u32).to_le_bytes());
    // A second, inverted copy stands in for a checksum.
    let inverted = padding.iter().map(|byte| !byte);
    MAGIC.iter().copied().chain(extents).chain(padding.iter().copied()).chain(inverted).collect()
}

/// The padding that a stored chunk begins with, and the rest of it. A prefix that is damaged, or is
/// another shape's, stays in the rest, which then fails its checksum.
pub fn split<'a>(stored: &'a [u8], whole: &Geometry, size: usize) -> (Option<&'a [u8]>, &'a [u8]) {
    let padding = stored.get(MAGIC.len() + 4 * whole.shape.len()..).and_then(|it| it.get(..size));
    let padding = padding.filter(|_| may_have(whole, size));
    match padding.and_then(|padding| stored.strip_prefix(&*prefix(whole, padding))) {
        Some(rest) => (padding, rest),
        None => (None, stored),
    }
}

/// Sets every value of a chunk, by copies that double in length.
pub fn fill(values: &mut [u8], padding: &[u8]) {
    values[..padding.len()].copy_from_slice(padding);
    let mut len = padding.len();
    while len < values.len() {
        values.copy_within(..len.min(values.len() - len), len);
        len *= 2;
    }
}

fn may_have(whole: &Geometry, size: usize) -> bool {
    whole.is_dense() && (1..=MAX_LEN / size).contains(&whole.span_len)
}
