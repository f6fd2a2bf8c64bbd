//! `warpfuse verify`

mod arrays;
mod table;

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    archive::Archive,
    args::{DeviceChoice, MemoryLimit, Selection},
    report::{Report, ratio},
    table_file::open_vortex,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The file that was compressed; a raw one takes its type and shape from IN.wf
    original: PathBuf,
    /// The compressed file, or a .vortex file
    #[arg(value_name = "IN.wf")]
    input: PathBuf,
    /// Check only this tensor; repeat it for several
    #[arg(long, value_name = "NAME")]
    tensor: Vec<String>,
    /// Draw a slice of the original, the decoded values and the error, side by side
    #[arg(long, value_name = "OUT.png")]
    plot: Option<PathBuf>,
    /// Draw this part, as in 5,:,100:200 [default: the middle plane]
    #[arg(long, value_name = "BOX", requires = "plot", allow_hyphen_values = true)]
    slice: Option<Selection>,
    /// Replace the picture if it exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    memory: MemoryLimit,
}

pub fn run(args: &Args, device: DeviceChoice) -> Result<Report> {
    if let Some(table) = open_vortex(&args.input)? {
        return table::run(args, &*table, None, device);
    }
    let mut archive = Archive::open(&args.input)?;
    if !archive.is_table() {
        return arrays::run(args, archive, device);
    }
    let (file_len, table) = (archive.len, archive.only_table()?);
    let ratio = ratio(table.info().raw_len(), file_len);
    table::run(args, &table, Some(ratio), device)
}
