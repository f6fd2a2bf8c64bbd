//! The tests that need a GPU. Each is marked `#[ignore]`, so that it shows as skipped elsewhere.

mod array;
mod column;
mod copy;
mod mutants;
mod query;
mod runtime;
