//! The packed plan that a GPU reads. It holds device addresses, and is never stored.
//!
//! ```text
//! Header | Stage, its Steps | Stage, its Steps | ...
//! ```
//!
//! Every stage but the last decodes a table into shared memory. The last one hands its rows to a
//! [`Sink`]. Unless that just stores them, a [`Spread`] follows the last step.

mod text;

pub use text::{Sink, Spans, Spread, Strings, TextTest, TokenTable};

use super::Code;
use crate::shared_struct;

/// The shared memory that any GPU gives a CTA without being asked.
pub const SHARED_BYTES: u64 = 48 << 10;

/// The most warps in a CTA.
pub const MAX_WARPS: u64 = 8;

/// The size of a slot: shared memory in which one warp keeps the state of one op or set of patches.
pub const SLOT_BYTES: u64 = 256;

shared_struct! {
    /// The start of a plan.
    pub struct Header {
        /// Where the last stage's first row goes.
        pub output: u64,
        /// The consecutive chunks of the last stage that each warp decodes.
        pub chunks_per_warp: u32,
        /// The offset in shared memory of the first warp's slots.
        pub slots_at: u16,
        /// Stages in the plan.
        pub n_stages: u8,
        /// Slots for each warp.
        pub n_slots: u8,
    }
}

shared_struct! {
    /// A source or a scalar op. Its code says what the operands mean.
    pub struct Op {
        /// The first operand. For a table this is its address, or 0 if it is in shared memory.
        pub a: u64,
        /// The second operand.
        pub b: u64,
        /// A count, such as a table's rows.
        pub n: u32,
        /// The offset of a table that is in shared memory.
        pub shared: u16,
        /// What it does.
        pub code: u8,
        /// The bytes in each value that it yields.
        pub size: u8,
    }
}

shared_struct! {
    /// An op, and the patches that go over its result.
    pub struct Step {
        /// The op.
        pub op: Op,
        /// The address of the packed patches, or 0 for none.
        pub patches: u64,
    }
}

shared_struct! {
    /// A run of rows that pass through a source and then `n_ops` further steps, in registers.
    pub struct Stage {
        /// The first step.
        pub source: Step,
        /// The rows that it yields.
        pub n_rows: u32,
        /// The chunks that those rows touch.
        pub n_chunks: u32,
        /// The place of the first of them in its chunk.
        pub first_row: u16,
        /// The offset in shared memory of its result, unless it is the last stage.
        pub shared: u16,
        /// The steps that follow this struct.
        pub n_ops: u16,
        /// The bytes in each value that it yields.
        pub size: u8,
        /// The slots that its steps take, in their order.
        pub n_slots: u8,
    }
}

shared_struct! {
    /// Sorted patch indices, to be packed for one stage. The packed patches are:
    /// ```text
    ///   u32 offsets[n_chunks + 1]   the first patch of each chunk, and the end of the last
    ///   u32 n_patches
    ///   u16 indices[n_patches]      each patch's row in its chunk
    ///   values[n_patches]           from the next multiple of 16 bytes
    /// ```
    pub struct PatchSet {
        /// The address of the packed patches.
        pub packed: u64,
        /// The address of the indices.
        pub indices: u64,
        /// The index that row 0 of the stage's first chunk has.
        pub origin: i64,
        /// The number of patches.
        pub n_patches: u32,
        /// The stage's chunks.
        pub n_chunks: u32,
        /// The bytes in each index.
        pub index_size: u64,
    }
}

const _: () = assert!(size_of::<Op>() <= 24 && size_of::<Stage>() <= 48);

impl PatchSet {
    /// The offset of the values in the packed patches.
    pub fn values_at(&self) -> u64 {
        (4 * (u64::from(self.n_chunks) + 2) + 2 * u64::from(self.n_patches)).next_multiple_of(16)
    }
}

/// The definitions of this module as the kernels see them.
pub fn definitions() -> String {
    let codes: Vec<_> = Code::ALL.iter().map(|code| format!("  {code:?},\n")).collect();
    let constants = format!(
        "enum class Code : u8 {{\n{}}};\n\nconstexpr u32 MAX_WARPS = {MAX_WARPS};\n\
         constexpr u32 SLOT_BYTES = {SLOT_BYTES};\n",
        codes.concat()
    );
    let structs = [Header::cuda(), Op::cuda(), Step::cuda(), Stage::cuda(), PatchSet::cuda()];
    [&[constants][..], &structs, &text::definitions()].concat().join("\n")
}
