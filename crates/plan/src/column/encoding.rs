//! What each kind of node means. Every decoder follows this page bit for bit.

use super::Tree;
use super::parts::{NodeLayout, Parts, Unit, layouts};

/// How a node makes its rows. `B` is how a buffer is held.
///
/// - Integer arithmetic wraps at the node's size. A scalar is its bits, zero-extended to 64.
/// - A child has as many rows as its parent, unless its description says otherwise.
/// - A child that is "like the node" is an integer of the node's size, signed or not.
/// - Codes, run ends, patch indices, lengths, sizes and offsets are integers of any size, whose
///   bits are read as unsigned.
/// - A buffer may be longer than the node needs, and lie at any address. On a GPU, one that is not
///   on a 16-byte boundary may be copied first.
///
/// The contents of buffers are never trusted. Each rule below covers values out of range, and
/// decoders agree on those too. The one exception is run ends or patch indices that do not
/// strictly increase: which run or patch a row then takes is up to the decoder, which still stays
/// inside its buffers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant describes its fields")]
#[non_exhaustive]
pub enum Encoding<B> {
    /// The values as they are, one after another. Any type.
    Load { values: B },

    /// Every row is `value`. Any type.
    Constant { value: u64 },

    /// Row `i` is `start + i × step`. Integers.
    Sequence { start: u64, step: u64 },

    /// The low bits of each row, in the layout of the `fastlanes` crate; the other bits are zero,
    /// in signed types too. Integers.
    ///
    /// A chunk of width `w` takes `w` lines of 128 bytes, even if it is the last and not full. For
    /// a type of `T` bits, a line is one word from each of `1024 / T` lanes. A lane's `w` words,
    /// low bits first, are `T` fields of `w` bits. Field `f` of lane `l` is this row of the chunk:
    ///
    /// ```text
    /// 128 × (f % 8) + 16 × [0, 4, 2, 6, 1, 5, 3, 7][f / 8] + l
    /// ```
    BitPacked { packed: B, widths: Widths<B> },

    /// Row `i` is `values[r]`, where run `r` is the first with `ends[r] > i`, or the last run if
    /// there is none. Any type.
    ///
    /// `ends` and `values` have one row for each run, and there is at least one run unless the
    /// node is empty. `values` has the node's type. Ends may lie past the node's last row.
    RunEnd { ends: Box<Tree<B>>, values: Box<Tree<B>> },

    /// Row `i` of chunk `c` is `bases[c]` plus the chunk's `deltas` up to and including row `i`.
    /// Integers.
    ///
    /// Both children are like the node, and `bases` has one row for each chunk.
    Delta { deltas: Box<Tree<B>>, bases: Box<Tree<B>> },

    /// A row's bits are `left << right_bits | right`, cut to the node's size. Floats.
    ///
    /// `left` is `u8` or `u16`, and `right` is like the node. `right_bits` is less than the
    /// node's bits.
    AlpRd { left: Box<Tree<B>>, right: Box<Tree<B>>, right_bits: u8 },

    /// `left × weights[0] + right × weights[1]`, as for a time that is kept as days and seconds.
    /// Integers.
    ///
    /// `left` is `u8` or `u16`, and `right` is like the node.
    Weighted { left: Box<Tree<B>>, right: Box<Tree<B>>, weights: [u64; 2] },

    /// Frame of reference: `child + reference`. Integers, with a child like the node.
    For { child: Box<Tree<B>>, reference: Reference<B> },

    /// `(child >> 1) ^ -(child & 1)`, with a logical shift. Integers, with a child like the node.
    ZigZag { child: Box<Tree<B>> },

    /// `values[code]`, or the last value if the code is past it. Any type.
    ///
    /// `values` has the node's type and any number of rows, at least one unless the node is empty.
    Dict { codes: Box<Tree<B>>, values: Box<Tree<B>> },

    /// `(child × 10^f) × 10^-e`. `f32` or `f64`, with a signed integer child of the same size.
    ///
    /// The conversion and both products each round to nearest, in the node's type. The factors
    /// are the floats nearest to those powers. `e` and `f` are at most 10 for `f32`, and 23 for
    /// `f64`.
    Alp { child: Box<Tree<B>>, e: u8, f: u8 },

    /// The child's bits, sign-extended if its type is signed, and then cut to the node's size.
    /// If either type is a float, both have the same size: the bits are kept.
    Cast { child: Box<Tree<B>> },

    /// The child's rows, except that row `indices[p]` is `values[p]`. Any type.
    ///
    /// `child` and `values` have the node's type; `indices` and `values` have one row for each
    /// patch. An index past the node's last row is ignored.
    Patched { child: Box<Tree<B>>, indices: Box<Tree<B>>, values: Box<Tree<B>> },

    /// Row `i` is the child's row `start + i`. The child has the node's type, and rows enough.
    Slice { child: Box<Tree<B>>, start: u64 },

    /// The child's `f32` as `f64`. A NaN keeps its sign, and its mantissa is followed by zeros.
    Widen { child: Box<Tree<B>> },

    /// `child × factor`. Integers, with a child like the node.
    Scale { child: Box<Tree<B>>, factor: u64 },

