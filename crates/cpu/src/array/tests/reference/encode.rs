//! An encoder that makes the choices of "What the encoder chooses".

use std::iter::zip;

use warpfuse_plan::{
    BlockShape, Bound, Coder, DType, Descriptor, Predictor, Tolerance, WarpFusionSpec,
};

use super::{
    Blocks, EXTERNAL, Grid, TYPES, coders,
    extremes::Clamped,
    lossless,
    predictor::{self, Judge},
    put,
    transform::{self, Choice, Reals, Tiles},
    valid_range, wide, word,
};
use crate::array::tests::nearest;

/// The frame of a dense array.
pub fn encode(descriptor: &Descriptor, tolerance: &Tolerance, array: &[u64]) -> Vec<u8> {
    let (spec, shape, fills) = (descriptor.spec(), descriptor.shape(), tolerance.fills());
    let stages = stages(spec);
    let (bound, extremes) = bound_and_extremes(spec.dtype(), tolerance, array);

    let mut frame = b"WFAR".to_vec();
    frame.extend([1].iter().chain(&stages).chain(&[shape.len() as u8]));
    let flags = word([!fills.is_empty(), extremes.is_some()]);
    put(&mut frame, 4, u64::from(flags) + 4 * fills.iter().skip(1).count() as u64);
    put(&mut frame, 8, 0);
    put(&mut frame, 8, bound.to_bits());
    put(&mut frame, 8, fills.first().copied().unwrap_or(0));
    shape.iter().for_each(|&extent| put(&mut frame, 8, extent as u64));
    if let Predictor::External(external) = spec.predictor() {
        put(&mut frame, 4, external.version().into());
        put(&mut frame, 4, external.name().len() as u64);
        frame.extend(external.name().bytes());
        frame.resize(frame.len().next_multiple_of(4), 0);
    }
    extremes
        .iter()
        .flatten()
        .chain(fills.iter().skip(1))
        .for_each(|&bits| put(&mut frame, 8, bits));
    let fraction = tolerance.bound().pointwise();
    put(&mut frame, if stages[1] == 2 { 8 } else { 0 }, fraction.to_bits());

    let grid = Clamped::new(Grid::of(spec.dtype(), stages[1], bound, fraction), extremes);
    let blocks = Blocks::new(stages, shape);
    let reals = Reals::new(spec.dtype(), bound, extremes);
    let mut payload = Vec::new();
    for group in blocks.places.chunks(32) {
        put(&mut frame, 8, payload.len() as u64 / 4);
        for places in group {
            let values: Vec<_> = places.iter().map(|place| place.map(|at| array[at])).collect();
            let block = if blocks.coder == coders::MAX {
                let values = Vec::from_iter(values.into_iter().flatten());
                transform::encode_block(&reals, &blocks.tiles(places), tolerance, &values)
            } else if blocks.wide.is_some() {
                wide::encode(&blocks, spec.dtype(), &values, &|part| {
                    encode_block(&blocks, &grid, &fills, part)
                })
            } else {
                encode_block(&blocks, &grid, &fills, &values)
            };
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

/// The constants of an array's frame under `max`, and the tiles and the kind of each block.
pub fn transform_choices(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    array: &[u64],
) -> (Reals, Vec<(Tiles, Choice)>) {
    let spec = descriptor.spec();
    let (bound, extremes) = bound_and_extremes(spec.dtype(), tolerance, array);
    let reals = Reals::new(spec.dtype(), bound, extremes);
    let blocks = Blocks::new(stages(spec), descriptor.shape());
    let choose = |places: &Vec<Option<usize>>| {
        let values = Vec::from_iter(places.iter().flatten().map(|&at| array[at]));
        let tiles = blocks.tiles(places);
        let choice = transform::choose(&reals, &tiles, tolerance, &values);
        (tiles, choice)
    };
    let choices = blocks.places.iter().map(choose).collect();
    (reals, choices)
}

/// Bytes 5 to 10 of the header.
fn stages(spec: &WarpFusionSpec) -> [u8; 6] {
    let dtype = TYPES.iter().position(|&dtype| dtype == spec.dtype()).unwrap() as u8;
    let (predictor, block_shape) = match spec.predictor() {
        Predictor::None => (0, 0),
        Predictor::Lorenzo1D => (1, 0),
        Predictor::Lorenzo2D => (2, 1),
        Predictor::Lorenzo3D => (3, 2),
        Predictor::Adaptive1D => (4, 0),
        Predictor::Adaptive2D => (5, 1),
        Predictor::Adaptive3D => (6, 2),
        Predictor::Transform2D => (7, 3),
        Predictor::Transform3D => (8, 4),
        other => (EXTERNAL, BlockShape::rank(other.block_shape()) as u8 - 1),
    };
    let coder = [Coder::Fast, Coder::Tight, Coder::Max].iter().position(|&c| c == spec.coder());
    let quantiser =
        ["/lossless", "/pointwise", "/integer"].iter().position(|it| spec.to_string().contains(it));
    [
        dtype,
        quantiser.map_or(0, |idx| 1 + idx as u8),
        predictor,
        coder.unwrap() as u8,
        block_shape + 16 * (spec.n_components() as u8 - 1),
        spec.elems_per_lane() as u8,
    ]
}

fn bound_and_extremes(
    dtype: DType,
    tolerance: &Tolerance,
    array: &[u64],
) -> (f64, Option<[u64; 2]>) {
    let (fills, is_relative) =
        (tolerance.fills().values(dtype), matches!(tolerance.bound(), Bound::Relative(_)));
    let is_padding = |x: &f64| tolerance.is_padded() && *x == 0.0;
    let counts = |x: &f64| x.is_finite() && !fills.contains(x) && !is_padding(x);
    let counted = array.iter().map(|&x| dtype.value_of(x)).filter(counts);
    let (min, max) = valid_range(dtype, counted.collect(), is_relative).unwrap_or_default();
    let bound = match tolerance.bound() {
        Bound::Absolute(bound) | Bound::Pointwise { absolute: bound, .. } => bound,
        Bound::Relative(e) => {
            let rounded = ((max - min).min(f64::MAX) * e).min(f64::MAX);
            rounded.next_down().next_down().max(0.0).abs()
        }
        _ => 0.0,
    };
    (bound, tolerance.needs_survey().then(|| [min, max].map(|end| nearest(dtype, end))))
}

/// `values` has `None` at padding.
fn encode_block(
    blocks: &Blocks,
    clamped: &Clamped,
    fills: &[u64],
    values: &[Option<u64>],
) -> Vec<u8> {
    let grid = &clamped.grid;
    let number = |x: u64| grid.dtype.value_of(x);
    let is_fill = |x: u64| match grid.is_exact {
        true => x != 0 && number(x) != 0.0 && fills.contains(&x),
        false => fills.iter().any(|&fill| !grid.is_less(fill, x) && !grid.is_less(x, fill)),
    };
    let has_no_code = |x: u64| {
        !grid.is_finite(x)
            || is_fill(x)
            || clamped.is_outside(x)
            || is_fill(clamped.value(clamped.code(x)))
    };
    let is_far = |x: u64| has_no_code(x) || grid.is_past_c(x);
    let far: Vec<u64> = values.iter().flatten().copied().filter(|&x| is_far(x)).collect();
    let are_far_alike = far.iter().all(|&x| x == far[0]);
    let marker =
        lossless::marker(grid.dtype, values).filter(|_| blocks.is_lossless && far.is_empty());
    let is_exception = |x: u64| has_no_code(x) || is_far(x) && are_far_alike || Some(x) == marker;
    let exceptions: Vec<_> = values.iter().map(|x| x.filter(|&x| is_exception(x))).collect();
    let own_codes: Vec<_> =
        values.iter().map(|x| x.filter(|&x| !is_exception(x)).map(|x| clamped.code(x))).collect();
    let mut stored: Vec<u64> =
        blocks.bricks.concat().iter().filter_map(|&at| exceptions[at]).collect();
    let is_shared = !stored.is_empty() && stored.iter().all(|&x| x == stored[0]);
    stored.truncate(if is_shared { 1 } else { usize::MAX });

    let codes: Vec<i128> = match stored[..] {
        [] => own_codes.iter().map(|code| code.unwrap_or(0)).collect(),
        _ => lend(blocks, &own_codes),
    };
    let is_outer = own_codes.iter().flatten().any(|&code| grid.is_outer(code));
    let is_coded = Vec::from_iter(values.iter().map(Option::is_some));
    let flags = word([is_outer, !stored.is_empty(), is_shared]) << 16;
    let mut words = code(blocks, grid, (codes.clone(), &is_coded), flags);
    if !stored.is_empty() {
        words.extend(section(blocks, grid, &|at| exceptions[at].is_some(), &stored));
    }

    let masks = match stored[..] {
        [] => lossless::zeros(grid.dtype, values),
        [x] if is_shared => vec![x],
        _ => Vec::new(),
    };
    let is_in = |nth: usize, at: usize| values[at].map_or(nth == 0, |x| x == masks[nth]);
    let is_hole = |at: usize| (0..masks.len()).any(|nth| is_in(nth, at));
    let (is_tight, are_costly) = (
        blocks.coder == 1,
        stored.is_empty() && lossless::are_costly(blocks, grid.dtype, &is_hole, &codes),
    );
    if blocks.is_lossless
        && (are_costly || is_tight && lossless::may_pay(blocks, &is_hole, words.len()))
    {
        let (codes, is_coded) = lossless::pack(blocks, &is_hole, &codes);
        let mut packed =
            code(blocks, grid, (codes, &is_coded), 3 << 17 | word([true, masks.len() > 1]) << 27);
        (0..masks.len()).for_each(|nth| {
            packed.extend(section(blocks, grid, &|at| is_in(nth, at), &[masks[nth]]))
        });
        if !is_tight || packed.len() < words.len() {
            words = packed;
        }
    }

    let mut raw = Vec::new();
    for (x, code) in zip(values, own_codes) {
        x.iter()
            .for_each(|&x| put(&mut raw, grid.dtype.size(), code.map_or(x, |c| clamped.value(c))));
    }
    raw.resize(raw.len().next_multiple_of(4), 0);
    if 4 * words.len() >= raw.len() {
        raw
    } else {
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// A block's words up to its exceptions, with these `flags` in its head. An empty block has none.
fn code(
    blocks: &Blocks,
    grid: &Grid,
    (mut block, is_coded): (Vec<i128>, &[bool]),
    flags: u32,
) -> Vec<u32> {
    let (mut form, mut counted) = (0, blocks.bricks.clone());
    if blocks.is_lossless {
        counted.retain(|slots| slots[0] == 0 || slots.iter().all(|&at| is_coded[at]));
        let first = block[0];
        zip(&mut block, is_coded)
            .filter(|(_, is_coded)| !**is_coded)
            .for_each(|(code, _)| *code = first);
        form = lossless::take_form(grid, &mut block);
    }
    let least = block.iter().map(|&code| grid.magnitude_of(code)).filter(|&m| m > 0).min();
    let gap = least.filter(|_| blocks.is_pointwise).map_or(0, |least| least - 1);
    block.iter_mut().for_each(|code| *code = grid.moved(*code, -gap));
    let flags = flags | u32::from(gap != 0) << 29;
    let (choice, anchor) = predictor::forward(blocks, &Judge { grid, blocks, counted }, &mut block);
    let map = |at: usize| if is_coded[at] { predictor::zigzag(block[at]) as u128 } else { 0 };
    let z = blocks.bricks.iter().map(|slots| std::array::from_fn(|i| map(slots[i]))).collect();
    let (coder_head, coder_words) = coders::by_id(blocks.coder).0(&z);
    if flags == 0 && form == 0 && anchor == 0 && z.as_flattened().iter().all(|&z| z == 0) {
        return Vec::new();
    }
    let axes = choice.first << 19 | choice.second << 22 | usize::from(choice.has_origin) << 25;
    let head = (coder_head | axes) as u32 | flags | u32::from(form != 0) << 26;
    let form = (form != 0)
        .then_some(form)
        .into_iter()
        .chain(words_of(grid, gap as u64).filter(|_| gap != 0));
    [head].into_iter().chain(words_of(grid, anchor as u64)).chain(form).chain(coder_words).collect()
}

/// A section of exceptions.
fn section(
    blocks: &Blocks,
    grid: &Grid,
    is_in: &dyn Fn(usize) -> bool,
    stored: &[u64],
) -> Vec<u32> {
    let slots =
        Vec::from_iter(blocks.bricks.iter().map(|slots| word(slots.iter().map(|&at| is_in(at)))));
    let mut words =
        vec![word(slots.iter().map(|&word| word != 0)), word(slots.iter().map(|&word| word == !0))];
    words.extend(slots.iter().filter(|&&word| word != 0 && word != !0));
    words.extend(stored.iter().flat_map(|&bits| words_of(grid, bits)));
    words
}

fn words_of(grid: &Grid, bits: u64) -> impl Iterator<Item = u32> {
    [bits as u32, (bits >> 32) as u32].into_iter().take(grid.w())
}

/// Step 3 of "Exceptions".
fn lend(blocks: &Blocks, own_codes: &[Option<i128>]) -> Vec<i128> {
    let mut codes = own_codes.to_vec();
    for axis in [2, 1] {
        let stride = blocks.stride(axis);
        for at in (0..codes.len()).filter(|at| !(at / stride).is_multiple_of(blocks.extents[axis]))
        {
            codes[at] = codes[at].or(codes[at - stride]);
        }
    }
    let first = blocks.bricks.concat().iter().find_map(|&at| own_codes[at]);
    codes.iter().map(|code| code.or(first).unwrap_or(0)).collect()
}
