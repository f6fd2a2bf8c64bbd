//! The range of keys that a chunk packs. Those outside it become patches.

use warpfuse_plan::column::encode::{
    Delta, ENOUGH_PROBES, FEW_PATCHES, INDEX_BITS, MAX_PATCHES, PROBES_FOR_A_BIT, Steps, Window,
};

use super::chunk::{Chunk, Mask};
use crate::column::word::CHUNK;
use crate::simd::vectorised;

/// The rows that propose windows, which are one for each lane of a warp.
const N_PROBES: usize = 32;

pub(in crate::column) type Keys = [u64; CHUNK];

/// Makes the keys that are packed for a chunk with no holes, and gives the base of its deltas. The
/// rows past its end take the first key.
pub(in crate::column) fn make_keys(chunk: &Chunk, steps: &Steps, keys: &mut Keys) -> u64 {
    let (ty, sign, values) = (steps.packed_type(), steps.sign(), &chunk.values);
    let (mask, top) = (ty.mask(), ty.bits() - 1);
    let base = values[0].wrapping_sub(values[1].wrapping_sub(values[0])) & mask;
    match steps.packing.delta {
        Delta::None => vectorised!(_ => for (key, value) in keys.iter_mut().zip(values) {
            *key = value ^ sign;
        }),
        Delta::Signed => differences(values, keys, move |step| (step & mask) ^ sign),
        Delta::ZigZag => differences(values, keys, move |step| {
            ((step << 1 ^ (step >> top & 1).wrapping_neg()) & mask) ^ sign
        }),
    }
    let first = keys[0];
    keys[chunk.len..].fill(first);
    base
}

/// Writes the key of each row's difference from the row before it. The first row takes the second
/// row's key.
#[inline(always)]
fn differences(values: &Keys, keys: &mut Keys, key_of: impl Fn(u64) -> u64) {
    vectorised!(_ => for ((key, value), &before) in keys[1..].iter_mut().zip(&values[1..]).zip(values) {
        *key = key_of(value.wrapping_sub(before));
    });
    keys[0] = keys[1];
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
        let (least, greatest) = least_and_greatest(keys, 0);
        let whole = Window::spanning(least, greatest);
        let fit = Self { window: whole, n_outside: 0, whole, greatest };
        if let Some(window) = usual {
            let is_inside = window.first <= least && greatest - window.first <= window.span();
            let n_outside = if is_inside { 0 } else { count_outside(keys, window) };
            if n_outside <= FEW_PATCHES {
                return fit.with(window, n_outside);
            }
        }
        if whole.width <= patch_above.into() {
            return fit;
        }
        let narrower = fit.search(keys).map(|window| fit.with(window, count_outside(keys, window)));
        narrower.filter(|it| it.beats(&fit)).unwrap_or(fit)
    }

    /// The bits of its lines and its patches.
    pub fn n_bits(&self) -> u32 {
        CHUNK as u32 * self.window.width + self.n_outside * (INDEX_BITS + self.whole.width)
    }

    fn with(self, window: Window, n_outside: u32) -> Self {
        Self { window, n_outside, ..self }
    }

    fn beats(&self, other: &Self) -> bool {
        self.n_outside <= MAX_PATCHES && self.n_bits() < other.n_bits()
    }

    /// Looks for a narrower window that is smaller even with its patches. For each width, 32 sorted
    /// keys, the *probes*, suggest three windows. Each is judged by how many of a quarter of the
    /// keys it misses.
    fn search(self, keys: &Keys) -> Option<Window> {
        let mut probes: [u64; N_PROBES] = std::array::from_fn(|idx| keys[33 * idx]);
        probes.sort_unstable();
        // One of each four rows, in an order that spreads a warp over the banks of shared memory.
        let judges: [u64; CHUNK / 4] =
            std::array::from_fn(|idx| keys[4 * idx + (idx / 8 + idx / 32) % 4]);
        // The probes at each end may be outliers themselves.
        let likely = Window::spanning(probes[3], probes[N_PROBES - 4]).width;
        let (widths, mut best) = (likely.saturating_sub(2)..self.whole.width.min(likely + 7), self);
        let mut runs = widths.map(|width| (width, densest(&probes, width))).peekable();
        while let Some((width, run)) = runs.next()
            && CHUNK as u32 * width < best.n_bits()
        {
            let n_if_wider = runs.peek().map_or(0, |(_, wider)| wider.len());
            if run.len() < ENOUGH_PROBES || n_if_wider >= run.len() + PROBES_FOR_A_BIT {
                continue;
            }
            // One is centred on those probes, and the others have most of their spare room on one
            // side.
            let span = Window { first: 0, width }.span();
            let spare = span - (run[run.len() - 1] - run[0]);
            for below in [spare / 2, spare / 8, spare - spare / 8] {
                let first = run[0].saturating_sub(below).max(self.whole.first);
                let window = Window { first: first.min(self.greatest - span), width };
                let tried = self.with(window, 4 * count_outside(&judges, window));
                best = if tried.beats(&best) { tried } else { best };
            }
        }
        (best.window != self.window).then_some(best.window)
    }
}

/// The longest run of the sorted probes that fits a window of `width`. If several are as long, it
/// is the lowest.
fn densest(probes: &[u64; N_PROBES], width: u32) -> &[u64] {
    let (span, mut densest, mut low) = (Window { first: 0, width }.span(), &probes[..1], 0);
    for high in 0..N_PROBES {
        while probes[high] - probes[low] > span {
            low += 1;
        }
        if high - low >= densest.len() {
            densest = &probes[low..=high];
        }
    }
    densest
}

fn count_outside(keys: &[u64], window: Window) -> u32 {
    let spare = !window.span();
    vectorised!(_ => {
        let mut n_inside = 0;
        for &key in keys {
            n_inside += u64::from(key.wrapping_sub(window.first) & spare == 0);
        }
        keys.len() as u32 - n_inside as u32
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

/// The extremes of the values with `sign` flipped.
pub(in crate::column) fn least_and_greatest(values: &Keys, sign: u64) -> (u64, u64) {
    // Processors compare signed words in fewer instructions.
    let flip = |key: u64| key ^ 1 << 63;
    vectorised!(_ => {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        for &value in values {
            let key = flip(value ^ sign) as i64;
            (least, greatest) = (least.min(key), greatest.max(key));
        }
        (flip(least as u64), flip(greatest as u64))
    })
}
