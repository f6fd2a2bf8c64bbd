//! Tables in a file: an Arrow schema, a segment for each column of each row group, and the
//! dictionaries that row groups share.

mod compact;
mod decode;
mod dictionaries;
mod ipc;
mod reader;
mod row_groups;
mod writer;

pub use reader::Table;

fn damaged(message: String) -> super::Error {
    super::FormatError::Corrupt(message).into()
}
