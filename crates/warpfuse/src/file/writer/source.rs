//! Values that a callback gives, of which one segment is in memory at a time.

use warpfuse_plan::{file::Segment, memory};

use crate::{Element, RangeFinder, Result};

/// The values read at a time for an array's range: few enough to still be in the CPU's cache.
const SURVEY_VALUES: usize = 1 << 20;

pub(super) struct Source<T, F> {
    fill_in: F,
    n_values: usize,
    buffer: Vec<T>,
    /// The buffer holds the whole array, so the caller need not be asked again.
    is_whole: bool,
}

impl<T: Element, F: FnMut(usize, &mut [T]) -> Result<()>> Source<T, F> {
    /// Reads the array at once if it has at most `max_values`, and so is one segment.
    pub(super) fn new(mut fill_in: F, n_values: usize, max_values: usize) -> Result<Self> {
        let is_whole = n_values <= max_values;
        let mut buffer = memory::zeroed(if is_whole { n_values } else { 0 })?;
        if !buffer.is_empty() {
            fill_in(0, &mut buffer)?;
        }
        Ok(Self { fill_in, n_values, buffer, is_whole })
    }

    /// Copies the values of a box.
    pub(super) fn copy(&mut self, part: Segment, to: &mut [T]) -> Result<()> {
        for (first, run) in part.runs() {
            match self.is_whole {
                true => to[run.clone()].copy_from_slice(&self.buffer[first..][..run.len()]),
                false => (self.fill_in)(first, &mut to[run])?,
            }
        }
        Ok(())
    }

    pub(super) fn of(&mut self, segment: Segment) -> Result<&[T]> {
        if !self.is_whole {
            memory::resize(&mut self.buffer, segment.n_values())?;
            let mut runs = segment.runs();
            runs.try_for_each(|(first, run)| (self.fill_in)(first, &mut self.buffer[run]))?;
        }
        Ok(&self.buffer)
    }

    /// The range that a relative bound is a fraction of.
    pub(super) fn range(&mut self, fills: &[f64]) -> Result<Option<(f64, f64)>> {
        let mut finder = RangeFinder::new(fills)?;
        if self.is_whole {
            finder.add(&self.buffer)?;
            return Ok(finder.range());
        }
        for first in (0..self.n_values).step_by(SURVEY_VALUES) {
            memory::resize(&mut self.buffer, SURVEY_VALUES.min(self.n_values - first))?;
            (self.fill_in)(first, &mut self.buffer)?;
            finder.add(&self.buffer)?;
        }
        Ok(finder.range())
    }
}
