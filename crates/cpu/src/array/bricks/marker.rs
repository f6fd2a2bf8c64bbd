//! Finds an undeclared marker of missing data, such as −9999 or 1e20, among a lossless block's
//! floats.

use warpfuse_plan::block::MARKER_BINADES;

use crate::{Code, code::sign_mask, simd::vectorised};

/// The code of the one value whose exponent is far above those of all the others, if those are not
/// all zero.
pub(super) fn find<C: Code>(codes: &[C], mantissa_bits: u32) -> Option<C> {
    let magnitude = |code: C| code ^ sign_mask(code);
    vectorised!(_ => {
        let peak = codes.iter().fold(C::ZERO, |peak, &code| peak.max(magnitude(code)));
        let least_near = ((peak >> mantissa_bits).to_u64() + 1).saturating_sub(MARKER_BINADES.into());
        let is_near = |code: C| magnitude(code) >= C::truncate(least_near) << mantissa_bits;
        let mut near = codes.iter().copied().filter(|&code| is_near(code));
        let marker = near.next()?;
        let is_other = |&code: &C| !is_near(code) && magnitude(code) != C::ZERO;
        (near.all(|code| code == marker) && codes.iter().any(is_other)).then_some(marker)
    })
}
