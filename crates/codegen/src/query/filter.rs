//! The constants of a query's tests, in the forms that take a kernel the fewest instructions.

use warpfuse_plan::column::Type;
use warpfuse_plan::query::{KeyRange, key};
use warpfuse_plan::shared_struct;

shared_struct! {
    /// The values `first` to `first + span`, which wrap at the size of their type. The *small*
    /// values are those below 2^32, which a kernel compares in 32 bits even in a wider column.
    pub(super) struct Filter {
        /// The bits of an integer, or the key of a float.
        first: u64,
        /// The number of values after it.
        span: u64,
        /// The first small value that passes.
        small_first: u32,
        /// The number of small values after it that pass, wrapping at 2^32.
        small_span: u32,
        /// All ones if no small value passes, and otherwise 0.
        small_fail: u32,
        /// All ones if no value passes at all, and otherwise 0.
        fail: u32,
    }
}

shared_struct! {
    /// The keys that have an odd number of edges at or below them.
    pub(super) struct Edges {
        /// The address of the edges, which are u64 and rise.
        pub keys: u64,
        /// Their number.
        pub len: u64,
    }
}

impl Filter {
    pub(super) fn new(ty: Type, range: Option<KeyRange>) -> Self {
        let Some(KeyRange { first, span }) = range else {
            return Self { small_fail: u32::MAX, fail: u32::MAX, ..bytemuck::Zeroable::zeroed() };
        };
        let first = if ty.is_float() { first } else { first ^ key(ty, 0) };
        // The small values in the range: some from `first` on, and some after it wraps.
        let (end, limit) = (u128::from(first) + u128::from(span) + 1, 1 << 32);
        let n_before_wrap = end.min(limit).saturating_sub(first.into());
        let n_small = n_before_wrap + end.saturating_sub(1 << 64).min(limit);
        Self {
            first,
            span,
            small_first: if n_before_wrap > 0 { first as u32 } else { 0 },
            small_span: n_small.saturating_sub(1) as u32,
            small_fail: if n_small == 0 { u32::MAX } else { 0 },
            fail: 0,
        }
    }
}
