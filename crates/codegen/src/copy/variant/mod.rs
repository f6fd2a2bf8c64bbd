//! The ways to lower a copy. Each one returns a partition or its reason to decline.

mod fallback;
mod gmem_smem;
mod ldstmatrix;
mod reg;

use std::str::FromStr;

use super::check::Checked;
use super::partition::Partition;
use super::{CopyError, Decline, Space};

/// A way to lower a copy. It displays as, and parses from, its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", self.registration().name)]
#[non_exhaustive]
pub enum Variant {
    /// `gmem_smem`: global ↔ shared memory, with consecutive threads on consecutive vectors.
    GmemSmem,
    /// `ldstmatrix`: registers ↔ shared memory with `ldmatrix` or `stmatrix`.
    LdStMatrix,
    /// `reg`: registers ↔ either memory, vectorised within each thread.
    Reg,
    /// `fallback`: any pair of spaces, one element at a time.
    Fallback,
}

struct Registration {
    name: &'static str,
    priority: u32,
    partition: fn(&Checked) -> Result<Partition, Decline>,
}

impl Variant {
    /// Every variant. Among those of equal priority, the earlier is tried first.
    pub const ALL: &[Self] = &[Self::GmemSmem, Self::LdStMatrix, Self::Reg, Self::Fallback];

    fn registration(self) -> Registration {
        let register = |name, priority, partition| Registration { name, priority, partition };
        match self {
            Self::GmemSmem => register("gmem_smem", 10, gmem_smem::partition),
            Self::LdStMatrix => register("ldstmatrix", 10, ldstmatrix::partition),
            Self::Reg => register("reg", 10, reg::partition),
            Self::Fallback => register("fallback", 0, fallback::partition),
        }
    }

    /// Of the variants that accept a copy, the one with the highest priority lowers it.
    pub fn priority(self) -> u32 {
        self.registration().priority
    }

    pub(super) fn partition(self, copy: &Checked) -> Result<Partition, Decline> {
        (self.registration().partition)(copy)
    }
}

impl FromStr for Variant {
    type Err = CopyError;

    fn from_str(name: &str) -> Result<Self, CopyError> {
        CopyError::find_by_name("variant", name, Self::ALL)
    }
}

/// Declines unless the copy goes, either way, between `one` and one of `others`. Returns the index
/// of the side that is in `one`.
fn between(copy: &Checked, one: Space, others: &[Space]) -> Result<usize, Decline> {
    let spaces @ [src, dst] = copy.spaces();
    let found = (0..2).find(|&at| spaces[at] == one && others.contains(&spaces[1 - at]));
    found.ok_or(Decline::Spaces { src, dst })
}
