//! What a file of arrays holds, be it compressed or not.

use std::fmt;

use anyhow::{Context, Error, Result, bail};
use warpfuse::file::Attributes;

use super::ArrayLayout;
use crate::args::UsageError;

/// Attributes whose keys start with this are ours, not the user's.
pub const RESERVED_PREFIX: &str = "warpfuse.";

/// An array of a file. That of a `.npy` or raw file has the empty name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedArray {
    pub name: String,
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

impl fmt::Display for NamedArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix(), self.layout)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// In the order of their values in the file.
    pub arrays: Vec<NamedArray>,
    pub attributes: Attributes,
}

impl Contents {
    pub fn unnamed(layout: ArrayLayout) -> Self {
        Self { arrays: vec![NamedArray { name: String::new(), layout }], ..Self::default() }
    }

    /// The bytes that all the values take.
    pub fn raw_len(&self) -> Result<u64> {
        self.arrays.iter().try_fold(0u64, |len, array| {
            len.checked_add(array.layout.raw_len()?).context("the arrays are too large to address")
        })
    }

    /// The arrays that `--tensor` names, in the file's order, or all of them if it names none.
    pub fn select(&self, names: &[String]) -> Result<Self> {
        if let Some(name) = names.iter().find(|name| self.position(name).is_none()) {
            bail!(UsageError(format!("there is no tensor {name:?}; {}", self.listing())));
        }
        let mut selected = self.clone();
        selected.arrays.retain(|array| names.is_empty() || names.contains(&array.name));
        Ok(selected)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.arrays.iter().position(|array| array.name == name)
    }

    /// The array, for a `purpose` that takes just one.
    pub fn only(&self, purpose: &str) -> Result<&NamedArray> {
        match &self.arrays[..] {
            [array] => Ok(array),
            _ => bail!(UsageError(format!(
                "{purpose} takes one array, which --tensor can choose; {}",
                self.listing()
            ))),
        }
    }

    /// The first few names.
    pub fn listing(&self) -> String {
        const N_SHOWN: usize = 4;
        let shown = self.arrays.iter().take(N_SHOWN).map(|array| format!("{:?}", array.name));
        let shown = shown.collect::<Vec<_>>().join(", ");
        match self.arrays.len() {
            0 => "the file has no arrays".to_owned(),
            1 if self.arrays[0].name.is_empty() => {
                "the file has one array, with no name".to_owned()
            }
            1..=N_SHOWN => format!("the file has {shown}"),
            n_arrays => format!("the file has {shown} and {} more", n_arrays - N_SHOWN),
        }
    }
}
