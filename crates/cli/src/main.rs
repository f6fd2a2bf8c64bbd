//! The `warpfuse` command line: files in, files out. `docs/command-line.md` is its manual.

#![forbid(unsafe_code)]

mod archive;
mod args;
mod array_file;
mod commands;
mod input;
mod output;
mod plot;
mod progress;
mod report;
mod table_file;
mod table_report;
mod terminal;
mod usage;

use std::{
    env,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, bail};
use clap::Parser;
use tracing::level_filters::LevelFilter;

use crate::{
    args::{DeviceChoice, MemoryLimit, UsageError},
    commands::Command,
};

/// Compresses numeric data on NVIDIA GPUs, or on the CPU, with an error bound that always holds.
#[derive(Debug, Parser)]
#[command(name = "warpfuse", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// auto, prefer-cuda, cpu, cuda or cuda:N; every device writes the same bytes
    #[arg(long, global = true, default_value = "auto", display_order = 100)]
    device: DeviceChoice,
    /// Print the result as one JSON object
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

fn main() -> ExitCode {
    let cli = terminal::parse_arguments();
    log_to_stderr();
    let Err(error) = run(cli) else { return ExitCode::SUCCESS };
    terminal::print_error(&error);
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

fn run(cli: Cli) -> Result<()> {
    let report = cli.command.run(cli.device);
    // A change to an input voids a result, and is the true cause of an error.
    input::check_all()?;
    let report = report.map_err(MemoryLimit::advise).map_err(|error| blame(cli.device, error))?;
    let to: &mut dyn Write =
        if output::took_stdout() { &mut io::stderr() } else { &mut io::stdout() };
    match if cli.json { report.print_json(to) } else { report.print_text(to) } {
        // A reader such as `head` may leave once it has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        printed => printed?,
    }
    match report.failure {
        Some(failure) => bail!(failure),
        None => Ok(()),
    }
}

/// Points to `warpfuse doctor` if the error is that the driver or the GPU is missing.
fn blame(device: DeviceChoice, error: anyhow::Error) -> anyhow::Error {
    use warpfuse::{Error::Cuda, cuda::Error::NoDevice, cuda::Error::NoDriver};

    if let Some(Cuda(NoDriver { .. } | NoDevice { .. })) = error.downcast_ref() {
        return error.context(format!("cannot use {device} (see `warpfuse doctor`)"));
    }
    error
}

fn log_to_stderr() {
    let level = env::var("WARPFUSE_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .with_writer(|| terminal::Log)
        .with_target(false)
        .without_time()
        .init();
}
