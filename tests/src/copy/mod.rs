//! Tile-copy cases and their host reference, shared by the emulator's tests and the GPU's.
//!
//! A case describes its layouts in terms of its own, from which the reference works out each
//! element's place directly, with none of the lowering's algebra.

mod case;
mod catalogue;
mod mma;
mod place;
mod random;
mod round_trip;

pub use case::{Case, check_cases, source};
pub use catalogue::catalogue;
pub use mma::check_mma;
pub use random::random_cases;
pub use round_trip::RoundTrip;

/// Something that can run kernels whose parameters are all pointers.
pub trait Device: Sized {
    /// Whether [`Self::build`] makes tile accesses add their sizes to the harness's tallies.
    const TALLIES: bool = false;

    /// Compiles `source`, which may include the project's headers.
    fn build(source: &str) -> Self;

    /// The architecture that it compiles for, as in 90 for `sm_90`.
    fn sm() -> u32;

    /// Runs one CTA on copies of `buffers`, each at a multiple of 256 bytes, and copies them back.
    fn run(&self, entry: &str, n_threads: u32, shared_bytes: u32, buffers: &mut [Vec<u8>]);
}
