//! Grows a field to any shape by mirroring it, which keeps it as smooth as it was.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::{
    element::{Number, zeroed},
    report::shape_text,
};

/// The values that one task fills.
const CHUNK_VALUES: usize = 1 << 16;

/// The row-major array of shape `to` that starts with `values` and goes on as NumPy's `symmetric`
/// padding does. A shorter extent crops, and extra leading axes repeat the field.
pub fn mirror<T: Number>(values: &[T], from: &[usize], to: &[usize]) -> Result<Vec<T>> {
    ensure!(
        from.len() <= to.len() && !values.is_empty(),
        "an array of {} cannot be tiled to {}",
        shape_text(from),
        shape_text(to)
    );
    let from = [&vec![1; to.len() - from.len()], from].concat();
    let (Some((&from_x, from_outer)), Some((&to_x, to_outer))) =
        (from.split_last(), to.split_last())
    else {
        return Ok(values.to_vec());
    };
    let source_row = |mut row_idx: usize| {
        let (mut at, mut stride) = (0, from_x);
        for (&from, &to) in from_outer.iter().zip(to_outer).rev() {
            at += reflect(row_idx % to, from) * stride;
            (row_idx, stride) = (row_idx / to, stride * from);
        }
        &values[at..at + from_x]
    };

    let mut tiled = zeroed(to.iter().fold(1, |len, &extent| extent.saturating_mul(len)))?;
    tiled.par_chunks_mut(CHUNK_VALUES).enumerate().for_each(|(chunk_idx, mut rest)| {
        let mut at = chunk_idx * CHUNK_VALUES;
        // Each turn copies one stretch of a source row, forwards or backwards.
        while !rest.is_empty() {
            let (row, x) = (source_row(at / to_x), at % to_x);
            let len = rest.len().min(to_x - x).min(from_x - x % from_x);
            let (stretch, after) = rest.split_at_mut(len);
            let (first, last) = (reflect(x, from_x), reflect(x + len - 1, from_x));
            stretch.copy_from_slice(&row[first.min(last)..=first.max(last)]);
            if last < first {
                stretch.reverse();
            }
            (rest, at) = (after, at + len);
        }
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
    fn rows_may_straddle_tasks() {
        let field: Vec<f32> = (0..3 * 5 * 7).map(|i| i as f32).collect();
        let tiled = mirror(&field, &[3, 5, 7], &[11, 13, 1021]).unwrap();
        for (i, &value) in tiled.iter().enumerate() {
            let (z, y, x) = (i / 1021 / 13, i / 1021 % 13, i % 1021);
            assert_eq!(value, field[(reflect(z, 3) * 5 + reflect(y, 5)) * 7 + reflect(x, 7)]);
        }
    }
}
