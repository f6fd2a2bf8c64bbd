//! A decoder that trusts the header and the index, and checks the blocks.

use std::iter::zip;

use super::{Blocks, EXTERNAL, Grid, w, wrap};
use crate::{float::Float, tests::float};

/// The values of a frame, or `None` if a block breaks the format.
pub fn decode<F: Float>(frame: &[u8]) -> Option<Vec<F>> {
    let [predictor, _, block_shape, e, rank] = frame[7..12].try_into().ok()?;
    let grid = Grid::<F>::new(f64::from_bits(Bytes(&frame[24..]).number(8)?));
    let mut rest = Bytes(&frame[40..]);
    let shape: Vec<usize> = (0..rank).map(|_| rest.size(8)).collect::<Option<_>>()?;
    if predictor == EXTERNAL {
        let (_version, name_len) = (rest.size(4)?, rest.size(4)?);
        rest.take(name_len.next_multiple_of(4))?;
    }
    let blocks = Blocks::new(predictor, block_shape, e.into(), &shape);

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

    let mut array = vec![F::ZERO; shape.iter().product()];
    for (places, span) in zip(&blocks.places, spans) {
        let mut block = Bytes(&rest.0[span]);
        let raw_len = 4 * w::<F>() * places.iter().flatten().count();
        require(block.0.len() <= raw_len)?;
        if block.0.len() == raw_len {
            for &at in places.iter().flatten() {
                array[at] = block.value()?;
            }
        } else {
            let block =
                if block.0.is_empty() { Bytes(&[0; 12][..4 + 4 * w::<F>()]) } else { block };
            for (place, value) in zip(places, decode_coded(&blocks, &grid, block)?) {
                place.iter().for_each(|&at| array[at] = value);
            }
        }
    }
    Some(array)
}

fn decode_coded<F: Float>(blocks: &Blocks, grid: &Grid<F>, mut block: Bytes) -> Option<Vec<F>> {
    let e = blocks.bricks.len();
    let head = block.size(4)?;
    let (p, d) = (head & 255, head >> 8 & 255);
    let (has_exceptions, is_shared) = (head >> 17 & 1 == 1, head >> 18 & 1 == 1);
    require(p <= 32 * w::<F>() && d <= p && head >> 19 == 0 && (has_exceptions || !is_shared))?;
    let anchor = block.number(4 * w::<F>())?;

    let mut masks = vec![Vec::from_iter(0..e); d];
    for _ in d..p {
        masks.push(block.set(e)?);
    }
    let mut mapped = vec![0i128; 32 * e];
    for (plane, bricks) in masks.into_iter().enumerate() {
        for brick in bricks {
            for slot in block.set(32)? {
                mapped[blocks.bricks[brick][slot]] |= 1 << plane;
            }
        }
    }
    let unmap = |n: &i128| if n % 2 == 0 { n / 2 } else { -(n + 1) / 2 };
    let mut codes: Vec<i128> = mapped.iter().map(unmap).collect();
    codes[0] = anchor.into();
    for (at, earlier) in blocks.neighbours() {
        codes[at] += codes[earlier];
    }
    let mut values: Vec<F> = codes.iter().map(|&code| grid.value(wrap::<F>(code))).collect();

    if has_exceptions {
        let (any, all) = (block.set(e)?, block.set(e)?);
        require(all.iter().all(|brick| any.contains(brick)))?;
        let mut positions = Vec::new();
        for brick in any {
            let slots = if all.contains(&brick) { (0..32).collect() } else { block.set(32)? };
            positions.extend(slots.iter().map(|&slot| blocks.bricks[brick][slot]));
        }
        let shared = if is_shared { Some(block.value()?) } else { None };
        for at in positions {
            values[at] = shared.or_else(|| block.value())?;
        }
    }
    block.0.is_empty().then_some(values)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    fn number(&mut self, len: usize) -> Option<u64> {
        Some(self.take(len)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
    }

    fn size(&mut self, len: usize) -> Option<usize> {
        self.number(len)?.try_into().ok()
    }

    fn value<F: Float>(&mut self) -> Option<F> {
        self.number(size_of::<F>()).map(float)
    }

    /// The set bits of a word, which must be below `limit`.
    fn set(&mut self, limit: usize) -> Option<Vec<usize>> {
        let word = self.number(4)?;
        (word >> limit == 0).then(|| (0..limit).filter(|i| word >> i & 1 == 1).collect())
    }
}
