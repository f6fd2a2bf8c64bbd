//! Plans, and the jobs and scratch that they depend on.

use std::ops::Range;

use super::stage::StageBuilder;
use super::{DeviceTree, Fallback, Job, Pass, Plan, SCRATCH_ALIGNMENT, Schedule, Turn, Work};
use crate::column::wire::{PatchSet, Spread, Stage, Step};
use crate::column::{CHUNK_ROWS, Encoding, Tree, Type};

/// The most tables that a plan decodes. Each costs its CTAs a barrier.
const MAX_TABLES: usize = 15;
/// The turn of a plan that nothing waits for.
pub(crate) const LAST_TURN: Turn = Turn { pass: Pass::Decode, wave: 0 };

/// The result of planning. An error is the reason why no GPU can decode the column.
pub(super) type Built<T> = Result<T, String>;

/// Fits a count into a field of the wire plan.
pub(super) fn narrow<T: TryFrom<u64>>(what: &str, value: u64) -> Built<T> {
    T::try_from(value).map_err(|_| format!("{what}, {value}, is over {} bits", 8 * size_of::<T>()))
}

/// The plan, with no output, that yields some rows of `tree`. Its tables start at `table_bytes`.
pub(super) fn reader(
    schedule: &mut Schedule,
    tree: &DeviceTree,
    rows: Range<u64>,
    table_bytes: u64,
) -> Built<Plan> {
    let jobs = &mut Jobs::new(schedule, 0);
    let mut plan = PlanBuilder { table_bytes, ..PlanBuilder::new(jobs, LAST_TURN) };
    plan.add_stage(tree, rows, 0)?;
    plan.finish(0, None)
}

pub(super) fn allocate(schedule: &mut Schedule, n_bytes: u64) -> Built<u64> {
    let address = schedule.scratch.end;
    let end = address.checked_add(n_bytes.next_multiple_of(SCRATCH_ALIGNMENT));
    schedule.scratch.end = end.ok_or("its scratch is more than can be addressed")?;
    Ok(address)
}

/// Where a plan finds a table.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Global(u64),
    Shared(u16),
}

/// How a table is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reads {
    /// Each row may read any entry.
    Scattered,
    /// A chunk reads a few neighbouring entries, so a plain table is best left where it is.
    Local,
}

/// The jobs of one column.
pub(super) struct Jobs<'a> {
    pub schedule: &'a mut Schedule,
    column: usize,
    pub fallbacks: Vec<Fallback>,
}

/// One plan, while its stages are being made.
pub(super) struct PlanBuilder<'a, 'b> {
    jobs: &'a mut Jobs<'b>,
    turn: Turn,
    stages: Vec<(Stage, Vec<Step>)>,
    n_tables: usize,
    table_bytes: u64,
    /// The most shared memory that the tables may take.
    pub table_room: u64,
}

impl Turn {
    pub(crate) fn before(self, pass: Pass) -> Self {
        Self { pass: pass.min(self.pass), wave: self.wave - 1 }
    }
}

impl<'a> Jobs<'a> {
    pub fn new(schedule: &'a mut Schedule, column: usize) -> Self {
        Self { schedule, column, fallbacks: Vec::new() }
    }

    /// Adds the plans that write some rows of `node` to `output`.
    pub fn decode(
        &mut self,
        node: &DeviceTree,
        rows: Range<u64>,
        output: u64,
        turn: Turn,
    ) -> Built<()> {
        if let Some(done) = self.spread(node, rows.clone(), output, turn) {
            return done;
        }
        let (n_rows, most) = (rows.end - rows.start, u64::from(self.schedule.limits.n_rows));
        // Whole chunks keep every part's output as well aligned as the first one's.
        let part = if n_rows <= most { most } else { most - most % CHUNK_ROWS }.max(1);
        if n_rows > part {
            self.note(Fallback::Split { n_parts: n_rows.div_ceil(part) });
        }
        for start in rows.clone().step_by(part as usize) {
            let mut plan = PlanBuilder::new(self, turn);
            plan.add_stage(node, start..rows.end.min(start + part), 0)?;
            let output = output + (start - rows.start) * size_of_row(node);
            let plan = plan.finish(output, None)?;
            self.push(turn, Work::Decode(plan));
        }
        Ok(())
    }

    /// The address of some rows of `node` as plain values, which are ready before `turn`.
    pub fn plain(&mut self, node: &DeviceTree, rows: Range<u64>, turn: Turn) -> Built<u64> {
        let (size, n_rows) = (size_of_row(node), rows.end - rows.start);
        if let Some(values) = plain_address(node) {
            let start = values + rows.start * size;
            return self.aligned(start..start + n_rows * size, size, turn);
        }
        let output = allocate(self.schedule, n_rows * size)?;
        self.decode(node, rows, output, turn.before(Pass::Decode))?;
        Ok(output)
    }

