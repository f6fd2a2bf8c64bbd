//! `cargo xtask codegen`: shows what the code generator makes of a spec, a column or a tile copy.

mod array;
mod column;
mod copy;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result, bail};
use warpfuse_codegen::array::Source;
use warpfuse_runtime::Arch;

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Emit {
    /// A column's jobs, their stages, and any limit that its tree exceeds.
    Plan,
    /// The generated source, without its headers.
    Cuda,
    /// The headers that are generated for it.
    Headers,
    /// What NVRTC makes of it.
    Ptx,
    /// Each kernel's registers, stack and spills.
    Regs,
}

impl Emit {
    /// What this shows of one source.
    fn show(self, source: &Source, arch: Arch) -> Result<String> {
        let build = |target| -> Result<_> {
            let compiler = nvrtc::compiler_builder(&Workspace::load()?)?.cross(target)?;
            Ok(compiler.build(&source.text, &source.headers, &[])?)
        };
        let (ptx, machine) = (Arch::compute(arch.capability()), Arch::sm(arch.capability()));
        match self {
            Self::Plan => bail!("only a column has a plan"),
            Self::Cuda => Ok(source.text.clone()),
            Self::Headers => {
                let generated =
                    source.headers.iter().filter(|(_, text)| text.starts_with("// Generated"));
                Ok(generated.map(|(name, text)| format!("// {name}\n{text}\n")).collect())
            }
            Self::Ptx => Ok(build(ptx)?.ptx().context("NVRTC gave no PTX")?.to_owned()),
            Self::Regs => {
                let kernels = build(if arch.is_ptx() { machine } else { arch })?.kernels();
                Ok(kernels.iter().map(|kernel| format!("{kernel}\n")).collect())
            }
        }
    }
}
