//! The byte layout of a `.wf` file, and its checks. `docs/file-format.md` is the specification.
//!
//! ```text
//! | signature | segment | segment | … | directory | page checksums | footer |
//! |<------------------- content ----------------->|
//! ```
//!
//! A writer goes from left to right and never seeks. A reader starts at the [`Footer`], and can
//! then fetch and verify any page of the content alone. Nothing here does I/O.

mod array;
mod directory;
mod pages;
mod segments;
mod statistics;
mod table;
mod wire;

pub use array::{ArrayInfo, MAX_SEGMENT_LEN, Order, check_frame, describe_array, segmentation_of};
pub use directory::{Attributes, Content, Directory, Entry, new_entry};
pub use pages::{Checksums, Footer, MAX_DIRECTORY_LEN, Pages, SIGNATURE, check_signature};
pub use segments::{Segment, Segmentation};
pub use statistics::{Extremes, Statistics};
pub use table::{
    DictionaryPart, DictionaryUser, MAX_COLUMNS, MAX_GROUP_ROWS, TableInfo, TableSegments,
};

/// Why a file was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The bytes are something else.
    #[error("not a .wf file: it does not start with \"WFUS\"")]
    Foreign,
    /// The file does not end as a file must.
    #[error("the file is cut short, or its end is damaged: its {0} bytes do not end with a footer")]
    Truncated(u64),
    /// The file fails a checksum or contradicts the format.
    #[error("the file is damaged: {0}")]
    Corrupt(String),
    /// The file uses a version, id or flag that this build does not know.
    #[error("{0} is unknown to this version of warpfuse; the file is newer, or damaged")]
    Unsupported(String),
    /// The file is past one of the format's limits.
    #[error("the file is past a limit: {0}")]
    TooLarge(String),
}

type Result<T> = std::result::Result<T, FormatError>;

macro_rules! damaged {
    ($($message:tt)*) => { $crate::file::FormatError::Corrupt(format!($($message)*)) };
}
use damaged;

/// A directory takes many times its size in memory, which may not be there.
fn no_room(cause: crate::Error) -> FormatError {
    FormatError::TooLarge(format!("its directory cannot be held: {cause}"))
}

fn check_limit(what: &str, found: u64, limit: u64) -> Result<()> {
    if found > limit {
        return Err(FormatError::TooLarge(format!("{found} {what}, where {limit} are allowed")));
    }
    Ok(())
}
