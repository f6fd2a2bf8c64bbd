//! Measures warpfuse and other GPU compressors side by side. `cargo xtask bench` builds it, and
//! `docs/benchmarks.md` gives the method.
//!
//! The program starts itself again as a *worker* for each [family](codec::Family) of codecs, so one
//! that crashes or hangs costs only its own results.

mod codec;
mod input;
mod job;
mod kernels;
mod record;
mod rig;
mod supervisor;
mod worker;

use std::env;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use clap::{Parser, ValueEnum};
use warpfuse::cuda::Context;

use crate::codec::Family;
use crate::record::Record;
use crate::supervisor::Limits;

/// Measures warpfuse and other GPU compressors on every field, table and model in a folder.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Args {
    /// The folder that holds .npy fields, .parquet tables and .safetensors weights, at any depth.
    data: PathBuf,
    /// The file of results to write, with one JSON object on each line.
    out: PathBuf,
    #[command(flatten)]
    plan: job::Plan,
    /// The value that marks missing data, in the fields that have it.
    #[arg(long, value_name = "VALUE")]
    fill: Option<f64>,
    /// What to measure [default: warpfuse, and each peer whose library is in lib/]
    #[arg(long, value_delimiter = ',', value_name = "FAMILY,…")]
    only: Vec<Family>,
    /// The seconds that each family may spend on measuring.
    #[arg(long, default_value_t = 120, value_name = "SECONDS")]
    time_limit: u32,
    /// The seconds after which one setting on one input counts as hung.
    #[arg(long, default_value_t = 10, value_name = "SECONDS")]
    hang_limit: u32,
    #[arg(long, hide = true)]
    worker: Option<Family>,
    #[arg(long, hide = true, default_value_t = 0)]
    first_job: usize,
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(args: &Args) -> Result<()> {
    let inputs = input::load_folder(&args.data, args.fill)?;
    let jobs = args.plan.jobs(&inputs)?;
    if let Some(family) = args.worker {
        return worker::run(family, &jobs, args.first_job);
    }
    // This also keeps the driver started from one worker to the next.
    ensure!(Context::device_count()? > 0, "there is no GPU");

    let name = args.out.display();
    let mut out = File::create_new(&args.out).with_context(|| format!("cannot create {name}"))?;
    let mut is_complete = true;
    for family in families(&args.only)? {
        is_complete &= measure(args, family, &mut out)?;
    }
    ensure!(is_complete, "{name} lacks some results, or warpfuse decoded wrong values");
    Ok(())
}

fn families(only: &[Family]) -> Result<Vec<Family>> {
    if !only.is_empty() {
        return Ok(only.to_vec());
    }
    let mut present = Vec::new();
    for &family in Family::value_variants() {
        if family.library()?.is_none_or(|path| path.exists()) {
            present.push(family);
        }
    }
    Ok(present)
}

/// Writes each result of `family` as it comes. Gives whether it reached the last job, with no
/// fault of ours.
fn measure(args: &Args, family: Family, out: &mut File) -> Result<bool> {
    let (program, start) = (env::current_exe()?, Instant::now());
    let worker = |first_job: usize| {
        let mut command = Command::new(&program);
        command.arg(format!("--worker={family}")).arg(format!("--first-job={first_job}"));
        command.args(env::args_os().skip(1));
        command
    };
    let limits = Limits {
        total: Duration::from_secs(args.time_limit.into()),
        trial: Duration::from_secs(args.hang_limit.into()),
    };
    let (mut n_results, mut is_sound) = (0, true);
    let outcome = supervisor::run(worker, limits, |record: &Record| {
        if let Some(fault) = record.fault(family == Family::Warpfuse) {
            eprintln!("{record}: {fault}");
            is_sound &= family != Family::Warpfuse;
        }
        n_results += 1;
        Ok(out.write_all((serde_json::to_string(record)? + "\n").as_bytes())?)
    });
    eprintln!("{family}: {n_results} results in {:.1?}", start.elapsed());
    Ok(outcome.inspect_err(|error| eprintln!("{family}: {error:#}")).is_ok() && is_sound)
}
