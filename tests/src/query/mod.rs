//! Queries for the tests of the query, and the check that the emulator and a GPU share.

pub mod edges;
pub mod flights;
pub mod inline;
pub mod random;
pub mod tpch;

use std::ops::Range;

use warpfuse::column::Column;
use warpfuse::cuda::Executor;
use warpfuse::query::{Answer, Query, Scalar};
use warpfuse::{Device, Error};
use warpfuse_plan::column::Kind;
use warpfuse_plan::query::{Program, RowGroup};

/// The columns of a row group in host memory.
pub type Group = Vec<Column<Vec<u8>>>;

/// A query and its data.
#[derive(Clone, Debug)]
pub struct Case {
    /// The query.
    pub query: Query,
    /// At least one row group.
    pub groups: Vec<Group>,
    /// How far past a multiple of 256 each buffer starts.
    pub buffer_offset: usize,
}

/// What a back end made of a case. It is `Err` with the number of an aggregate that overflowed.
pub type Outcome = Result<Found, usize>;

/// An answer in a form that any back end can give.
#[derive(Clone, Debug)]
pub struct Found {
    /// The number of selected rows.
    pub count: u64,
    /// The aggregates.
    pub values: Vec<Option<Scalar>>,
    /// The selected rows, counted through all the row groups, if the query has a selection.
    pub rows: Vec<u64>,
}

/// Something that runs the query kernels.
pub trait Backend {
    /// Runs each case.
    fn run(&self, cases: &[Case], executor: Executor) -> Vec<Outcome>;

    /// Requires the CPU's answers, bit for bit.
    fn check(&self, cases: &[Case], executor: Executor) {
        let outcomes = self.run(cases, executor);
        assert_eq!(outcomes.len(), cases.len());
        for (idx, (case, outcome)) in cases.iter().zip(outcomes).enumerate() {
            let trees = case.groups.iter().flatten().flat_map(Column::trees);
            let trees: String = trees.map(|tree| format!("\n{tree}")).collect();
            let (query, expected) = (&case.query, case.on(&Device::cpu()));
            assert_eq!(outcome, expected, "case {idx}, {executor:?}: {query:?}{trees}");
        }
    }
}

impl Case {
    /// A case whose buffers are aligned.
    pub fn new(query: Query, groups: Vec<Group>) -> Self {
        Self { query, groups, buffer_offset: 0 }
    }

    /// What `device` makes of it from host memory.
    pub fn on(&self, device: &Device) -> Outcome {
        outcome(device.query(&self.query, &self.groups))
    }

    /// Its program, and its row groups with each buffer where `place` puts it.
    pub fn placed(
        &self,
        mut place: impl FnMut(&[u8]) -> Range<u64>,
    ) -> (Program, Vec<RowGroup<Range<u64>>>) {
        let kind_of = |idx: usize| {
            let kinds = self.groups.iter().map(|group| Kind::of(&group[idx]));
            Ok::<_, Error>(kinds.max_by_key(|&kind| kind == Kind::Wide).unwrap())
        };
        let program = Program::new(&self.query, kind_of).unwrap();
        let groups = self.groups.iter().map(|group| {
            let input =
                |&idx: &usize| group[idx].try_map(&mut |b| Ok::<_, Error>(place(b))).unwrap();
            let inputs = program.columns().iter().map(input).collect();
            program.row_group(group[0].len(), inputs).unwrap()
        });
        let groups = groups.collect();
        (program, groups)
    }

    /// The rows that are set in the bitmaps of its row groups, spare bits included.
    pub fn rows_in(&self, bitmaps: impl IntoIterator<Item = Vec<u8>>) -> Vec<u64> {
        let (mut rows, mut first) = (Vec::new(), 0);
        for (group, bitmap) in self.groups.iter().zip(bitmaps) {
            assert_eq!(bitmap.len() as u64, group[0].len().div_ceil(8));
            rows.extend(set_bits(&bitmap).map(|row| first + row));
            first += group[0].len();
        }
        rows
    }
}

/// # Panics
/// On any error but an overflow.
pub fn outcome(answer: warpfuse::Result<Answer>) -> Outcome {
    match answer {
        Err(Error::Overflow(aggregate)) => Err(aggregate),
        answer => {
            let Answer { count, values, selection, .. } = answer.unwrap();
            Ok(Found { count, values, rows: set_bits(&selection.unwrap_or_default()).collect() })
        }
    }
}

impl PartialEq for Found {
    /// Floats are compared by their shortest texts, which tell the zeros apart and make NaN equal.
    fn eq(&self, other: &Self) -> bool {
        let values = |found: &Self| format!("{:?}", found.values);
        (self.count, values(self), &self.rows) == (other.count, values(other), &other.rows)
    }
}

fn set_bits(bitmap: &[u8]) -> impl Iterator<Item = u64> {
    (0..8 * bitmap.len() as u64).filter(|row| bitmap[*row as usize / 8] >> (row % 8) & 1 == 1)
}
