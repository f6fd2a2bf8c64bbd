//! Encodes a stream a chunk at a time, as a GPU's kernels do.

use warpfuse_plan::Result;
use warpfuse_plan::column::encode::wire::NODE_BYTES;
use warpfuse_plan::column::encode::{Floats, SHORT_STREAM_ROWS, Steps, Window};
use warpfuse_plan::column::{Encoding, Tree, Type};

use super::chunk::{Chunk, Mask, Rows, ones};
use super::packing::{Packer, pack_lines};
use super::window::{Fit, make_keys};
use super::{Encoded, dictionary::Lookup};
use crate::bits::with_bits;
use crate::column::word::{CHUNK, Word};
use crate::simd::vectorised;

/// The tree of one of a column's own streams. It is plain, with zeros for nulls, if that is no
/// larger.
pub(super) fn encode(steps: &Steps, rows: Rows) -> Result<Encoded> {
    let plain_len = NODE_BYTES + rows.values.len().next_multiple_of(16) as u64;
    if rows.len() > 0
        && let tree = build(steps, rows)?
        && stored_len(&tree) < plain_len
    {
        return Ok(tree);
    }
    let (mut values, size) = (rows.values.to_vec(), rows.ty.size());
    let nulls = rows
        .validity
        .into_iter()
        .flat_map(|bitmap| (0..rows.len()).filter(|row| bitmap[row / 8] >> (row % 8) & 1 == 0));
    nulls.for_each(|row| values[row * size..][..size].fill(0));
    Tree::load(rows.ty, rows.len() as u64, values)
}

/// The tree of a further stream.
pub(super) fn further(steps: &Steps, values: &[u64]) -> Result<Encoded> {
    let plain = load(steps.ty, values)?;
    let [values] = plain.encoding().buffers()[..] else { return Ok(plain) };
    let rows = Rows { ty: steps.ty, values, validity: None };
    if plain.len() <= SHORT_STREAM_ROWS || is_mostly_padding(steps, rows) {
        Ok(plain)
    } else {
        build(steps, rows)
    }
}

/// Whether a further stream is one chunk, whose lines would take no less than its rows do.
fn is_mostly_padding(steps: &Steps, rows: Rows) -> bool {
    rows.n_chunks() == 1 && {
        let (mut chunk, mut keys) = (Chunk::new(), [0; CHUNK]);
        chunk.load(rows, 0);
        chunk.fill(0);
        make_keys(&chunk, steps, &mut keys);
        8 * rows.values.len()
            <= CHUNK * Fit::of(&keys, None, steps.packing.patch_above).window.width as usize
    }
}

pub(super) fn load(ty: Type, values: &[u64]) -> Result<Encoded> {
    Tree::load(ty, values.len() as u64, little_endian(ty, values))
}

/// The bytes of `values`, each cut to the size of `ty`.
pub(super) fn little_endian<T: Copy + Into<u64>>(ty: Type, values: &[T]) -> Vec<u8> {
    with_bits!(ty, W => {
        let words = values.iter().map(|&value| W::truncate(value.into()).to_le_bytes());
        words.collect::<Vec<_>>().into_flattened()
    })
}

fn stored_len(tree: &Encoded) -> u64 {
    let buffers =
        tree.encoding().buffers().into_iter().map(|it| it.len().next_multiple_of(16) as u64);
    NODE_BYTES + buffers.chain(tree.encoding().children().into_iter().map(stored_len)).sum::<u64>()
}

/// Some rows of a stream, and a value for each.
#[derive(Default)]
pub(super) struct Marked {
    pub positions: Vec<u64>,
    pub values: Vec<u64>,
}

impl Marked {
    pub fn extend(&mut self, mask: &Mask, first: usize, value_at: impl Fn(usize) -> u64) {
        for row in ones(mask) {
            self.positions.push((first + row) as u64);
            self.values.push(value_at(row));
        }
    }

    /// The trees of its positions and of its values, in a stream of `n_rows` that has `steps`.
    pub fn trees(&self, n_rows: u64, steps: &Steps, values: &Steps) -> Result<(Encoded, Encoded)> {
        let ty = if n_rows > u32::MAX.into() { Type::U64 } else { Type::U32 };
        let mut positions = further(&steps.of_rising(ty), &self.positions)?;
        if n_rows <= u16::MAX.into() && matches!(positions.encoding(), Encoding::Load { .. }) {
            positions = load(Type::U16, &self.positions)?;
        }
        Ok((positions, further(values, &self.values)?))
    }

