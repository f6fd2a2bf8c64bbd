//! A box of an array, written as a NumPy index is.

use std::{ops::Range, str::FromStr};

use anyhow::{Result, bail, ensure};

use super::UsageError;
use crate::report::shape_text;

/// What to take of the first axes, as in `0:8,100:200,:`. Any further axes are taken whole.
#[derive(Clone, Debug, Default)]
pub struct Selection(Vec<Pick>);

/// A negative position counts from the end.
#[derive(Clone, Copy, Debug)]
enum Pick {
    /// One position, which drops the axis.
    At(i64),
    Span(Option<i64>, Option<i64>),
}

impl Selection {
    /// The range along each axis of an array of `shape`.
    pub fn ranges(&self, shape: &[usize]) -> Result<Vec<Range<usize>>> {
        let misfit =
            |why| UsageError(format!("the region does not fit {}: {why}", shape_text(shape)));
        ensure!(self.0.len() <= shape.len(), misfit(format!("it has {} axes", self.0.len())));
        let range = |(axis, &extent): (usize, &usize)| {
            let place = |at: i64| i128::from(at) + if at < 0 { extent as i128 } else { 0 };
            let (start, end) = match self.0.get(axis) {
                Some(&Pick::At(at)) => (place(at), place(at) + 1),
                Some(&Pick::Span(start, end)) => {
                    (start.map_or(0, place), end.map_or(extent as i128, place))
                }
                None => return Ok(0..extent),
            };
            if !(0 <= start && start <= end && end <= extent as i128) {
                bail!(misfit(format!("{start}:{end} is not a part of 0:{extent} on axis {axis}")));
            }
            Ok(start as usize..end as usize)
        };
        shape.iter().enumerate().map(range).collect()
    }

    /// The shape of the array that its `ranges` select.
    pub fn shape(&self, ranges: &[Range<usize>]) -> Vec<usize> {
        let is_kept = |axis: usize| !matches!(self.0.get(axis), Some(Pick::At(_)));
        (0..ranges.len()).filter(|&axis| is_kept(axis)).map(|axis| ranges[axis].len()).collect()
    }
}

impl FromStr for Selection {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let end =
            |text: &str| Some(text.trim()).filter(|at| !at.is_empty()).map(str::parse).transpose();
        let pick = |text: &str| match text.split_once(':') {
            Some((start, stop)) => Ok(Pick::Span(end(start)?, end(stop)?)),
            None => text.trim().parse().map(Pick::At),
        };
        let picks = text.split(',').map(pick).collect::<Result<_, _>>();
        picks.map(Self).map_err(|_| "give START:END or a position for each axis, as in 0:8,100:,5")
    }
}
