//! The fields, columns and weights of a folder, in host memory.

mod table;
mod weights;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice;
use warpfuse::column::Type;
use warpfuse::{DType, Element, value_range};
use warpfuse_bench::array::read;
use warpfuse_formats::array::ArrayFile;

/// Columns and weights are cut to a multiple of this many rows, so that their copies stay aligned
/// for vectors.
pub const ROW_UNIT: usize = 16;

/// A field, one column of a table, or a model's weights in one type. It has values.
#[derive(Debug, PartialEq)]
pub struct Input {
    /// A file's stem, and after a slash a column's name or the weights' type.
    pub name: String,
    pub ty: DType,
    /// One to three extents, slowest first.
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It is of `f32` or `f64`.
    Field(Levels),
    Column(Type),
    /// They have two axes.
    Weights,
}

impl Input {
    /// Only a field has them.
    pub fn levels(&self) -> Option<Levels> {
        match self.kind {
            Kind::Field(levels) => Some(levels),
            Kind::Column(_) | Kind::Weights => None,
        }
    }
}

/// What a field's values span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    pub min: f64,
    pub max: f64,
    /// The mark of missing data, if the field has any. It does not count toward the range.
    pub fill: Option<f64>,
}

/// Reads every `.npy`, `.parquet` and `.safetensors` file under `folder`, in the order of their paths.
pub fn load_folder(folder: &Path, fill: Option<f64>) -> Result<Vec<Input>> {
    let mut inputs = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let path = entry.with_context(|| format!("cannot list {}", folder.display()))?.into_path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let loaded = match path.extension().and_then(|extension| extension.to_str()) {
            Some("npy") => field(&path, &name, fill).map(|field| vec![field]),
            Some("parquet") => table::numeric_columns(&path, &name),
            Some("safetensors") => weights::matrices(&path, &name),
            _ => continue,
        };
        inputs.extend(loaded.with_context(|| format!("cannot read {}", path.display()))?);
    }
    ensure!(
        !inputs.is_empty(),
        "{} has no .npy field, numeric column or bf16 matrix",
        folder.display()
    );
    Ok(inputs)
}

fn field(path: &Path, name: &str, fill: Option<f64>) -> Result<Input> {
    let file = ArrayFile::npy(File::open(path)?)?;
    let layout = &file.contents.arrays[0].layout;
    let mut shape = layout.order.slowest_first(&layout.shape);
    ensure!([DType::F32, DType::F64].contains(&layout.ty.dtype()), "a field must be f32 or f64");
    let (ty, (bytes, levels)) = match layout.ty.dtype() == DType::F32 {
        true => {
            (DType::F32, levels::<f32>(&read(&file, 0)?, fill.map(|fill| (fill as f32).into()))?)
        }
        false => (DType::F64, levels::<f64>(&read(&file, 0)?, fill)?),
    };
    let n_folded = shape.len().saturating_sub(2);
    if n_folded > 1 {
        let outer = shape.drain(..n_folded).product();
        shape.insert(0, outer);
    }
    Ok(Input { name: name.into(), ty, shape, bytes, kind: Kind::Field(levels) })
}

/// The bytes of a field, and what its values span.
fn levels<T: Element + Into<f64>>(values: &[T], fill: Option<f64>) -> Result<(Vec<u8>, Levels)> {
    let fill = fill.filter(|&fill| values.iter().any(|&value| value.into() == fill));
    let range = value_range(values, fill)?.filter(|(min, max)| min < max);
    let (min, max) = range.context("its values have no range for a bound to be relative to")?;
    Ok((cast_slice(values).to_vec(), Levels { min, max, fill }))
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;

    pub fn samples() -> Vec<Input> {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/samples");
        load_folder(folder.as_ref(), Some(-1e10)).unwrap()
    }

    /// The inputs of a model of 17 rows, among which are zeros and a tie.
    pub fn weights() -> Vec<Input> {
        load_model(&[("BF16", &[17, 3])], &[1., -4., 3., 0., 0., 0., 0.5, 0.25, -0.0625]).unwrap()
    }

    /// Loads a folder with one safetensors file. Its tensors have 16-bit types, and repeat `values`.
    pub fn load_model(tensors: &[(&str, &[usize])], values: &[f32]) -> Result<Vec<Input>> {
        let (mut header, mut body) = (serde_json::Map::new(), Vec::new());
        for (idx, (dtype, shape)) in tensors.iter().enumerate() {
            let (start, values) = (body.len(), values.iter().cycle().take(shape.iter().product()));
            body.extend(values.flat_map(|&value| warpfuse::bf16::from_f32(value).to_le_bytes()));
            let tensor =
                json!({"dtype": dtype, "shape": shape, "data_offsets": [start, body.len()]});
            header.insert(format!("t{idx}"), tensor);
        }
        let (header, folder) = (serde_json::to_vec(&header)?, tempfile::tempdir()?);
        let file = [&(header.len() as u64).to_le_bytes()[..], &header, &body].concat();
        std::fs::write(folder.path().join("model.safetensors"), file)?;
        load_folder(folder.path(), None)
    }

    #[test]
    fn the_samples_give_a_field_and_columns() {
        let inputs = samples();
        let (relief, columns) = inputs.split_last().unwrap();
        assert_eq!((&*relief.name, relief.ty), ("relief", DType::F32));
        assert_eq!((&relief.shape[..], relief.levels().unwrap().fill), (&[270, 540][..], None));
        assert!(columns.iter().any(|column| column.name == "flights_january/dep_delay"));
        assert!(columns.iter().all(|column| column.bytes.len() % 16 == 0));
    }

    #[test]
    fn a_fill_is_left_out_of_the_range() {
        let values = [2.0, -1e10f32, f32::NAN, 7.0];
        let found = levels(&values, Some(-1e10)).unwrap().1;
        assert_eq!(found, Levels { min: 2.0, max: 7.0, fill: Some(-1e10) });
        assert!(levels(&values[..2], Some(-1e10)).is_err());
    }

    #[test]
    fn a_folder_with_no_data_is_refused() {
        let error = load_folder(tempfile::tempdir().unwrap().path(), None).unwrap_err();
        assert!(error.to_string().contains("has no .npy field"), "{error}");
    }
}
