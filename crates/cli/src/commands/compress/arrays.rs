//! `warpfuse compress` of the arrays in a file.

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use warpfuse::{
    Bound, Device, Options,
    file::{self, Writer},
    with_element,
};

use super::{Args, report};
use crate::{
    args::{DeviceChoice, UsageError},
    array_file::{ArrayFile, FileKind, NamedArray},
    element::Number,
    output::Output,
    progress::progress_bar,
    report::Report,
};

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let (from, input) = (args.input.path(), args.input.open()?);
    let options = options_of_each(args, &input)?;
    let to = args.output_path()?;
    let mut output = Output::create(&to, args.force)?;
    let device = device.open()?;
    compress(&device, &input, options, &mut output)
        .with_context(|| format!("cannot compress {}", from.display()))?;
    Ok(report(&to, &device, input.contents.raw_len()?, output.commit()?))
}

fn options_of_each(args: &Args, input: &ArrayFile) -> Result<Vec<Options>> {
    let (contents, has_names) = (&input.contents, input.kind == FileKind::Safetensors);
    for rule in &args.bound_for {
        // A misspelt pattern would otherwise lose what it was meant to keep.
        let matches = |array: &NamedArray| has_names && rule.pattern.matches(&array.name);
        let fault = format!("--bound-for '{}' matches no tensor", rule.pattern);
        let error = UsageError(format!("{fault}; {}", contents.listing()));
        ensure!(contents.arrays.iter().any(matches), error);
    }
    let options_of = |array: &NamedArray| {
        if has_names && file::stays_exact(array.layout.dtype, &array.layout.shape) {
            return Ok(args.codec.exact_options(&args.predictor));
        }
        let rule = args.bound_for.iter().find(|rule| rule.pattern.matches(&array.name));
        let bound = rule.map_or(args.codec.bound(), |rule| rule.bound);
        args.codec.options(&args.predictor, bound, array)
    };
    contents.arrays.iter().map(options_of).collect()
}

fn compress(
    device: &Device,
    input: &ArrayFile,
    options: Vec<Options>,
    output: &mut Output,
) -> Result<()> {
    let mut writer = Writer::new(output)?;
    writer.attributes_mut().clone_from(&input.contents.attributes);
    let progress = progress_bar("compressing", input.contents.raw_len()?);
    for (array_idx, (array, options)) in input.contents.arrays.iter().zip(options).enumerate() {
        let job = Job { input, array_idx, array, progress: &progress };
        with_element!(array.layout.dtype, T => job.compress::<T>(device, options, &mut writer))
            .map_err(|error| array.blame(error))?;
    }
    writer.finish()?;
    Ok(())
}

/// One array of the input.
struct Job<'a> {
    input: &'a ArrayFile,
    array_idx: usize,
    array: &'a NamedArray,
    progress: &'a ProgressBar,
}

impl Job<'_> {
    fn compress<T: Number>(
        &self,
        device: &Device,
        options: Options,
        writer: &mut Writer<&mut Output>,
    ) -> Result<()> {
        let NamedArray { name, layout } = self.array;
        let (start, raw_len) = (self.progress.position(), layout.raw_len()?);
        // The writer reads the values once more to find their range.
        let finds_range = matches!((options.bound(), options.range()), (Bound::Relative(_), None));
        let source = |first, values: &mut [T]| {
            self.progress.inc(size_of_val(values) as u64 / if finds_range { 2 } else { 1 });
            self.input.read(self.array_idx, first, values)
        };
        let attributes =
            writer.write_array_with(device, name, &layout.shape, layout.order, &options, source)?;
        layout.annotate(attributes);
        self.progress.set_position(start + raw_len);
        Ok(())
    }
}
