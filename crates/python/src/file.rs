//! The arrays of `.wf` files.

mod read;
mod write;

pub use read::{Reader, duplicate};
pub use write::{Destination, write_file};
