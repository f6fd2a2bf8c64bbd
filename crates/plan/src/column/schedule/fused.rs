//! Plans for a kernel that takes the rows of several trees in registers, and stores none.
//!
//! ```text
//! Header | u64 n_rows | u64 addresses of bitmaps | the stages of each tree in turn
//! ```

use std::ops::Range;

use bytemuck::{bytes_of, cast_slice};

use super::builder::{self, LAST_TURN, size_of_row};
use super::{DeviceTree, Plan, Schedule, Shape};
use crate::column::wire::{Header, SLOT_BYTES};
use crate::column::{CHUNK_ROWS, Tree};
use crate::{Error, Result, error::invalid};

/// The most slots of a warp. That many for each of four warps, together with the largest tables,
/// fill a CTA's shared memory.
const MAX_SLOTS: u8 = 16;

/// How a tree's rows reach the kernel that takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// That kernel decodes them, if it can.
    InRegisters,
    /// An earlier job decodes them, so the kernel does not depend on the tree's shape.
    ThroughScratch,
}

/// The plans of trees whose chunks line up, and which share a CTA's shared memory.
#[derive(Clone, Debug)]
pub struct FusedPlan {
    n_rows: u32,
    plans: Vec<Plan>,
}

impl Schedule {
    /// Plans the decoding of some rows of each tree, and adds the jobs that must run first.
    ///
    /// # Errors
    /// If there are no rows or over 2³² − 1, or more scratch is needed than can be addressed.
    pub fn fuse(
        &mut self,
        trees: &[&DeviceTree],
        rows: Range<u64>,
        fusion: Fusion,
    ) -> Result<FusedPlan> {
        let len = rows.end - rows.start;
        let n_rows = u32::try_from(len).ok().filter(|&n_rows| n_rows > 0);
        let n_rows =
            n_rows.ok_or_else(|| invalid!("a kernel takes 1 to {} rows, not {len}", u32::MAX))?;
        let mut fused = FusedPlan { n_rows, plans: Vec::new() };
        for tree in trees {
            let (table_bytes, n_slots) = (fused.table_bytes().into(), fused.n_slots());
            let in_registers = |schedule: &mut Self| {
                let plan = builder::reader(schedule, tree, rows.clone(), table_bytes)?;
                let lines_up = plan.stages().last().is_some_and(|(last, _)| last.first_row == 0);
                let fits = lines_up && n_slots + plan.header().n_slots <= MAX_SLOTS;
                fits.then_some(plan).ok_or_else(String::new)
            };
            let plan = match (fusion == Fusion::InRegisters).then(|| self.attempt(in_registers)) {
                Some(Ok(plan)) => plan,
                _ => {
                    let start = self.plain(tree, rows.clone(), LAST_TURN)?;
                    let plain = Tree::load(tree.ty(), len, start..start + len * size_of_row(tree))?;
                    builder::reader(self, &plain, 0..len, table_bytes)
                        .map_err(Error::InvalidArgument)?
                }
            };
            fused.plans.push(plan);
        }
        Ok(fused)
    }
}

impl FusedPlan {
    /// The rows of each tree.
    pub fn n_rows(&self) -> u32 {
        self.n_rows
    }

    /// The chunks of each tree.
    pub fn n_chunks(&self) -> u32 {
        self.n_rows.div_ceil(CHUNK_ROWS as u32)
    }

    /// The chunks of all the tables, which every CTA decodes.
    pub fn n_table_chunks(&self) -> u32 {
        self.plans.iter().map(Plan::n_table_chunks).sum()
    }

    /// Each tree's [shape, with bounds on its widths](Plan::narrow_shape).
    pub fn shapes(&self) -> Vec<Shape> {
        self.plans.iter().map(Plan::narrow_shape).collect()
    }

    /// The shared memory of a CTA of `n_warps`. It is a multiple of 16.
    pub fn shared_bytes(&self, n_warps: u32) -> u32 {
        u32::from(self.table_bytes()) + n_warps * u32::from(self.n_slots()) * SLOT_BYTES as u32
    }

    /// Appends its packed form, whose length is a multiple of 16.
    pub fn pack(&self, output: u64, chunks_per_warp: u32, bitmaps: &[u64], bytes: &mut Vec<u8>) {
        let (slots_at, n_slots) = (self.table_bytes(), self.n_slots());
        bytes.extend(bytes_of(&Header { output, chunks_per_warp, slots_at, n_stages: 0, n_slots }));
        bytes.extend(u64::from(self.n_rows).to_le_bytes());
        bytes.extend(cast_slice::<_, u8>(bitmaps));
        self.plans.iter().for_each(|plan| plan.pack_stages(bytes));
        bytes.resize(bytes.len().next_multiple_of(16), 0);
    }

    /// The shared memory of all the tables. Each plan's tables follow those of the plan before it,
    /// so the last plan knows the total.
    fn table_bytes(&self) -> u16 {
        self.plans.last().map_or(0, |plan| plan.header().slots_at)
    }

    fn n_slots(&self) -> u8 {
        self.plans.iter().map(|plan| plan.header().n_slots).sum()
    }
}
