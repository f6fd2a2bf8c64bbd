//! What a schedule does with a column that exceeds a limit of a plan.

use std::fmt;

/// Something that was done because a column did not fit one plain launch. The result is the same.
///
/// A `node` is the outline of a subtree, such as `for(bitpacked)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// A table is read from global memory, because shared memory has no room for it.
    #[non_exhaustive]
    GlobalTable {
        /// The table.
        node: String,
        /// Its size when decoded.
        n_bytes: u64,
    },
    /// A subtree is decoded into scratch by an earlier launch.
    #[non_exhaustive]
    RunsFirst {
        /// The subtree.
        node: String,
        /// Why it cannot fuse with its parent.
        why: &'static str,
    },
    /// A buffer is copied when it is bound, because of its address.
    #[non_exhaustive]
    Realigned {
        /// The bytes copied.
        n_bytes: u64,
        /// The alignment that would have avoided it.
        alignment: u64,
    },
    /// The rows are too many for one plan.
    #[non_exhaustive]
    Split {
        /// The number of plans.
        n_parts: u64,
    },
    /// The column is decoded on the host and copied back.
    Cpu {
        /// What the GPU lacks.
        why: String,
    },
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GlobalTable { node, n_bytes } => write!(
                f,
                "the table {node} is read from global memory: shared memory has no room for \
                 {n_bytes} bytes"
            ),
            Self::RunsFirst { node, why } => write!(f, "{node} runs first: {why}"),
            Self::Realigned { n_bytes, alignment } => {
                write!(f, "{n_bytes} bytes are copied: they are not aligned to {alignment}")
            }
            Self::Split { n_parts } => write!(f, "the rows are split into {n_parts} parts"),
            Self::Cpu { why } => write!(f, "it is decoded on the CPU: {why}"),
        }
    }
}
