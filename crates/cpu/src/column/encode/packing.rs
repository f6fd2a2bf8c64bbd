//! The end of every cascade: `for(patched(bitpacked))`, without the parts that save too little.

use bytemuck::cast_slice;
use warpfuse_plan::{
    Result,
    column::{Tree, Type},
};

use super::{
    CHUNK, Encoded, integers,
    integers::Scheme,
    load, type_holding,
    window::{Fit, Window, min_max},
    wrap,
};
use crate::{
    bits::with_bits,
    column::{
        bit_packing::pack,
        word::{Chunk, LINE, Word},
    },
    simd::vectorised,
};

/// A chunk's own reference and offset.
const BITS_PER_WINDOW: u64 = 64;
/// The nodes that a set of patches adds to a frame.
const BITS_PER_PATCH_SET: u64 = 2048;

/// Packs integers, of which there is at least one.
pub(super) fn encode(ty: Type, values: &[i64], scheme: Scheme) -> Result<Encoded> {
    let fits: Vec<Fit> = values.chunks(CHUNK).map(Fit::of).collect();
    let extremes: Vec<i64> = fits.iter().flat_map(|fit| [fit.whole.reference, fit.max]).collect();
    let (min, max) = min_max(&extremes);
    let mut all = Window::spanning(min, max);
    if min >= 0 && Window::spanning(0, max).width == all.width {
        all.reference = 0;
    }
    let windows = choose_windows(&fits, values.len(), all, scheme);
    // A bit-packed chunk is padded to its full size, so a few values are smaller as whole bytes.
    let narrow = type_holding(all.mask());
    if values.len() * narrow.size() <= LINE * n_lines(&windows) {
        return if narrow.size() == ty.size() {
            load(ty, values)
        } else {
            let offsets: Vec<i64> = values.iter().map(|&v| all.offset_of(v) as i64).collect();
            offset_by(load(narrow, &offsets)?.cast(ty)?, &[all])
        };
    }
    offset_by(with_bits!(ty, W => pack_chunks::<W>(ty, values, &windows))?, &windows)
}

/// One window for all chunks, or one for each, or one for each that leaves patches. Each is taken
/// only if it saves a few percent on the one before.
fn choose_windows(fits: &[Fit], n_rows: usize, all: Window, scheme: Scheme) -> Vec<Window> {
    let n_chunks = fits.len() as u64;
    let padding = (n_chunks * CHUNK as u64) - n_rows as u64;
    let last_width = fits.last().map_or(0, |fit| fit.best.width);

    let bits_of = |window: Window| u64::from(window.width) * CHUNK as u64;
    let whole_bits = fits.iter().map(|fit| bits_of(fit.whole) + BITS_PER_WINDOW).sum::<u64>();
    let patched_bits = fits.iter().map(|fit| fit.best_bits + BITS_PER_WINDOW).sum::<u64>()
        + padding * u64::from(last_width)
        + BITS_PER_PATCH_SET;
    let saves = |new: u64, old: u64| new < old - old / 32;

    let fixed_bits = n_chunks * bits_of(all);
    if scheme > Scheme::Unpatched && saves(patched_bits, whole_bits.min(fixed_bits)) {
        fits.iter().map(|fit| fit.best).collect()
    } else if saves(whole_bits, fixed_bits) {
        fits.iter().map(|fit| fit.whole).collect()
    } else {
        vec![all; fits.len()]
    }
}

fn pack_chunks<W: Word>(ty: Type, values: &[i64], windows: &[Window]) -> Result<Encoded> {
    let mut lines = Vec::with_capacity(n_lines(windows));
    let (mut offsets, mut rows) = (vec![0u32], Chunk::<W>::new());
    let (mut indices, mut patches) = (Vec::new(), Vec::new());
    for (chunk_idx, (chunk, &window)) in values.chunks(CHUNK).zip(windows).enumerate() {
        let mask = window.mask();
        let mut seen = 0;
        vectorised!(_ => for (row, &value) in rows.iter_mut().zip(chunk) {
            seen |= window.offset_of(value);
            *row = W::truncate(window.offset_of(value) & mask);
        });
        rows[chunk.len()..].fill(W::zeroed());
        pack(&rows, window.width as usize, &mut lines);
        offsets.push(u32::try_from(lines.len()).map_err(|_| too_large())?);
        if seen > mask {
            window.for_each_outside(chunk, |row| {
                indices.push(chunk_idx * CHUNK + row);
                patches.push(window.offset_of(chunk[row]) as i64);
            });
        }
    }

    let (len, packed) = (values.len() as u64, lines.into_flattened());
    let tree = match common(windows, |window| window.width) {
        Some(width) => Tree::bit_packed(ty, len, width as u8, packed)?,
        None => Tree::bit_packed_per_chunk(ty, len, cast_slice(&offsets).to_vec(), packed)?,
    };
    wrap(ty, &mut patches);
    patched(tree, &indices, |ty| integers::encode(ty, &patches, Scheme::Unpatched))
}

/// Adds the patches at `indices`, if there are any.
pub(super) fn patched(
    tree: Encoded,
    indices: &[usize],
    values: impl FnOnce(Type) -> Result<Encoded>,
) -> Result<Encoded> {
    let Some(&last) = indices.last() else { return Ok(tree) };
    let indices: Vec<i64> = indices.iter().map(|&index| index as i64).collect();
    let indices = integers::encode(type_holding(last as u64), &indices, Scheme::Unpatched)?;
    let values = values(tree.ty())?;
    tree.patched(indices, values)
}

fn offset_by(tree: Encoded, windows: &[Window]) -> Result<Encoded> {
    match common(windows, |window| window.reference) {
        Some(0) => Ok(tree),
        Some(reference) => tree.offset_by(reference as u64),
        None => {
            let references: Vec<i64> = windows.iter().map(|window| window.reference).collect();
            let references = load(tree.ty(), &references)?;
            tree.offset_per_chunk(references)
        }
    }
}

/// What all the windows agree on, if they do.
fn common<T: PartialEq>(windows: &[Window], field: impl Fn(&Window) -> T) -> Option<T> {
    let first = field(windows.first()?);
    windows.iter().all(|window| field(window) == first).then_some(first)
}

fn n_lines(windows: &[Window]) -> usize {
    windows.iter().map(|window| window.width as usize).sum()
}

fn too_large() -> warpfuse_plan::Error {
    warpfuse_plan::Error::InvalidArgument("a column packs into at most 512 GiB; cut it".into())
}
