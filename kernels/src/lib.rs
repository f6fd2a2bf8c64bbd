//! The hand-written CUDA headers of warpfuse, embedded so that they travel with the crate.

#![forbid(unsafe_code)]

macro_rules! headers {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../include/", $name))),)*]
    };
}

/// Every header, as the name that `#include` uses and its text.
pub const HEADERS: &[(&str, &str)] = headers![
    "array/bit_planes.cuh",
    "array/block.cuh",
    "array/decode.cuh",
    "array/decompress.cuh",
    "array/encode.cuh",
    "array/exceptions.cuh",
    "array/frame.cuh",
    "array/grid.cuh",
    "array/launch.cuh",
    "array/predictors.cuh",
    "array/range.cuh",
    "array/single_pass.cuh",
    "array/tile.cuh",
    "array/two_pass.cuh",
    "column/interpreter.cuh",
    "column/launch.cuh",
    "column/marks.cuh",
    "column/ops.cuh",
    "column/patches.cuh",
    "column/rows.cuh",
    "column/sources.cuh",
    "column/store.cuh",
    "copy.cuh",
    "float.cuh",
    "ptx.cuh",
    "types.cuh",
    "warp.cuh",
];
