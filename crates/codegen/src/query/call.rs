//! What to queue for a query, as data.

use std::collections::BTreeMap;

use warpfuse_plan::Result;
use warpfuse_plan::query::{Part, Program, QuerySchedule, Test};

use super::{QueryKernel, filter::Edges, filter::Filter};
use crate::column::{Call, Executor, Geometry, Launch};

/// The most warps in a CTA. With more, a plan's slots might not fit in shared memory.
pub(super) const N_WARPS: u32 = 4;
/// The chunks that a warp takes in a long query, to spread the cost of starting and of finishing.
const CHUNKS_PER_WARP: u64 = 4;
/// A launch of this many warps fills any GPU. Only beyond it do warps take more than one chunk.
const ENOUGH_WARPS: u64 = 8192;

/// The most shapes of row groups that get a kernel of their own.
pub fn max_shapes(executor: Executor) -> usize {
    match executor {
        Executor::Interpreter => 0,
        Executor::Auto => 8,
        Executor::Specialised => usize::MAX,
    }
}

/// The launches of a query, in order. The totals must be zeroed before them.
#[derive(Clone, Debug)]
pub struct QueryCall {
    /// The launches that run first. The bytes of their [work](Call::work) also hold what the
    /// query's own launches read.
    pub earlier: Call,
    /// One for each shape.
    pub launches: Vec<Launch<QueryKernel>>,
    /// The last argument of each launch: the address of the totals, and then the constants of each
    /// test that has any.
    pub constants: Vec<u64>,
}

impl QueryCall {
    /// Gathers the parts of each shape into one launch.
    pub fn new(program: &Program, schedule: &QuerySchedule, geometry: Geometry) -> Result<Self> {
        let mut earlier = Call::new(&schedule.earlier, Executor::Interpreter, Geometry::default())?;
        let mut by_shape = BTreeMap::<_, Vec<&Part>>::new();
        for part in &schedule.parts {
            by_shape.entry(part.plan.shapes()).or_default().push(part);
        }

        let (mut launches, n_warps) = (Vec::new(), geometry.n_warps.min(N_WARPS));
        for (shapes, parts) in by_shape {
            let kernel = QueryKernel { form: program.form().clone(), shapes };
            let n_chunks: u64 = parts.iter().map(|part| u64::from(part.plan.n_chunks())).sum();
            launches.push(earlier.add_tasks(kernel, &parts, n_warps, |part, work| {
                let Part { plan, bitmaps, selection } = part;
                let best = CHUNKS_PER_WARP.max(2 * u64::from(plan.n_table_chunks()));
                let chosen = best.min(n_chunks / ENOUGH_WARPS).max(1) as u32;
                let chunks_per_warp = geometry.chunks_per_warp.unwrap_or(chosen);
                plan.pack(*selection, chunks_per_warp, bitmaps, work);
                (plan.n_chunks().div_ceil(chunks_per_warp * n_warps), plan.shared_bytes(n_warps))
            })?);
        }

        let (form, mut constants) = (program.form(), vec![schedule.totals.start]);
        for test in form.test.leaves() {
            if let Test::Range { input, idx } = *test {
                let filter = Filter::new(form.inputs[input].ty(), program.ranges()[idx]);
                constants.extend(bytemuck::cast_slice::<_, u64>(&[filter]));
            } else if let Test::Set { idx, .. } = *test {
                let len = program.sets()[idx].edges().len() as u64;
                let edges = Edges { keys: schedule.sets[idx], len };
                constants.extend(bytemuck::cast_slice::<_, u64>(&[edges]));
            } else if let Test::Pair { factors: Some(idx), .. } = *test {
                constants.extend(program.factors()[idx]);
            }
        }
        Ok(Self { earlier, launches, constants })
    }
}
