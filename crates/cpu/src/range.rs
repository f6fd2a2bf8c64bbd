//! The least and greatest values, for relative bounds.

use bytemuck::cast_slice;
use rayon::prelude::*;
use warpfuse_plan::{DType, Element};

use crate::{
    Code,
    code::{mask_if, sign_bit, sign_mask},
    float::Float,
    geometry::Buffer,
    simd::vectorised,
    view::View,
};

/// Values that a thread scans at a time.
const TASK_LEN: usize = 1 << 18;

/// The least and the greatest of the finite values whose bits are not `fill_bits`, if there are any.
pub fn value_range<T: Element>(values: &[T], fill_bits: Option<u64>) -> Option<(f64, f64)> {
    match T::DTYPE {
        DType::F32 => of_slice::<f32>(cast_slice(values), fill_bits),
        DType::F64 => of_slice::<f64>(cast_slice(values), fill_bits),
        _ => None,
    }
}

pub(crate) fn of_slice<F: Float>(values: &[F], fill_bits: Option<u64>) -> Option<(f64, f64)> {
    values.par_chunks(TASK_LEN).filter_map(|values| scan(values, fill_bits)).reduce_with(union)
}

/// The range of the values of a strided array.
pub(crate) fn of_view<F: Float>(view: &View<F>, fill_bits: Option<u64>) -> Option<(f64, f64)> {
    let tiling = &view.map.tiling;
    let of_block = |values: &mut Buffer<F>, block_idx| {
        let values = &mut values[..tiling.block_len()];
        values.fill(F::INFINITY);
        view.load(&tiling.block(block_idx), values);
        scan(values, fill_bits)
    };
    let blocks = (0..tiling.n_blocks()).into_par_iter().with_min_len(TASK_LEN / tiling.block_len());
    blocks.map_init(Buffer::default, of_block).flatten_iter().reduce_with(union)
}

fn union(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    (a.0.min(b.0), a.1.max(b.1))
}

fn scan<F: Float>(values: &[F], fill_bits: Option<u64>) -> Option<(f64, f64)> {
    let fill = fill_bits.map_or(F::INFINITY.bits(), F::Code::truncate);
    // Integers, unlike floats, can be reduced in any order, which lets this loop vectorise.
    let (least, greatest) = vectorised!(_ => {
        let (mut least, mut greatest) = (!F::Code::ZERO, F::Code::ZERO);
        for value in values {
            let is_counted = value.is_finite() & (value.bits() != fill);
            let counted = mask_if::<F::Code>(is_counted);
            let key = to_key(value.bits());
            least = least.min(key | !counted);
            greatest = greatest.max(key & counted);
        }
        (least, greatest)
    });
    let value = |key| F::from_bits(from_key(key)).into();
    (least <= greatest).then(|| (value(least), value(greatest)))
}

/// Maps a float's bits to an integer that sorts as the float does.
#[inline(always)]
fn to_key<C: Code>(bits: C) -> C {
    bits ^ (sign_mask(bits) | sign_bit())
}

fn from_key<C: Code>(key: C) -> C {
    key ^ (sign_mask(!key) | sign_bit())
}
