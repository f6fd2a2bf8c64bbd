//! Chooses an array's block shape by compressing parts of it on the CPU.
//!
//! The parts of a field differ far more than block shapes do. So cubes and lines are each compared
//! with squares on the very same *patches*: the smallest boxes that both shapes tile. A comparison
//! ends as soon as its result is clear, or too close to matter.

use std::array;

use warpfuse_plan::file::{Segment, Segmentation};
use warpfuse_plan::{Tiling, n_axes_of_points};

use crate::{Coder, Descriptor, Device, Element, Options, Predictor, Result};

/// A comparison ends early only once its sample has this many compressed bytes. Constant patches
/// are tiny under every block shape, so they say nothing about the rest.
const MIN_EVIDENCE: f64 = 4096.0;
/// The least and the most values that a comparison samples. Each is a share of the array, and a
/// number of values to use instead if that is larger.
const LEAST: (f64, f64) = (1.0 / 2048.0, (1 << 15) as f64);
const MOST: (f64, f64) = (1.0 / 128.0, (1 << 17) as f64);
/// A comparison ends once being wrong by this many standard errors would lose under [`MAX_LOSS`].
const STANDARD_ERRORS: f64 = 2.5;
const MAX_LOSS: f64 = 0.01;
/// A patch has at least this many blocks' worth of values.
const MIN_PATCH_BLOCKS: usize = 2;
/// A patch that would have to hold whole lines is shortened to this many points.
const LONGEST_PATCH: usize = 1 << 15;
/// *Joining* the components of points, which means treating their axis like any other, is mostly
/// slower. So it is chosen only if it shrinks the array to under this share of its size.
const JOINING_GAIN: f64 = 0.97;

/// The adaptive predictor and the components that seem to give the smallest frame. `descriptor` is
/// what `options` give for the array. The options must name the components, and the result keeps
/// those unless `may_join` allows 1. Their bound must not be relative. `source(patch, values)`
/// fills in the values of a box.
pub(crate) fn best_blocks<T: Element>(
    descriptor: &Descriptor,
    options: &Options,
    may_join: bool,
    source: impl FnMut(Segment, &mut [T]) -> Result<()>,
) -> Result<(Predictor, usize)> {
    let (shape, n_components) = (descriptor.shape(), descriptor.spec().n_components());
    // Every coder gets the same shape, so that `tight` cannot lose to `fast` by bad luck.
    let options = &options.clone().with_coder(Coder::Fast);
    let mut sampler = Sampler { shape, options, source, values: Vec::new(), frame: Vec::new() };
    let apart = (sampler.best_predictor(n_components)?, n_components);
    if n_components == 1 || !may_join {
        return Ok(apart);
    }
    // The last axis may be a short side of a field, or cut one long signal into rows.
    let is_field = n_axes_of_points(shape, 1) > 2;
    let across = if is_field { Predictor::Adaptive3D } else { Predictor::Adaptive2D };
    let mut best = (JOINING_GAIN, apart.clone());
    for joined in [(across, 1), (Predictor::Adaptive1D, 1)] {
        let size = sampler.size_over(&joined, &apart, best.0)?;
        if size < best.0 {
            best = (size, joined);
        }
    }
    Ok(best.1)
}

/// A predictor, and the components of a point.
type Blocks = (Predictor, usize);

struct Sampler<'a, T, F> {
    shape: &'a [usize],
    options: &'a Options,
    source: F,
    values: Vec<T>,
    frame: Vec<u8>,
}

