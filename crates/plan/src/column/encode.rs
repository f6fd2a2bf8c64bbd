//! What every encoder of columns follows, so that all of them write the same frames.
//!
//! A [`Recipe`] is chosen from [a sample](sampled_chunks), and then serves any rows of its kind.
//! The rows are a *stream*, whose chunks each pass through the recipe's [`Steps`] on their own:
//!
//! ```text
//! narrow ─ decimals, split or bits ─ factor ─ shorten ─ dictionary ─ fill ─┬─ runs
//!                                                                          └─ delta ─ window ─ pack
//! ```
//!
//! A row that a step before the fill cannot take is an *exception*, and is patched in at the root.
//! It and each null are *holes*, which take the value of the row before them. Runs, and rows that
//! lie outside their chunk's window, are *marks*. The positions and the values of exceptions and of
//! marks are further streams, and so are the values of a dictionary.

mod recipe;
mod sample;
mod schedule;
mod steps;
pub mod wire;

pub use recipe::{Recipe, recipe_of, steps_of};
pub use sample::SampleLayout;
pub use schedule::{EncodeSchedule, Rows, Shape, Source};
pub use steps::{Delta, Dictionary, Factor, Floats, Packing, Steps, Window};

use super::CHUNK_ROWS;

/// The most chunks in a sample.
pub const SAMPLE_CHUNKS: u64 = 8;
/// A further stream with no more rows than this is stored plain, since packing would pad it to a
/// whole chunk. So is a further stream of one chunk that would be no smaller packed.
pub const SHORT_STREAM_ROWS: u64 = 256;
/// The most rows of a chunk that can lie outside its window.
pub const MAX_PATCHES: u32 = 256;
/// A chunk keeps the usual window if no more rows than this lie outside it.
pub const FEW_PATCHES: u32 = 16;
/// The search for a chunk's window looks at 32 of its rows, the *probes*. A width is tried only if
/// a window of that width can hold this many of them.
pub const ENOUGH_PROBES: usize = 23;
/// A width is skipped if a window that is one bit wider can hold this many more probes.
pub const PROBES_FOR_A_BIT: usize = 4;
/// An estimate of the bits that the index of a patch takes.
pub const INDEX_BITS: u32 = 8;
/// The most values of a dictionary. A larger one would seldom pay, and be slow to read on any
/// device.
pub const MAX_DICTIONARY_LEN: u64 = 1 << 16;

/// The chunks that a recipe for `n_rows` is chosen from: all of a few, or else whole ones that are
/// evenly spaced.
pub fn sampled_chunks(n_rows: u64) -> Vec<u64> {
    match n_rows.div_ceil(CHUNK_ROWS) {
        n_chunks @ ..=SAMPLE_CHUNKS => Vec::from_iter(0..n_chunks),
        _ => {
            let place = |idx| (2 * idx + 1) * (n_rows / CHUNK_ROWS) / (2 * SAMPLE_CHUNKS);
            (0..SAMPLE_CHUNKS).map(place).collect()
        }
    }
}

/// The most values that a hashed dictionary for `n_rows` takes. Rows that have more distinct values
/// are encoded without a dictionary.
pub fn hashed_capacity(n_rows: u64) -> u64 {
    (n_rows / 2).min(MAX_DICTIONARY_LEN)
}
