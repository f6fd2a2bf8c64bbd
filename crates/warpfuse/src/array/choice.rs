//! Chooses what the coder `max` does with an array: a transform of cubes or of planes, or `tight`.
//!
//! A *patch* is a small box of the array that holds whole blocks of two candidates. They are
//! compared by the exact sizes of their blocks in the same patches, which are scattered over the
//! array. The sample grows until the result is clear. Sizes are the same on every device, and so is
//! the choice.

use std::iter::zip;

use warpfuse_plan::{Layout, Tiling, Tolerance, index, n_axes_of_points};

use super::sampling::{Sizes, patches, scattered};
use crate::{Descriptor, Element, Predictor, Result, WarpFusionSpec, threads};

/// The values that a comparison starts with. Each further batch doubles the sample.
const FIRST_VALUES: usize = 1 << 16;
/// The most patches that are sampled to compare a transform with `tight`.
const MAX_PATCHES: usize = 1024;
/// Limits the sample that compares cubes with planes. It is the array's values divided by the first
/// number, but may always have as many values as the second.
const MOST_FOR_SHAPES: (usize, usize) = (16, 1 << 17);

/// An array in host or device memory, whose blocks can be *weighed* there: compressed only to learn
/// their sizes.
pub(crate) trait Sample {
    /// Announces the calls that follow: `settle` for `tight`, and `weigh` for it and its rivals. A
    /// GPU can then compile all their kernels at once.
    fn prepare(&mut self, _tight: &Descriptor, _rivals: &[Descriptor], _: Tolerance) -> Result<()> {
        Ok(())
    }

    /// Completes `tolerance` with what depends on the values: the extremes, and the absolute bound
    /// that a relative one comes to.
    fn settle(&mut self, descriptor: &Descriptor, tolerance: Tolerance) -> Result<Tolerance>;

    /// The compressed size of each of `blocks`, in words of 4 bytes. `tolerance` must come from
    /// [`settle`](Self::settle).
    fn weigh(
        &mut self,
        descriptor: &Descriptor,
        tolerance: Tolerance,
        blocks: &[u32],
    ) -> Result<Vec<u32>>;
}

/// An array in host memory.
pub(crate) struct OnHost<'a, T>(pub &'a [T], pub &'a Layout);

impl<T: Element> Sample for OnHost<'_, T> {
    fn settle(&mut self, descriptor: &Descriptor, tolerance: Tolerance) -> Result<Tolerance> {
        threads::install(|| Ok(warpfuse_cpu::settle(descriptor, &tolerance, self.0, self.1)?))
    }

    fn weigh(
        &mut self,
        descriptor: &Descriptor,
        tolerance: Tolerance,
        blocks: &[u32],
    ) -> Result<Vec<u32>> {
        threads::install(|| {
            Ok(warpfuse_cpu::weigh(descriptor, &tolerance, self.0, self.1, blocks)?)
        })
    }
}

/// The transforms that may be used in place of `tight`. The array must have as many axes as a
/// transform's blocks do. The transform's worst case must also be no larger than that of `tight`,
/// so that a buffer can be sized before the choice is made.
pub(super) fn rivals(tight: &Descriptor) -> Vec<Descriptor> {
    let (spec, shape) = (tight.spec(), tight.shape());
    let n_axes = n_axes_of_points(shape, spec.n_components());
    let transforms = Predictor::BUILT_IN.iter().filter(|predictor| predictor.is_transform());
    let described = transforms.filter(|it| it.block_shape().rank() <= n_axes).map(|predictor| {
        let rival = WarpFusionSpec::new(spec.dtype(), predictor.clone());
        Descriptor::new(rival.with_components(spec.n_components())?, shape)?
            .with_meaning(tight.meaning())
    });
    let fits = |rival: &Descriptor| rival.max_frame_len() <= tight.max_frame_len();
    described.flatten().filter(|rival| rival.n_values() > 0 && fits(rival)).collect()
}

