//! `cargo xtask codegen array`.

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use warpfuse_codegen::array::{Kernel, source};
use warpfuse_plan::WarpFusionSpec;
use warpfuse_runtime::{Arch, Compiler};

use crate::nvrtc;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// TYPE/PREDICTOR[/CODER[/ELEMS_PER_LANE]], as in f32/lorenzo3d or f64/none/fast/8.
    spec: WarpFusionSpec,
    /// Show only this kernel. It may be repeated.
    #[arg(long, value_name = "NAME", value_parser = kernel_by_name())]
    kernel: Vec<Kernel>,
    /// What to print.
    #[arg(long, default_value = "cuda")]
    emit: Emit,
    /// The target of `ptx` and `regs`.
    #[arg(long, default_value = "sm_90")]
    arch: Arch,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// The generated source, without its headers.
    Cuda,
    /// What NVRTC makes of it.
    Ptx,
    /// Each kernel's registers, stack and spills.
    Regs,
}

fn kernel_by_name() -> impl TypedValueParser<Value = Kernel> {
    PossibleValuesParser::new(Kernel::ALL.map(|kernel| kernel.to_string())).try_map(|name| {
        Kernel::ALL.into_iter().find(|kernel| kernel.to_string() == name).ok_or("no such kernel")
    })
}

pub fn show(args: &Args) -> Result<String> {
    let is_wanted = |kernel: &Kernel| args.kernel.is_empty() || args.kernel.contains(kernel);
    let kernels: Vec<_> = Kernel::ALL.into_iter().filter(is_wanted).collect();
    let all_in_one = source(&args.spec, &kernels, None)?;
    match args.emit {
        Emit::Cuda => Ok(all_in_one.text),
        Emit::Ptx => {
            let compiler =
                nvrtc::cross_compiler(&Workspace::load()?, Arch::compute(args.arch.capability()))?;
            let binary = compiler.build(&all_in_one.text, &all_in_one.headers, &[])?;
            Ok(binary.ptx().context("NVRTC gave no PTX")?.to_owned())
        }
        Emit::Regs => {
            let machine = Arch::sm(args.arch.capability());
            let compiler = nvrtc::cross_compiler(
                &Workspace::load()?,
                if args.arch.is_ptx() { machine } else { args.arch },
            )?;
            kernels.iter().map(|&kernel| resources(&compiler, &args.spec, kernel)).collect()
        }
    }
}

/// Compiles the kernel on its own, as the runtime does.
fn resources(compiler: &Compiler, spec: &WarpFusionSpec, kernel: Kernel) -> Result<String> {
    let source = source(spec, &[kernel], None)?;
    let report = compiler.build(&source.text, &source.headers, &[])?.kernel(&kernel.entry());
    Ok(format!("{}\n", report.with_context(|| format!("ptxas did not report on {kernel}"))?))
}
