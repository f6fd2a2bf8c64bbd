//! The end of a stream's steps: `delta(for(patched(bitpacked)))`, without the parts that it does
//! not need.

use bytemuck::cast_slice;
use warpfuse_plan::column::encode::{Delta, Steps, Window};
use warpfuse_plan::column::{Tree, Type};
use warpfuse_plan::{Error, Result};

use super::Encoded;
use super::chunk::Chunk;
use super::stream::{Marked, load};
use super::window::{Fit, Keys, make_keys, outside};
use crate::bits::with_bits;
use crate::column::bit_packing::pack;
use crate::column::word::{self, CHUNK, LINE, Word};
use crate::simd::vectorised;

/// Packs the chunks of one stream.
pub(super) struct Packer<'a> {
    steps: &'a Steps,
    usual: Option<Window>,
    keys: Keys,
    lines: Vec<[u8; LINE]>,
    /// The width, the reference and the base of the deltas of each chunk so far.
    widths: Vec<u32>,
    references: Vec<u64>,
    bases: Vec<u64>,
    patches: Marked,
}

impl<'a> Packer<'a> {
    pub fn new(steps: &'a Steps, usual: Option<Window>) -> Self {
        let (lines, widths, references, bases, patches) = Default::default();
        Self { steps, usual, keys: [0; CHUNK], lines, widths, references, bases, patches }
    }

    /// Adds a chunk with no holes, which starts at the row `first`.
    pub fn add(&mut self, chunk: &Chunk, first: usize) {
        let (ty, packing, sign) = (self.steps.packed_type(), self.steps.packing, self.steps.sign());
        let keys = &mut self.keys;
        self.bases.push(make_keys(chunk, self.steps, keys));
        let Fit { window, n_outside, .. } = Fit::of(keys, self.usual, packing.patch_above);
        pack_lines(ty, keys, window, &mut self.lines);
        self.widths.push(window.width);
        self.references.push(window.first ^ sign);
        if n_outside > 0 {
            let mut marks = outside(keys, window);
            (chunk.len..CHUNK).for_each(|row| marks[row / 64] &= !(1 << (row % 64)));
            self.patches
                .extend(&marks, first, |row| keys[row].wrapping_sub(window.first) & ty.mask());
        }
    }

    pub fn finish(self, len: u64) -> Result<Encoded> {
        let (ty, code_type, delta) =
            (self.steps.packed_type(), self.steps.code_type(), self.steps.packing.delta);
        let reference = common(&self.references);
        let constant =
            reference.filter(|_| self.lines.is_empty() && self.patches.positions.is_empty());
        if let (Some(step), Delta::Signed) = (constant, delta) {
            let back = |(idx, base): (u64, &u64)| {
                base.wrapping_sub(step.wrapping_mul(idx * CHUNK as u64)) & ty.mask()
            };
            if let Some(origin) = common(&Vec::from_iter((0..).zip(&self.bases).map(back))) {
                return Tree::sequence(code_type, len, origin.wrapping_add(step), step);
            }
        }
        let tree = match (constant, reference) {
            (Some(value), _) => Tree::constant(ty, len, value)?,
            (None, reference) => {
                let packed = self
                    .patches
                    .patch(bit_packed(ty, len, &self.widths, self.lines)?, self.steps)?;
                match reference {
                    Some(0) => packed,
                    Some(reference) => packed.offset_by(reference)?,
                    None => packed.offset_per_chunk(load(ty, &self.references)?)?,
                }
            }
        };
        match delta {
            Delta::None => Ok(tree),
            Delta::Signed => tree.delta(load(code_type, &self.bases)?),
            Delta::ZigZag => tree.zigzag()?.delta(load(code_type, &self.bases)?),
        }
    }
}

/// Appends the lines of the low bits of each key's distance from the start of a window.
pub(super) fn pack_lines(
    ty: Type,
    keys: &[u64; CHUNK],
    window: Window,
    lines: &mut Vec<[u8; LINE]>,
) {
    with_bits!(ty, W => {
        let (mut rows, span) = (word::Chunk::<W>::new(), window.span());
        vectorised!(_ => for (row, &key) in rows.iter_mut().zip(keys) {
            *row = W::truncate(key.wrapping_sub(window.first) & span);
        });
        pack(&rows, window.width as usize, lines);
    });
}

fn bit_packed(ty: Type, len: u64, widths: &[u32], lines: Vec<[u8; LINE]>) -> Result<Encoded> {
    if let Some(width) = common(widths) {
        return Tree::bit_packed(ty, len, width as u8, lines.into_flattened());
    }
    if u32::try_from(lines.len()).is_err() {
        return Err(Error::InvalidArgument("a column packs into at most 512 GiB; cut it".into()));
    }
    let ends =
        widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width) + width));
    let offsets = Vec::from_iter([0].into_iter().chain(ends));
    Tree::bit_packed_per_chunk(ty, len, cast_slice(&offsets).to_vec(), lines.into_flattened())
}

/// What all the chunks agree on, if they do.
fn common<T: PartialEq + Copy>(each: &[T]) -> Option<T> {
    each.first().copied().filter(|first| each.iter().all(|other| other == first))
}
