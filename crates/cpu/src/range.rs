//! The least and greatest values, for relative bounds.

use bytemuck::cast_slice;
use rayon::prelude::*;
use warpfuse_plan::{DType, Element};

use crate::{
    Code,
    bits::{Bits, with_bits},
    code::{mask_if, sign_bit},
    grid::{Exact, Grid},
    quantiser::Fill,
    simd::vectorised,
    view::View,
};

/// Values that a thread scans at a time.
const TASK_LEN: usize = 1 << 18;

/// The least and the greatest of the finite values whose bits are not `fill_bits`, if there are any.
pub fn value_range<T: Element>(values: &[T], fill_bits: Option<u64>) -> Option<(f64, f64)> {
    of_bytes(T::DTYPE, cast_slice(values), fill_bits)
}

type Range = Option<(f64, f64)>;

fn of_bytes(dtype: DType, values: &[u8], fill_bits: Option<u64>) -> Range {
    with_bits!(dtype, B => of_slice::<B>(dtype, cast_slice(values), fill_bits))
}

pub(crate) fn of_slice<B: Bits>(dtype: DType, values: &[B], fill_bits: Option<u64>) -> Range {
    let parts = values.par_chunks(TASK_LEN);
    parts.filter_map(|values| scan(dtype, values, fill_bits)).reduce_with(union)
}

/// The range of the values of a strided array.
pub(crate) fn of_view<B: Bits>(dtype: DType, view: &View<B>, fill_bits: Option<u64>) -> Range {
    let tiling = &view.map.tiling;
    let of_block = |values: &mut Vec<B>, block_idx| {
        values.clear();
        view.for_each_run(&tiling.block(block_idx), |_, run| values.extend_from_slice(run));
        scan(dtype, values, fill_bits)
    };
    let blocks = (0..tiling.n_blocks()).into_par_iter().with_min_len(TASK_LEN / tiling.block_len());
    blocks.map_init(Vec::new, of_block).flatten_iter().reduce_with(union)
}

fn union(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    (a.0.min(b.0), a.1.max(b.1))
}

fn scan<B: Bits>(dtype: DType, values: &[B], fill_bits: Option<u64>) -> Range {
    let (grid, fill) = (Exact::<B>::new(dtype), Fill::new(fill_bits));
    // Codes, unlike floats, can be reduced in any order, which lets this loop vectorise. With this
    // bit flipped they sort as unsigned numbers.
    let flip = if dtype.is_signed() { sign_bit() } else { B::Code::ZERO };
    let (least, greatest) = vectorised!(_ => {
        let (mut least, mut greatest) = (!B::Code::ZERO, B::Code::ZERO);
        for &value in values {
            let counted = mask_if::<B::Code>(grid.is_finite(value) & !fill.is(value));
            let key = grid.code(value) ^ flip;
            least = least.min(key | !counted);
            greatest = greatest.max(key & counted);
        }
        (least, greatest)
    });
    let value = |key: B::Code| dtype.value_of(grid.value(key ^ flip).widen().to_u64());
    (least <= greatest).then(|| (value(least), value(greatest)))
}
