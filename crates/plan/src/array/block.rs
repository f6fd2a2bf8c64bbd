//! The constants of the blocks of `fast` and `tight`: their fields, and the thresholds by which an
//! encoder chooses. `docs/format.md` and `docs/lossless.md` define them. The CPU twin uses them,
//! and `codegen` emits them.
//!
//! The first word of a coded block is its *head*:
//!
//! ```text
//!     31      30    29     28       27      26      25    24  22  21  19    18        17        16   15   0
//! | planes | zero | gap | second | packed | form | origin | second | first | shared | exceptions | outer | coder |
//! |        |      |     |  mask  |        |      |        |  axes  | axes  |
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
/// The lowest of the three bits that name the axes along which it takes differences a second time.
pub const HEAD_SECOND_AXES_SHIFT: u32 = 22;
/// Nothing is predicted, and codes count from the anchor. The first axes' bits then name an
/// [`Origin`].
pub const HEAD_ORIGIN: u32 = 1 << 25;
/// The bits that must be zero unless the predictor is adaptive.
pub const HEAD_ADAPTIVE: u32 = 0x7f << HEAD_FIRST_AXES_SHIFT;
/// The bits that a block of any spec may have.
pub const HEAD_COMMON: u32 = (1 << 26) - 1;
/// A word with the block's form follows the anchor.
pub const HEAD_FORM: u32 = 1 << 26;
/// The exceptions have no codes, and the other codes have moved up to fill their places.
pub const HEAD_PACKED: u32 = 1 << 27;
/// A second section of exceptions follows the first.
pub const HEAD_SECOND_MASK: u32 = 1 << 28;
/// The bits that must be zero unless the spec is lossless.
pub const HEAD_LOSSLESS: u32 = HEAD_FORM | HEAD_PACKED | HEAD_SECOND_MASK;
/// The anchor is followed by a *gap*: the amount that was subtracted from the magnitude of every
/// code but those of zeros. Only a pointwise spec has this.
pub const HEAD_GAP: u32 = 1 << 29;
/// This block of a `tight` frame is coded as `fast` codes it, because that was smaller.
pub const HEAD_PLANES: u32 = 1 << 31;

/// The bits of a form that count the low bits which were dropped.
pub const FORM_SHIFT: u32 = 0x3f;
/// The codes are whole numbers, and not the bits of floats.
pub const FORM_WHOLE: u32 = 1 << 6;
/// Negative whole numbers are one less, which leaves a code for −0.
pub const FORM_NEGATIVE_ZERO: u32 = 1 << 7;
/// Where a form has its *gap*: what was taken off the exponent of each float that is not zero.
pub const FORM_GAP_SHIFT: u32 = 8;
/// The weight of a zero when an encoder chooses between coding a block as whole numbers and as
/// floats. Each zero is this many votes for whole numbers. Any other value is one vote against them
/// for each bit that it would take more as a whole number, or one for them for each bit less.
pub const ZERO_VOTES: u32 = 8;

/// The bits that packing is assumed to cost for each brick that has both holes and values. It is
/// twice the size of the brick's mask.
pub const MIXED_BRICK_COST: usize = 64;
/// The bits that packing is assumed to cost for each brick with no holes. Packing moves its values
/// away from their neighbours, so they are predicted less well.
pub const FULL_BRICK_COST: usize = 192;
/// `tight` packs a block on trial only if its bricks have at least this many holes on average.
pub const MIN_HOLES: usize = 4;

/// A float of a lossless block is a marker if its exponent is at least this far above all others'.
pub const MARKER_BINADES: u32 = 4;

/// What a block's codes are measured from when its values are in no order, so that predicting them
/// from their neighbours would not help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Magnitudes count down from the greatest, and keep their signs.
    Peak = 0,
    /// Codes count down from the greatest.
    Greatest = 1,
    /// They count up from the least.
    Least = 2,
    /// They count both ways from about their mean.
    Centre = 3,
}

/// A block has a centre only if its codes span less than this, so that their samples' sum fits a
/// word.
pub const MAX_CENTRED_RANGE: u32 = 1 << 24;
/// Added to the cost of [`Origin::Centre`], because evenly spread codes often take one more bit
/// plane when measured from their centre than from either end.
pub const CENTRE_PENALTY: u32 = 64;

/// The slots of a brick that an adaptive predictor samples, for blocks of 1, 2 and 3 axes.
pub const SAMPLES: [[u32; 4]; 3] = [[7, 15, 23, 31], [5, 15, 21, 31], [21, 23, 29, 31]];
/// Subtracted from the cost of a set of first axes, once for each axis in it. A *cost* is the
/// adaptive predictor's estimate of a block's size, in which 256 stands for one bit a value.
pub const AXIS_BONUS: u32 = 16;
/// Second differences are tried only if differences along all axes cost at least this much less
/// than those along the worst single axis. Lines always try them.
pub const SMOOTH_MARGIN: u32 = 384;
/// A pointwise block tries [`Origin::Peak`] unless its best differences cost at least this much
/// less than taking no differences.
pub const ORDER_MARGIN: u32 = 256;
/// Subtracted from the cost of taking no second differences, so that they must clearly win.
pub const FIRST_ORDER_BONUS: u32 = 32;
