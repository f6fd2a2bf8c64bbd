//! Grows a field to any shape by mirroring it, which keeps it as smooth as it was.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpfuse::Element;
use warpfuse_plan::memory;

/// The row-major array of shape `to` that starts with `values` and goes on as NumPy's `symmetric`
/// padding does. A shorter extent crops, and extra leading axes repeat the field.
pub fn mirror<T: Element>(values: &[T], from: &[usize], to: &[usize]) -> Result<Vec<T>> {
    let can_tile = from.len() <= to.len() && !values.is_empty();
    ensure!(can_tile, "an array of {from:?} cannot be tiled to {to:?}");
    let from = [&vec![1; to.len() - from.len()], from].concat();
    let [from_x, to_x] = [&from, to].map(|shape| shape.last().map_or(1, |&extent| extent.max(1)));
    let mut tiled = memory::zeroed(to.iter().fold(1, |len, &extent| extent.saturating_mul(len)))?;
    tiled.par_chunks_mut(to_x).enumerate().for_each(|(mut row_idx, row)| {
        let (mut at, mut stride) = (0, from_x);
        for (&from, &to) in from.iter().zip(to).rev().skip(1) {
            at += reflect(row_idx % to, from) * stride;
            (row_idx, stride) = (row_idx / to, stride * from);
        }
        let source = values[at..at + from_x].iter();
        let to_and_fro = source.clone().chain(source.rev()).cycle();
        row.iter_mut().zip(to_and_fro).for_each(|(to, from)| *to = *from);
    });
    Ok(tiled)
}

/// Where position `i` falls in an axis of `extent` that is mirrored at each edge.
fn reflect(i: usize, extent: usize) -> usize {
    let i = i % (2 * extent);
    i.min(2 * extent - 1 - i)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_symmetric_padding() {
        let field = [1f32, 2., 3., 4., 5., 6.];
        let (top, bottom) = ([1., 2., 3., 3., 2., 1., 1.], [4., 5., 6., 6., 5., 4., 4.]);
        assert_eq!(mirror(&field, &[2, 3], &[4, 7]).unwrap(), [top, bottom, bottom, top].concat());
        assert_eq!(mirror(&field, &[2, 3], &[2, 1, 2]).unwrap(), [1., 2., 1., 2.]);
        assert!(mirror(&field, &[2, 3], &[6]).is_err());
    }

    #[test]
    fn every_axis_is_mirrored() {
        let field: Vec<f32> = (0..3 * 5 * 7).map(|i| i as f32).collect();
        let tiled = mirror(&field, &[3, 5, 7], &[11, 13, 1021]).unwrap();
        for (i, &value) in tiled.iter().enumerate() {
            let (z, y, x) = (i / 1021 / 13, i / 1021 % 13, i % 1021);
            assert_eq!(value, field[(reflect(z, 3) * 5 + reflect(y, 5)) * 7 + reflect(x, 7)]);
        }
    }
}
