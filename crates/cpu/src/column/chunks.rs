//! Turns each node of a tree into a function that decodes one chunk.
//!
//! A chunk passes through all the nodes above it while it is in the first-level cache. Only tables
//! (dictionaries, runs and patches) are decoded whole, once, when the tree is opened.

use bytemuck::{cast_slice_mut, pod_read_unaligned};
use warpfuse_plan::{
    Error, Result,
    column::{Encoding, Reference, Tree, Widths, alp},
};

use super::{
    bit_packing::unpack,
    decode::{collect, collect_positions},
    spans::{open_offsets, open_tokens},
    word::{CHUNK, Chunk, LINE, Word},
};
use crate::bits::with_bits;
use crate::simd::vectorised;

/// Fills in the chunk that it is given the number of. Rows past the node's end may be anything.
pub(crate) type Reader<'a, W> = Box<dyn FnMut(u64, &mut [W; CHUNK]) + 'a>;

type Node<'a> = &'a Tree<&'a [u8]>;

/// Makes the reader of a node. `W` must have the size of the node's type.
pub(super) fn open<'a, W: Word>(node: Node<'a>) -> Result<Reader<'a, W>> {
    Ok(match node.encoding() {
        _ if node.is_empty() => Box::new(|_, _| {}),
        &Encoding::Load { values } => Box::new(move |chunk_idx, rows| {
            let bytes: &mut [u8] = cast_slice_mut(rows);
            let rest = &values[chunk_idx as usize * bytes.len()..];
            let len = rest.len().min(bytes.len());
            bytes[..len].copy_from_slice(&rest[..len]);
        }),
        &Encoding::Constant { value } => Box::new(move |_, rows| rows.fill(W::truncate(value))),
        &Encoding::Sequence { start, step } => Box::new(move |chunk_idx, rows| {
            let mut next = W::truncate(start.wrapping_add(step.wrapping_mul(first_row(chunk_idx))));
            vectorised!(_ => for row in rows {
                (*row, next) = (next, next.wrapping_add(W::truncate(step)));
            });
        }),
        Encoding::BitPacked { packed, widths } => Box::new(move |chunk_idx, rows| {
            unpack(lines_of::<W>(packed, widths, chunk_idx as usize), rows);
        }),
        Encoding::RunEnd { ends, values } => {
            let (ends, values) = (collect_positions(ends)?, collect(values)?);
            Box::new(move |chunk_idx, rows| expand_runs(&ends, &values, first_row(chunk_idx), rows))
        }
        Encoding::Delta { deltas, bases } => {
            let (mut deltas, mut bases) = (open::<W>(deltas)?, Cached::<W>::open(bases)?);
            Box::new(move |chunk_idx, rows| {
                deltas(chunk_idx, rows);
                let mut sum = bases.row(chunk_idx);
                for row in rows {
                    sum = sum.wrapping_add(*row);
                    *row = sum;
                }
            })
        }
        &Encoding::AlpRd { ref left, ref right, right_bits } => {
            let (left, right) = (open_resized::<W>(left)?, open(right)?);
            merge(left, right, move |high, low| high << right_bits.into() | low)
        }
        Encoding::Weighted { left, right, weights } => {
            let ([a, b], left) = (weights.map(W::truncate), open_resized::<W>(left)?);
            merge(left, open(right)?, move |left, right| {
                left.wrapping_mul(a).wrapping_add(right.wrapping_mul(b))
            })
        }
        Encoding::For { child, reference } => {
            let mut child = open::<W>(child)?;
            let mut references = match reference {
                &Reference::Fixed(all) => {
                    return Ok(map(child, move |row| row.wrapping_add(W::truncate(all))));
                }
                Reference::PerChunk(references) => Cached::<W>::open(references)?,
            };
            Box::new(move |chunk_idx, rows| {
                child(chunk_idx, rows);
                let reference = references.row(chunk_idx);
                apply(rows, move |row| row.wrapping_add(reference));
            })
        }
        Encoding::ZigZag { child } => {
            map(open(child)?, |row: W| row >> 1 ^ (row & W::truncate(1)).wrapping_neg())
        }
        Encoding::Dict { codes, values } => look_up_in(codes, collect(values)?)?,
        &Encoding::Alp { ref child, e, f } => {
            let (child, e, f) = (open(child)?, usize::from(e), usize::from(f));
            if W::BITS == 32 {
                let (up, down) = (alp::POWERS_F32[f], alp::INVERSES_F32[e]);
                map(child, move |n: W| {
                    W::truncate((n.to_u64() as i32 as f32 * up * down).to_bits().into())
                })
            } else {
                let (up, down) = (alp::POWERS_F64[f], alp::INVERSES_F64[e]);
                map(child, move |n: W| {
                    W::truncate((n.to_u64() as i64 as f64 * up * down).to_bits())
                })
            }
        }
        Encoding::Widen { child } => map(open_resized(child)?, |bits: W| {
            let (single, bits) = (f32::from_bits(bits.to_u64() as u32), bits.to_u64());
            let nan = bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29;
            W::truncate(if single.is_nan() { nan } else { f64::from(single).to_bits() })
        }),
        &Encoding::Scale { ref child, factor } => {
            map(open(child)?, move |row: W| row.wrapping_mul(W::truncate(factor)))
        }
        Encoding::Cast { child } => open_resized(child)?,
        Encoding::Patched { child, indices, values } => {
            let mut child = open::<W>(child)?;
            let (indices, values) = (collect_positions(indices)?, collect::<W>(values)?);
            Box::new(move |chunk_idx, rows| {
                child(chunk_idx, rows);
                patch(&indices, &values, first_row(chunk_idx), rows);
            })
        }
        &Encoding::Slice { ref child, start } => {
            let (n_chunks, mut child) = (child.n_chunks(), Cached::<W>::open(child)?);
            let (skipped, shift) = (start / CHUNK as u64, start as usize % CHUNK);
            Box::new(move |chunk_idx, rows| {
                let (first, (front, back)) =
                    (skipped + chunk_idx, rows.split_at_mut(CHUNK - shift));
                front.copy_from_slice(&child.chunk(first)[shift..]);
                if shift > 0 && first + 1 < n_chunks {
                    back.copy_from_slice(&child.chunk(first + 1)[..shift]);
                }
            })
        }
        Encoding::Offsets { lengths, sizes, total } => open_offsets(lengths, sizes, *total)?,
        Encoding::Tokens { codes, sizes, offsets, bytes, longest } => {
            open_tokens([codes, sizes, offsets, bytes], *longest, node.len())?
        }
        // `Encoding` is non-exhaustive, so this arm is required. Clippy fails if it matches any
        // variant.
        other => return Err(Error::Unsupported(format!("the encoding {}", other.name()))),
    })
}

