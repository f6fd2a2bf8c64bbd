//! What is particular to a checkpoint: a set of named arrays that are stored under one bound.

use crate::DType;

/// Whether an array of a checkpoint is kept exactly, whatever bound the checkpoint is given.
///
/// A bound is chosen for the large float arrays. Integers are counts, indices or masks. An array of
/// one value is a setting, such as a learning rate, and a bound would not make it any smaller.
///
/// ```
/// use warpfuse::{DType, file::stays_exact};
///
/// assert!(stays_exact(DType::I64, &[512]) && stays_exact(DType::F32, &[]));
/// assert!(!stays_exact(DType::F32, &[512]));
/// ```
pub fn stays_exact(dtype: DType, shape: &[usize]) -> bool {
    !dtype.is_float() || shape.iter().all(|&extent| extent == 1)
}
