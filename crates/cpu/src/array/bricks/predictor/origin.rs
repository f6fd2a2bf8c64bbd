//! Counting a block's codes from one origin, which suits values that have no order.

use warpfuse_plan::WarpFusionSpec;
use warpfuse_plan::block::{CENTRE_PENALTY, MAX_CENTRED_RANGE, Origin, SAMPLES};

use super::cost::cost_of;
use crate::{
    Code,
    array::bricks::geometry::{Geometry, LANES, set_bits},
    code::{sign_bit, sign_mask, unzigzag, zigzag},
    simd::vectorised,
};

/// The origins that a spec's encoder tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origins {
    None,
    /// Only the peak, and only where differences gain little.
    Peak,
    All,
}

impl Origins {
    pub(super) fn of(spec: &WarpFusionSpec) -> Self {
        match (spec.is_lossless(), spec.is_pointwise()) {
            (true, _) => Self::All,
            (false, true) => Self::Peak,
            (false, false) => Self::None,
        }
    }
}

/// The cheapest origin for a whole block's codes, and its code, if it costs less than `to_beat`.
pub(super) fn choose<C: Code>(
    geometry: &Geometry,
    origins: Origins,
    codes: &[C],
    counted: u32,
    to_beat: u32,
) -> Option<(Origin, C)> {
    let rank = geometry.extents.iter().filter(|&&extent| extent > 1).count();
    let mut samples = [[codes[0]; LANES]; 4];
    for (row, &slot_idx) in samples.iter_mut().zip(&SAMPLES[rank - 1]) {
        for (brick_idx, sample) in row[..geometry.n_bricks].iter_mut().enumerate() {
            *sample = codes[geometry.position(brick_idx, slot_idx as usize)];
        }
    }
    vectorised!(_ => {
        let [least, greatest] = signed_range(codes);
        let (peak, range) = (magnitude(greatest).max(magnitude(least)), greatest.wrapping_sub(least));
        let mut best = (to_beat, None);
        let mut offer = |origin: Origin, from: C, cost: u32| {
            if cost < best.0 {
                best = (cost, Some((origin, from)));
            }
        };
        let below_peak = totals(&samples, |code| peak.wrapping_sub(magnitude(code)));
        offer(Origin::Peak, peak, cost_of(&below_peak, counted));
        // In a wider range the totals would wrap.
        if origins == Origins::All && range < sign_bit::<C>() >> 1 {
            let below = totals(&samples, |code| greatest.wrapping_sub(code));
            let above = totals(&samples, |code| code.wrapping_sub(least));
            offer(Origin::Greatest, greatest, cost_of(&below.map(|total| total >> 1), counted));
            offer(Origin::Least, least, cost_of(&above.map(|total| total >> 1), counted));
            if range.to_u64() < MAX_CENTRED_RANGE.into() {
                let sum: u64 = set_bits(counted).map(|brick_idx| above[brick_idx].to_u64()).sum();
                let n_samples = 4 * u64::from(counted.count_ones());
                let centre = least.wrapping_add(C::truncate((sum + n_samples / 2) / n_samples));
                let around = totals(&samples, |code| {
                    code.wrapping_sub(centre).min(centre.wrapping_sub(code))
                });
                offer(Origin::Centre, centre, cost_of(&around, counted) + CENTRE_PENALTY);
            }
        }
        best.1
    })
}

/// Replaces codes with their distances from an origin. A distance from the least or the greatest
/// code is never negative. It is passed through [`unzigzag`], which the coder's own zigzag cancels,
/// so that no bit is spent on a sign.
pub(super) fn forward<C: Code>(origin: Origin, from: C, block: &mut [C]) {
    vectorised!(_ => match origin {
        Origin::Peak => change(block, |code| reflect(from, code)),
        Origin::Greatest => change(block, |code| unzigzag(from.wrapping_sub(code))),
        Origin::Least => change(block, |code| unzigzag(code.wrapping_sub(from))),
        Origin::Centre => change(block, |code| code.wrapping_sub(from)),
    });
}

pub(super) fn inverse<C: Code>(origin: Origin, from: C, block: &mut [C]) {
    vectorised!(_ => match origin {
        Origin::Peak => change(block, |residual| reflect(from, residual)),
        Origin::Greatest => change(block, |residual| from.wrapping_sub(zigzag(residual))),
        Origin::Least => change(block, |residual| from.wrapping_add(zigzag(residual))),
        Origin::Centre => change(block, |residual| from.wrapping_add(residual)),
    });
}

#[inline(always)]
fn change<C: Code>(block: &mut [C], changed: impl Fn(C) -> C) {
    for code in block {
        *code = changed(*code);
    }
}

/// The sum of the sizes of each brick's samples.
#[inline(always)]
fn totals<C: Code>(samples: &[[C; LANES]; 4], size: impl Fn(C) -> C) -> [C; LANES] {
    let mut totals = [C::ZERO; LANES];
    for row in samples {
        for (total, &sample) in totals.iter_mut().zip(row) {
            *total = total.wrapping_add(size(sample));
        }
    }
    totals
}

#[inline(always)]
fn signed_range<C: Code>(codes: &[C]) -> [C; 2] {
    let (mut least, mut greatest) = (!C::ZERO, C::ZERO);
    for &code in codes {
        least = least.min(code ^ sign_bit());
        greatest = greatest.max(code ^ sign_bit());
    }
    [least ^ sign_bit(), greatest ^ sign_bit()]
}

#[inline(always)]
fn magnitude<C: Code>(code: C) -> C {
    code ^ sign_mask(code)
}

/// Takes a magnitude from the peak, and keeps its sign. It is its own inverse.
#[inline(always)]
fn reflect<C: Code>(peak: C, code: C) -> C {
    peak.wrapping_sub(magnitude(code)) ^ sign_mask(code)
}