/// Reads a node of any size, widened as its type says and then cut to `W`.
pub(crate) fn open_resized<'a, W: Word>(node: Node<'a>) -> Result<Reader<'a, W>> {
    let ty = node.ty();
    if ty.size() == size_of::<W>() {
        return open(node);
    }
    let sign = if ty.is_signed() { W::truncate(1 << (ty.bits() - 1)) } else { W::zeroed() };
    with_bits!(ty, C => {
        let (mut read, mut source) = (open::<C>(node)?, Box::new(Chunk::new()));
        Ok(Box::new(move |chunk_idx, rows| {
            read(chunk_idx, &mut source);
            combine(rows, &source, move |_, row| {
                (W::truncate(row.to_u64()) ^ sign).wrapping_add(sign.wrapping_neg())
            });
        }))
    })
}

fn merge<'a, W: Word>(
    mut left: Reader<'a, W>,
    mut right: Reader<'a, W>,
    op: impl Fn(W, W) -> W + Copy + 'a,
) -> Reader<'a, W> {
    let mut held = Box::new(Chunk::new());
    Box::new(move |chunk_idx, rows| {
        left(chunk_idx, &mut held);
        right(chunk_idx, rows);
        combine(rows, &held, move |right, left| op(left, right));
    })
}

fn map<'a, W: Word>(mut read: Reader<'a, W>, op: impl Fn(W) -> W + Copy + 'a) -> Reader<'a, W> {
    Box::new(move |chunk_idx, rows| {
        read(chunk_idx, rows);
        apply(rows, op);
    })
}

