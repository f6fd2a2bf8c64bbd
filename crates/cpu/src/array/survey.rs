//! Finds the outermost values of an array, for its extremes and for a relative bound.

use bytemuck::cast_slice;
use rayon::prelude::*;
use warpfuse_plan::{DType, Descriptor, Element, Layout, Result, Survey, Tolerance};

use super::{bricks::grid::Exact, view::View};
use crate::{
    Code,
    bits::{Bits, with_bits},
    in_default_float_mode,
    simd::vectorised,
};

/// Values that a thread takes at a time.
const TASK_LEN: usize = 1 << 18;
/// Values that are searched together: few enough to stay in the nearest cache between searches.
const BATCH_LEN: usize = 1 << 12;

/// The survey of the finite values that are not `skipped`.
pub fn survey<T: Element>(values: &[T], skipped: &[f64]) -> Survey {
    of_bytes(T::DTYPE, cast_slice(values), skipped)
}

/// The same tolerance with all that depends on an array's values decided.
///
/// # Errors
/// If `T` or the layout does not fit the descriptor.
pub fn settle<T: Element>(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[T],
    layout: &Layout,
) -> Result<Tolerance> {
    descriptor.check_element::<T>()?;
    with_bits!(T::DTYPE, B => settle_on::<B>(descriptor, tolerance, cast_slice(values), layout))
}

pub(super) fn settle_on<B: Bits>(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    values: &[B],
    layout: &Layout,
) -> Result<Tolerance> {
    let (dtype, view) = (descriptor.spec().dtype(), View::new(descriptor, layout, values)?);
    let survey = || match layout {
        Layout::Dense => of_slice(dtype, values, &tolerance.unsurveyed()),
        Layout::Strided { .. } => of_view(dtype, &view, &tolerance.unsurveyed()),
    };
    Ok(in_default_float_mode(|| tolerance.settle(survey)))
}

fn of_bytes(dtype: DType, values: &[u8], skipped: &[f64]) -> Survey {
    with_bits!(dtype, B => of_slice::<B>(dtype, cast_slice(values), skipped))
}

fn of_slice<B: Bits>(dtype: DType, values: &[B], skipped: &[f64]) -> Survey {
    let parts = values.par_chunks(TASK_LEN).map(|values| {
        Surveyor::run(dtype, skipped, |surveyor| {
            values.chunks(BATCH_LEN).for_each(|batch| surveyor.add(batch));
        })
    });
    merge(parts)
}

/// The survey of a strided array.
fn of_view<B: Bits>(dtype: DType, view: &View<B>, skipped: &[f64]) -> Survey {
    let tiling = &view.map.tiling;
    let (n_blocks, task_blocks) = (tiling.n_blocks(), TASK_LEN / tiling.block_len());
    let parts = (0..n_blocks).into_par_iter().step_by(task_blocks).map(|first_block| {
        Surveyor::run(dtype, skipped, |surveyor| {
            let mut batch = Vec::new();
            for block_idx in (first_block..n_blocks).take(task_blocks) {
                batch.clear();
                view.for_each_run(&tiling.block(block_idx), |_, run| batch.extend_from_slice(run));
                surveyor.add(&batch);
            }
        })
    });
    merge(parts)
}

fn merge(parts: impl ParallelIterator<Item = Survey>) -> Survey {
    parts.reduce(Survey::default, |a, b| in_default_float_mode(|| a.merge(b)))
}

/// Makes a survey on one thread.
struct Surveyor<B: Bits> {
    dtype: DType,
    order: Exact<B>,
    skipped: Vec<f64>,
    survey: Survey,
}

impl<B: Bits> Surveyor<B> {
    fn run(dtype: DType, skipped: &[f64], work: impl FnOnce(&mut Self)) -> Survey {
        in_default_float_mode(|| {
            let (order, skipped) = (Exact::new(dtype), skipped.to_vec());
            let mut surveyor = Self { dtype, order, skipped, survey: Survey::default() };
            work(&mut surveyor);
            surveyor.survey
        })
    }

    /// Takes the least and the greatest value, then those between them, and so on inward. For most
    /// batches the first pair already shows that the survey would not change.
    fn add(&mut self, values: &[B]) {
        let mut keys = self.order.finite_ends().map(|value| self.order.key(value));
        while let Some([least, greatest]) = self.ends_within(values, keys) {
            let value = |key| self.dtype.value_of(self.order.value_of_key(key).widen().to_u64());
            let ends = [least, greatest].map(value);
            // The keys of an 8-bit float include those of its NaNs and infinities, so an end may
            // not be finite.
            if ends.iter().all(|end| end.is_finite()) && self.survey.covers(ends[0], ends[1]) {
                return;
            }
            let valid =
                ends.into_iter().filter(|end| end.is_finite() && !self.skipped.contains(end));
            valid.for_each(|end| self.survey.add(end));
            if greatest.wrapping_sub(least) <= B::Code::ONE {
                return;
            }
            keys = [least.wrapping_add(B::Code::ONE), greatest.wrapping_sub(B::Code::ONE)];
        }
    }

    /// The least and the greatest of the keys of `values` that lie from `first` to `last`, if any
    /// do.
    fn ends_within(&self, values: &[B], [first, last]: [B::Code; 2]) -> Option<[B::Code; 2]> {
        let order = self.order;
        // Integers, unlike floats, can be reduced in any order, which lets this loop vectorise. The
        // distance of a key on the wrong side of an end wraps around, and is too large to count.
        let (after_first, before_last) = vectorised!(_ => {
            let (mut after_first, mut before_last) = (!B::Code::ZERO, !B::Code::ZERO);
            for &value in values {
                after_first = after_first.min(order.key(value).wrapping_sub(first));
                before_last = before_last.min(last.wrapping_sub(order.key(value)));
            }
            (after_first, before_last)
        });
        (after_first <= last.wrapping_sub(first))
            .then(|| [first.wrapping_add(after_first), last.wrapping_sub(before_last)])
    }
}
