//! Lowers a copy between two tiles to the best instructions that their layouts allow.
//!
//! A [`TileCopy`] names two [`Tile`]s and the threads that move one into the other. Lowering offers
//! it to each [`Variant`] and writes the winner as one CUDA device function.

mod check;
mod digit;
mod emit;
mod error;
mod index;
mod lowered;
mod memory;
mod partition;
mod registers;
mod tile;
mod variant;

pub use error::{CopyError, Decline};
pub use lowered::Lowered;
pub use memory::{Cache, MemoryLayout, Stride, Swizzle};
pub use registers::{RegisterLayout, Split};
pub use tile::{Element, Space, Tile};
pub use variant::Variant;
/// The headers that a lowered copy includes, each as its name and its text.
pub use warpfuse_kernels::HEADERS;

/// A synchronous copy of one tile into another, made by the threads of a scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileCopy {
    scope: Scope,
    src: Tile,
    dst: Tile,
    edge: Option<Edge>,
    max_unroll: Option<u32>,
    forced: Option<Variant>,
}

impl TileCopy {
    /// Describes a copy of all of `src` into `dst`. Nothing is checked until it is lowered.
    pub fn new(scope: Scope, src: Tile, dst: Tile) -> Self {
        Self { scope, src, dst, edge: None, max_unroll: None, forced: None }
    }

    /// Makes the function take an extent for each axis and copy only the elements within them.
    ///
    /// Global memory is never read beyond the extents. A tile in shared memory may be read whole.
    #[must_use]
    pub fn with_runtime_extents(self, edge: Edge) -> Self {
        Self { edge: Some(edge), ..self }
    }

    /// Writes out at most `n_steps` steps, and loops over the rest. That makes the code short and
    /// quick to compile, but a thread then has no more than `n_steps` loads in flight.
    ///
    /// It has no effect on a copy to or from registers, which a loop cannot index.
    #[must_use]
    pub fn with_max_unroll(self, n_steps: u32) -> Self {
        Self { max_unroll: Some(n_steps), ..self }
    }

    /// Uses `variant` whatever its priority. Lowering fails if it declines.
    #[must_use]
    pub fn force(self, variant: Variant) -> Self {
        Self { forced: Some(variant), ..self }
    }

    /// Writes the copy as a device function called `name`, for GPUs from `sm` up (90 for `sm_90`).
    ///
    /// # Errors
    ///
    /// The tiles differ in type or shape, a layout is invalid, or no variant accepts the copy.
    pub fn lower(&self, name: &str, sm: u32) -> Result<Lowered, CopyError> {
        check::function_name(name)?;
        Lowered::new(name, &check::Checked::new(self, sm)?, self.forced)
    }
}

/// The threads that make a copy together. All of them call the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// One thread.
    Thread,
    /// 32 threads.
    Warp,
    /// Four consecutive warps.
    Warpgroup,
    /// A CTA of this many threads, 1 to 1,024.
    #[display("CTA of {_0} threads")]
    Cta(u32),
}

impl Scope {
    /// The number of threads in the scope.
    pub fn n_threads(self) -> u32 {
        match self {
            Self::Thread => 1,
            Self::Warp => WARP_THREADS,
            Self::Warpgroup => 4 * WARP_THREADS,
            Self::Cta(n_threads) => n_threads,
        }
    }
}

/// What becomes of the destination's elements beyond the run-time extents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// They are left untouched.
    Skip,
    /// They are set to zero.
    ZeroFill,
}

const WARP_THREADS: u32 = 32;
