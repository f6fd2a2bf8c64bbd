//! `cargo xtask codegen array`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use warpfuse_codegen::array::{Kernel, list_source, source};
use warpfuse_plan::WarpFusionSpec;
use warpfuse_runtime::Arch;

use super::Emit;

#[derive(clap::Args)]
pub struct Args {
    /// TYPE/PREDICTOR[/CODER[/ELEMS_PER_LANE]][/lossless|/pointwise|/integer], as in f32/lorenzo3d or f64/none/fast/8.
    spec: WarpFusionSpec,
    /// Show only this kernel. It may be repeated.
    #[arg(long, value_name = "NAME", value_parser = kernel_by_name())]
    kernel: Vec<Kernel>,
    /// Show the twins that take a list of arrays.
    #[arg(long)]
    list: bool,
    /// What to print.
    #[arg(long, default_value = "cuda")]
    emit: Emit,
    /// The target of `ptx` and `regs`.
    #[arg(long, default_value = "sm_90")]
    arch: Arch,
}

fn kernel_by_name() -> impl TypedValueParser<Value = Kernel> {
    PossibleValuesParser::new(Kernel::ALL.map(|kernel| kernel.to_string())).try_map(|name| {
        Kernel::ALL.into_iter().find(|kernel| kernel.to_string() == name).ok_or("no such kernel")
    })
}

pub fn show(args: &Args) -> Result<String> {
    let is_wanted = |kernel: &Kernel| args.kernel.is_empty() || args.kernel.contains(kernel);
    let served = Kernel::ALL.into_iter().filter(|kernel| kernel.serves(&args.spec));
    let kernels: Vec<_> = served.filter(is_wanted).collect();
    let source = if args.list { list_source } else { source };
    let show = |kernels| args.emit.show(&source(&args.spec, kernels, None)?, args.arch);
    match args.emit {
        Emit::Plan | Emit::Cuda | Emit::Headers | Emit::Ptx => show(&kernels),
        // The runtime compiles each kernel on its own, which can change its registers.
        Emit::Regs => kernels.chunks(1).map(show).collect(),
    }
}
