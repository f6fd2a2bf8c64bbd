//! `cargo xtask codegen column`.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result};
use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel};
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Pass, Schedule};
use warpfuse_runtime::Arch;

use crate::nvrtc;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// A tree in text form, as in 'for:u32[5000](reference=7, bitpacked:u32(width=6))'.
    tree: Tree<Range<u64>>,
    /// Show the interpreter instead of the specialised kernels.
    #[arg(long)]
    interpreter: bool,
    /// What to print.
    #[arg(long, value_delimiter = ',', default_value = "plan,cuda,regs")]
    emit: Vec<Emit>,
    /// The target of `ptx` and `regs`.
    #[arg(long, default_value = "sm_90")]
    arch: Arch,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// The jobs, their stages, and any limit that the tree exceeds.
    Plan,
    /// The generated source, without its headers.
    Cuda,
    /// What NVRTC makes of it.
    Ptx,
    /// Each kernel's registers, stack and spills.
    Regs,
}

pub fn show(args: &Args) -> Result<String> {
    let (schedule, fallbacks) = Schedule::preview(&args.tree)?;
    let executor = if args.interpreter { Executor::Interpreter } else { Executor::Specialised };
    let call = Call::new(&schedule, executor, Geometry::default())?;
    let kernels: BTreeSet<_> = call.launches(Pass::Decode).map(|launch| &launch.kernel).collect();

    let build = |kernel: &Kernel, arch| {
        let (compiler, source) =
            (nvrtc::cross_compiler(&Workspace::load()?, arch)?, kernel.source());
        anyhow::Ok(compiler.build(&source.text, &source.headers, &[])?)
    };
    let ptx = |kernel: &Kernel| {
        let binary = build(kernel, Arch::compute(args.arch.capability()))?;
        Ok(binary.ptx().context("NVRTC gave no PTX")?.to_owned())
    };
    let registers = |kernel: &Kernel| {
        let report = build(kernel, Arch::sm(args.arch.capability()))?.kernel(&kernel.entry());
        Ok(format!("{}\n", report.context("ptxas did not report on the kernel")?))
    };
    let sections = args.emit.iter().map(|emit| match emit {
        Emit::Plan => {
            let notes: String = fallbacks.iter().map(|note| format!("note: {note}\n")).collect();
            Ok(format!("{schedule}{notes}"))
        }
        Emit::Cuda => Ok(kernels.iter().map(|kernel| kernel.source().text).collect()),
        Emit::Ptx => kernels.iter().copied().map(ptx).collect(),
        Emit::Regs => kernels.iter().copied().map(registers).collect(),
    });
    Ok(sections.collect::<Result<Vec<String>>>()?.join("\n"))
}
