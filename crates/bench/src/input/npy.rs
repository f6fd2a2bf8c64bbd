//! The `.npy` files that every peer can take: row-major floats.

use anyhow::{Result, bail, ensure};
use npyz::{NpyHeader, Order};
use warpfuse::column::Type;

/// The type, the shape and the values.
pub fn parse(mut file: &[u8]) -> Result<(Type, Vec<usize>, &[u8])> {
    let header = NpyHeader::from_reader(&mut file)?;
    let ty = match (header.dtype().descr().as_str(), header.order()) {
        ("'<f4'", Order::C) => Type::F32,
        ("'<f8'", Order::C) => Type::F64,
        _ => bail!("a field must be little-endian float32 or float64, in C order"),
    };
    let shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
    let len = shape.iter().try_fold(ty.size(), |len, &extent| len.checked_mul(extent));
    ensure!(len == Some(file.len()), "{} bytes do not fit the shape {shape:?}", file.len());
    Ok((ty, shape, file))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_of(descr: &str, fortran: &str, shape: &str, len: usize) -> Option<Vec<usize>> {
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}}}");
        let start = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()];
        Some(parse(&[start.concat(), vec![0; len]].concat()).ok()?.1)
    }

    #[test]
    fn only_whole_row_major_floats_are_read() {
        assert_eq!(shape_of("<f8", "False", "(3,)", 24), Some(vec![3]));
        assert_eq!(shape_of("<f4", "False", "(2, 3)", 24), Some(vec![2, 3]));
        assert_eq!(shape_of("<f4", "False", "(2, 3)", 23), None);
        assert_eq!(shape_of("<f4", "True", "(2, 3)", 24), None);
        assert_eq!(shape_of(">f4", "False", "(2, 3)", 24), None);
        assert!(parse(b"\x93NUMPY\x01\x00\xff").is_err());
    }
}
