//! Checks an array in a file against its original.

use std::io::{self, Read, Seek};
use std::ops::Range;

use bytemuck::cast_slice_mut;
use warpfuse_cpu::in_default_float_mode;
use warpfuse_plan::{memory, with_element};

use super::{Reader, Result};
use crate::array::accuracy::{Promise, to_f64};
use crate::{Accuracy, Device, Element, RangeFinder};

/// The originals that are read at a time to find their range.
const RUN_LEN: usize = 1 << 20;

impl<R: Read + Seek> Reader<R> {
    /// Decodes an array, and checks all that the file promises of it.
    ///
    /// `original` is as the source of [`NewArray::with_source`](super::NewArray::with_source), and
    /// is asked for each value twice. `watch` is given each run of positions that has been checked,
    /// with a function from a position to the original and the decoded value there. The parts of a
    /// complex number have a position each.
    ///
    /// # Errors
    /// As for [`read_array_with`](Self::read_array_with), or with the error of `original`.
    pub fn verify(
        &mut self,
        device: &Device,
        name: &str,
        mut original: impl FnMut(usize, &mut [u8]) -> io::Result<()>,
        mut watch: impl FnMut(Range<usize>, &dyn Fn(usize) -> (f64, f64)),
    ) -> Result<Accuracy> {
        with_element!(self.layout(name)?.ty.dtype(), T => {
            let mut expected = Vec::<T>::new();
            let mut read = |first: usize, len, values: &mut Vec<T>| {
                memory::resize(values, len).map_err(io::Error::other)?;
                original(first * size_of::<T>(), cast_slice_mut(values))
            };
            let promise = in_default_float_mode(|| self.promise(name, &mut read))?;
            let mut accuracy = Accuracy::new(promise);
            self.read_array_with(device, name, |first, decoded: &[T]| {
                read(first, decoded.len(), &mut expected)?;
                let pair = |at: usize| (to_f64(expected[at - first]), to_f64(decoded[at - first]));
                watch(first..first + decoded.len(), &pair);
                accuracy.add(first, &expected, decoded).map_err(io::Error::other)
            })?;
            Ok(accuracy)
        })
    }

    /// What must hold of the array's values. `read(first, len, values)` gives their originals.
    fn promise<T: Element>(
        &mut self,
        name: &str,
        mut read: impl FnMut(usize, usize, &mut Vec<T>) -> io::Result<()>,
    ) -> Result<Promise> {
        let array = self.array(name)?.clone();
        // The fills of bytes that stand for another type are not values of that type.
        let fills = if array.dtype() == T::DTYPE { array.fills() } else { Vec::new() };
        let mut values = Vec::new();
        let (mut finder, mut ends) = (RangeFinder::new(&fills)?, (f64::MAX, f64::MIN));
        for first in (0..array.n_values()).step_by(RUN_LEN) {
            read(first, RUN_LEN.min(array.n_values() - first), &mut values)?;
            finder.add(&values)?;
            let numbers = values.iter().map(|&value| to_f64(value));
            let counted = numbers.filter(|value| value.is_finite() && !fills.contains(value));
            ends = counted.fold(ends, |(min, max), value| (min.min(value), max.max(value)));
        }
        let (range, mut bound) = (finder.range().unwrap_or_default(), array.absolute_bound());
        let (mut exact, pointwise) = (vec![ends.0, ends.1], array.pointwise_bound().unwrap_or(0.0));
        if self.first_header(name)?.is_some_and(|header| header.guarantee.extremes.is_some()) {
            return Ok(Promise { bound, pointwise, fills, range, exact, limits: Some(ends) });
        }
        // Frames that record no extremes, as older ones do not, treated markers of missing data as
        // ordinary values. The markers must still have come back exactly. If they widened the range
        // of a relative bound, the values are checked against the bound of the true range.
        exact.retain(|end| !(range.0..=range.1).contains(end));
        if let Some(fraction) = array.relative_bound().filter(|_| !exact.is_empty())
            && (bound / (fraction * (ends.1 - ends.0)) - 1.0).abs() < 1e-3
        {
            bound = fraction * (range.1 - range.0);
        }
        Ok(Promise { bound, pointwise, fills, range, exact, limits: None })
    }
}
