//! The arguments that several commands share.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use warpfuse::{Bound, Coder, DType, Device, Options, Predictor, file::Order};

use crate::{
    array_file::{ArrayLayout, ArrayReader},
    report::shape_text,
    table_file::TableKind,
};

/// A mistake in the arguments that shows only once the input is known. It exits with status 2.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// An uncompressed array or table.
#[derive(Args, Debug)]
pub struct InputArgs {
    /// A .npy, .parquet or .arrow file, or a raw file of little-endian values
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The type of a raw file's values: f32 or f64
    #[arg(long, value_name = "TYPE")]
    dtype: Option<DType>,
    /// A raw file's extents, slowest axis first, as in 100x500x500
    #[arg(long)]
    shape: Option<Shape>,
}

impl InputArgs {
    pub fn path(&self) -> &Path {
        &self.input
    }

    /// The kind of table that the input is, if it is one. It is then an error to have given `codec`,
    /// or one of the command's own `array_flags`.
    pub fn table_kind(
        &self,
        codec: &CodecArgs,
        array_flags: &[(&str, bool)],
    ) -> Result<Option<TableKind>> {
        let Some(kind) = TableKind::of(&self.input) else { return Ok(None) };
        let flags = [
            ("--dtype", self.dtype.is_some()),
            ("--shape", self.shape.is_some()),
            ("--abs", codec.abs.is_some_and(|bound| bound > 0.0)),
            ("--rel", codec.rel.is_some_and(|bound| bound > 0.0)),
            ("--fill", codec.fill.is_some()),
            ("--coder", codec.coder != Coder::default()),
        ];
        for (flag, is_given) in flags.iter().chain(array_flags) {
            let why = "a table is always lossless, and picks each column's encoding itself";
            ensure!(!is_given, UsageError(format!("{flag} is for arrays; {why}")));
        }
        Ok(Some(kind))
    }

    /// Opens the array. For a `.npy` file, `--dtype` and `--shape` may only repeat its header.
    pub fn open(&self) -> Result<ArrayReader> {
        let raw_layout = (self.dtype.zip(self.shape.clone()))
            .map(|(dtype, Shape(shape))| ArrayLayout::new(dtype, shape, Order::RowMajor));
        let reader = ArrayReader::open(&self.input, raw_layout)?;
        let (path, layout) = (self.input.display(), &reader.layout);
        let mismatch =
            |flag| UsageError(format!("{flag} does not fit {path}, which holds {layout}"));
        if let Some(dtype) = self.dtype {
            ensure!(dtype == layout.dtype, mismatch(format!("--dtype {dtype}")));
        }
        if let Some(Shape(shape)) = &self.shape {
            ensure!(*shape == layout.shape, mismatch(format!("--shape {}", shape_text(shape))));
        }
        Ok(reader)
    }
}

/// How to compress, but for the predictor, of which `bench` takes several.
#[derive(Args, Debug)]
pub struct CodecArgs {
    /// Keep every value within E of its original [default: lossless]
    #[arg(long, value_name = "E", value_parser = parse_bound, allow_hyphen_values = true)]
    abs: Option<f64>,
    /// Keep every value within E × (max − min) of its original
    #[arg(long, value_name = "E", value_parser = parse_bound, allow_hyphen_values = true)]
    #[arg(conflicts_with = "abs")]
    pub rel: Option<f64>,
    /// A value that marks missing data: it stays exact, and is left out of the range
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    fill: Option<f64>,
    /// What turns residuals into bytes
    #[arg(long, value_name = "NAME", default_value_t)]
    coder: Coder,
}

impl CodecArgs {
    /// The options for values of `dtype`.
    pub fn options(&self, predictor: &PredictorChoice, dtype: DType) -> Result<Options> {
        let bound = self.abs.map(Bound::Absolute).or(self.rel.map(Bound::Relative));
        let mut options = Options::new(bound.unwrap_or_default()).with_coder(self.coder);
        if let Some(fill) = self.fill {
            options = options.with_fill(fill);
        }
        if let PredictorChoice(Some(predictor)) = predictor {
            options = options.with_predictor(predictor.clone());
        }
        options.descriptor(dtype, &[]).map_err(|error| UsageError(error.to_string()))?;
        Ok(options)
    }
}

fn parse_bound(text: &str) -> Result<f64> {
    let bound = text.parse().ok().filter(|bound: &f64| bound.is_finite() && *bound >= 0.0);
    bound.context("a bound is a finite number that is at least 0, such as 1e-3")
}

/// A predictor, or `auto`.
#[derive(Clone, Debug)]
pub struct PredictorChoice(Option<Predictor>);

impl PredictorChoice {
    pub fn is_named(&self) -> bool {
        self.0.is_some()
    }
}

impl FromStr for PredictorChoice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = (!name.eq_ignore_ascii_case("auto")).then(|| name.parse::<Predictor>());
        named.transpose().map(Self).map_err(|error| format!("{error}, or auto"))
    }
}

/// Extents, as in `100x500x500`.
#[derive(Clone, Debug)]
pub struct Shape(pub Vec<usize>);

impl FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let extents = text.split(['x', 'X', '×', ',']).map(|extent| extent.trim().parse());
        let shape = extents.collect::<Result<_, _>>();
        shape.map(Self).map_err(|_| "a shape is whole numbers joined by x, such as 100x500x500")
    }
}

/// The value of `--device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl DeviceChoice {
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto => Ok(Device::auto()),
            Self::Cpu => Ok(Device::cpu()),
            Self::Cuda(ordinal) => Device::cuda(ordinal)
                .with_context(|| format!("cannot use cuda:{ordinal} (see `warpfuse doctor`)")),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
                .map(Self::Cuda)
                .ok_or("choose from auto, cpu, cuda or cuda:N"),
        }
    }
}
