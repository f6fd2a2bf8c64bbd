//! Chooses an array's block shape by compressing parts of it on the CPU.
//!
//! The parts of a field differ far more than block shapes do. So cubes and lines are each compared
//! with squares on the very same *patches*: the smallest boxes that both shapes tile. A comparison
//! ends as soon as its result is clear, or too close to matter.

use std::array;

use warpfuse_plan::Tiling;
use warpfuse_plan::file::{Segment, Segmentation};

use crate::{Coder, Device, Element, Options, Predictor, Result};

/// The compressed bytes that a comparison needs to end early. Constant patches agree, but say nothing.
const MIN_EVIDENCE: f64 = 4096.0;
/// The least and the most that a comparison takes: a share of the array, but no fewer values than this.
const LEAST: (f64, f64) = (1.0 / 2048.0, (1 << 15) as f64);
const MOST: (f64, f64) = (1.0 / 128.0, (1 << 17) as f64);
/// A comparison ends once being wrong by this many standard errors would lose under [`MAX_LOSS`].
const STANDARD_ERRORS: f64 = 2.5;
const MAX_LOSS: f64 = 0.01;
/// The blocks' worth of values that a patch has at least, and the most values in one for lines.
const MIN_PATCH_BLOCKS: usize = 2;
const LONGEST_PATCH: usize = 1 << 15;

/// The adaptive predictor that seems to give the smallest frame. The bound of `options` must not
/// depend on the values, which `source(patch, values)` fills in.
pub(crate) fn best_predictor<T: Element>(
    shape: &[usize],
    options: &Options,
    source: impl FnMut(Segment, &mut [T]) -> Result<()>,
) -> Result<Predictor> {
    let n_axes = shape.iter().filter(|&&extent| extent > 1).count();
    if n_axes < 2 || shape.contains(&0) {
        return Ok(Predictor::Adaptive1D);
    }
    // Every coder gets the same shape, so that `tight` cannot lose to `fast` by bad luck.
    let options = &options.clone().with_coder(Coder::Fast);
    let mut sampler = Sampler { shape, options, source, values: Vec::new(), frame: Vec::new() };
    let (line, square, cube) =
        (Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D);
    let cubes = if n_axes > 2 { sampler.size_over_squares(&cube, 1.0)? } else { f64::INFINITY };
    let lines = sampler.size_over_squares(&line, cubes.min(1.0))?;
    Ok(match (lines < 1.0, cubes < 1.0) {
        (false, false) => square,
        (true, false) => line,
        // So far cubes are only known well enough to tell them from squares.
        (true, true) if lines < sampler.size_over_squares(&cube, lines)? => line,
        (_, true) => cube,
    })
}

struct Sampler<'a, T, F> {
    shape: &'a [usize],
    options: &'a Options,
    source: F,
    values: Vec<T>,
    frame: Vec<u8>,
}

impl<T: Element, F: FnMut(Segment, &mut [T]) -> Result<()>> Sampler<'_, T, F> {
    /// Estimates the size of the array under `rival`, over its size in squares, well enough to
    /// tell whether that is under `to_beat`.
    fn size_over_squares(&mut self, rival: &Predictor, to_beat: f64) -> Result<f64> {
        let [rival, squares] = [rival.clone(), Predictor::Adaptive2D]
            .map(|predictor| self.options.clone().with_predictor(predictor));
        let tiling = |options: &Options| {
            options.descriptor(T::DTYPE, self.shape).map(|descriptor| Tiling::of(&descriptor))
        };
        let patches = patches_to_compress([tiling(&rival)?, tiling(&squares)?]);
        let n_values = self.shape.iter().product::<usize>() as f64;
        let [least, most] = [LEAST, MOST].map(|(share, floor)| floor.max(share * n_values));

        let (mut sizes, mut n_sampled) = (Sizes::default(), 0.0);
        for patch in scattered(patches.n_segments()).map(|idx| patches.segment(idx)) {
            self.values.resize(patch.n_values(), T::zeroed());
            (self.source)(patch, &mut self.values)?;
            let shape = patch.extents();
            sizes.0.push((self.frame_len(&shape, &rival)?, self.frame_len(&shape, &squares)?));
            n_sampled += patch.n_values() as f64;
            if n_sampled >= most || n_sampled >= least && sizes.is_settled(to_beat, 0.0) {
                break;
            }
        }
        Ok(sizes.ratio())
    }

    fn frame_len(&mut self, shape: &[usize], options: &Options) -> Result<f64> {
        self.frame.resize(options.descriptor(T::DTYPE, shape)?.max_frame_len(), 0);
        Ok(Device::cpu().compress_into(&self.values, shape, options, &mut self.frame)? as f64)
    }
}

