//! The first word of a coded block. The CPU twin uses these constants and `codegen` emits them.
//!
//! ```text
//!  31          19   18       17          16     15         0
//! |  zero       | shared | exceptions | outer | the coder's |
//! ```

/// The bits that belong to the coder.
pub const HEAD_CODER: u32 = 0xffff;
/// Some code needs more than a multiplication by the step to decode.
pub const HEAD_OUTER: u32 = 1 << 16;
/// The block ends with an exception section.
pub const HEAD_EXCEPTIONS: u32 = 1 << 17;
/// All exceptions have the same bits, which are stored once.
pub const HEAD_SHARED_EXCEPTION: u32 = 1 << 18;
/// The bits that must be zero.
pub const HEAD_RESERVED: u32 = !0 << 19;
