//! Flattens the nodes that a stage's rows pass through into steps.
//!
//! A stage's chunks are those of the first node that has chunks of its own, so a slice may start
//! in the middle of one. Every other node is shifted to match.

use std::ops::Range;

use bytemuck::Zeroable;

use super::DeviceTree;
use super::builder::{Built, PlanBuilder, Reads, Table, narrow, plain_address, size_of_row};
use crate::column::wire::{Op, Stage, Step};
use crate::column::{Buffer, CHUNK_ROWS, Code, Encoding, LINE_BYTES, Reference, Type, Widths, alp};

/// The most slots of a warp. That many for each warp, together with the largest tables, fill a
/// CTA's shared memory.
const MAX_SLOTS: u8 = 8;
/// The most nodes that a stage fuses, which bounds the time that its kernel takes to compile.
const MAX_NODES: u32 = 48;
/// The alignment of packed lines, which are read in vectors.
const VECTOR_BYTES: u64 = 16;

pub(super) struct StageBuilder<'a, 'b, 'c> {
    plan: &'a mut PlanBuilder<'b, 'c>,
    steps: Vec<Step>,
    /// The end of the stage's rows, counted from row 0 of its first chunk.
    end: u64,
    n_chunks: u32,
    n_slots: u8,
    n_nodes: u32,
}

/// How a node's rows line up with those of the stage.
#[derive(Clone, Copy)]
struct Place {
    /// The node's row at row 0 of the stage's first chunk. It is negative if the node starts later.
    origin: i64,
    /// The first row of that chunk that is needed.
    from: u64,
    /// Whether a node above has set its left child's rows aside. There is room for one such set.
    is_holding: bool,
}

impl<'a, 'b, 'c> StageBuilder<'a, 'b, 'c> {
    /// The stage that yields some rows of `node`, of which there must be at least one.
    pub fn build(
        plan: &'a mut PlanBuilder<'b, 'c>,
        node: &DeviceTree,
        rows: Range<u64>,
        shared: u16,
    ) -> Built<(Stage, Vec<Step>)> {
        let from = place_in_chunk(node, rows.start).unwrap_or(0);
        let (n_rows, origin) = (rows.end - rows.start, rows.start as i64 - from as i64);
        let end = from + n_rows;
        let n_chunks = narrow("the number of chunks", end.div_ceil(CHUNK_ROWS))?;
        let mut builder = Self { plan, steps: Vec::new(), end, n_chunks, n_slots: 0, n_nodes: 0 };
        builder.lower(node, Place { origin, from, is_holding: false })?;

        let Self { mut steps, n_slots, .. } = builder;
        let stage = Stage {
            source: steps.remove(0),
            n_rows: narrow("the number of rows", n_rows)?,
            n_chunks,
            first_row: narrow("a row of a chunk", from)?,
            shared,
            n_ops: narrow("the number of ops", steps.len() as u64)?,
            size: node.ty().size() as u8,
            n_slots,
        };
        Ok((stage, steps))
    }

