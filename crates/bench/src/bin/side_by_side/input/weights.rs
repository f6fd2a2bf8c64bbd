//! The bf16 matrices of a safetensors file, as they are and quantised to 8 bits.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse::{DType, bf16};
use warpfuse_formats::array::ArrayFile;

use super::{Input, Kind, ROW_UNIT};

/// Three inputs, each of all the matrices end to end, or none if the file has too few rows.
pub fn matrices(path: &Path, model: &str) -> Result<Vec<Input>> {
    let file = ArrayFile::safetensors(File::open(path)?)?;
    let (mut original, mut fp8, mut int8) = (Vec::new(), Vec::new(), Vec::new());
    let mut n_values_by_row_len = BTreeMap::<usize, usize>::new();
    for (array_idx, array) in file.contents.arrays.iter().enumerate() {
        let layout = &array.layout;
        let (DType::BF16, &[n_rows, row_len @ (1..)]) = (layout.ty.dtype(), &layout.shape[..])
        else {
            continue;
        };
        let mut values = vec![bf16::ZERO; n_rows * row_len];
        file.read(array_idx, 0, cast_slice_mut(&mut values))?;
        ensure!(values.iter().all(|it| it.is_finite()), "{}a weight is not finite", array.prefix());
        original.extend_from_slice(cast_slice(&values));
        for row in values.chunks_exact(row_len) {
            fp8.extend(scaled(row, 448.0).map(nearest_e4m3));
            int8.extend(scaled(row, 127.0).map(|value| value.round_ties_even() as i8 as u8));
        }
        *n_values_by_row_len.entry(row_len).or_default() += values.len();
    }
    // An input has one length of row, so it is the one that most values have.
    let commonest = n_values_by_row_len.into_iter().max_by_key(|&(_, n_values)| n_values);
    let row_len = commonest.map_or(1, |(row_len, _)| row_len);
    let n_rows = int8.len() / row_len / ROW_UNIT * ROW_UNIT;
    let input = |(ty, mut bytes): (DType, Vec<u8>)| {
        bytes.truncate(n_rows * row_len * ty.size());
        let (name, shape) = (format!("{model}/{ty}"), vec![n_rows, row_len]);
        (n_rows > 0).then_some(Input { name, ty, shape, bytes, kind: Kind::Weights })
    };
    let forms = [(DType::BF16, original), (DType::F8E4M3, fp8), (DType::I8, int8)];
    Ok(forms.into_iter().filter_map(input).collect())
}

/// A row whose greatest magnitude is `limit`, unless it is all zeros. The product is exact, so only
/// a true tie comes out halfway between two 8-bit values.
fn scaled(row: &[bf16], limit: f64) -> impl Iterator<Item = f64> {
    let values = row.iter().map(|value| value.to_f64());
    let greatest = values.clone().map(f64::abs).fold(f64::MIN_POSITIVE, f64::max);
    values.map(move |value| value * limit / greatest)
}

/// The bits of the nearest e4m3 float, with ties to even. The magnitude must be at most 448.
fn nearest_e4m3(value: f64) -> u8 {
    // Subnormal numbers are spaced as those with the least exponent are.
    const LEAST_EXPONENT: i32 = -6;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(LEAST_EXPONENT);
    let n_steps = (value.abs() * 2f64.powi(3 - exponent)).round_ties_even() as u8;
    // A normal number has 8 to 16 steps, so its leading bit adds to the exponent's field.
    let magnitude = 8 * (exponent - LEAST_EXPONENT) as u8 + n_steps;
    u8::from(value.is_sign_negative()) << 7 | magnitude
}

#[cfg(test)]
mod tests {
    use warpfuse::F8E4M3;

    use super::*;
    use crate::input::tests::{load_model, weights};

    #[test]
    fn floats_round_to_nearest_even() {
        for low in (0..0x7e).chain(0x80..0xfe) {
            let [a, b] = [low, low + 1].map(|bits| f64::from(F8E4M3(bits)));
            let found = [0.0, 0.49, 0.5, 0.51, 1.0].map(|t| nearest_e4m3(a * (1.0 - t) + b * t));
            assert_eq!(found, [low, low, low + low % 2, low + 1, low + 1]);
        }
    }

    #[test]
    fn each_row_has_its_own_scale() {
        let [original, fp8, int8] = &weights()[..] else { panic!("there are not three inputs") };
        assert_eq!(
            [&original.name, &fp8.name, &int8.name],
            ["model/bf16", "model/f8_e4m3", "model/i8"]
        );
        assert_eq!((&original.shape[..], original.bytes.len()), (&[16, 3][..], 96));
        assert_eq!(original.bytes[..2], bf16::ONE.to_le_bytes());
        let floats = fp8.bytes[..9].iter().map(|&bits| f64::from(F8E4M3(bits)));
        assert_eq!(Vec::from_iter(floats), [112., -448., 320., 0., 0., 0., 448., 224., -56.]);
        assert_eq!(cast_slice::<_, i8>(&int8.bytes[..9]), [32, -127, 95, 0, 0, 0, 127, 64, -16]);
    }

    #[test]
    fn only_bf16_matrices_count_and_the_commonest_row_gives_the_shape() {
        let tensors: [(_, &[usize]); 5] = [
            ("BF16", &[2, 9]),
            ("BF16", &[500]),
            ("F16", &[50, 7]),
            ("BF16", &[5, 0]),
            ("BF16", &[30, 4]),
        ];
        let inputs = load_model(&tensors, &[1.0]).unwrap();
        assert_eq!((&inputs[2].shape[..], &inputs[2].bytes[..]), (&[32, 4][..], &[127; 128][..]));
        assert!(load_model(&tensors[..4], &[1.0]).is_err());
    }

    #[test]
    fn an_infinite_weight_is_refused() {
        let error = load_model(&[("BF16", &[16, 2])], &[1.0, f32::INFINITY]).unwrap_err();
        assert!(format!("{error:#}").ends_with("a weight is not finite"), "{error:#}");
    }
}