fn apply<W: Word>(rows: &mut [W; CHUNK], op: impl Fn(W) -> W) {
    vectorised!(_ => for row in rows {
        *row = op(*row);
    });
}

fn combine<W: Word, C: Word>(rows: &mut [W; CHUNK], others: &[C; CHUNK], op: impl Fn(W, C) -> W) {
    vectorised!(_ => for (row, &other) in rows.iter_mut().zip(others) {
        *row = op(*row, other);
    });
}

/// Reads the value that each code names, or the last if it is past them.
pub(crate) fn look_up_in<W: Word>(codes: Node<'_>, values: Vec<W>) -> Result<Reader<'_, W>> {
    Ok(with_bits!(codes.ty(), C => look_up(open::<C>(codes)?, values)))
}

fn look_up<'a, W: Word, C: Word>(mut read: Reader<'a, C>, values: Vec<W>) -> Reader<'a, W> {
    let mut codes = Box::new(Chunk::new());
    Box::new(move |chunk_idx, rows| {
        read(chunk_idx, &mut codes);
        let values = &values[..];
        let Some(last) = values.len().checked_sub(1) else { return };
        for (row, code) in rows.iter_mut().zip(codes.iter()) {
            *row = values[code.to_u64().min(last as u64) as usize];
        }
    })
}

fn first_row(chunk_idx: u64) -> u64 {
    chunk_idx * CHUNK as u64
}

/// The lines of a bit-packed chunk, or none if its offsets are out of range.
fn lines_of<'a, W: Word>(packed: &'a [u8], widths: &Widths<&[u8]>, idx: usize) -> &'a [[u8; LINE]] {
    let range = match *widths {
        Widths::Fixed(width) => idx * usize::from(width)..(idx + 1) * usize::from(width),
        Widths::PerChunk(offsets) => {
            let [start, end]: [u32; 2] = pod_read_unaligned(&offsets[4 * idx..][..8]);
            start as usize..end as usize
        }
    };
    packed.as_chunks().0.get(range).filter(|lines| lines.len() <= W::BITS).unwrap_or(&[])
}

fn expand_runs<W: Word>(ends: &[u64], values: &[W], first: u64, rows: &mut [W; CHUNK]) {
    // A short run is written as this many rows, with no loop. The next run overwrites the excess.
    const SHORT: usize = 8;
    let ends = &ends[..ends.len() - 1];
    let (mut run, mut start) = (ends.partition_point(|&end| end <= first), 0);
    while start < CHUNK {
        let end = ends.get(run).map_or(u64::MAX, |end| end.saturating_sub(first));
        let end = end.clamp(start as u64, CHUNK as u64) as usize;
        match rows[start..].first_chunk_mut::<SHORT>() {
            Some(short) if end - start <= SHORT => *short = [values[run]; SHORT],
            _ => rows[start..end].fill(values[run]),
        }
        (run, start) = (run + 1, end);
    }
}

fn patch<W: Word>(indices: &[u64], values: &[W], first: u64, rows: &mut [W; CHUNK]) {
    let n_before = indices.partition_point(|&index| index < first);
    for (index, &value) in indices[n_before..].iter().zip(&values[n_before..]).take(CHUNK) {
        match index.wrapping_sub(first) {
            row if row < CHUNK as u64 => rows[row as usize] = value,
            _ => break,
        }
    }
}

/// A node that keeps its latest chunk, for a parent whose chunks do not line up with its own.
struct Cached<'a, W> {
    read: Reader<'a, W>,
    held: Option<u64>,
    rows: Box<Chunk<W>>,
}

impl<'a, W: Word> Cached<'a, W> {
    fn open(node: Node<'a>) -> Result<Self> {
        Ok(Self { read: open(node)?, held: None, rows: Box::new(Chunk::new()) })
    }

    fn chunk(&mut self, chunk_idx: u64) -> &[W; CHUNK] {
        if self.held.replace(chunk_idx) != Some(chunk_idx) {
            (self.read)(chunk_idx, &mut self.rows);
        }
        &self.rows
    }

    fn row(&mut self, row: u64) -> W {
        self.chunk(row / CHUNK as u64)[row as usize % CHUNK]
    }
}
