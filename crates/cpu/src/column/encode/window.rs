//! The range of keys that a chunk packs. Those outside it become patches.

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Delta, FEW_PATCHES, INDEX_BITS, MAX_PATCHES, Window};

use super::chunk::{Chunk, Mask};
use crate::column::word::CHUNK;
use crate::simd::vectorised;

/// The rows that propose windows, which are one for each lane of a warp.
const N_PROBES: usize = 32;
/// A window must have this many of them to be tried.
const ENOUGH_PROBES: usize = 23;

type Keys = [u64; CHUNK];

/// Turns a chunk with no holes into the keys that are packed, and gives the base of its deltas. The rows past
/// its end take the first key.
pub(in crate::column) fn make_keys(chunk: &mut Chunk, ty: Type, delta: Delta, sign: u64) -> u64 {
    let (values, mask, top) = (&mut chunk.values, ty.mask(), ty.bits() - 1);
    let base = values[0].wrapping_sub(values[1].wrapping_sub(values[0])) & mask;
    match delta {
        Delta::None => vectorised!(_ => values.iter_mut().for_each(|value| *value ^= sign)),
        Delta::Signed => differences(values, base, move |step| (step & mask) ^ sign),
        Delta::ZigZag => {
            differences(values, base, move |step| {
                ((step << 1 ^ (step >> top & 1).wrapping_neg()) & mask) ^ sign
            });
        }
    }
    let first = values[0];
    values[chunk.len..].fill(first);
    base
}

#[inline(always)]
fn differences(values: &mut Keys, base: u64, key: impl Fn(u64) -> u64) {
    let mut before = [base; CHUNK];
    before[1..].copy_from_slice(&values[..CHUNK - 1]);
    vectorised!(_ => for (value, &before) in values.iter_mut().zip(&before) {
        *value = key(value.wrapping_sub(before));
    });
}

/// A chunk's window, and what that takes.
#[derive(Clone, Copy)]
pub(in crate::column) struct Fit {
    pub window: Window,
    pub n_outside: u32,
    /// The narrowest window that has every key, and the greatest of those.
    pub whole: Window,
    pub greatest: u64,
}

impl Fit {
    pub fn of(keys: &Keys, usual: Option<Window>, patch_above: u8) -> Self {
        let (least, greatest) = least_and_greatest(keys);
        let whole = Window::spanning(least, greatest);
        let fit = Self { window: whole, n_outside: 0, whole, greatest };
        if let Some(window) = usual {
            let is_inside = window.first <= least && greatest - window.first <= window.span();
            let n_outside =
                if is_inside { 0 } else { count_outside(keys, window.first, window.span()) };
            if n_outside <= FEW_PATCHES {
                return Self { window, n_outside, ..fit };
            }
        }
        match whole.width {
            width if width <= patch_above.into() => fit,
            ..=32 => {
                let mut offsets = [0u32; CHUNK];
                vectorised!(_ => for (offset, &key) in offsets.iter_mut().zip(keys) {
                    *offset = key.wrapping_sub(least) as u32;
                });
                fit.search(keys, |it| {
                    count_outside(&offsets, (it.first - least) as u32, it.span() as u32)
                })
            }
            _ => fit.search(keys, |it| count_outside(keys, it.first, it.span())),
        }
    }

    /// The bits of its lines and its patches.
    pub fn n_bits(&self) -> u32 {
        CHUNK as u32 * self.window.width + self.n_outside * (INDEX_BITS + self.whole.width)
    }

    /// A few sorted keys propose two windows for each width, and an exact count judges them.
    fn search(mut self, keys: &Keys, count_outside: impl Fn(Window) -> u32) -> Self {
        let mut probes: [u64; N_PROBES] = std::array::from_fn(|idx| keys[33 * idx]);
        probes.sort_unstable();
        // The probes at each end may be outliers themselves.
        let likely = Window::spanning(probes[3], probes[N_PROBES - 4]).width;
        for width in likely.saturating_sub(2)..self.whole.width.min(likely + 7) {
            if CHUNK as u32 * width >= self.n_bits() {
                break;
            }
            let span = Window { first: 0, width }.span();
            let (low, high) = densest(&probes, span);
            if high - low + 1 < ENOUGH_PROBES {
                continue;
            }
            // One is centred on those probes, and one has its room to spare above them.
            let spare = span - (probes[high] - probes[low]);
            for below in [spare / 2, spare / 16] {
                let first = probes[low]
                    .saturating_sub(below)
                    .max(self.whole.first)
                    .min(self.greatest - span);
                let window = Window { first, width };
                let tried = Self { window, n_outside: count_outside(window), ..self };
                if tried.n_outside <= MAX_PATCHES && tried.n_bits() < self.n_bits() {
                    self = tried;
                }
            }
        }
        self
    }
}

/// The first and the last of the most probes that lie within `span`. Of equals, it is the lowest.
fn densest(probes: &[u64; N_PROBES], span: u64) -> (usize, usize) {
    let (mut densest, mut low) = ((0, 0), 0);
    for high in 0..N_PROBES {
        while probes[high] - probes[low] > span {
            low += 1;
        }
        if high - low > densest.1 - densest.0 {
            densest = (low, high);
        }
    }
    densest
}

#[inline(always)]
fn count_outside<W: crate::column::word::Word + PartialEq>(
    keys: &[W; CHUNK],
    first: W,
    span: W,
) -> u32 {
    let (spare, down) = (span ^ W::truncate(u64::MAX), first.wrapping_neg());
    vectorised!(_ => {
        let mut n_inside = W::zeroed();
        for &key in keys {
            n_inside = n_inside.wrapping_add(W::truncate((key.wrapping_add(down) & spare == W::zeroed()).into()));
        }
        CHUNK as u32 - n_inside.to_u64() as u32
    })
}

/// The rows that lie outside a window.
pub(super) fn outside(keys: &Keys, window: Window) -> Mask {
    let (spare, mut mask) = (!window.span(), Mask::default());
    vectorised!(_ => for (mask, keys) in mask.iter_mut().zip(keys.as_chunks::<64>().0) {
        for (bit, &key) in keys.iter().enumerate() {
            *mask |= u64::from(key.wrapping_sub(window.first) & spare != 0) << bit;
        }
    });
    mask
}

pub(in crate::column) fn least_and_greatest(keys: &Keys) -> (u64, u64) {
    // Processors compare signed words in fewer instructions.
    let flip = |key: u64| key ^ 1 << 63;
    vectorised!(_ => {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        for &key in keys {
            (least, greatest) = (least.min(flip(key) as i64), greatest.max(flip(key) as i64));
        }
        (flip(least as u64), flip(greatest as u64))
    })
}
