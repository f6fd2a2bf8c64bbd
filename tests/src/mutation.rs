//! Seeded damage, of the kinds that find a missing bounds check.

use fastrand::Rng;

/// Changes a few bytes of `part`, most often near an end, where counts and masks lie.
pub fn mutate(rng: &mut Rng, part: &mut [u8]) {
    let Some(last) = part.len().checked_sub(1) else { return };
    let near = rng.usize(..=last.min(15));
    let at = [rng.usize(..=last), rng.usize(..=last), near, last - near][rng.usize(..4)];
    let size = 1 << rng.u8(..4);
    match rng.u8(..8) {
        0 | 1 => part[at] ^= 1 << rng.u8(..8),
        2 => part[at] = rng.u8(..),
        3 | 4 => change_field(part, at, size, |old| old.wrapping_add_signed(rng.i64(-4..=4))),
        5 => {
            let sign = 1 << (8 * size - 1);
            let edge = [0, 1, 31, 32, 33, 64, 1023, 1024, sign - 1, sign, u64::MAX];
            change_field(part, at, size, |_| rng.choice(edge).unwrap());
        }
        6 => part[at..=last.min(at + rng.usize(..64))].fill([0, 0xff][rng.usize(..2)]),
        _ => {
            let from = rng.usize(..=last) & !3;
            part.copy_within(from..=from + rng.usize(..=last - from.max(at)).min(63), at);
        }
    }
}

/// Changes the aligned number of `size` bytes that holds byte `at`.
fn change_field(part: &mut [u8], at: usize, size: usize, change: impl FnOnce(u64) -> u64) {
    let field = part.chunks_mut(size).nth(at / size).unwrap();
    let mut bytes = [0; 8];
    bytes[..field.len()].copy_from_slice(field);
    field.copy_from_slice(&change(u64::from_le_bytes(bytes)).to_le_bytes()[..field.len()]);
}
