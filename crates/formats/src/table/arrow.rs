//! Arrow's IPC files and streams.
//!
//! The `arrow-ipc` crate codes each message. The messages are found and framed here, because its
//! own readers and writers know nothing of a batch's metadata, of byte order in a stream, of what
//! follows a stream's end, or of a limit on memory.

pub(super) mod embedded;
mod footer;
mod merge;
mod messages;
mod read;
pub(super) mod schema;
mod write;

pub(super) use read::open;
pub(super) use write::{write_file, write_stream};

/// How the file format starts and ends.
const MAGIC: [u8; 6] = *b"ARROW1";
/// What comes before the length of each message, since Arrow 0.15.
const CONTINUATION: [u8; 4] = [0xff; 4];
