//! An encoder that makes the choices of "What the encoder chooses".

use std::iter::zip;

use warpfuse_plan::{BlockShape, Bound, Descriptor, Predictor, Tolerance};

use super::{Blocks, EXTERNAL, Grid, w, wrap};
use crate::{float::Float, tests::bits};

/// The frame of a dense array.
pub fn encode<F: Float>(descriptor: &Descriptor, tolerance: &Tolerance, array: &[F]) -> Vec<u8> {
    let (spec, shape, fill) = (descriptor.spec(), descriptor.shape(), tolerance.fill_bits());
    let (predictor, block_shape) = match spec.predictor() {
        Predictor::None => (0, 0),
        Predictor::Lorenzo1D => (1, 0),
        Predictor::Lorenzo2D => (2, 1),
        Predictor::Lorenzo3D => (3, 2),
        other => (EXTERNAL, BlockShape::rank(other.block_shape()) as u8 - 1),
    };
    let (e, bound) = (spec.elems_per_lane(), absolute_bound(tolerance, array));

    let mut frame = b"WFAR".to_vec();
    frame.extend([1, w::<F>() as u8 - 1, 0, predictor, 0, block_shape, e as u8, shape.len() as u8]);
    put(&mut frame, 4, fill.is_some().into());
    put(&mut frame, 8, 0);
    put(&mut frame, 8, bound.to_bits());
    put(&mut frame, 8, fill.unwrap_or(0));
    shape.iter().for_each(|&extent| put(&mut frame, 8, extent as u64));
    if let Predictor::External(external) = spec.predictor() {
        put(&mut frame, 4, external.version().into());
        put(&mut frame, 4, external.name().len() as u64);
        frame.extend(external.name().bytes());
        frame.resize(frame.len().next_multiple_of(4), 0);
    }

    let (blocks, grid) = (Blocks::new(predictor, block_shape, e, shape), Grid::new(bound));
    let mut payload = Vec::new();
    for group in blocks.places.chunks(32) {
        put(&mut frame, 8, payload.len() as u64 / 4);
        for places in group {
            let values: Vec<_> = places.iter().map(|place| place.map(|at| array[at])).collect();
            let block = encode_block(&blocks, &grid, fill, &values);
            put(&mut frame, 2, block.len() as u64 / 4);
            payload.extend(block);
        }
    }
    frame.resize(frame.len().next_multiple_of(4), 0);
    frame.extend(payload);
    let frame_len = frame.len() as u64;
    frame[16..24].copy_from_slice(&frame_len.to_le_bytes());
    frame
}

fn absolute_bound<F: Float>(tolerance: &Tolerance, array: &[F]) -> f64 {
    let counted =
        array.iter().filter(|&&x| x.is_finite() && Some(bits(x)) != tolerance.fill_bits());
    let counted = counted.map(|&x| x.into());
    match (tolerance.bound(), counted.clone().reduce(f64::min), counted.reduce(f64::max)) {
        (Bound::Absolute(bound), ..) => bound,
        (Bound::Relative(e), Some(min), Some(max)) if min < max => {
            let rounded = ((max - min).min(f64::MAX) * e).min(f64::MAX);
            rounded.next_down().next_down().max(0.0).abs()
        }
        _ => 0.0,
    }
}

/// `values` has `None` at padding.
fn encode_block<F: Float>(
    blocks: &Blocks,
    grid: &Grid<F>,
    fill: Option<u64>,
    values: &[Option<F>],
) -> Vec<u8> {
    let is_fill = |x: F| fill != Some(0) && fill == Some(bits(x));
    let is_exception = |x: F| !x.is_finite() || is_fill(x) || is_fill(grid.value(grid.code(x)));
    let exceptions: Vec<_> = values.iter().map(|x| x.filter(|&x| is_exception(x))).collect();
    let own_codes: Vec<_> =
        values.iter().map(|x| x.filter(|&x| !is_exception(x)).map(|x| grid.code(x))).collect();

    let first_code = |slots: &[usize]| slots.iter().find_map(|&at| own_codes[at]);
    let of_block = first_code(&blocks.bricks.concat());
    let mut residuals = vec![0; values.len()];
    for slots in &blocks.bricks {
        for (slot, &at) in slots.iter().enumerate() {
            let nearest = slots[..=slot].iter().rev().find_map(|&at| own_codes[at]);
            residuals[at] = nearest.or(first_code(slots)).or(of_block).unwrap_or(0);
        }
    }
    for (at, earlier) in blocks.neighbours().into_iter().rev() {
        residuals[at] -= residuals[earlier];
    }
    let map = |(&r, x): (&i128, &Option<F>)| match x.map_or(0, |_| wrap::<F>(r)) {
        r @ 0.. => 2 * r,
        r => -2 * r - 1,
    };
    let mut mapped: Vec<i128> = zip(&residuals, values).map(map).collect();
    mapped[0] = 0;

    let words_where = |is_set: &dyn Fn(usize) -> bool| -> Vec<u32> {
        blocks.bricks.iter().map(|slots| word(slots.iter().map(|&at| is_set(at)))).collect()
    };
    let planes: Vec<Vec<u32>> = (0..)
        .take_while(|p| mapped.iter().any(|n| n >> p != 0))
        .map(|p| words_where(&|at| mapped[at] >> p & 1 == 1))
        .collect();
    let d = planes.iter().take_while(|plane| !plane.contains(&0)).count();
    let is_outer = own_codes.iter().flatten().any(|&c| grid.magnitude(c) >= (grid.f - 1).max(1));
    let mut stored: Vec<u64> =
        blocks.bricks.concat().iter().filter_map(|&at| exceptions[at]).map(bits).collect();
    let is_shared = !stored.is_empty() && stored.iter().all(|&x| x == stored[0]);
    stored.truncate(if is_shared { 1 } else { usize::MAX });
    let head =
        (planes.len() | d << 8) as u32 | word([is_outer, !stored.is_empty(), is_shared]) << 16;

    let mut words = vec![head];
    words.extend(words_of::<F>(residuals[0] as u64));
    words.extend(planes[d..].iter().map(|plane| word(plane.iter().map(|&word| word != 0))));
    words.extend(planes.iter().flatten().filter(|&&word| word != 0));
    if !stored.is_empty() {
        let slots = words_where(&|at| exceptions[at].is_some());
        words.push(word(slots.iter().map(|&word| word != 0)));
        words.push(word(slots.iter().map(|&word| word == !0)));
        words.extend(slots.iter().filter(|&&word| word != 0 && word != !0));
        words.extend(stored.into_iter().flat_map(words_of::<F>));
    }

    let decoded = |&x: &F| if is_exception(x) { x } else { grid.value(grid.code(x)) };
    let raw = values.iter().flatten().flat_map(|x| words_of::<F>(bits(decoded(x))));
    if words.iter().all(|&word| word == 0) {
        words.clear();
    } else if words.len() >= raw.clone().count() {
        words = raw.collect();
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn word(bits: impl IntoIterator<Item = bool>) -> u32 {
    bits.into_iter().enumerate().map(|(i, bit)| u32::from(bit) << i).sum()
}

fn words_of<F: Float>(bits: u64) -> impl Iterator<Item = u32> + Clone {
    [bits as u32, (bits >> 32) as u32].into_iter().take(w::<F>())
}

fn put(bytes: &mut Vec<u8>, len: usize, number: u64) {
    bytes.extend(&number.to_le_bytes()[..len]);
}
