//! `warpfuse compress`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;
use warpfuse::{Device, Options, file::Writer};

use crate::{
    args::{CodecArgs, DeviceChoice, InputArgs, PredictorChoice, UsageError},
    array_file::{ArrayReader, FileKind},
    element::with_element,
    output::Output,
    report::{Report, ratio, size_text},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The file to write [default: IN with .wf added]
    #[arg(short, long, value_name = "OUT.wf")]
    output: Option<PathBuf>,
    /// Replace the output if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    codec: CodecArgs,
    /// auto, none, lorenzo1d, lorenzo2d or lorenzo3d
    #[arg(long, value_name = "NAME", default_value = "auto")]
    predictor: PredictorChoice,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let (from, mut input) = (args.input.path(), args.input.open()?);
    let options = args.codec.options(&args.predictor, input.layout.dtype)?;
    let to = args.output.clone().unwrap_or_else(|| from.with_added_extension("wf"));
    if let Ok(FileKind::Npy) = FileKind::of(&to) {
        bail!(UsageError(format!("{} would not be a .npy file; end it in .wf", to.display())));
    }
    let mut output = Output::create(&to, from, args.force)?;
    let device = device.open()?;
    compress(&device, &mut input, &options, &mut output)
        .with_context(|| format!("cannot compress {}", from.display()))?;

    let (raw_len, file_len) = (input.layout.raw_len()?, output.commit()?);
    let ratio = ratio(raw_len, file_len);
    let mut report = Report::new(json!({
        "output": to.to_string_lossy(),
        "device": device.to_string(),
        "raw_bytes": raw_len,
        "file_bytes": file_len,
        "ratio": ratio,
    }));
    let (raw, file) = (size_text(raw_len), size_text(file_len));
    report.summary =
        Some(format!("{}: {raw} to {file}, ratio {ratio:.2}, on {device}", to.display()));
    Ok(report)
}

fn compress(
    device: &Device,
    input: &mut ArrayReader,
    options: &Options,
    output: &mut Output,
) -> Result<()> {
    let layout = input.layout.clone();
    let mut writer = Writer::new(output)?;
    with_element!(layout.dtype, T => {
        let source = |first, values: &mut [T]| input.read(first, values);
        Ok(writer.write_array_with(device, "", &layout.shape, layout.order, options, source)?)
    })?;
    writer.finish()?;
    Ok(())
}
