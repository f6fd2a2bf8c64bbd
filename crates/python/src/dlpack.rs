//! DLPack, by which array libraries lend each other memory.

pub mod abi;
mod export;
mod import;

pub use export::export;
pub use import::{import, import_all};
