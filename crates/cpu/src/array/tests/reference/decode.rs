//! A decoder that trusts the header and the index, and checks the blocks.

use std::iter::zip;

use warpfuse_plan::DType;

use super::{
    Blocks, Bytes, EXTERNAL, Grid, TYPES, coders,
    extremes::Clamped,
    lossless,
    predictor::{self, Choice},
    require,
    transform::{self, Reals},
    wide,
};
use crate::array::tests::truncate;

/// The values of a frame, or `None` if a block breaks the format.
pub fn decode(frame: &[u8]) -> Option<Vec<u64>> {
    let [dtype, quantiser, predictor, coder, block_shape, e, rank] =
        frame[5..12].try_into().ok()?;
    let (flags, bound) = (Bytes(&frame[12..]).size(4)?, Bytes(&frame[24..]).number(8)?);
    let mut rest = Bytes(&frame[40..]);
    let shape: Vec<usize> = (0..rank).map(|_| rest.size(8)).collect::<Option<_>>()?;
    let (dtype, _meaning) = (dtype & 127, rest.take(8 * usize::from(dtype >> 7))?);
    if predictor == EXTERNAL {
        let (_version, name_len) = (rest.size(4)?, rest.size(4)?);
        rest.take(name_len.next_multiple_of(4))?;
    }
    let extremes = if flags & 2 != 0 { Some([rest.number(8)?, rest.number(8)?]) } else { None };
    let _further_fills = rest.take(8 * (flags >> 2))?;
    let fraction = f64::from_bits(rest.number(if quantiser == 2 { 8 } else { 0 })?);
    let grid = Grid::of(TYPES[usize::from(dtype)], quantiser, f64::from_bits(bound), fraction);
    let clamped = Clamped::new(grid, extremes);
    let grid = &clamped.grid;
    let reals = Reals::new(grid.dtype, f64::from_bits(bound), extremes);
    let blocks = Blocks::new([dtype, quantiser, predictor, coder, block_shape, e], &shape);

    let mut spans = Vec::new();
    for group in blocks.places.chunks(32) {
        let mut offset = rest.size(8)?;
        for _ in group {
            let size = rest.size(2)?;
            spans.push(4 * offset..4 * (offset + size));
            offset += size;
        }
        rest.take(group.len() % 2 * 2)?;
    }

    let mut array = vec![0; shape.iter().product()];
    for (places, span) in zip(&blocks.places, spans) {
        let (block, is_inside) =
            (&rest.0[span], Vec::from_iter(places.iter().map(Option::is_some)));
        let decode_part = |is_inside: &[bool], part: &[u8]| {
            raw_or(grid.dtype, is_inside, part, || decode_coded(&blocks, &clamped, part))
        };
        let values = if blocks.coder == coders::MAX {
            require(block.len() <= raw_len(grid.dtype, &is_inside))?;
            let mut values =
                transform::decode_block(&reals, &blocks.tiles(places), block)?.into_iter();
            places
                .iter()
                .map(|place| place.map_or(Some(0), |_| values.next()))
                .collect::<Option<_>>()?
        } else if blocks.wide.is_some() {
            raw_or(grid.dtype, &is_inside, block, || {
                wide::decode(&blocks, grid.dtype, &is_inside, block, &decode_part)
            })?
        } else {
            decode_part(&is_inside, block)?
        };
        zip(places, values)
            .for_each(|(place, value)| place.iter().for_each(|&at| array[at] = value));
    }
    Some(array)
}

fn raw_len(dtype: DType, is_inside: &[bool]) -> usize {
    (dtype.size() * is_inside.iter().filter(|&&it| it).count()).next_multiple_of(4)
}

/// The value at each position of a raw block, or what `decode` gives for a smaller one.
fn raw_or(
    dtype: DType,
    is_inside: &[bool],
    block: &[u8],
    decode: impl FnOnce() -> Option<Vec<u64>>,
) -> Option<Vec<u64>> {
    let (raw_len, mut bytes) = (raw_len(dtype, is_inside), Bytes(block));
    require(block.len() <= raw_len)?;
    match block.len() == raw_len {
        true => is_inside
            .iter()
            .map(|&it| if it { bytes.number(dtype.size()) } else { Some(0) })
            .collect(),
        false => decode(),
    }
}

fn decode_coded(blocks: &Blocks, clamped: &Clamped, block: &[u8]) -> Option<Vec<u64>> {
    let grid = &clamped.grid;
    let (e, w) = (blocks.bricks.len(), grid.w());
    let mut block = Bytes(if block.is_empty() { &[0; 12][..4 + 4 * w] } else { block });
    let head = block.size(4)?;
    let [has_exceptions, is_shared, has_origin, has_form, is_packed, has_second, has_planes] =
        [17, 18, 25, 26, 27, 28, 31].map(|bit| head >> bit & 1 == 1);
    let choice = Choice { first: head >> 19 & 7, second: head >> 22 & 7, has_origin };
    let has_gap = head >> 29 & 1 == 1;
    require(
        head >> 30 & 1 == 0
            && (blocks.is_pointwise || !has_gap)
            && (blocks.coder == 1 || !has_planes),
    )?;
    require(
        (has_exceptions || !is_shared) && (is_shared || !is_packed) && (is_packed || !has_second),
    )?;
    require(blocks.is_adaptive() || head >> 19 & 127 == 0)?;
    require(blocks.is_lossless || head >> 26 & 7 == 0)?;
    require(match has_origin {
        true => choice.second == 0 && choice.first <= if blocks.is_lossless { 3 } else { 0 },
        false => choice.first | choice.second <= blocks.all_axes(),
    })?;
    let anchor = block.number(4 * w)?;
    let form = if has_form { block.size(4)? } else { 0 };
    let gap = grid.wrap(block.number(if has_gap { 4 * w } else { 0 })?.into());
    require(gap >= 0)?;

    let decode = coders::by_id(blocks.coder).1;
    let mut codes = vec![0; blocks.len()];
    for (slots, brick) in zip(&blocks.bricks, decode(head, e, w, &mut block)?) {
        zip(slots, brick).for_each(|(&at, z)| codes[at] = predictor::unzigzag(z as i128));
    }
    predictor::inverse(blocks, choice, anchor.into(), &mut codes);
    let value = |&code: &i128| {
        lossless::undo_form(grid, form, grid.wrap(code), |code| {
            clamped.value(grid.moved(code, gap))
        })
    };
    let mut values: Vec<u64> = codes.iter().map(value).collect::<Option<_>>()?;

    let mut exceptions = Vec::new();
    for _ in 0..usize::from(has_exceptions) + usize::from(has_second) {
        let (any, all) = (block.set(e)?, block.set(e)?);
        require(all.iter().all(|brick| any.contains(brick)))?;
        let mut positions = Vec::new();
        for brick in any {
            let slots = if all.contains(&brick) { (0..32).collect() } else { block.set(32)? };
            positions.extend(slots.iter().map(|&slot| blocks.bricks[brick][slot]));
        }
        let shared = if is_shared { Some(block.number(4 * w)?) } else { None };
        for at in positions {
            exceptions.push((at, truncate(grid.dtype, shared.or_else(|| block.number(4 * w))?)));
        }
    }
    if is_packed {
        let (order, packed) = (blocks.bricks.concat(), values.clone());
        let kept = order.iter().filter(|&&at| exceptions.iter().all(|&(hole, _)| hole != at));
        zip(kept, &order).for_each(|(&to, &from)| values[to] = packed[from]);
    }
    exceptions.into_iter().for_each(|(at, value)| values[at] = value);
    block.0.is_empty().then_some(values)
}
