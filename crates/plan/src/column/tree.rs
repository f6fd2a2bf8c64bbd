//! The checked encoding tree.

use std::ops::Range;

use super::{CHUNK_ROWS, Encoding, Type, check, parts::Parts};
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
        let Parts { mut buffers, children, .. } = self.encoding.parts();
        buffers.extend(children.into_iter().flat_map(Self::buffers));
        buffers
    }

    /// The same tree over other buffers, checked again. `convert` sees them in the order of
    /// [`buffers`](Self::buffers).
    pub fn try_map<'a, C: Buffer, E: From<Error>>(
        &'a self,
        convert: &mut impl FnMut(&'a B) -> Result<C, E>,
    ) -> Result<Tree<C>, E> {
        let Parts { layout, buffers, scalars, children } = self.encoding.parts();
        let buffers = buffers.into_iter().map(&mut *convert).collect::<Result<_, E>>()?;
        let children = children.into_iter().map(|child| child.try_map(convert));
        let parts =
            Parts { layout, buffers, scalars, children: children.collect::<Result<_, E>>()? };
        Ok(Tree::new(self.ty, self.len, Encoding::from_parts(parts))?)
    }
}
