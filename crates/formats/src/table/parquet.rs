//! Parquet files.
//!
//! A table that came from Parquet keeps that file's schema and metadata as its [`Footer`], and is
//! written with them again. So every logical type comes back, whether or not Arrow has its like.
//! Any other table gets the nearest Parquet types, as Arrow's C++ library chooses them.

mod chunks;
mod footer;
mod footer_checks;
mod int96;
mod layout;
mod lower;
mod page_checks;
mod pages;
mod read;
mod sizes;
mod thrift;
mod tree;
mod types;
mod write;

use arrow_schema::DataType;
use parquet::{basic::Encoding, column::page::Page, file::reader::ChunkReader};

pub use self::write::write_parquet;
pub(super) use self::{footer::Footer, layout::check_types_kept, read::open, write::write};

/// Bytes as a file that the `parquet` crate can read. That crate has its own type for them, from
/// whichever release of `bytes` it was built with, so one is taken out of a page.
pub(super) fn in_memory(bytes: Vec<u8>) -> impl ChunkReader + Clone + 'static {
    let (buf, encoding) = (bytes.into(), Encoding::PLAIN);
    Page::DictionaryPage { buf, num_values: 0, encoding, is_sorted: false }.buffer().clone()
}

/// Whether readers take a dictionary of such values from Parquet as categories. They read any other
/// as plain values.
fn has_categories(values: &DataType) -> bool {
    use DataType::*;
    matches!(values, Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView)
}
