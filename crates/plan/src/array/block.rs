//! The first word of a coded block. The CPU twin uses these constants and `codegen` emits them.
//!
//! ```text
//!  31   26   25    24       22 21      19    18        17        16    15        0
//! | zero  | peak | second axes | first axes | shared | exceptions | outer | the coder's |
//! ```

/// The bits that belong to the coder.
pub const HEAD_CODER: u32 = 0xffff;
/// Some code needs more than a multiplication by the step to decode.
pub const HEAD_OUTER: u32 = 1 << 16;
/// The block ends with an exception section.
pub const HEAD_EXCEPTIONS: u32 = 1 << 17;
/// All exceptions have the same bits, which are stored once.
pub const HEAD_SHARED_EXCEPTION: u32 = 1 << 18;
/// The lowest of three bits, for x, y and z, that name an adaptive predictor's first axes.
pub const HEAD_FIRST_AXES_SHIFT: u32 = 19;
/// The same for the axes along which it takes differences a second time.
pub const HEAD_SECOND_AXES_SHIFT: u32 = 22;
/// Magnitudes count down from the anchor, and nothing is predicted.
pub const HEAD_PEAK: u32 = 1 << 25;
/// The bits that must be zero unless the predictor is adaptive.
pub const HEAD_ADAPTIVE: u32 = 0x7f << HEAD_FIRST_AXES_SHIFT;
/// The bits that must always be zero.
pub const HEAD_RESERVED: u32 = !0 << 26;

/// The slots of a brick that an adaptive predictor samples, for blocks of 1, 2 and 3 axes.
pub const SAMPLES: [[u32; 4]; 3] = [[7, 15, 23, 31], [5, 15, 21, 31], [21, 23, 29, 31]];
/// What each of the first axes takes off a cost. A bit for each value of a block costs 256.
pub const AXIS_BONUS: u32 = 16;
/// How far the first axes must undercut the dearest single one for second axes to be tried.
pub const SMOOTH_MARGIN: u32 = 384;
/// What having no second axes takes off a cost.
pub const FIRST_ORDER_BONUS: u32 = 32;
