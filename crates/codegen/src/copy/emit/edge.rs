//! The predicates of a copy with run-time extents.
//!
//! Each extent first loses the thread's own coordinate. What is left, `left0`, `left1` and so on,
//! is then compared with a constant in each step.

use std::ops::Range;

use super::{Emitter, Lines, block};
use crate::copy::Edge;
use crate::copy::index::{Index, sum};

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
        for axis in self.edge_axes() {
            let start = self.thread_coordinate(axis);
            if !start.is_zero() {
                lines.push(format!(
                    "const u32 left{axis} = tile::remaining(extent{axis}, {start});"
                ));
            }
        }
        lines
    }

    /// Defines `inside` for a step of one element, or `n_inside` for a step of one vector.
    pub(super) fn test_edges(&self) -> Lines {
        if self.copy.edge.is_none() {
            return Lines::new();
        }
        let tests: Vec<_> = (self.edge_axes().filter(|&axis| Some(axis) != self.vector_axis()))
            .map(|axis| format!("{} < {}", self.outer_coordinate(axis), self.left(axis)))
            .collect();
        let tests = tests.join(" && ");
        let Some(axis) = self.vector_axis() else {
            return vec![format!("const bool inside = {tests};")];
        };
        let count = match self.outer_coordinate(axis) {
            start if start.is_zero() => self.left(axis),
            start => format!("tile::remaining({}, {start})", self.left(axis)),
        };
        let count = if tests.is_empty() { count } else { format!("{tests} ? {count} : 0") };
        vec![format!("const u32 n_inside = {count};")]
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

    fn left(&self, axis: usize) -> String {
        let name = if self.thread_coordinate(axis).is_zero() { "extent" } else { "left" };
        format!("{name}{axis}")
    }

    fn thread_coordinate(&self, axis: usize) -> Index {
        Index::coordinate("thread", self.plan.threads.as_deref().unwrap_or_default(), axis)
    }

    fn outer_coordinate(&self, axis: usize) -> Index {
        Index::coordinate(self.outer_variable(), &self.plan.outer, axis)
    }
}
