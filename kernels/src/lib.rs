//! The hand-written CUDA headers of warpfuse, embedded so that they travel with the crate.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

#![forbid(unsafe_code)]

macro_rules! headers {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../include/", $name))),)*]
    };
}

/// Every header, as the name that `#include` uses and its text.
pub const HEADERS: &[(&str, &str)] = headers![
    "array/adaptive.cuh",
    "array/bit_planes.cuh",
    "array/block.cuh",
    "array/coder.cuh",
    "array/decode.cuh",
    "array/decompress.cuh",
    "array/encode.cuh",
    "array/exceptions.cuh",
    "array/extremes.cuh",
    "array/float_grid.cuh",
    "array/frame.cuh",
    "array/grid.cuh",
    "array/half_grid.cuh",
    "array/integer_grid.cuh",
    "array/launch.cuh",
    "array/markers.cuh",
    "array/mask.cuh",
    "array/predictors.cuh",
    "array/quantiser.cuh",
    "array/region.cuh",
    "array/rice.cuh",
    "array/shape.cuh",
    "array/single_pass.cuh",
    "array/survey.cuh",
    "array/tile.cuh",
    "array/two_pass.cuh",
    "array/words.cuh",
    "column/fused.cuh",
    "column/inline.cuh",
    "column/interpreter.cuh",
    "column/launch.cuh",
    "column/marks.cuh",
    "column/narrow.cuh",
    "column/ops.cuh",
    "column/patches.cuh",
    "column/rows.cuh",
    "column/sources.cuh",
    "column/store.cuh",
    "copy.cuh",
    "float.cuh",
    "ptx.cuh",
    "query/aggregates.cuh",
    "query/filters.cuh",
    "query/masks.cuh",
    "query/numbers.cuh",
    "types.cuh",
    "warp.cuh",
];
