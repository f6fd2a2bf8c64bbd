//! The nodes of a frame. Each is followed by its children, and its buffers take the next free bytes
//! of the frame. So no node can be its own descendant, and no two buffers can overlap.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, pod_read_unaligned};

use super::ALIGNMENT;
use crate::{
    Error, Result,
    column::{Encoding, Reference, Tree, Type, Widths},
    error::corrupt,
};

/// A type's id is its position here.
const TYPES: [Type; 11] = {
    use Type::*;
    [U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64]
};

const LOAD: u8 = 0;
const CONSTANT: u8 = 1;
const SEQUENCE: u8 = 2;
const BIT_PACKED: u8 = 3;
const BIT_PACKED_PER_CHUNK: u8 = 4;
const RUN_END: u8 = 5;
const DELTA: u8 = 6;
const ALP_RD: u8 = 7;
const FOR: u8 = 8;
const FOR_PER_CHUNK: u8 = 9;
const ZIGZAG: u8 = 10;
const DICT: u8 = 11;
const ALP: u8 = 12;
const CAST: u8 = 13;
const PATCHED: u8 = 14;
const SLICE: u8 = 15;
const WEIGHTED: u8 = 16;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    encoding: u8,
    ty: u8,
    reserved: [u8; 6],
    len: u64,
    /// Scalars, or the lengths of buffers. Those that the encoding does not use are zero.
    fields: [u64; 2],
}

/// Appends the nodes of `tree`.
pub(super) fn write(tree: &Tree<impl AsRef<[u8]>>, nodes: &mut Vec<Node>) {
    nodes.push(Node::of(tree, |buffer| buffer.as_ref().len() as u64));
    tree.encoding().children().into_iter().for_each(|child| write(child, nodes));
}

impl Node {
    fn of<B>(tree: &Tree<B>, len: impl Fn(&B) -> u64) -> Self {
        use Encoding::*;
        let (encoding, fields) = match tree.encoding() {
            Load { values } => (LOAD, [len(values), 0]),
            &Constant { value } => (CONSTANT, [value, 0]),
            &Sequence { start, step } => (SEQUENCE, [start, step]),
            BitPacked { packed, widths: Widths::Fixed(width) } => {
                (BIT_PACKED, [len(packed), u64::from(*width)])
            }
            BitPacked { packed, widths: Widths::PerChunk(offsets) } => {
                (BIT_PACKED_PER_CHUNK, [len(packed), len(offsets)])
            }
            RunEnd { .. } => (RUN_END, [0, 0]),
            Delta { .. } => (DELTA, [0, 0]),
            &AlpRd { right_bits, .. } => (ALP_RD, [right_bits.into(), 0]),
            &For { reference: Reference::Fixed(reference), .. } => (FOR, [reference, 0]),
            For { reference: Reference::PerChunk(_), .. } => (FOR_PER_CHUNK, [0, 0]),
            ZigZag { .. } => (ZIGZAG, [0, 0]),
            Dict { .. } => (DICT, [0, 0]),
            &Alp { e, f, .. } => (ALP, [e.into(), f.into()]),
            Cast { .. } => (CAST, [0, 0]),
            Patched { .. } => (PATCHED, [0, 0]),
            &Slice { start, .. } => (SLICE, [start, 0]),
            &Weighted { weights, .. } => (WEIGHTED, weights),
        };
        let ty = TYPES.iter().position(|&ty| ty == tree.ty()).expect("every type has an id") as u8;
        Self { encoding, ty, reserved: [0; 6], len: tree.len(), fields }
    }
}

type Placed = Tree<Range<u64>>;

/// Takes trees off the front of a frame's nodes.
pub(super) struct NodeReader<'a> {
    nodes: &'a [[u8; size_of::<Node>()]],
    next_buffer_at: u64,
}

impl<'a> NodeReader<'a> {
    pub(super) fn new(nodes: &'a [u8], buffers_at: u64) -> Self {
        Self { nodes: nodes.as_chunks().0, next_buffer_at: buffers_at }
    }

    /// The limit on a frame's nodes bounds this recursion.
    pub(super) fn tree(&mut self) -> Result<Placed> {
        let node = self.nodes.split_off_first().ok_or_else(|| corrupt!("it has too few nodes"))?;
        let node: Node = pod_read_unaligned(node);
        let ty = TYPES.get(usize::from(node.ty));
        let ty = *ty.ok_or_else(|| Error::Unsupported(format!("column type {}", node.ty)))?;
        let tree = Tree::new(ty, node.len, self.encoding(&node)?)?;
        // This finds a field that was cut to a byte, and one that should be zero.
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

    fn encoding(&mut self, node: &Node) -> Result<Encoding<Range<u64>>> {
        use Encoding::*;
        let [a, b] = node.fields;
        Ok(match node.encoding {
            LOAD => Load { values: self.buffer(a)? },
            CONSTANT => Constant { value: a },
            SEQUENCE => Sequence { start: a, step: b },
            BIT_PACKED => BitPacked { packed: self.buffer(a)?, widths: Widths::Fixed(b as u8) },
            BIT_PACKED_PER_CHUNK => {
                BitPacked { packed: self.buffer(a)?, widths: Widths::PerChunk(self.buffer(b)?) }
            }
            RUN_END => RunEnd { ends: self.child()?, values: self.child()? },
            DELTA => Delta { deltas: self.child()?, bases: self.child()? },
            ALP_RD => AlpRd { left: self.child()?, right: self.child()?, right_bits: a as u8 },
            FOR => For { child: self.child()?, reference: Reference::Fixed(a) },
            FOR_PER_CHUNK => {
                For { child: self.child()?, reference: Reference::PerChunk(self.child()?) }
            }
            ZIGZAG => ZigZag { child: self.child()? },
            DICT => Dict { codes: self.child()?, values: self.child()? },
            ALP => Alp { child: self.child()?, e: a as u8, f: b as u8 },
            CAST => Cast { child: self.child()? },
            PATCHED => {
                Patched { child: self.child()?, indices: self.child()?, values: self.child()? }
            }
            SLICE => Slice { child: self.child()?, start: a },
            WEIGHTED => Weighted { left: self.child()?, right: self.child()?, weights: [a, b] },
            id => return Err(Error::Unsupported(format!("column encoding {id}"))),
        })
    }

    fn child(&mut self) -> Result<Box<Placed>> {
        self.tree().map(Box::new)
    }

    fn buffer(&mut self, len: u64) -> Result<Range<u64>> {
        let start = self.next_buffer_at;
        let next = start.checked_add(len).and_then(|end| end.checked_next_multiple_of(ALIGNMENT));
        self.next_buffer_at = next.ok_or_else(|| corrupt!("a buffer has {len} bytes"))?;
        Ok(start..start + len)
    }
}
