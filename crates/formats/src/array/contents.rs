//! What a file of arrays holds, be it compressed or not.

use anyhow::{Context, Error, Result};
use warpfuse::file::{ArrayLayout, Attributes};

/// Attributes whose keys start with this are ours, not the user's.
pub const RESERVED_PREFIX: &str = "warpfuse.";

/// An array of a file. That of a `.npy` or raw file has the empty name.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}{layout}", self.prefix())]
pub struct NamedArray {
    /// No other array of the file has it.
    pub name: String,
    /// Its type, shape and order.
    pub layout: ArrayLayout,
}

impl NamedArray {
    /// What to put before a message to say which array it is about.
    pub fn prefix(&self) -> String {
        if self.name.is_empty() { String::new() } else { format!("{:?}: ", self.name) }
    }

    /// Says which array an error is about.
    pub fn blame(&self, error: Error) -> Error {
        if self.name.is_empty() { error } else { error.context(format!("{:?}", self.name)) }
    }
}

/// The arrays and the attributes of a file.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// In the order of their values in the file.
    pub arrays: Vec<NamedArray>,
    /// Those of the whole file.
    pub attributes: Attributes,
}

impl Contents {
    /// The bytes that all the values take.
    pub fn raw_len(&self) -> Result<u64> {
        self.arrays.iter().try_fold(0u64, |len, array| {
            len.checked_add(array.layout.raw_len()?).context("the arrays are too large to address")
        })
    }

    /// The position of the array called `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.arrays.iter().position(|array| array.name == name)
    }
}
