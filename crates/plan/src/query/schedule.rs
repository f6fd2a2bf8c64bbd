//! From row groups in device memory to the plans of a query, and the jobs that run before it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Feed, Program, RowGroup, verdicts};
use crate::Result;
use crate::column::schedule::{FusedPlan, Fusion, LAST_TURN, Limits, Schedule, Shape};
use crate::column::{CHUNK_ROWS, Tree, Type};

/// Everything that a GPU does for a query. Its results lie in the scratch of `earlier`.
#[derive(Clone, Debug)]
pub struct QuerySchedule {
    /// The jobs that run first.
    pub earlier: Schedule,
    /// What the query kernels do, in no particular order.
    pub parts: Vec<Part>,
    /// The copies of the totals, which must be zeroed first.
    pub totals: Range<u64>,
    /// The selection bitmap of each row group, if the form has one.
    pub selections: Vec<Range<u64>>,
    /// The address of the edges of each of the program's sets.
    pub sets: Vec<u64>,
}

/// A row group, or as much of a long one as fits a plan.
#[derive(Clone, Debug)]
pub struct Part {
    /// The decoding of the inputs that are numbers.
    pub plan: FusedPlan,
    /// The address of each input's validity bitmap, or 0; then that of each input of booleans.
    pub bitmaps: Vec<u64>,
    /// The address of its selection bitmap, or 0.
    pub selection: u64,
}

impl QuerySchedule {
    /// CTAs spread their atomic operations over this many copies of the totals.
    pub const N_COPIES: u32 = 32;

    /// Plans a query with scratch from the address `scratch` on, whose size does not depend on that
    /// address. Parts that have one of the `max_shapes` commonest shapes are decoded in the query's
    /// registers. The rest are decoded into scratch, after which they all have one shape.
    ///
    /// # Errors
    /// If the rows are too many, or need more scratch than can be addressed.
    pub fn new(
        program: &Program,
        groups: &[RowGroup<Range<u64>>],
        max_shapes: usize,
        scratch: u64,
        limits: Limits,
    ) -> Result<Self> {
        RowGroup::check_total(groups)?;
        let build = |fusion: &dyn Fn(usize) -> Fusion| {
            Self::build(program, groups, fusion, Schedule::new(scratch, limits), limits)
        };
        let all_fused = build(&|_| Fusion::InRegisters)?;
        let shapes: Vec<_> = all_fused.parts.iter().map(|part| part.plan.shapes()).collect();
        let mut n_rows = BTreeMap::<&[Shape], u64>::new();
        for (shape, part) in shapes.iter().zip(&all_fused.parts) {
            *n_rows.entry(shape).or_default() += u64::from(part.plan.n_rows());
        }
        if n_rows.len() <= max_shapes {
            return Ok(all_fused);
        }
        let mut ranked = Vec::from_iter(n_rows);
        ranked.sort_by_key(|&(_, n_rows)| Reverse(n_rows));
        let kept: BTreeSet<_> = ranked[..max_shapes].iter().map(|&(shape, _)| shape).collect();
        build(&|part_idx| match kept.contains(&shapes[part_idx][..]) {
            true => Fusion::InRegisters,
            false => Fusion::ThroughScratch,
        })
    }

    fn build(
        program: &Program,
        groups: &[RowGroup<Range<u64>>],
        fusion: &dyn Fn(usize) -> Fusion,
        mut earlier: Schedule,
        limits: Limits,
    ) -> Result<Self> {
        let form = program.form();
        let totals = earlier.reserve(8 * u64::from(Self::N_COPIES) * form.n_words() as u64)?;
        let part_rows = (u64::from(limits.n_rows) / CHUNK_ROWS).max(1) * CHUNK_ROWS;
        let edges = program.sets().iter().map(|set| bytemuck::cast_slice(set.edges()).to_vec());
        let sets = edges.map(|edges| earlier.upload(edges)).collect::<Result<_>>()?;
        let (mut parts, mut selections, mut uploaded) = (Vec::new(), Vec::new(), Vec::new());
        for group in groups {
            let n_rows = group.n_rows();
            let selection = form.has_selection.then(|| earlier.reserve(n_rows.div_ceil(8)));
            let selection = selection.transpose()?;
            let (mut numbers, mut validities, mut booleans) = (Vec::new(), Vec::new(), Vec::new());
            for (feed, validity) in program.feeds(group).filter(|_| n_rows > 0) {
                validities.push(validity);
                match feed {
                    Feed::Numbers(tree) => numbers.push(tree.clone()),
                    Feed::Zeros => numbers.push(Tree::constant(Type::I64, n_rows, 0)?),
                    Feed::Booleans(bitmap) => booleans.push(Some(bitmap)),
                    Feed::Nothing => {}
                    Feed::InSet(text, set) => {
                        numbers.push(verdicts::in_set(&mut earlier, text, set, &mut uploaded)?);
                    }
                    Feed::Against(left, how, right) => {
                        numbers.push(verdicts::against(&mut earlier, left, how, right)?);
                    }
                }
            }

            let numbers = Vec::from_iter(&numbers);
            for start in (0..n_rows).step_by(part_rows as usize) {
                let end = n_rows.min(start + part_rows);
                let bitmaps = validities.iter().chain(&booleans).map(|tree| {
                    let bytes = start / 8..end.div_ceil(8);
                    tree.map_or(Ok(0), |tree| earlier.plain(tree, bytes, LAST_TURN))
                });
                parts.push(Part {
                    bitmaps: bitmaps.collect::<Result<_>>()?,
                    plan: earlier.fuse(&numbers, start..end, fusion(parts.len()))?,
                    selection: selection.as_ref().map_or(0, |bytes| bytes.start + start / 8),
                });
            }
            selections.extend(selection);
        }
        Ok(Self { earlier, parts, totals, selections, sets })
    }
}
