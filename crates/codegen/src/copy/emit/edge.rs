//! The predicates of a copy with run-time extents.
//!
//! Each extent first loses the thread's own coordinate, so that a step compares it with a constant.
//! An axis that the steps do not move along is tested only once: a thread outside it sets another
//! axis's extent to zero.

use std::ops::Range;

use super::{Emitter, Lines, block};
use crate::copy::check::SRC;
use crate::copy::index::{Index, sum};
use crate::copy::{Edge, Space};

impl Emitter<'_> {
    /// The axes that have run-time extents: all or none.
    pub(super) fn edge_axes(&self) -> Range<usize> {
        0..self.copy.edge.map_or(0, |_| self.copy.shape.len())
    }

    pub(super) fn measure_edges(&self) -> Lines {
        let mut lines = Lines::new();
        if let Some((axis, length)) = self.overhung_axis() {
            lines.push(format!("if (extent{axis} > {length}) extent{axis} = {length};"));
        }
        let (still, moving) = self.still_and_moving_axes();
        for &axis in &moving {
            let start = self.thread_coordinate(axis);
            if !start.is_zero() {
                lines.push(format!("extent{axis} = tile::remaining(extent{axis}, {start});"));
            }
        }
        if !still.is_empty() {
            let is_outside =
                |&axis: &usize| format!("{} >= extent{axis}", self.thread_coordinate(axis));
            let tests: Vec<_> = still.iter().map(is_outside).collect();
            let last = moving[moving.len() - 1];
            lines.push(format!("if ({}) extent{last} = 0;", tests.join(" || ")));
        }
        lines
    }

    /// Defines `inside` for a step of one element, or `n_inside` for a step of one vector.
    pub(super) fn test_edges(&self) -> Lines {
        if self.copy.edge.is_none() {
            return Lines::new();
        }
        let tests: Vec<_> = (self.still_and_moving_axes().1.into_iter())
            .filter(|&axis| Some(axis) != self.vector_axis())
            .map(|axis| format!("{} < extent{axis}", self.outer_coordinate(axis)))
            .collect();
        let tests = tests.join(" && ");
        let Some(axis) = self.vector_axis() else {
            return vec![format!("const bool inside = {tests};")];
        };
        let count = match self.outer_coordinate(axis) {
            start if start.is_zero() => format!("extent{axis}"),
            start => format!("tile::remaining(extent{axis}, {start})"),
        };
        let count = if tests.is_empty() { count } else { format!("{tests} ? {count} : 0") };
        vec![format!("const u32 n_inside = {count};")]
    }

    /// Whether a load stops at the extents. What is loaded from shared memory only to be skipped
    /// does no harm, and costs less than a predicate.
    pub(super) fn read_is_predicated(&self) -> bool {
        let stays_in_shared_tile =
            self.copy.spaces()[SRC] == Space::Shared && self.overhung_axis().is_none();
        self.copy.edge.is_some_and(|edge| edge != Edge::Skip || !stays_in_shared_tile)
    }

    /// How many elements of a vector to store, if not always all of them.
    pub(super) fn n_to_store(&self) -> Option<String> {
        match self.copy.edge? {
            Edge::Skip => Some("n_inside".into()),
            Edge::ZeroFill => self.overhung_axis().map(|(axis, length)| {
                let start = sum(&[&self.outer_coordinate(axis), &self.thread_coordinate(axis)]);
                format!("tile::remaining({length}, {start})")
            }),
        }
    }

    pub(super) fn or_zero(&self, is_inside: &str, value: String) -> String {
        match self.copy.edge {
            Some(Edge::ZeroFill) => format!("{is_inside} ? {value} : 0"),
            _ => value,
        }
    }

    pub(super) fn or_skip(&self, is_inside: &str, statement: String) -> Lines {
        match self.copy.edge {
            Some(Edge::Skip) => block(&format!("if ({is_inside})"), vec![statement]),
            _ => vec![statement],
        }
    }

    fn vector_axis(&self) -> Option<usize> {
        Some(self.plan.vector.first()?.along?.0)
    }

    /// The vectors' axis and its length, if the last vector of a row runs past the tile.
    fn overhung_axis(&self) -> Option<(usize, u32)> {
        let axis = self.vector_axis()?;
        let length = self.copy.shape[axis];
        (!length.is_multiple_of(self.plan.width())).then_some((axis, length))
    }

    /// The axes on which a thread stays at one coordinate, and the rest. So that there is always an
    /// extent to test, the last axis counts as moving if no other is.
    fn still_and_moving_axes(&self) -> (Vec<usize>, Vec<usize>) {
        let (mut still, mut moving): (Vec<_>, Vec<_>) = self.edge_axes().partition(|&axis| {
            self.outer_coordinate(axis).is_zero() && Some(axis) != self.vector_axis()
        });
        if moving.is_empty() {
            moving.extend(still.pop());
        }
        (still, moving)
    }

    fn thread_coordinate(&self, axis: usize) -> Index {
        Index::coordinate("thread", self.plan.threads.as_deref().unwrap_or_default(), axis)
    }

    fn outer_coordinate(&self, axis: usize) -> Index {
        Index::coordinate(self.outer_variable(), &self.plan.outer, axis)
    }
}
