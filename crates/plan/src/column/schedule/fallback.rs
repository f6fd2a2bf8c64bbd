//! What a schedule does with a column that exceeds a limit of a plan.

/// Something that was done because a column did not fit one plain launch. The result is the same.
///
/// A `node` is the outline of a subtree, such as `for(bitpacked)`.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum Fallback {
    /// A table is read from global memory, because shared memory has no room for it.
    #[non_exhaustive]
    #[display(
        "the table {node} is read from global memory: shared memory has no room for {n_bytes} bytes"
    )]
    GlobalTable {
        /// The table.
        node: String,
        /// Its size when decoded.
        n_bytes: u64,
    },
    /// A subtree is decoded into scratch by an earlier launch.
    #[non_exhaustive]
    #[display("{node} runs first: {why}")]
    RunsFirst {
        /// The subtree.
        node: String,
        /// Why it cannot fuse with its parent.
        why: &'static str,
    },
    /// A buffer is copied when it is bound, because of its address.
    #[non_exhaustive]
    #[display("{n_bytes} bytes are copied: they are not aligned to {alignment}")]
    Realigned {
        /// The bytes copied.
        n_bytes: u64,
        /// The alignment that would have avoided it.
        alignment: u64,
    },
    /// The rows are too many for one plan.
    #[non_exhaustive]
    #[display("the rows are split into {n_parts} parts")]
    Split {
        /// The number of plans.
        n_parts: u64,
    },
    /// The column is decoded on the host and copied back.
    #[display("it is decoded on the CPU: {why}")]
    Cpu {
        /// What the GPU lacks.
        why: String,
    },
}
