//! The least and the greatest of a column's numbers.

use warpfuse_plan::column::Type;
use warpfuse_plan::file::Extremes;
use warpfuse_plan::query::{key, value};

use super::word::Word;
use crate::{bits::with_bits, in_default_float_mode, simd::vectorised};

/// The extremes of the little-endian values whose bits in `validity` are set, unless there are
/// none.
pub fn extremes(ty: Type, values: &[u8], validity: Option<&[u8]>) -> Option<Extremes> {
    let (mut least, mut greatest) = (u64::MAX, 0);
    with_bits!(ty, W => for (idx, values) in values.as_chunks().0.chunks(64).enumerate() {
        let key_of = |bytes| key(ty, W::from_le_bytes(bytes).to_u64());
        let bits = validity.map_or(&[][..], |bitmap| &bitmap[8 * idx..bitmap.len().min(8 * idx + 8)]);
        if bits.iter().all(|&byte| byte == u8::MAX) {
            vectorised!(_ => for &bytes in values {
                (least, greatest) = (least.min(key_of(bytes)), greatest.max(key_of(bytes)));
            });
        } else {
            for (_, &bytes) in values.iter().enumerate().filter(|(row, _)| bits[row / 8] >> (row % 8) & 1 == 1) {
                (least, greatest) = (least.min(key_of(bytes)), greatest.max(key_of(bytes)));
            }
        }
    });
    (least <= greatest).then(|| extremes_of_keys(ty, [least, greatest]))?
}

/// The extremes whose [keys](key) are the least and the greatest of a column's.
pub fn extremes_of_keys(ty: Type, keys: [u64; 2]) -> Option<Extremes> {
    Extremes::between(in_default_float_mode(|| keys.map(|key| value(ty, key))))
}
