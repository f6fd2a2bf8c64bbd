//! `cargo xtask codegen column`.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use warpfuse_codegen::column::{Call, Executor, Geometry};
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Pass, Schedule};
use warpfuse_runtime::Arch;

use super::Emit;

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

pub fn show(args: &Args) -> Result<String> {
    let (schedule, fallbacks) = Schedule::preview(&args.tree)?;
    let executor = if args.interpreter { Executor::Interpreter } else { Executor::Specialised };
    let call = Call::new(&schedule, executor, Geometry::default())?;
    let kernels: BTreeSet<_> = call.launches(Pass::Decode).map(|launch| &launch.kernel).collect();
    let sections = args.emit.iter().map(|emit| match emit {
        Emit::Plan => {
            let notes: String = fallbacks.iter().map(|note| format!("note: {note}\n")).collect();
            Ok(format!("{schedule}{notes}"))
        }
        Emit::Cuda | Emit::Headers | Emit::Ptx | Emit::Regs => {
            kernels.iter().map(|kernel| emit.show(&kernel.source(), args.arch)).collect()
        }
    });
    Ok(sections.collect::<Result<Vec<String>>>()?.join("\n"))
}