    /// Where each of some pieces starts, given their `lengths`, and then where the last one ends.
    /// Integers of 32 or 64 bits that can hold `total`.
    ///
    /// `lengths` has one row fewer than the node, and at most 32 bits. `sizes` has the sum of each
    /// chunk of it. A chunk's *span* starts at the sum of the sizes before it, or at `total` if
    /// that is less. It ends where the next starts, or at `total`. Row `i` is the start of its
    /// chunk's span plus the lengths before it there, but at most the span's end. The last row is
    /// `total`.
    ///
    /// So the rows rise from 0 to `total`, whatever the buffers hold.
    Offsets { lengths: Box<Tree<B>>, sizes: Box<Tree<B>>, total: u64 },

    /// The bytes of the tokens that `codes` name, one after another. `u8`.
    ///
    /// Token `t` is the rows of `bytes`, which is `u8`, from `offsets[t]` up to `offsets[t + 1]`.
    /// It is cut to the rows that exist, and to `longest` bytes, which is under 2³². A code past
    /// the last token names that one. There is at least one token, unless there are no codes.
    ///
    /// Each chunk of codes fills a span of the node's rows, which `sizes` gives as for `Offsets`.
    /// Its tokens are cut to the span, or are followed by zeros.
    Tokens {
        codes: Box<Tree<B>>,
        sizes: Box<Tree<B>>,
        offsets: Box<Tree<B>>,
        bytes: Box<Tree<B>>,
        longest: u64,
    },
}

/// The widths of the chunks of [`Encoding::BitPacked`], from 0 to the bits of its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Widths<B> {
    /// One width for all chunks, which follow each other.
    Fixed(u8),
    /// A buffer of `u32` offsets, one for each chunk and one more. Chunk `c` is the lines from
    /// `offsets[c]` up to `offsets[c + 1]`, and its width is their number.
    ///
    /// A chunk is all zeros if its offsets decrease, give a width over the type's bits, or reach
    /// past the last whole line of the packed buffer.
    PerChunk(B),
}

/// What [`Encoding::For`] adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference<B> {
    /// One value for all rows.
    Fixed(u64),
    /// A child like the node, with one row for each chunk.
    PerChunk(Box<Tree<B>>),
}

// The id, the name, the buffers, the scalars and the children of each node, in their stored order.
layouts! {
    0 "load" [values] [] [] => Load { values }
    1 "constant" [] [value: Value] [] => Constant { value }
    2 "sequence" [] [start: Value, step: Value] [] => Sequence { start, step }
    3 "bitpacked" [packed] [width: Byte] [] => BitPacked { packed, widths: Widths::Fixed(width) }
    4 "bitpacked" [packed, offsets] [] [] => BitPacked { packed, widths: Widths::PerChunk(offsets) }
    5 "runend" [] [] [ends, values] => RunEnd { ends, values }
    6 "delta" [] [] [deltas, bases] => Delta { deltas, bases }
    7 "alprd" [] [right_bits: Byte] [left, right] => AlpRd { left, right, right_bits }
    8 "for" [] [reference: Value] [child] => For { child, reference: Reference::Fixed(reference) }
    9 "for" [] [] [child, each] => For { child, reference: Reference::PerChunk(each) }
    10 "zigzag" [] [] [child] => ZigZag { child }
    11 "dict" [] [] [codes, values] => Dict { codes, values }
    12 "alp" [] [e: Byte, f: Byte] [child] => Alp { child, e, f }
    13 "cast" [] [] [child] => Cast { child }
    14 "patched" [] [] [child, indices, values] => Patched { child, indices, values }
    15 "slice" [] [start: Row] [child] => Slice { child, start }
    16 "weighted" [] [left: Value, right: Value] [a, b]
        => Weighted { left: a, right: b, weights: [left, right] }
    17 "offsets" [] [total: Row] [lengths, sizes] => Offsets { lengths, sizes, total }
    18 "tokens" [] [longest: Row] [codes, sizes, offsets, bytes]
        => Tokens { codes, sizes, offsets, bytes, longest }
    19 "widen" [] [] [child] => Widen { child }
    20 "scale" [] [factor: Value] [child] => Scale { child, factor }
}

impl<B> Encoding<B> {
    /// The encoding's name in the text form.
    pub fn name(&self) -> &'static str {
        self.parts().layout.name
    }

    /// The node's children, in the order of its fields.
    pub fn children(&self) -> Vec<&Tree<B>> {
        self.parts().children
    }

    /// The node's own buffers, in the order of its fields.
    pub fn buffers(&self) -> Vec<&B> {
        self.parts().buffers
    }

    /// The bytes of the children that a CPU decodes whole before the first row, here and below. It
    /// widens each run's end and each patch's index to 64 bits.
    pub(super) fn table_bytes(&self) -> u64 {
        use Encoding::*;
        let own = match self {
            Dict { values, .. } => values.decoded_bytes(),
            RunEnd { values, .. } | Patched { values, .. } => {
                values.decoded_bytes() + 8 * values.len()
            }
            Offsets { sizes, .. } => 8 * sizes.len(),
            // Each token is also kept padded, to be copied in one move.
            Tokens { sizes, offsets, bytes, .. } => {
                8 * sizes.len() + 48 * offsets.len() + bytes.len()
            }
            Load { .. } | Constant { .. } | Sequence { .. } | BitPacked { .. } | Delta { .. } => 0,
            AlpRd { .. } | Weighted { .. } | For { .. } | ZigZag { .. } | Alp { .. } => 0,
            Cast { .. } | Slice { .. } | Widen { .. } | Scale { .. } => 0,
        };
        let below = self.children().into_iter().map(|child| child.encoding().table_bytes());
        below.fold(own, u64::saturating_add)
    }
}
