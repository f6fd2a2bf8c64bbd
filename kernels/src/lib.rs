//! The hand-written CUDA headers of warpfuse, embedded so that they travel with the crate.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

#![forbid(unsafe_code)]

/// Every header, as the name that `#include` uses and its text.
pub const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));
