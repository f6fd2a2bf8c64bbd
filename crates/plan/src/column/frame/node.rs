//! The nodes of a frame. Each is followed by its children, and its buffers take the next free bytes
//! of the frame. So no node can be its own descendant, and no two buffers can overlap.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, pod_read_unaligned};

use super::ALIGNMENT;
use crate::{
    Error, Result,
    column::{Encoding, LAYOUTS, MAX_DEPTH, Tree, Type, parts::Parts},
    error::corrupt,
};

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub id: u8,
    pub ty: u8,
    pub reserved: [u8; 6],
    pub len: u64,
    /// The lengths of its buffers, then its scalars, then zeros.
    pub fields: [u64; 2],
}

/// Appends the nodes of `tree`.
pub(super) fn write(tree: &Tree<impl AsRef<[u8]>>, nodes: &mut Vec<Node>) {
    nodes.push(Node::of(tree, |buffer| buffer.as_ref().len() as u64));
    tree.encoding().children().into_iter().for_each(|child| write(child, nodes));
}

impl Node {
    fn of<B>(tree: &Tree<B>, len: impl Fn(&B) -> u64) -> Self {
        let Parts { layout, buffers, scalars, .. } = tree.encoding().parts();
        let mut numbers = buffers.into_iter().map(len).chain(scalars);
        let fields = [(); 2].map(|()| numbers.next().unwrap_or(0));
        Self { id: layout.id, ty: tree.ty().id(), reserved: [0; 6], len: tree.len(), fields }
    }
}

/// Takes trees off the front of a frame's nodes.
pub(super) struct NodeReader<'a> {
    nodes: &'a [[u8; size_of::<Node>()]],
    next_buffer_at: u64,
}

impl<'a> NodeReader<'a> {
    pub(super) fn new(nodes: &'a [u8], buffers_at: u64) -> Self {
        Self { nodes: nodes.as_chunks().0, next_buffer_at: buffers_at }
    }

    pub(super) fn next(&mut self) -> Result<Node> {
        let node = self.nodes.split_off_first().ok_or_else(|| corrupt!("it has too few nodes"))?;
        Ok(pod_read_unaligned(node))
    }

    pub(super) fn tree(&mut self) -> Result<Tree<Range<u64>>> {
        self.subtree(1)
    }

    fn subtree(&mut self, depth: usize) -> Result<Tree<Range<u64>>> {
        if depth > MAX_DEPTH {
            return Err(corrupt!("a tree is at most {MAX_DEPTH} nodes deep"));
        }
        let node = self.next()?;
        let tree = Tree::new(Type::from_id(node.ty)?, node.len, self.encoding(&node, depth)?)?;
        // Writing the node again shows a scalar that was too large, or a field that should be zero.
        if Node::of(&tree, |place| place.end - place.start) != node {
            let name = tree.encoding().name();
            return Err(Error::Unsupported(format!("a field of a {name} node")));
        }
        Ok(tree)
    }

    /// Where the frame ends.
    pub(super) fn finish(self) -> Result<u64> {
        match self.nodes.len() {
            0 => Ok(self.next_buffer_at),
            n_left => Err(corrupt!("{n_left} of its nodes belong to no tree")),
        }
    }

    fn encoding(&mut self, node: &Node, depth: usize) -> Result<Encoding<Range<u64>>> {
        let unknown = || Error::Unsupported(format!("column encoding {}", node.id));
        let layout = LAYOUTS.get(usize::from(node.id)).ok_or_else(unknown)?;
        let (lens, scalars) = node.fields.split_at(layout.buffers.len());
        let buffers = lens.iter().map(|&len| self.buffer(len)).collect::<Result<_>>()?;
        let children = layout.children.iter().map(|_| self.subtree(depth + 1));
        let children = children.collect::<Result<_>>()?;
        Ok(Encoding::from_parts(Parts { layout, buffers, scalars: scalars.into(), children }))
    }

    fn buffer(&mut self, len: u64) -> Result<Range<u64>> {
        let start = self.next_buffer_at;
        let next = start.checked_add(len).and_then(|end| end.checked_next_multiple_of(ALIGNMENT));
        self.next_buffer_at = next.ok_or_else(|| corrupt!("a buffer has {len} bytes"))?;
        Ok(start..start + len)
    }
}
