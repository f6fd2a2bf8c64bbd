//! Why a copy cannot be lowered, and why a variant passes one up.

use std::fmt::Display;

use super::{Element, Space, Variant};

/// A copy that cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum CopyError {
    /// The tiles have different element types.
    #[error("the source holds {src} but the destination holds {dst}")]
    ElementMismatch { src: Element, dst: Element },
    /// The tiles have different shapes.
    #[error("the source has shape {src:?} but the destination has shape {dst:?}")]
    ShapeMismatch { src: Vec<u32>, dst: Vec<u32> },
    /// One part of the description is out of range or contradicts another.
    #[error("invalid {part}: {problem}")]
    Invalid { part: &'static str, problem: String },
    /// The forced variant declined.
    #[error("`{variant}` was forced but declines: {reason}")]
    ForcedVariantDeclined { variant: Variant, reason: Decline },
    /// Every variant declined.
    #[error("every variant declines{}", list_reasons(.0))]
    NoVariant(Vec<(Variant, Decline)>),
}

impl CopyError {
    /// Finds the choice that displays as `name`, or lists them all.
    pub(super) fn find_by_name<T: Copy + Display>(
        part: &'static str,
        name: &str,
        choices: &[T],
    ) -> Result<T, Self> {
        let names: Vec<_> = choices.iter().map(T::to_string).collect();
        names.iter().position(|known| known == name).map(|at| choices[at]).ok_or_else(|| {
            Self::Invalid { part, problem: format!("{name:?} is not one of {}", names.join(", ")) }
        })
    }
}

fn list_reasons(reasons: &[(Variant, Decline)]) -> String {
    reasons.iter().map(|(variant, reason)| format!("\n  {variant}: {reason}")).collect()
}

/// A variant's reason not to lower a valid copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Decline {
    /// The variant is for another pair of memory spaces.
    #[error("it does not copy from {src} to {dst}")]
    Spaces { src: Space, dst: Space },
    /// The target lacks the instruction.
    #[error("{instruction} needs sm_{needed_sm}, and the target is sm_{target_sm}")]
    Target { instruction: &'static str, needed_sm: u32, target_sm: u32 },
    /// Matrix instructions move only 16-bit elements.
    #[error("{0} is not a 16-bit type")]
    ElementWidth(Element),
    /// Matrix instructions cannot leave elements out.
    #[error("it cannot stop at run-time extents")]
    RuntimeExtents,
    /// Matrix instructions need every lane of a warp.
    #[error("the register layout uses {n_threads} threads, which is not whole warps")]
    PartialWarp { n_threads: u32 },
    /// The lanes do not hold what a matrix instruction would give them.
    #[error("the lanes do not hold m8n8 fragments of contiguous rows, plain or transposed")]
    NotFragments,
    /// The rows of a matrix must start on 16-byte boundaries.
    #[error("the alignment and strides do not put every 8-element row on a 16-byte boundary")]
    MisalignedRows,
    /// The rows of a matrix must stay in one piece.
    #[error("the swizzle moves {chunk_bytes}-byte chunks, which breaks up the 16-byte rows")]
    SwizzleBreaksRows { chunk_bytes: u32 },
    /// A copy within registers cannot move elements from one thread to another.
    #[error("the register layouts deal out the tile differently; copy through shared memory")]
    DifferentOwners,
}
