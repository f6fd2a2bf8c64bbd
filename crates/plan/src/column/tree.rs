//! The checked encoding tree.

use std::ops::Range;

use super::{CHUNK_ROWS, Encoding, Reference, Type, Widths, check};
use crate::Error;

/// A way to hold a buffer: host bytes, device memory, or a range of a frame or of addresses.
pub trait Buffer {
    /// The buffer's length in bytes, which must not change.
    fn byte_len(&self) -> u64;
}

impl Buffer for [u8] {
    fn byte_len(&self) -> u64 {
        self.len() as u64
    }
}

impl Buffer for Vec<u8> {
    fn byte_len(&self) -> u64 {
        self.len() as u64
    }
}

impl Buffer for Range<u64> {
    fn byte_len(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl<B: Buffer + ?Sized> Buffer for &B {
    fn byte_len(&self) -> u64 {
        B::byte_len(self)
    }
}

/// An encoded column, or a part of one. `B` is how its buffers are held.
///
/// Every tree has passed the checks: its types and lengths agree as [`Encoding`] requires, and
/// its buffers are long enough. The contents of the buffers are not checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree<B> {
    ty: Type,
    len: u64,
    depth: usize,
    encoding: Encoding<B>,
}

impl<B: Buffer> Tree<B> {
    /// A node of `len` rows of type `ty`. A broken rule gives [`Error::InvalidArgument`].
    pub fn new(ty: Type, len: u64, encoding: Encoding<B>) -> Result<Self, Error> {
        let below = encoding.children().iter().map(|child| child.depth).max();
        let node = Self { ty, len, depth: below.unwrap_or(0) + 1, encoding };
        check::node(&node)?;
        Ok(node)
    }

    /// The length of all its buffers together.
    pub fn buffer_bytes(&self) -> u64 {
        self.buffers().iter().fold(0, |sum, buffer| sum.saturating_add(buffer.byte_len()))
    }
}

impl<B> Tree<B> {
    /// The type of its rows.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of chunks, the last of which may not be full.
    pub fn n_chunks(&self) -> u64 {
        self.len.div_ceil(CHUNK_ROWS)
    }

    /// The length of its rows when decoded.
    pub fn decoded_bytes(&self) -> u64 {
        self.len * self.ty.size() as u64
    }

    /// The nodes on the longest path from here to a leaf.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How the root makes its rows.
    pub fn encoding(&self) -> &Encoding<B> {
        &self.encoding
    }

    /// Every buffer of the tree, depth first and in the order of the fields.
    pub fn buffers(&self) -> Vec<&B> {
        let mut buffers = self.encoding.buffers();
        buffers.extend(self.encoding.children().into_iter().flat_map(Self::buffers));
        buffers
    }

    /// The same tree over other buffers, checked again. `convert` sees them in the order of
    /// [`buffers`](Self::buffers).
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> Result<C, E>,
    ) -> Result<Tree<C>, E> {
        use Encoding::*;
        let mut map = |child: &'a Self| child.try_map(convert).map(Box::new);
        let encoding = match &self.encoding {
            Load { values } => Load { values: convert(values)? },
            &Constant { value } => Constant { value },
            &Sequence { start, step } => Sequence { start, step },
            BitPacked { packed, widths } => BitPacked {
                packed: convert(packed)?,
                widths: match widths {
                    Widths::Fixed(width) => Widths::Fixed(*width),
                    Widths::PerChunk(offsets) => Widths::PerChunk(convert(offsets)?),
                },
            },
            RunEnd { ends, values } => RunEnd { ends: map(ends)?, values: map(values)? },
            Delta { deltas, bases } => Delta { deltas: map(deltas)?, bases: map(bases)? },
            AlpRd { left, right, right_bits } => {
                AlpRd { left: map(left)?, right: map(right)?, right_bits: *right_bits }
            }
            Weighted { left, right, weights } => {
                Weighted { left: map(left)?, right: map(right)?, weights: *weights }
            }
            For { child, reference } => For {
                child: map(child)?,
                reference: match reference {
                    Reference::Fixed(value) => Reference::Fixed(*value),
                    Reference::PerChunk(references) => Reference::PerChunk(map(references)?),
                },
            },
            ZigZag { child } => ZigZag { child: map(child)? },
            Dict { codes, values } => Dict { codes: map(codes)?, values: map(values)? },
            Alp { child, e, f } => Alp { child: map(child)?, e: *e, f: *f },
            Cast { child } => Cast { child: map(child)? },
            Patched { child, indices, values } => {
                Patched { child: map(child)?, indices: map(indices)?, values: map(values)? }
            }
            Slice { child, start } => Slice { child: map(child)?, start: *start },
        };
        Ok(Tree::new(self.ty, self.len, encoding)?)
    }
}
