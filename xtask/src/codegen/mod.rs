//! `cargo xtask codegen`: shows what the code generator makes of a spec, a column or a tile copy.

mod array;
mod column;
mod copy;

use std::io::{self, ErrorKind, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use warpfuse_runtime::{Arch, Binary};

use crate::{nvrtc, workspace::Workspace};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    subject: Option<Subject>,
    #[command(flatten)]
    array: Option<array::Args>,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// An array codec's CUDA, PTX or register use. The word `array` may be left out.
    Array(array::Args),
    /// A column's plans, and the CUDA and register use of their kernels.
    Column(column::Args),
    /// A tile copy's variant, why each other declined, its partition and its CUDA.
    Copy(copy::Args),
}

pub fn run(args: Args) -> Result<()> {
    let text = match args.subject.or(args.array.map(Subject::Array)) {
        Some(Subject::Array(args)) => array::show(&args)?,
        Some(Subject::Column(args)) => column::show(&args)?,
        Some(Subject::Copy(args)) => copy::show(&args)?,
        None => unreachable!("clap requires a subcommand or a spec"),
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

/// The PTX that NVRTC makes of a source.
fn ptx(text: &str, headers: &[(&str, &str)], arch: Arch) -> Result<String> {
    let binary = build(text, headers, Arch::compute(arch.capability()))?;
    Ok(binary.ptx().context("NVRTC gave no PTX")?.to_owned())
}

/// A line for each kernel of a source, with its registers, stack and spills.
fn registers(text: &str, headers: &[(&str, &str)], arch: Arch) -> Result<String> {
    let machine = if arch.is_ptx() { Arch::sm(arch.capability()) } else { arch };
    Ok(build(text, headers, machine)?
        .kernels()
        .iter()
        .map(|kernel| format!("{kernel}\n"))
        .collect())
}

fn build(text: &str, headers: &[(&str, &str)], target: Arch) -> Result<Arc<Binary>> {
    Ok(nvrtc::cross_compiler(&Workspace::load()?, target)?.build(text, headers, &[])?)
}
