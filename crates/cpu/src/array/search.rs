//! Finds which of a few values an array holds.

use bytemuck::cast_slice;
use warpfuse_plan::DType;

use crate::{
    Code,
    bits::{Bits, with_bits},
    simd::vectorised,
};

/// Values that are searched together: few enough to stay in the nearest cache between searches.
const BATCH_LEN: usize = 1 << 12;

/// For each pattern of bits that is `wanted`, whether one of the values has it. The bytes of the
/// values must be aligned for `dtype`.
pub fn search(dtype: DType, values: &[u8], wanted: &[u64]) -> Vec<bool> {
    with_bits!(dtype, B => search_in::<B>(cast_slice(values), wanted))
}

fn search_in<B: Bits>(values: &[B], wanted: &[u64]) -> Vec<bool> {
    let mut found = vec![false; wanted.len()];
    for batch in values.chunks(BATCH_LEN) {
        for (is_found, &bits) in found.iter_mut().zip(wanted) {
            let bits = B::low_bits_of(B::Code::truncate(bits));
            // A loop that never ends early can be vectorised.
            *is_found = *is_found
                || vectorised!(_ => batch.iter().fold(false, |any, &value| any | (value == bits)));
        }
    }
    found
}