/// [`patches`] that can each stand for the array when it is compressed alone. They are no longer than a
/// line needs, and grow where short axes leave them only a few blocks.
fn patches_to_compress([mut rival, squares]: [Tiling; 2]) -> Segmentation {
    let (least_len, slowest) =
        (MIN_PATCH_BLOCKS * squares.block_len(), usize::from(rival.block[0] == 1));
    rival.block[2] = rival.block[2].min(LONGEST_PATCH / squares.block[1]);
    let patch_len = patches([rival, squares]).max_segment_values();
    rival.block[slowest] =
        rival.block[slowest].max(squares.block[slowest]) * least_len.div_ceil(patch_len);
    boxes(if slowest == 0 { rival.extents } else { squares.extents }, [rival, squares])
}

/// The smallest boxes that hold whole blocks of both tilings.
pub(super) fn patches([a, b]: [Tiling; 2]) -> Segmentation {
    boxes(if a.block[..2] > b.block[..2] { a.extents } else { b.extents }, [a, b])
}

fn boxes(least_folded: [usize; 3], [a, b]: [Tiling; 2]) -> Segmentation {
    Segmentation::new(least_folded, array::from_fn(|axis| a.block[axis].max(b.block[axis])))
}

/// The numbers below `n`, in an order of which every start is spread evenly.
pub(super) fn scattered(n: usize) -> impl Iterator<Item = usize> {
    let golden = (n as f64 * 0.618_034) as usize;
    let step = (golden..).find(|&step| gcd(step, n) == 1).unwrap_or(1);
    std::iter::successors(Some(n / 2), move |at| Some((at + step) % n)).take(n)
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The bytes of each patch so far: under a rival, and under the holder that it is compared with.
#[derive(Default)]
pub(super) struct Sizes(pub Vec<(f64, f64)>);

impl Sizes {
    fn holder_total(&self) -> f64 {
        self.0.iter().map(|(_, holder)| holder).sum()
    }

    pub fn ratio(&self) -> f64 {
        self.0.iter().map(|(rival, _)| rival).sum::<f64>() / self.holder_total()
    }

    /// Whether it is clear on which side of `to_beat` the ratio lies, or too close to matter, even if
    /// `unseen_bytes` were added to either total.
    pub fn is_settled(&self, to_beat: f64, unseen_bytes: f64) -> bool {
        let (n, ratio, total) = (self.0.len() as f64, self.ratio(), self.holder_total());
        if n < 2.0 || total < MIN_EVIDENCE {
            return false;
        }
        let misses = self.0.iter().map(|(rival, holder)| rival - ratio * holder);
        let spread = misses.map(|miss| miss * miss).sum::<f64>() * n / (n - 1.0);
        // The spread of a few patches is itself in doubt, much as Student's t allows for.
        let doubt = 1.0 + 4.0 / ((n - 1.0) * (n - 1.0));
        (STANDARD_ERRORS * doubt * spread.sqrt() + unseen_bytes) / total
            < (ratio - to_beat).abs() + MAX_LOSS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scattering_visits_each_patch_once() {
        for n in 1..200 {
            let mut visited: Vec<_> = scattered(n).collect();
            visited.sort_unstable();
            assert!(visited.into_iter().eq(0..n));
        }
    }
}
