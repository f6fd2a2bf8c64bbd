//! The fields and columns of a folder, in host memory.

mod npy;
mod table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytemuck::pod_collect_to_vec;
use warpfuse::column::Type;
use warpfuse::{Element, value_range};

/// A field, or one column of a table. It has values.
#[derive(Debug, PartialEq)]
pub struct Input {
    /// A file's stem, and for a column a slash and its name too.
    pub name: String,
    pub ty: Type,
    /// One to three extents, slowest first.
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
    /// Only a field has them, and it is of `f32` or `f64`.
    pub levels: Option<Levels>,
}

/// What a field's values span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    pub min: f64,
    pub max: f64,
    /// The mark of missing data, if the field has any. It does not count toward the range.
    pub fill: Option<f64>,
}

/// Reads every `.npy` and `.parquet` file under `folder`, in the order of their paths.
pub fn load_folder(folder: &Path, fill: Option<f64>) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for path in files(folder).with_context(|| format!("cannot list {}", folder.display()))? {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let loaded = match path.extension().and_then(|extension| extension.to_str()) {
            Some("npy") => field(&path, &name, fill).map(|field| vec![field]),
            Some("parquet") => table::numeric_columns(&path, &name),
            _ => continue,
        };
        inputs.extend(loaded.with_context(|| format!("cannot read {}", path.display()))?);
    }
    ensure!(!inputs.is_empty(), "{} has no .npy field and no numeric column", folder.display());
    Ok(inputs)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    found.sort();
    Ok(found)
}

fn field(path: &Path, name: &str, fill: Option<f64>) -> Result<Input> {
    let file = fs::read(path)?;
    let (ty, mut shape, bytes) = npy::parse(&file)?;
    let levels = match ty {
        Type::F32 => levels::<f32>(bytes, fill.map(|fill| f64::from(fill as f32))),
        _ => levels::<f64>(bytes, fill),
    }?;
    let n_folded = shape.len().saturating_sub(2);
    if n_folded > 1 {
        let outer = shape.drain(..n_folded).product();
        shape.insert(0, outer);
    }
    Ok(Input { name: name.into(), ty, shape, bytes: bytes.to_vec(), levels: Some(levels) })
}

fn levels<T: Element + Into<f64>>(bytes: &[u8], fill: Option<f64>) -> Result<Levels> {
    let values: Vec<T> = pod_collect_to_vec(bytes);
    let fill = fill.filter(|&fill| values.iter().any(|&value| value.into() == fill));
    let range = value_range(&values, fill)?.filter(|(min, max)| min < max);
    let (min, max) = range.context("its values have no range for a bound to be relative to")?;
    Ok(Levels { min, max, fill })
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn samples() -> Vec<Input> {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples");
        load_folder(folder.as_ref(), Some(-1e10)).unwrap()
    }

    #[test]
    fn the_samples_give_a_field_and_columns() {
        let inputs = samples();
        let (relief, columns) = inputs.split_last().unwrap();
        assert_eq!((&*relief.name, relief.ty), ("relief", Type::F32));
        assert_eq!((&relief.shape[..], relief.levels.unwrap().fill), (&[270, 540][..], None));
        assert!(columns.iter().any(|column| column.name == "flights_january/dep_delay"));
        assert!(columns.iter().all(|column| column.bytes.len() % 16 == 0));
    }

    #[test]
    fn a_fill_is_left_out_of_the_range() {
        let bytes = bytemuck::cast_slice(&[2.0, -1e10f32, f32::NAN, 7.0]);
        let found = levels::<f32>(bytes, Some(-1e10)).unwrap();
        assert_eq!(found, Levels { min: 2.0, max: 7.0, fill: Some(-1e10) });
        assert!(levels::<f32>(&bytes[..8], Some(-1e10)).is_err());
    }

    #[test]
    fn a_folder_with_no_data_is_refused() {
        let error = load_folder(tempfile::tempdir().unwrap().path(), None).unwrap_err();
        assert!(error.to_string().contains("has no .npy field"), "{error}");
    }
}