    /// Appends the steps that leave the node's rows in registers. The first is always a source.
    fn lower(&mut self, node: &DeviceTree, place: Place) -> Built<()> {
        if let Encoding::Slice { child, start } = node.encoding() {
            return self.lower(child, Place { origin: place.origin + *start as i64, ..place });
        }
        if let Some(why) = self.obstacle(node, place) {
            return self.load(node, place, why);
        }
        self.n_nodes += 1;
        self.n_slots += u8::from(needs(node).has_slot);

        let (ty, origin) = (node.ty(), place.origin);
        let first_chunk = origin as u64 / CHUNK_ROWS;
        let chunks = first_chunk..first_chunk + u64::from(self.n_chunks);
        let op = match node.encoding() {
            Encoding::Load { .. }
            | Encoding::Slice { .. }
            | Encoding::Offsets { .. }
            | Encoding::Tokens { .. } => unreachable!("these are met above"),
            &Encoding::Constant { value } => Op { a: value, ..op(Code::Constant, ty) },
            &Encoding::Sequence { start, step } => {
                let a = start.wrapping_add(step.wrapping_mul(origin as u64)) & ty.mask();
                Op { a, b: step, ..op(Code::Sequence, ty) }
            }
            Encoding::BitPacked { packed, widths } => self.unpack(ty, packed, widths, chunks)?,
            Encoding::RunEnd { ends, values } => {
                let runs = self.reading(Code::Runs, ends, 0..ends.len(), Reads::Local)?;
                self.push(Op { b: origin as u64, ..runs });
                self.reading(Code::Gather, values, 0..values.len(), Reads::Local)?
            }
            Encoding::Delta { deltas, bases } => {
                self.lower(deltas, Place { from: 0, ..place })?;
                self.reading(Code::Delta, bases, chunks, Reads::Local)?
            }
            Encoding::AlpRd { left, right, right_bits } => {
                self.lower_both(left, right, place)?;
                Op { n: (*right_bits).into(), ..op(Code::Join, ty) }
            }
            &Encoding::Weighted { ref left, ref right, weights: [a, b] } => {
                self.lower_both(left, right, place)?;
                Op { a, b, ..op(Code::Weigh, ty) }
            }
            Encoding::For { child, reference } => {
                self.lower(child, place)?;
                match reference {
                    Reference::Fixed(value) => Op { a: *value, ..op(Code::Add, ty) },
                    Reference::PerChunk(references) => {
                        self.reading(Code::AddPerChunk, references, chunks, Reads::Local)?
                    }
                }
            }
            Encoding::ZigZag { child } => {
                self.lower(child, place).map(|()| op(Code::ZigZag, ty))?
            }
            Encoding::Widen { child } => self.lower(child, place).map(|()| op(Code::Widen, ty))?,
            Encoding::Scale { child, factor } => {
                self.lower(child, place).map(|()| Op { a: *factor, ..op(Code::Scale, ty) })?
            }
            Encoding::Dict { codes, values } => {
                self.lower(codes, place)?;
                self.reading(Code::Gather, values, 0..values.len(), Reads::Scattered)?
            }
            Encoding::Alp { child, e, f } => {
                self.lower(child, place)?;
                let [.., a, b] = alp::encoding_factors(ty, *e, *f);
                Op { a, b, ..op(Code::Alp, ty) }
            }
            Encoding::Cast { child } => {
                self.lower(child, place)?;
                // Registers hold values zero-extended, so such a cast needs no step.
                let from = child.ty();
                if from.size() == ty.size() || (from.size() < ty.size() && !from.is_signed()) {
                    return Ok(());
                }
                Op { n: from.bits().min(ty.bits()), ..op(Code::Cast, ty) }
            }
            Encoding::Patched { child, indices, values } => {
                self.lower(child, place)?;
                if !indices.is_empty() {
                    let patches = self.plan.patches(indices, values, origin, self.n_chunks)?;
                    self.patch(ty, patches);
                }
                return Ok(());
            }
        };
        self.push(op);
        Ok(())
    }

    /// Leaves the rows of `right` in registers, with those of `left` set aside.
    fn lower_both(&mut self, left: &DeviceTree, right: &DeviceTree, place: Place) -> Built<()> {
        self.lower(left, place)?;
        self.push(op(Code::Hold, left.ty()));
        self.lower(right, Place { is_holding: true, ..place })
    }

