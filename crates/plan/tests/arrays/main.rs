//! The checks on arrays and frames, each tried just inside and just outside its limit.

mod descriptor;
mod dtype;
mod frame;
mod header;
mod layout;
mod region;
mod spec;
mod tiling;
mod tolerance;

use std::fmt::Debug;

use warpfuse_plan::{Descriptor, Result};

fn describe(spec: &str, shape: &[usize]) -> Descriptor {
    Descriptor::new(spec.parse().unwrap(), shape).unwrap()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}

/// A copy of `bytes` with `patch` written at `at`.
fn patched(bytes: &[u8], at: usize, patch: &[u8]) -> Vec<u8> {
    [&bytes[..at], patch, &bytes[at + patch.len()..]].concat()
}
