//! The hand-written CUDA headers of warpfuse, embedded so that they travel with the crate.

#![forbid(unsafe_code)]

macro_rules! headers {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../include/", $name))),)*]
    };
}

/// Every header, as the name that `#include` uses and its text.
pub const HEADERS: &[(&str, &str)] = headers![
    "copy.cuh",
    "ptx.cuh",
    "types.cuh",
];
