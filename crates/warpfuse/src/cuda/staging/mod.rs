//! Host memory in, host memory out, through a GPU.
//!
//! An array is cut into slabs, each of which is coded as a frame of its own. Their blocks are those
//! of the whole frame, so only the header and the index are made on the host. A few lanes take the
//! slabs in turn, so that one uploads while another runs its kernel and a third downloads.

mod columns;
mod compress;
mod decompress;
mod lane;
mod resident;

pub(crate) use columns::{decode_trees, run_query};
pub(crate) use compress::compress;
pub(crate) use decompress::decompress;
pub(crate) use lane::{Lane, Lanes, STAGING_BYTES};
pub(crate) use resident::Resident;
use warpfuse_plan::Slab;

use crate::Descriptor;

/// Large enough that a launch costs little beside the copy, and small enough that the first upload
/// and the last download, which overlap with nothing, are short.
const SLAB_BYTES: usize = 16 << 20;

fn slabs_of(descriptor: &Descriptor) -> Vec<Slab> {
    Slab::cut(descriptor, SLAB_BYTES / descriptor.spec().dtype().size())
}
