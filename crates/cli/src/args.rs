//! The arguments that several commands share.

mod memory_limit;
mod selection;

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
pub use warpfuse::DeviceChoice;
use warpfuse::file::{ArrayLayout, Order};
use warpfuse::{Bound, Coder, DType, Options, Predictor, StoredType};
use warpfuse_formats::array::{ArrayFile, NamedArray};
use warpfuse_formats::table;

pub use self::{memory_limit::MemoryLimit, selection::Selection};
pub use crate::usage::UsageError;
use crate::{array_file, report::shape_text};

const OTHER_TYPES: &str = ", c64, c128, or a time such as datetime64[s]";

/// An uncompressed array or table.
#[derive(Args, Debug)]
pub struct InputArgs {
    /// A .npy, .safetensors, .parquet, .arrow or .vortex file, or a raw file of little-endian values
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[arg(long, value_name = "TYPE", value_parser = parse_type)]
    #[arg(help = one_of("The type of a raw file's values", DType::ALL) + OTHER_TYPES)]
    dtype: Option<StoredType>,
    /// A raw file's extents, slowest axis first, as in 100x500x500
    #[arg(long)]
    shape: Option<Shape>,
    /// Take a raw file as values even if it starts as a file of another format does
    #[arg(long, requires = "dtype", requires = "shape")]
    raw: bool,
}

impl InputArgs {
    pub fn path(&self) -> &Path {
        &self.input
    }

    /// The kind of table that the input is, if it is one. A table takes no flags that are for
    /// arrays: those in `codec`, and `array_flags`, which lists the command's own with whether each
    /// was given.
    pub fn table_kind(
        &self,
        codec: &CodecArgs,
        array_flags: &[(&str, bool)],
    ) -> Result<Option<table::Format>> {
        let Some(kind) = table::Format::of(&self.input) else { return Ok(None) };
        let flags = [
            ("--dtype", self.dtype.is_some()),
            ("--shape", self.shape.is_some()),
            ("--abs", codec.abs.is_some_and(|bound| bound > 0.0)),
            ("--rel", codec.rel.is_some_and(|bound| bound > 0.0)),
            ("--pointwise", codec.pointwise.is_some_and(|bound| bound > 0.0)),
            ("--range", codec.range.is_some()),
            ("--fill", !codec.fill.is_empty()),
            ("--coder", codec.coder != Coder::default()),
        ];
        for (flag, is_given) in flags.iter().chain(array_flags) {
            let why = "a table is always lossless, and picks each column's encoding itself";
            ensure!(!is_given, UsageError(format!("{flag} is for arrays; {why}")));
        }
        Ok(Some(kind))
    }

    /// Opens the arrays. For a file with a header, `--dtype` and `--shape` may only repeat it.
    pub fn open(&self) -> Result<ArrayFile> {
        let layout = (self.dtype.clone().zip(self.shape.clone()))
            .map(|(dtype, Shape(shape))| ArrayLayout::new(dtype, shape, Order::RowMajor));
        let file = array_file::open(&self.input, layout, self.raw)?;
        for array in &file.contents.arrays {
            let (path, layout) = (self.input.display(), &array.layout);
            let mismatch =
                |flag| UsageError(format!("{flag} does not fit {path}, which holds {array}"));
            if let Some(dtype) = &self.dtype {
                ensure!(layout.ty == *dtype, mismatch(format!("--dtype {dtype}")));
            }
            if let Some(Shape(shape)) = &self.shape {
                ensure!(*shape == layout.shape, mismatch(format!("--shape {}", shape_text(shape))));
            }
        }
        Ok(file)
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
    rel: Option<f64>,
    /// Keep every float within E × its own magnitude, or within --abs if that is given and is more
    #[arg(long, value_name = "E", value_parser = parse_bound, allow_hyphen_values = true)]
    #[arg(conflicts_with = "rel")]
    pointwise: Option<f64>,
    /// Take min and max from here, as in -2:35, so that several files share one bound
    #[arg(long, value_name = "MIN:MAX", value_parser = parse_range, allow_hyphen_values = true)]
    #[arg(requires = "rel", conflicts_with_all = ["abs", "pointwise"])]
    range: Option<(f64, f64)>,
    /// A value that marks missing data: it stays exact, and nothing else becomes it; repeat it for several
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    fill: Vec<f64>,
    #[arg(long, value_name = "NAME", default_value_t)]
    #[arg(help = one_of("From the fastest to the smallest", Coder::ALL))]
    coder: Coder,
}

impl CodecArgs {
    pub fn options(&self, PredictorChoice(predictor): &PredictorChoice) -> Result<Options> {
        let bound = Bound::new(self.abs, self.rel, self.pointwise);
        let options = Options::new(bound.map_err(|error| UsageError(error.to_string()))?)
            .with_coder(self.coder);
        let options = predictor.iter().cloned().fold(options, Options::with_predictor);
        let options = self.range.iter().fold(options, |it, &(min, max)| it.with_range(min, max));
        Ok(self.fill.iter().copied().fold(options, Options::with_fill))
    }
}

/// Gives back `options` if they suit `array`.
pub fn checked(options: Options, array: &NamedArray) -> Result<Options> {
    let descriptor = options.descriptor(&array.layout.ty, &[]);
    descriptor.map_err(|error| UsageError(format!("{}{error}", array.prefix())))?;
    Ok(options)
}

/// The help of a flag that takes one of `choices`.
pub fn one_of(meaning: &str, choices: &[impl ToString]) -> String {
    format!("{meaning}: {}", Vec::from_iter(choices.iter().map(ToString::to_string)).join(", "))
}

fn parse_type(name: &str) -> Result<StoredType> {
    let ty = Some(StoredType::named(name)).filter(|ty| !ty.is_foreign());
    ty.with_context(|| one_of("the types are", DType::ALL) + OTHER_TYPES)
}

fn parse_range(text: &str) -> Result<(f64, f64)> {
    let number = |text: &str| text.trim().parse().ok().filter(|end: &f64| end.is_finite());
    let range = text.split_once(':').and_then(|(min, max)| number(min).zip(number(max)));
    range.filter(|(min, max)| min <= max).context("a range is two rising numbers, as in -2:35")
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
