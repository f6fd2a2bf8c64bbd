//! A decoder that trusts the header and the index, and checks the blocks.

use std::iter::zip;

use super::{
    Blocks, Bytes, EXTERNAL, TYPES, coders,
    extremes::Clamped,
    predictor::{self, Choice},
    require,
    transform::{self, Reals},
};
use crate::array::tests::truncate;

/// The values of a frame, or `None` if a block breaks the format.
pub fn decode(frame: &[u8]) -> Option<Vec<u64>> {
    let [dtype, _, predictor, coder, block_shape, e, rank] = frame[5..12].try_into().ok()?;
    let (flags, bound) = (Bytes(&frame[12..]).size(4)?, Bytes(&frame[24..]).number(8)?);
    let mut rest = Bytes(&frame[40..]);
    let shape: Vec<usize> = (0..rank).map(|_| rest.size(8)).collect::<Option<_>>()?;
    if predictor == EXTERNAL {
        let (_version, name_len) = (rest.size(4)?, rest.size(4)?);
        rest.take(name_len.next_multiple_of(4))?;
    }
    let extremes = if flags & 2 != 0 { Some([rest.number(8)?, rest.number(8)?]) } else { None };
    let _further_fills = rest.take(8 * (flags >> 2))?;
    let clamped = Clamped::new(TYPES[usize::from(dtype)], f64::from_bits(bound), extremes);
    let grid = &clamped.grid;
    let reals = Reals::new(grid.dtype, f64::from_bits(bound), extremes);
    let blocks = Blocks::new([predictor, coder, block_shape, e], &shape);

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
        let mut block = Bytes(&rest.0[span]);
        let raw_len = (grid.dtype.size() * places.iter().flatten().count()).next_multiple_of(4);
        require(block.0.len() <= raw_len)?;
        if blocks.coder == coders::MAX {
            let values = transform::decode_block(&reals, &blocks.tiles(places), block.0)?;
            zip(places.iter().flatten(), values).for_each(|(&at, value)| array[at] = value);
        } else if block.0.len() == raw_len {
            for &at in places.iter().flatten() {
                array[at] = block.number(grid.dtype.size())?;
            }
        } else {
            let block =
                if block.0.is_empty() { Bytes(&[0; 12][..4 + 4 * grid.w()]) } else { block };
            for (place, value) in zip(places, decode_coded(&blocks, &clamped, block)?) {
                place.iter().for_each(|&at| array[at] = value);
            }
        }
    }
    Some(array)
}

fn decode_coded(blocks: &Blocks, clamped: &Clamped, mut block: Bytes) -> Option<Vec<u64>> {
    let grid = &clamped.grid;
    let (e, w) = (blocks.bricks.len(), grid.w());
    let head = block.size(4)?;
    let (has_exceptions, is_shared) = (head >> 17 & 1 == 1, head >> 18 & 1 == 1);
    let choice = Choice { first: head >> 19 & 7, second: head >> 22 & 7, is_peak: head >> 25 == 1 };
    require(head >> 26 == 0 && (has_exceptions || !is_shared))?;
    require(blocks.is_adaptive() || head >> 19 == 0)?;
    require(choice.first | choice.second <= if choice.is_peak { 0 } else { blocks.all_axes() })?;
    let anchor = block.number(4 * w)?;

    let decode = coders::by_id(blocks.coder).1;
    let mut codes = vec![0; blocks.len()];
    for (slots, brick) in zip(&blocks.bricks, decode(head, e, w, &mut block)?) {
        for (&at, z) in zip(slots, brick.map(|z| z as i128)) {
            codes[at] = if z % 2 == 0 { z / 2 } else { -(z + 1) / 2 };
        }
    }
    predictor::inverse(blocks, choice, anchor.into(), &mut codes);
    let mut values: Vec<u64> = codes.iter().map(|&code| clamped.value(grid.wrap(code))).collect();

    if has_exceptions {
        let (any, all) = (block.set(e)?, block.set(e)?);
        require(all.iter().all(|brick| any.contains(brick)))?;
        let mut positions = Vec::new();
        for brick in any {
            let slots = if all.contains(&brick) { (0..32).collect() } else { block.set(32)? };
            positions.extend(slots.iter().map(|&slot| blocks.bricks[brick][slot]));
        }
        let shared = if is_shared { Some(block.number(4 * w)?) } else { None };
        for at in positions {
            values[at] = truncate(grid.dtype, shared.or_else(|| block.number(4 * w))?);
        }
    }
    block.0.is_empty().then_some(values)
}