    /// Why the stage must load the node's rows instead of making them, if it must.
    fn obstacle(&self, node: &DeviceTree, place: Place) -> Option<&'static str> {
        let Needs { has_chunks, has_slot, holds_rows, has_sink, .. } = needs(node);
        if plain_address(node).is_some() {
            Some("its rows are plain")
        } else if has_sink {
            Some("its rows are made as they are stored")
        } else if has_chunks && place.origin % CHUNK_ROWS as i64 != 0 {
            Some("its chunks do not line up with those of the nodes around it")
        } else if place.is_holding && holds_rows {
            Some("it is in the right child of another alprd or weighted node")
        } else if self.n_nodes == MAX_NODES || (self.n_slots == MAX_SLOTS && has_slot) {
            Some("the stage is full")
        } else {
            None
        }
    }

    fn load(&mut self, node: &DeviceTree, place: Place, why: &'static str) -> Built<()> {
        let row = |row: u64| row.wrapping_add_signed(place.origin);
        let first = self.plan.plain(node, row(place.from)..row(self.end), why)?;
        let a = first.wrapping_sub(place.from * size_of_row(node));
        self.push(Op {
            a,
            n: narrow("a row of a chunk", place.from)?,
            ..op(Code::Load, node.ty())
        });
        Ok(())
    }

    fn unpack(
        &mut self,
        ty: Type,
        packed: &Range<u64>,
        widths: &Widths<Range<u64>>,
        chunks: Range<u64>,
    ) -> Built<Op> {
        let part = |start: u64, items: Range<u64>, size: u64| {
            start + items.start * size..start + items.end * size
        };
        Ok(match widths {
            &Widths::Fixed(width) => {
                let bytes = part(packed.start, chunks, u64::from(width) * LINE_BYTES);
                let a = self.plan.aligned(bytes, VECTOR_BYTES)?;
                Op { a, n: width.into(), ..op(Code::Unpack, ty) }
            }
            Widths::PerChunk(offsets) => {
                // Offsets have 32 bits, so none reaches a line past that many.
                let n = u32::try_from(packed.byte_len() / LINE_BYTES).unwrap_or(u32::MAX);
                let a =
                    self.plan.aligned(part(packed.start, 0..n.into(), LINE_BYTES), VECTOR_BYTES)?;
                let b =
                    self.plan.aligned(part(offsets.start, chunks.start..chunks.end + 1, 4), 4)?;
                Op { a, b, n, ..op(Code::UnpackPerChunk, ty) }
            }
        })
    }

    /// An op whose table is some rows of `node`.
    fn reading(
        &mut self,
        code: Code,
        node: &DeviceTree,
        rows: Range<u64>,
        reads: Reads,
    ) -> Built<Op> {
        let table = self.plan.table(node, rows.clone(), reads)?;
        let op =
            Op { n: narrow("a table's length", rows.end - rows.start)?, ..op(code, node.ty()) };
        Ok(match table {
            Table::Global(a) => Op { a, ..op },
            Table::Shared(shared) => Op { shared, ..op },
        })
    }

    /// Gives the last step patches of type `ty`, or adds a step that can take them.
    fn patch(&mut self, ty: Type, patches: u64) {
        match self.steps.last_mut() {
            Some(last) if last.patches == 0 && usize::from(last.op.size) == ty.size() => {
                last.patches = patches;
            }
            _ => self.steps.push(Step { op: Op { n: ty.bits(), ..op(Code::Cast, ty) }, patches }),
        }
    }

    fn push(&mut self, op: Op) {
        self.steps.push(Step { op, patches: 0 });
    }
}

fn op(code: Code, ty: Type) -> Op {
    Op { code: code as u8, size: ty.size() as u8, ..Op::zeroed() }
}

/// What a node asks of the stage that makes its rows.
#[derive(Default)]
struct Needs<'a> {
    /// Its rows depend on where its chunks start, so the stage's chunks must be its own.
    has_chunks: bool,
    /// It keeps state in a slot.
    has_slot: bool,
    /// It sets the rows of one child aside while the other is decoded.
    holds_rows: bool,
    /// A sink makes its rows, so they never pass through registers.
    has_sink: bool,
    /// The children that pass through the stage with it, the one with the widest rows first.
    inputs: [Option<&'a DeviceTree>; 2],
}

fn needs(node: &DeviceTree) -> Needs<'_> {
    use Encoding::*;
    let of = |child| Needs { inputs: [Some(child), None], ..Needs::default() };
    match node.encoding() {
        Load { .. } | Constant { .. } | Sequence { .. } => Needs::default(),
        BitPacked { .. } => Needs { has_chunks: true, ..Needs::default() },
        Offsets { .. } | Tokens { .. } => Needs { has_sink: true, ..Needs::default() },
        RunEnd { .. } => Needs { has_slot: true, ..Needs::default() },
        Delta { deltas, .. } => Needs { has_chunks: true, has_slot: true, ..of(deltas) },
        AlpRd { left, right, .. } | Weighted { left, right, .. } => {
            Needs { holds_rows: true, inputs: [Some(right), Some(left)], ..Needs::default() }
        }
        For { child, reference: Reference::PerChunk(_) } => Needs { has_chunks: true, ..of(child) },
        Patched { child, indices, .. } => Needs { has_slot: !indices.is_empty(), ..of(child) },
        For { child, reference: Reference::Fixed(_) } | Dict { codes: child, .. } => of(child),
        Widen { child } | Scale { child, .. } => of(child),
        ZigZag { child } | Alp { child, .. } | Cast { child } | Slice { child, .. } => of(child),
    }
}

/// The position of `row` within its chunk, by the chunks of the first node at or below `node` that
/// has chunks of its own. `None` if no node that is fused with it has any.
pub(super) fn place_in_chunk(node: &DeviceTree, row: u64) -> Option<u64> {
    let Needs { has_chunks, inputs, .. } = needs(node);
    if has_chunks {
        return Some(row % CHUNK_ROWS);
    }
    let skipped = if let Encoding::Slice { start, .. } = node.encoding() { *start } else { 0 };
    inputs.into_iter().flatten().find_map(|input| place_in_chunk(input, row + skipped))
}
