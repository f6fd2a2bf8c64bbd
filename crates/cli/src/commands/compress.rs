//! `warpfuse compress`

mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use warpfuse::{Device, Options, file::Writer};

use crate::{
    args::{CodecArgs, DeviceChoice, InputArgs, PredictorChoice, UsageError},
    array_file::{ArrayReader, FileKind},
    element::with_element,
    output::Output,
    report::{Report, ratio, size_text},
    table_file::TableKind,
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
    let array_flags = [("--predictor", args.predictor.is_named())];
    if let Some(kind) = args.input.table_kind(&args.codec, &array_flags)? {
        return table::run(args, kind, device);
    }
    let (from, mut input) = (args.input.path(), args.input.open()?);
    let options = args.codec.options(&args.predictor, input.layout.dtype)?;
    let to = args.output_path()?;
    let mut output = Output::create(&to, from, args.force)?;
    let device = device.open()?;
    compress(&device, &mut input, &options, &mut output)
        .with_context(|| format!("cannot compress {}", from.display()))?;
    Ok(report(&to, &device, input.layout.raw_len()?, output.commit()?))
}

impl Args {
    fn output_path(&self) -> Result<PathBuf> {
        let to = self.output.clone();
        let to = to.unwrap_or_else(|| self.input.path().with_added_extension("wf"));
        if matches!(FileKind::of(&to), Ok(FileKind::Npy)) || TableKind::of(&to).is_some() {
            let (to, kind) = (to.display(), to.extension().unwrap_or_default().display());
            bail!(UsageError(format!("{to} would not be a .{kind} file; end it in .wf")));
        }
        Ok(to)
    }
}

fn report(to: &Path, device: &Device, raw_len: u64, file_len: u64) -> Report {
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
    report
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
