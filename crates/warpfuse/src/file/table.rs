//! Tables in a file: an Arrow schema, a segment for each column of each row group, and the
//! dictionaries that row groups share.

mod compact;
mod device;
mod dictionaries;
mod ipc;
mod reader;
mod row_groups;
mod segment;
mod writer;

pub use reader::Table;
pub use writer::TableOptions;
