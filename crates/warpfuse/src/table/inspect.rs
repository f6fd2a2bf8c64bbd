//! What a [`Source`](super::Source) says of how its columns are stored.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use crate::column::Column;

/// How one column of a table is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// The bytes that it takes in the file, with its dictionaries.
    pub stored_len: u64,
    /// The bytes that it took as Arrow arrays, if the file records that.
    pub raw_len: Option<u64>,
    /// How many row groups have each outline. `None` counts those in which no tree holds it.
    pub outlines: BTreeMap<Option<Outline>, usize>,
    /// How much of it trees hold, if the format has other encodings.
    pub coverage: Option<Coverage>,
}

/// The [encodings](crate::column::Column::outline) of a column in one row group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Outline {
    /// Those of its values.
    pub values: String,
    /// Those of its nulls, if it may have any.
    pub validity: Option<String>,
}

impl ColumnInfo {
    /// Counts one more row group, given its trees if it has any.
    pub fn count<B>(&mut self, column: Option<&Column<B>>) {
        let outline = column.map(|column| Outline {
            values: column.outline(),
            validity: column.validity().map(|tree| tree.outline()),
        });
        *self.outlines.entry(outline).or_default() += 1;
    }
}

/// Who decodes the bytes of a foreign file, such as a Vortex file. Add those of several with `+=`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The bytes of the file's buffers that trees read as they are.
    pub mapped_bytes: u64,
    /// The bytes of those that only the format's own library decodes, on the CPU.
    pub unmapped_bytes: u64,
    /// What is left to that library: an encoding such as `vortex.pco`, or the likes of
    /// `nulls of vortex.dict` for a bitmap that the file does not store.
    pub unmapped: BTreeSet<String>,
}

impl Coverage {
    /// The part of the bytes that is mapped, from 0 to 1. It is 1 if there are none.
    pub fn share(&self) -> f64 {
        match self.unmapped_bytes {
            0 => 1.0,
            unmapped => self.mapped_bytes as f64 / (self.mapped_bytes + unmapped) as f64,
        }
    }
}

impl AddAssign<&Self> for Coverage {
    fn add_assign(&mut self, other: &Self) {
        self.mapped_bytes += other.mapped_bytes;
        self.unmapped_bytes += other.unmapped_bytes;
        self.unmapped.extend(other.unmapped.iter().cloned());
    }
}
