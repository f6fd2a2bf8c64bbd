//! The `.npy` files that every peer can take: row-major floats, as NumPy writes them.

use anyhow::{Context, Result, bail, ensure};
use warpfuse::column::Type;

/// The type, the shape and the values.
pub fn parse(file: &[u8]) -> Result<(Type, Vec<usize>, &[u8])> {
    let (header, values) = split(file).context("it is not a .npy file of version 1.0")?;
    let between = |open, close| Some(header.split_once(open)?.1.split_once(close)?.0);
    let ty = match (between("'descr': '", '\''), between("'fortran_order': ", ',')) {
        (Some("<f4"), Some("False")) => Type::F32,
        (Some("<f8"), Some("False")) => Type::F64,
        _ => bail!("a field must be little-endian float32 or float64, in C order"),
    };
    let extents = between("'shape': (", ')').context("it has no shape")?.split_terminator(',');
    let shape = extents.map(|extent| extent.trim().parse()).collect::<Result<Vec<usize>, _>>()?;
    let len = shape.iter().try_fold(ty.size(), |len, &extent| len.checked_mul(extent));
    ensure!(len == Some(values.len()), "{} bytes do not fit the shape {shape:?}", values.len());
    Ok((ty, shape, values))
}

fn split(file: &[u8]) -> Option<(&str, &[u8])> {
    let (&len, rest) = file.strip_prefix(b"\x93NUMPY\x01\x00")?.split_first_chunk()?;
    let (header, values) = rest.split_at_checked(u16::from_le_bytes(len).into())?;
    Some((str::from_utf8(header).ok()?, values))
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
