//! The adaptive predictor: what a block may choose, and how the encoder chooses.

use std::mem::take;

use warpfuse_plan::block::{
    AXIS_BONUS, FIRST_ORDER_BONUS, HEAD_FIRST_AXES_SHIFT, HEAD_ORIGIN, HEAD_SECOND_AXES_SHIFT,
    ORDER_MARGIN,
    Origin::{self, Centre, Greatest, Least, Peak},
    SMOOTH_MARGIN,
};

use super::{
    Axes, Reach,
    cost::Samples,
    origin::{self, Origins},
    sweep::{Direction, Forward, Inverse, sweep, sweep_first_column},
};
use crate::{
    array::bricks::geometry::{Geometry, MAX_LEN, STRIP_LEN},
    simd::Lane,
};

/// How a block is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Differences { first: Axes, second: Axes },
    From(Origin),
}

impl Choice {
    pub(super) fn of_head(geometry: &Geometry, is_lossless: bool, head: u32) -> Option<Self> {
        let [first, second] = [HEAD_FIRST_AXES_SHIFT, HEAD_SECOND_AXES_SHIFT]
            .map(|shift| Axes(head >> shift & Axes::ALL.0));
        if head & HEAD_ORIGIN == 0 {
            let allowed = Axes::spanned_by(geometry.extents);
            return (allowed.has(first) && allowed.has(second))
                .then_some(Self::Differences { first, second });
        }
        let origins: &[_] = if is_lossless { &[Peak, Greatest, Least, Centre] } else { &[Peak] };
        let origin =
            origins.iter().find(|&&origin| origin as u32 == first.0 && second == Axes::NONE);
        origin.copied().map(Self::From)
    }

    pub(super) fn head(self) -> u32 {
        match self {
            Self::Differences { first, second } => {
                first.0 << HEAD_FIRST_AXES_SHIFT | second.0 << HEAD_SECOND_AXES_SHIFT
            }
            Self::From(origin) => HEAD_ORIGIN | (origin as u32) << HEAD_FIRST_AXES_SHIFT,
        }
    }

    /// The most bits by which a code, less the anchor, can be wider than the residuals. Each round
    /// of sums adds up at most 1,023 numbers.
    pub fn growth_bits(self) -> usize {
        match self {
            Self::Differences { second, .. } if second != Axes::NONE => 20,
            _ => 10,
        }
    }
}

/// Chooses how to predict a block, and replaces its codes with residuals. Returns the choice and
/// the anchor.
pub(super) fn forward<C: Lane>(
    geometry: &Geometry,
    origins: Origins,
    Reach { span, n_given, counted }: Reach,
    codes: &mut [C; MAX_LEN],
) -> (Choice, C) {
    let (extents, all) = (geometry.extents, Axes::spanned_by(geometry.extents));
    // Differences can be non-zero for one row or layer past the last code. After that they are all
    // zero.
    let reach = if extents[0] > 1 { extents[1] * extents[2] } else { extents[2] };
    let codes = &mut codes[..(n_given + reach).min(geometry.len()).next_multiple_of(STRIP_LEN)];
    codes[n_given..].fill(C::ZERO);
    let samples = Samples::of(geometry, &codes[..n_given.next_multiple_of(STRIP_LEN)], counted);
    let costs = samples.costs();
    let cost_of = |axes: Axes| costs[axes.0 as usize] - AXIS_BONUS * axes.len();
    let first = all.subsets().min_by_key(|&axes| cost_of(axes)).unwrap_or(all);

    let has_order = cost_of(first) + ORDER_MARGIN <= cost_of(Axes::NONE);
    if (origins == Origins::All || origins == Origins::Peak && !has_order)
        && let Some((origin, from)) =
            origin::choose(geometry, origins, &codes[..n_given], counted, cost_of(first))
    {
        origin::forward(origin, from, &mut codes[..span]);
        return (Choice::From(origin), from);
    }

    let dearest = all.subsets().filter(|axes| axes.len() == 1).map(cost_of).max().unwrap_or(0);
    let is_smooth = first == all && (all == Axes::X || cost_of(all) + SMOOTH_MARGIN <= dearest);
    let len = if is_smooth { codes.len().min(geometry.len()) } else { span };
    let block = &mut codes[..len];
    sweep::<C, Forward>(extents, first, extents[1], block);
    sweep_face::<C, Forward>(extents, first, block);
    let anchor = take(&mut block[0]);

    let mut second = Axes::NONE;
    if is_smooth {
        let mut costs = Samples::of(geometry, codes, counted).costs();
        costs[0] -= FIRST_ORDER_BONUS;
        second = all.subsets().min_by_key(|axes| costs[axes.0 as usize]).unwrap_or(all);
        sweep::<C, Forward>(extents, second, extents[1], &mut codes[..span]);
    }
    (Choice::Differences { first, second }, anchor)
}

pub(super) fn inverse<C: Lane>(extents: [usize; 3], choice: Choice, anchor: C, block: &mut [C]) {
    let (first, second) = match choice {
        Choice::Differences { first, second } => (first, second),
        Choice::From(origin) => return origin::inverse(origin, anchor, block),
    };
    block[0] = C::ZERO;
    sweep::<C, Inverse>(extents, second, extents[1], block);
    block[0] = anchor;
    sweep_face::<C, Inverse>(extents, first, block);
    sweep::<C, Inverse>(extents, first, extents[1], block);
}

/// Differences along the `first` axes leave the codes at position 0 of all those axes as they were.
/// This predicts those codes along the block's other axes.
fn sweep_face<C: Lane, D: Direction>(extents: [usize; 3], first: Axes, block: &mut [C]) {
    let others = Axes::spanned_by(extents).without(first);
    if first == Axes::NONE || others == Axes::NONE {
        return;
    }
    let [_, ny, nx] = extents;
    let n_rows = if first.has(Axes::Y) { 1 } else { ny };
    let len = if first.has(Axes::Z) { block.len().min(ny * nx) } else { block.len() };
    if first.has(Axes::X) {
        sweep_first_column::<C, D>(extents, others, n_rows, &mut block[..len]);
    } else {
        sweep::<C, D>(extents, others, n_rows, &mut block[..len]);
    }
}
