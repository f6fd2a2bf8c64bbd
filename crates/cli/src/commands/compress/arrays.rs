//! `warpfuse compress` of the arrays in a file.

use anyhow::{Context, Result};
use warpfuse::file::{Checkpoint, NewArray, Writer};
use warpfuse::{Device, Options};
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
    let options = args.codec.options(&args.predictor)?;
    let checkpoint = Checkpoint::new(options.clone(), &args.bound_for, names)
        .map_err(|error| UsageError(format!("--bound-for: {error}; {}", listing(contents))))?;
    let options_of = |NamedArray { name, layout }: &NamedArray| match has_names {
        true => checkpoint.options_for(name, &layout.ty, &layout.shape),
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
    let arrays =
        input.contents.arrays.iter().zip(options).enumerate().map(|(idx, (array, options))| {
            let read = move |at, bytes: &mut [u8]| input.read(idx, at, bytes);
            NewArray::with_source(&array.name, array.layout.clone(), options, read)
        });
    writer.write_arrays(device, &Vec::from_iter(arrays), |n_bytes| {
        progress.inc(n_bytes);
        Ok(())
    })?;
    writer.finish()?;
    Ok(())
}
