//! `warpfuse compress`

mod arrays;
mod table;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use serde_json::json;
use warpfuse::file::{self, BoundRule, MAX_GROUP_ROWS};
use warpfuse::{Device, Predictor};

use crate::{
    args::{CodecArgs, DeviceChoice, InputArgs, MemoryLimit, PredictorChoice, UsageError, one_of},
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
    /// Another bound for the tensors that match, as in '*.bias=exact', 'w?=abs:0.01', 'emb*=rel:1e-4' or 'v*=pointwise:0.01'; repeat it, and the first match wins
    #[arg(long, value_name = "PATTERN=BOUND")]
    bound_for: Vec<BoundRule>,
    #[arg(long, value_name = "NAME", default_value = "auto")]
    #[arg(help = one_of("auto, which is chosen from a sample, or one of", Predictor::BUILT_IN))]
    predictor: PredictorChoice,
    /// The rows of each row group of a table; smaller groups let a reader skip more [default: 131072]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_GROUP_ROWS as u64))]
    row_group_rows: Option<usize>,
    #[command(flatten)]
    memory: MemoryLimit,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    let array_flags =
        [("--predictor", args.predictor.is_named()), ("--bound-for", !args.bound_for.is_empty())];
    match args.input.table_kind(&args.codec, &array_flags)? {
        Some(kind) => table::run(args, kind, device),
        None if args.row_group_rows.is_some() => {
            Err(UsageError("--row-group-rows is for tables, not arrays".into()).into())
        }
        None => arrays::run(args, device),
    }
}

impl Args {
    fn output_path(&self) -> Result<PathBuf> {
        let to = self.output.clone();
        let to = to.unwrap_or_else(|| self.input.path().with_added_extension("wf"));
        file::check_name(&to).map_err(|error| UsageError(error.to_string()))?;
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
