//! The commands. Each has a module with its arguments and its `run`.

mod bench;
mod cache;
mod compress;
mod decompress;
mod doctor;
mod info;
mod query;
mod verify;

use anyhow::Result;
use clap::Subcommand;

use crate::{args::DeviceChoice, report::Report};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compress arrays (.npy, .safetensors, raw) or a table (.parquet, .arrow, .vortex) into a .wf file
    Compress(compress::Args),
    /// Turn a .wf file back into its arrays or table
    Decompress(decompress::Args),
    /// Show the shape, bound, encodings and sizes of what a .wf file holds
    Info(info::Args),
    /// Measure a .wf file's error against its original, and fail if the bound is broken
    Verify(verify::Args),
    /// Time compression and decompression of an array or a table that is already on the device
    Bench(bench::Args),
    /// Filter a table in a .wf file, and count, add up or find the extremes of what is left
    Query(query::Args),
    /// List or clear the compiled kernels on disk
    #[command(subcommand)]
    Cache(cache::Action),
    /// Show the driver, GPUs, NVRTC and cache that were found, and how to get what was not
    Doctor,
}

impl Command {
    pub fn run(self, device: DeviceChoice) -> Result<Report> {
        match self {
            Self::Compress(args) => compress::run(&args, device),
            Self::Decompress(args) => decompress::run(&args, device),
            Self::Info(args) => info::run(&args),
            Self::Verify(args) => verify::run(&args, device),
            Self::Bench(args) => bench::run(&args, device),
            Self::Query(args) => query::run(&args, device),
            Self::Cache(action) => cache::run(action),
            Self::Doctor => Ok(doctor::run(device)),
        }
    }
}
