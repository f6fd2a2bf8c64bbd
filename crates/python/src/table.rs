//! The tables of `.wf` files.

mod read;
mod write;

pub use read::{Selected, Table};
pub use write::write_table;
