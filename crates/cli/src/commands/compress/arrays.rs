//! `warpfuse compress` of the arrays in a file.

use anyhow::{Context, Result};
use warpfuse::file::{Checkpoint, Writer};
use warpfuse::{Bound, Device, Options};
use warpfuse_formats::array::{ArrayFile, Contents, Format, NamedArray};

use super::{Args, report};
use crate::{
    args::{DeviceChoice, UsageError, checked},
    array_file::{ARRAYS, format_of, listing},
    output::Output,
    progress::progress_bar,
    report::Report,
};

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let (from, input) = (args.input.path(), args.input.open()?);
    let options = options_of_each(args, &input.contents)?;
    let to = args.output_path()?;
    let mut output = Output::create(&to, args.force)?;
    let device = device.open()?;
    compress(&device, &input, options, &mut output)
        .with_context(|| format!("cannot compress {}", from.display()))?;
    Ok(report(&to, &device, input.contents.raw_len()?, output.commit()?))
}

fn options_of_each(args: &Args, contents: &Contents) -> Result<Vec<Options>> {
    let has_names = format_of(args.input.path(), ARRAYS)? == Format::Safetensors;
    let names = contents.arrays.iter().filter(|_| has_names).map(|array| array.name.as_str());
    let options = args.codec.options(&args.predictor);
    let checkpoint = Checkpoint::new(options.clone(), &args.bound_for, names)
        .map_err(|error| UsageError(format!("--bound-for: {error}; {}", listing(contents))))?;
    let options_of = |NamedArray { name, layout }: &NamedArray| match has_names {
        true => checkpoint.options_for(name, layout.ty.dtype(), &layout.shape),
        false => options.clone(),
    };
    contents.arrays.iter().map(|array| checked(options_of(array), array)).collect()
}

fn compress(
    device: &Device,
    input: &ArrayFile,
    options: Vec<Options>,
    to: &mut Output,
) -> Result<()> {
    let mut writer = Writer::new(to)?;
    writer.attributes_mut().clone_from(&input.contents.attributes);
    let progress = progress_bar("compressing", input.contents.raw_len()?);
    for (array_idx, (array, options)) in input.contents.arrays.iter().zip(options).enumerate() {
        let end = progress.position() + array.layout.raw_len()?;
        // The writer reads the values once more to find their range.
        let finds_range = matches!((options.bound(), options.range()), (Bound::Relative(_), None));
        let source = |at, bytes: &mut [u8]| {
            progress.inc(bytes.len() as u64 / if finds_range { 2 } else { 1 });
            input.read(array_idx, at, bytes)
        };
        let written = writer.write_bytes_with(device, &array.name, &array.layout, &options, source);
        written.map_err(|error| array.blame(error.into()))?;
        progress.set_position(end);
    }
    writer.finish()?;
    Ok(())
}
