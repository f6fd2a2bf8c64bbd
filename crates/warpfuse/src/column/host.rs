//! Decodes trees in host memory on a device of the caller's choice.

use rayon::prelude::*;

use super::Tree;
use crate::{Device, Result};

impl Device {
    /// Decodes each tree into the bytes beside it, which have [its size](Tree::decoded_bytes).
    ///
    /// # Errors
    /// If an output has another size, if a tree's tables do not fit in memory, or if the device
    /// fails.
    pub fn decode_trees(&self, jobs: &mut [(&Tree<&[u8]>, &mut [u8])]) -> Result<()> {
        let decode =
            |(tree, out): &mut (_, &mut [u8])| warpfuse_cpu::column::decode_into(*tree, out);
        Ok(jobs.par_iter_mut().try_for_each(decode)?)
    }
}