    /// The address of `bytes`, or that of an aligned copy.
    fn aligned(&mut self, bytes: Range<u64>, alignment: u64, turn: Turn) -> Built<u64> {
        let n_bytes = bytes.end.saturating_sub(bytes.start);
        if n_bytes == 0 || bytes.start.is_multiple_of(alignment) {
            return Ok(bytes.start);
        }
        self.note(Fallback::Realigned { n_bytes, alignment });
        let copy = allocate(self.schedule, n_bytes)?;
        let original = Tree::load(Type::U8, n_bytes, bytes).map_err(|error| error.to_string())?;
        self.decode(&original, 0..n_bytes, copy, turn.before(Pass::Bind))?;
        Ok(copy)
    }

    pub fn push(&mut self, turn: Turn, work: Work) {
        self.schedule.jobs.push(Job { column: self.column, turn, work });
    }

    fn note(&mut self, fallback: Fallback) {
        if !self.fallbacks.contains(&fallback) {
            self.fallbacks.push(fallback);
        }
    }
}

impl<'a, 'b> PlanBuilder<'a, 'b> {
    pub fn new(jobs: &'a mut Jobs<'b>, turn: Turn) -> Self {
        let table_room = jobs.schedule.limits.table_bytes.into();
        Self { jobs, turn, stages: Vec::new(), n_tables: 0, table_bytes: 0, table_room }
    }

    pub fn finish(self, output: u64, spread: Option<Spread>) -> Built<Plan> {
        Plan::new(output, self.stages, self.table_bytes, spread)
    }

    pub fn add_stage(&mut self, node: &DeviceTree, rows: Range<u64>, shared: u16) -> Built<()> {
        let stage = StageBuilder::build(self, node, rows, shared)?;
        self.stages.push(stage);
        Ok(())
    }

    /// Makes some rows of `node` a table: in shared memory if that pays and there is room.
    pub fn table(&mut self, node: &DeviceTree, rows: Range<u64>, reads: Reads) -> Built<Table> {
        let (n_rows, limits) = (rows.end - rows.start, self.jobs.schedule.limits);
        if n_rows > limits.table_rows.into() {
            return Err(format!("a table has {n_rows} rows, over {}", limits.table_rows));
        }
        let is_plain = plain_address(node).is_some();
        if !(is_plain && reads == Reads::Local) {
            let n_bytes = n_rows * size_of_row(node);
            let end = self.table_bytes + n_bytes.next_multiple_of(16);
            if end <= self.table_room && self.n_tables < MAX_TABLES {
                let shared = narrow("a table's offset", self.table_bytes)?;
                (self.table_bytes, self.n_tables) = (end, self.n_tables + 1);
                self.add_stage(node, rows, shared)?;
                return Ok(Table::Shared(shared));
            }
            self.jobs.note(Fallback::GlobalTable { node: node.outline(), n_bytes });
        }
        self.plain(node, rows, "it is a table in global memory").map(Table::Global)
    }

    /// The address of some rows of `node` as plain values. `why` explains decoding them first.
    pub fn plain(&mut self, node: &DeviceTree, rows: Range<u64>, why: &'static str) -> Built<u64> {
        if plain_address(node).is_none() {
            self.jobs.note(Fallback::RunsFirst { node: node.outline(), why });
        }
        self.jobs.plain(node, rows, self.turn)
    }

    /// The address of `bytes`, or that of an aligned copy.
    pub fn aligned(&mut self, bytes: Range<u64>, alignment: u64) -> Built<u64> {
        self.jobs.aligned(bytes, alignment, self.turn)
    }

    /// Packs patches for a stage of `n_chunks` whose row 0 is index `origin`, and gives their
    /// address.
    pub fn patches(
        &mut self,
        indices: &DeviceTree,
        values: &DeviceTree,
        origin: i64,
        n_chunks: u32,
    ) -> Built<u64> {
        let (n_patches, most) = (indices.len(), self.jobs.schedule.limits.n_patches);
        if n_patches > most.into() {
            return Err(format!("a node has {n_patches} patches, over {most}"));
        }
        let turn = self.turn.before(Pass::Bind);
        let mut set = PatchSet {
            packed: 0,
            indices: self.jobs.plain(indices, 0..n_patches, turn)?,
            origin,
            n_patches: narrow("the number of patches", n_patches)?,
            n_chunks,
            index_size: size_of_row(indices),
        };
        set.packed = allocate(self.jobs.schedule, set.values_at() + values.decoded_bytes())?;
        // The values share a launch with the indices, if those need one.
        let values_at = set.packed + set.values_at();
        self.jobs.decode(values, 0..n_patches, values_at, turn.before(Pass::Bind))?;
        self.jobs.push(turn, Work::PackPatches(set));
        Ok(set.packed)
    }
}

pub(super) fn size_of_row(node: &DeviceTree) -> u64 {
    node.ty().size() as u64
}

/// The address of the node's first row, if its rows lie in a buffer as they are.
pub(super) fn plain_address(node: &DeviceTree) -> Option<u64> {
    let encoding = node.encoding();
    if let Encoding::Load { values } = encoding {
        Some(values.start)
    } else if let Encoding::Slice { child, start } = encoding {
        Some(plain_address(child)? + start * size_of_row(node))
    } else if let Encoding::Cast { child } = encoding {
        plain_address(child).filter(|_| size_of_row(child) == size_of_row(node))
    } else {
        None
    }
}