impl<T: Element, F: FnMut(Segment, &mut [T]) -> Result<()>> Sampler<'_, T, F> {
    fn best_predictor(&mut self, n_components: usize) -> Result<Predictor> {
        let n_axes = n_axes_of_points(self.shape, n_components);
        if n_axes < 2 || self.shape.contains(&0) {
            return Ok(Predictor::Adaptive1D);
        }
        let [line, square, cube] =
            [Predictor::Adaptive1D, Predictor::Adaptive2D, Predictor::Adaptive3D]
                .map(|it| (it, n_components));
        let cubes = if n_axes > 2 { self.size_over(&cube, &square, 1.0)? } else { f64::INFINITY };
        let lines = self.size_over(&line, &square, cubes.min(1.0))?;
        let (best, _) = match (lines < 1.0, cubes < 1.0) {
            (false, false) => square,
            (true, false) => line,
            // So far cubes are only known well enough to tell them from squares.
            (true, true) if lines < self.size_over(&cube, &square, lines)? => line,
            (_, true) => cube,
        };
        Ok(best)
    }

    /// Estimates the size of the array in the blocks of `rival`, over its size in those of
    /// `holder`, well enough to tell whether that is under `to_beat`.
    fn size_over(&mut self, rival: &Blocks, holder: &Blocks, to_beat: f64) -> Result<f64> {
        let is_joined = rival.1 != holder.1;
        let [rival, holder] = [rival, holder].map(|(predictor, n_components)| {
            self.options.clone().with_predictor(predictor.clone()).with_components(*n_components)
        });
        let tiling = |options: &Options| {
            options.descriptor(T::DTYPE, self.shape).map(|descriptor| Tiling::of(&descriptor))
        };
        let of_holder = tiling(&holder)?;
        let patches = match is_joined {
            true => Segmentation::new(of_holder.joined().extents, of_holder.joined().block),
            false => patches_to_compress([tiling(&rival)?, of_holder]),
        };
        let n_values = self.shape.iter().product::<usize>() as f64;
        let [least, most] = [LEAST, MOST].map(|(share, floor)| floor.max(share * n_values));

        let (mut sizes, mut n_sampled) = (Sizes::default(), 0.0);
        for patch in scattered(patches.n_segments()).map(|idx| patches.segment(idx)) {
            self.values.resize(patch.n_values(), T::zeroed());
            (self.source)(patch, &mut self.values)?;
            let shape = of_holder.shape_of(patch.extents());
            sizes.0.push((self.frame_len(&shape, &rival)?, self.frame_len(&shape, &holder)?));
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

/// Like [`patches`], for patches that are each compressed as an array of their own. They are cut to
/// [`LONGEST_PATCH`], and are made thicker where short axes would leave them fewer than
/// [`MIN_PATCH_BLOCKS`] blocks.
fn patches_to_compress(pair: [Tiling; 2]) -> Segmentation {
    let ([mut rival, squares], n_components) = (pair.map(Tiling::joined), pair[0].n_components);
    let (least_len, slowest) =
        (MIN_PATCH_BLOCKS * squares.block_len(), usize::from(rival.block[0] == 1));
    rival.block[2] = rival.block[2].min(LONGEST_PATCH / squares.block[1] * n_components);
    let patch_len = patches([rival, squares]).max_segment_values();
    rival.block[slowest] =
        rival.block[slowest].max(squares.block[slowest]) * least_len.div_ceil(patch_len);
    boxes(if slowest == 0 { rival.extents } else { squares.extents }, [rival, squares])
}

/// The smallest boxes that hold whole blocks of both tilings.
pub(super) fn patches([a, b]: [Tiling; 2]) -> Segmentation {
    boxes(if a.block[..2] > b.block[..2] { a.extents } else { b.extents }, [a, b])
}

/// Cuts an array into boxes that are as large along each axis as the larger of the two blocks.
/// `least_folded` is its extents in whichever tiling folds fewer axes together.
fn boxes(least_folded: [usize; 3], [a, b]: [Tiling; 2]) -> Segmentation {
    Segmentation::new(least_folded, array::from_fn(|axis| a.block[axis].max(b.block[axis])))
}

/// Each number below `n` once, in an order in which the first few are always spread evenly over the
/// whole range. It steps by about `n` over the golden ratio.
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

    /// Whether it is clear on which side of `to_beat` the ratio lies, or too close to matter, even
    /// if `unseen_bytes` were added to either total.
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