/// The smallest of `tight` and its [`rivals`], with the settled tolerance.
pub(super) fn smallest(
    tight: Descriptor,
    rivals: Vec<Descriptor>,
    tolerance: Tolerance,
    sample: &mut dyn Sample,
) -> Result<(Descriptor, Tolerance)> {
    let Some((mut best, others)) = rivals.split_last() else { return Ok((tight, tolerance)) };
    sample.prepare(&tight, &rivals, tolerance)?;
    let mut judge = Judge { tolerance: sample.settle(&tight, tolerance)?, sample };
    for rival in others {
        if judge.seems_smaller(rival, best)? {
            best = rival;
        }
    }
    let chosen = if judge.is_surely_no_larger(best, &tight)? { best.clone() } else { tight };
    Ok((chosen, judge.tolerance))
}

struct Judge<'a> {
    sample: &'a mut dyn Sample,
    tolerance: Tolerance,
}

impl Judge<'_> {
    /// Whether a small sample is smaller under `rival` than under `holder`, the best so far. A
    /// wrong answer costs little, because it comes only when the two are close.
    fn seems_smaller(&mut self, rival: &Descriptor, holder: &Descriptor) -> Result<bool> {
        let most = (holder.n_values() / MOST_FOR_SHAPES.0).max(MOST_FOR_SHAPES.1);
        let max_patches =
            |patch_len: usize| (most / patch_len).min(MAX_PATCHES / MOST_FOR_SHAPES.0);
        Ok(self.compare([rival, holder], max_patches, 0.0)?.0 < 1.0)
    }

    /// The transform must seem smaller, and be at most 1% larger even if the sample is unlucky.
    /// That allows for one more of its blocks being raw than the sample shows.
    fn is_surely_no_larger(&mut self, transform: &Descriptor, tight: &Descriptor) -> Result<bool> {
        let unseen = Tiling::of(transform).block_len() * tight.spec().dtype().size();
        let (ratio, is_clear) = self.compare([transform, tight], |_| MAX_PATCHES, unseen as f64)?;
        Ok(is_clear && ratio < 1.0)
    }

    /// The sampled size under the first descriptor divided by that under the second, and whether
    /// that result is clear. `max_patches` limits the sample, given the number of values in a
    /// patch. `unseen_bytes` is as for [`Sizes::is_settled`].
    fn compare(
        &mut self,
        pair: [&Descriptor; 2],
        max_patches: impl Fn(usize) -> usize,
        unseen_bytes: f64,
    ) -> Result<(f64, bool)> {
        let patches = patches(pair.map(Tiling::of));
        let patch_len = patches.max_segment_values() * pair[0].spec().n_components();
        let n_patches = patches.n_segments();
        let mut order = scattered(n_patches).take(max_patches(patch_len));
        let (mut sizes, mut batch_len) = (Sizes::default(), (FIRST_VALUES / patch_len).max(2));
        loop {
            let batch = order.by_ref().take(batch_len).map(|idx| patches.segment(idx));
            let runs =
                batch.map(|patch| Vec::from_iter(patch.runs().map(|(at, run)| at..at + run.len())));
            let runs = Vec::from_iter(runs);
            if runs.is_empty() {
                return Ok((sizes.ratio(), sizes.0.len() == n_patches));
            }
            sizes.0.extend(zip(self.bytes_of(pair[0], &runs)?, self.bytes_of(pair[1], &runs)?));
            if sizes.is_settled(1.0, unseen_bytes) {
                return Ok((sizes.ratio(), true));
            }
            batch_len = sizes.0.len();
        }
    }

    /// The bytes that the blocks which start in each patch take, with their share of the index.
    fn bytes_of(&mut self, descriptor: &Descriptor, patches: &[Runs]) -> Result<Vec<f64>> {
        let tiling = Tiling::of(descriptor);
        let blocks_of = |runs: &Runs| {
            let blocks = runs.iter().flat_map(|run| tiling.blocks_starting_in(run.clone()));
            Vec::from_iter(blocks.map(|block_idx| block_idx as u32))
        };
        let blocks = Vec::from_iter(patches.iter().map(blocks_of));
        let mut sizes =
            self.sample.weigh(descriptor, self.tolerance, &blocks.concat())?.into_iter();
        let in_index = index::len(tiling.n_blocks()) as f64 / tiling.n_blocks() as f64;
        let bytes = |blocks: &Vec<u32>| {
            sizes
                .by_ref()
                .take(blocks.len())
                .map(|n_words| 4.0 * f64::from(n_words) + in_index)
                .sum()
        };
        Ok(blocks.iter().map(bytes).collect())
    }
}

/// A patch, as runs of the array's points.
type Runs = Vec<std::ops::Range<usize>>;
