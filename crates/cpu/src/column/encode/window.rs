//! The range of values that a chunk packs. Those outside it become patches.

use super::CHUNK;
use crate::simd::vectorised;

/// About what a patch's index takes. It is rounded up, as patches also slow a decoder.
const INDEX_BITS: u64 = 16;

/// The values from `reference` that fit `width` bits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    pub(super) reference: i64,
    pub(super) width: u32,
}

/// Two ways to pack a chunk.
pub(super) struct Fit {
    pub(super) max: i64,
    /// Holds every value.
    pub(super) whole: Window,
    /// Takes the fewest bits, patches included.
    pub(super) best: Window,
    pub(super) best_bits: u64,
}

impl Window {
    pub(super) fn spanning(min: i64, max: i64) -> Self {
        Self { reference: min, width: u64::BITS - max.abs_diff(min).leading_zeros() }
    }

    pub(super) fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(u64::BITS - self.width)
    }

    #[inline(always)]
    pub(super) fn offset_of(self, value: i64) -> u64 {
        value.wrapping_sub(self.reference) as u64
    }

    /// Marks the rows of a chunk first, since a branch on each could not be predicted.
    pub(super) fn for_each_outside(self, chunk: &[i64], mut visit: impl FnMut(usize)) {
        let (spare, mut marks) = (!self.mask(), [0u64; CHUNK / 64]);
        vectorised!(_ => for (marks, values) in marks.iter_mut().zip(chunk.chunks(64)) {
            for (bit, &value) in values.iter().enumerate() {
                *marks |= u64::from(self.offset_of(value) & spare != 0) << bit;
            }
        });
        for (first, mut marks) in (0..).step_by(64).zip(marks) {
            while marks != 0 {
                visit(first + marks.trailing_zeros() as usize);
                marks &= marks - 1;
            }
        }
    }

    fn n_outside(self, values: &[i64]) -> u64 {
        let spare = !self.mask();
        vectorised!(_ => {
            let mut count = 0u64;
            for &value in values {
                count = count.wrapping_add(u64::from(self.offset_of(value) & spare != 0));
            }
            count
        })
    }
}

impl Fit {
    /// A few sorted values propose a window for each width, and an exact count judges it.
    pub(super) fn of(chunk: &[i64]) -> Self {
        const N_PROBES: usize = 24;
        let (min, max) = min_max(chunk);
        let (whole, len) = (Window::spanning(min, max), chunk.len() as u64);
        let mut fit = Self { max, whole, best: whole, best_bits: len * u64::from(whole.width) };

        let mut probes: [i64; N_PROBES] =
            std::array::from_fn(|i| chunk[(2 * i + 1) * chunk.len() / (2 * N_PROBES)]);
        probes.sort_unstable();
        // The probes at each end may be outliers themselves.
        let usual = Window::spanning(probes[2], probes[N_PROBES - 3]).width;
        let patch_bits = INDEX_BITS + u64::from(whole.width);
        for width in usual.saturating_sub(1)..whole.width.min(usual + 7) {
            let packed_bits = len * u64::from(width);
            if packed_bits >= fit.best_bits {
                break;
            }
            for window in propose(&probes, width, min, max) {
                let bits = packed_bits + patch_bits * window.n_outside(chunk);
                if bits < fit.best_bits {
                    (fit.best, fit.best_bits) = (window, bits);
                }
            }
        }
        fit
    }
}

/// Two windows over the most probes: one centred on them, and one with its room to spare above.
fn propose(probes: &[i64], width: u32, min: i64, max: i64) -> [Window; 2] {
    let span = Window { reference: 0, width }.mask();
    let (mut densest, mut low) = ((0, 0), 0);
    for high in 0..probes.len() {
        while probes[high].abs_diff(probes[low]) > span {
            low += 1;
        }
        if high - low > densest.1 - densest.0 {
            densest = (low, high);
        }
    }
    let (low, high) = (probes[densest.0], probes[densest.1]);
    let spare = span - high.abs_diff(low);
    // The width is less than that of the whole chunk, so a window fits between `min` and `max`.
    let highest = max.saturating_sub_unsigned(span);
    [spare / 2, spare / 16].map(|below| Window {
        reference: low.saturating_sub_unsigned(below).clamp(min, highest),
        width,
    })
}

pub(super) fn min_max(values: &[i64]) -> (i64, i64) {
    vectorised!(_ => {
        let (mut min, mut max) = (i64::MAX, i64::MIN);
        for &value in values {
            (min, max) = (min.min(value), max.max(value));
        }
        (min, max)
    })
}

/// The bits that `values` take when each chunk has its best window.
pub(super) fn packed_bits(values: &[i64]) -> f64 {
    values.chunks(CHUNK).map(|chunk| Fit::of(chunk).best_bits).sum::<u64>() as f64
}
