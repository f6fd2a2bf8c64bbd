//! Decodes trees in host memory on a device of the caller's choice.

use rayon::prelude::*;
use warpfuse_cpu::column::decode_into;

use super::Tree;
use crate::device::Work;
use crate::error::invalid;
use crate::{Device, Result, cuda, threads};

impl Device {
    /// Decodes each tree into the bytes beside it, which have [its size](Tree::decoded_bytes).
    ///
    /// The CPU decodes the trees side by side, and a GPU decodes them in one batch.
    ///
    /// # Errors
    /// If an output has another size, if a tree's tables do not fit in memory, or if the device
    /// fails.
    pub fn decode_trees(&self, jobs: &mut [(&Tree<&[u8]>, &mut [u8])]) -> Result<()> {
        for (idx, (tree, out)) in jobs.iter().enumerate() {
            let (needed, found) = (tree.decoded_bytes(), out.len() as u64);
            if needed != found {
                return Err(invalid(format!("tree {idx} decodes to {needed} bytes, not {found}")));
            }
        }
        let n_bytes = jobs.iter().map(|(_, out)| out.len() as u64).sum();
        let on_gpu = |gpu: &cuda::Gpu| cuda::staging::decode_trees(gpu, jobs);
        if self.try_gpu(Work::on_columns(n_bytes), on_gpu)?.is_none() {
            threads::install(|| {
                jobs.par_iter_mut().try_for_each(|(tree, out)| Ok(decode_into(tree, out)?))
            })?;
        }
        Ok(())
    }
}