    /// The tree with these as its patches, if there are any.
    pub fn patch(&self, tree: Encoded, steps: &Steps) -> Result<Encoded> {
        if self.positions.is_empty() {
            return Ok(tree);
        }
        let (indices, values) = self.trees(tree.len(), steps, &steps.of_patches(tree.ty()))?;
        tree.patched(indices, values)
    }
}

fn build(steps: &Steps, rows: Rows) -> Result<Encoded> {
    let (mut chunk, len) = (Chunk::new(), rows.len() as u64);
    let mut lookup = steps.dictionary.map(|it| Lookup::new(it, steps.short_type(), rows.len()));
    let mut dictionary = Vec::new();
    if let Some(lookup) = &mut lookup {
        for chunk_idx in 0..rows.n_chunks() {
            chunk.load(rows, chunk_idx);
            chunk.make_integers(steps, |_, _| {});
            lookup.add(&chunk);
        }
        dictionary = lookup.finish();
    }
    let lookup = lookup.filter(|_| !dictionary.is_empty());
    let over_codes = Window {
        first: steps.sign(),
        ..Window::spanning(0, dictionary.len().saturating_sub(1) as u64)
    };
    let mut packer = Packer::new(
        steps,
        if steps.has_usual_codes() { Some(over_codes) } else { steps.packing.usual },
    );

    let (mut exceptions, mut runs, mut right) = (Marked::default(), Marked::default(), Vec::new());
    for chunk_idx in 0..rows.n_chunks() {
        let first = chunk_idx * CHUNK;
        chunk.load(rows, chunk_idx);
        chunk.make_integers(steps, |floats, right_bits| {
            let mut parts = floats.values;
            ones(&floats.holes()).for_each(|row| parts[row] = 0);
            pack_lines(
                steps.float_type(),
                &parts,
                Window { first: 0, width: right_bits.into() },
                &mut right,
            );
        });
        if let Some(lookup) = &lookup {
            lookup.make_codes(&mut chunk);
        }
        let original = |row| rows.values[(first + row) * rows.ty.size()..][..rows.ty.size()].iter();
        exceptions.extend(&chunk.exceptions, first, |row| {
            original(row).rfold(0, |high, &low| high << 8 | u64::from(low))
        });
        chunk.fill(steps.filler());
        match steps.has_runs {
            true => runs.extend(&run_ends(&chunk), first + 1, |row| chunk.values[row]),
            false => packer.add(&chunk, first),
        }
    }

    let mut tree = match steps.has_runs {
        true => runs
            .trees(len, steps, &steps.of_runs())
            .and_then(|(ends, values)| Tree::run_end(len, ends, values))?,
        false => packer.finish(len)?,
    };
    if lookup.is_some() {
        tree = tree.dict(further(&steps.of_rising(steps.short_type()), &dictionary)?)?;
    }
    exceptions.patch(restore(steps, tree, right.into_flattened())?, &steps.for_exceptions())
}

/// The nodes that undo the steps before the dictionary.
fn restore(steps: &Steps, mut tree: Encoded, right: Vec<u8>) -> Result<Encoded> {
    if steps.short.is_some() {
        tree = tree.cast(steps.integer_type())?;
    }
    if let Some(factor) = steps.factor {
        tree = tree.scale(factor.divisor)?;
        tree = if factor.remainder == 0 { tree } else { tree.offset_by(factor.remainder)? };
    }
    let (ty, len) = (steps.float_type(), tree.len());
    tree = match steps.floats {
        None => tree,
        Some(Floats::Decimals { e, f }) => tree.alp(e, f)?,
        Some(Floats::Split { right_bits }) => Tree::alp_rd(
            tree,
            Tree::bit_packed(ty.unsigned(), len, right_bits, right)?,
            right_bits,
        )?,
        Some(Floats::Bits) => tree.cast(ty)?,
    };
    if steps.narrows { tree.widen() } else { Ok(tree) }
}

/// The last row of each run of a chunk that has no holes.
pub(in crate::column) fn run_ends(chunk: &Chunk) -> Mask {
    let (values, mut ends) = (&chunk.values, Mask::default());
    vectorised!(_ => for (idx, ends) in ends.iter_mut().enumerate() {
        // The last row has no next, so the last word looks from one row earlier.
        let first = (64 * idx).min(CHUNK - 65);
        let rows = &values[first..first + 65];
        for bit in 0..64 {
            *ends |= u64::from(rows[bit] != rows[bit + 1]) << bit;
        }
        *ends >>= 64 * idx - first;
    });
    // The rows past the end repeat the last, so none of them is marked.
    ends[(chunk.len - 1) / 64] |= 1 << ((chunk.len - 1) % 64);
    ends
}
