//! Tables in a file: an Arrow schema, and a segment for each column of each row group.

mod compact;
mod decode;
mod ipc;
mod query;
mod reader;
mod row_groups;
mod writer;

pub use reader::Table;

fn damaged(message: String) -> super::Error {
    super::FormatError::Corrupt(message).into()
}
