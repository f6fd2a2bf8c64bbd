//! The range of an array's valid values, which a relative bound is a fraction of.

use std::marker::PhantomData;

use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::{Fills, Stakes, Survey};

use crate::{Element, Result, threads};

/// The least and the greatest valid value, if there is one: the range that a relative bound is a
/// fraction of. It leaves out what is not finite, `fills`, and markers far outside the other
/// values. With [`Bound::resolve`](crate::Bound::resolve), it lets the parts of one field share a
/// bound.
///
/// # Errors
/// If a fill overflows `T`, or there are more than 8.
pub fn value_range<T: Element>(
    values: &[T],
    fills: impl IntoIterator<Item = f64>,
) -> Result<Option<(f64, f64)>> {
    let mut finder = RangeFinder::new(&Vec::from_iter(fills))?;
    finder.add(values)?;
    Ok(finder.range())
}

/// Finds the [`value_range`] of an array that comes a part at a time, in any order.
#[derive(Clone, Debug)]
pub struct RangeFinder<T> {
    fills: Vec<f64>,
    survey: Survey,
    values: PhantomData<T>,
}

impl<T: Element> RangeFinder<T> {
    /// Starts with no values.
    ///
    /// # Errors
    /// As for [`value_range`].
    pub fn new(fills: &[f64]) -> Result<Self> {
        let fills =
            in_default_float_mode(|| Fills::of(T::DTYPE, fills).map(|all| all.values(T::DTYPE)))?;
        Ok(Self { fills, survey: Survey::default(), values: PhantomData })
    }

    /// Takes in a part.
    ///
    /// # Errors
    /// If no thread can be started.
    pub fn add(&mut self, values: &[T]) -> Result<()> {
        let part = threads::install(|| Ok(warpfuse_cpu::survey(values, &self.fills)))?;
        self.survey = in_default_float_mode(|| self.survey.merge(part));
        Ok(())
    }

    /// The few least and greatest values so far. Adding them to another finder has the same effect
    /// as adding all the parts, so several processes can each take some parts.
    pub fn outermost(&self) -> Vec<f64> {
        self.survey.values().collect()
    }

    /// The range of all parts so far.
    pub fn range(&self) -> Option<(f64, f64)> {
        in_default_float_mode(|| self.survey.valid_range(T::DTYPE, Stakes::High))
    }
}
