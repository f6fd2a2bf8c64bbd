//! `cargo xtask gpu-test`: a folder that runs the GPU tests on a host with no Rust.
//!
//! ```text
//! run.sh          runs what is below
//! bin/            the `gpu` test binary, the `warpfuse` command, and benchmarks to start by hand
//! examples/       the examples of the `warpfuse` package
//! tests/samples/
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::bundle::{self, Program};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write: new, empty or an earlier bundle [default: target/gpu-test]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also build the tests and the example that use cust, which links against libcuda.
    #[arg(long)]
    cust: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let out = args.out.unwrap_or_else(|| workspace.target.join("gpu-test"));
    bundle::claim(&out, ".warpfuse-gpu-test", &["bin", "examples", "tests/samples"])?;
    let features = if args.cust { "--features cust" } else { "" };
    let programs = bundle::build(&format!("--test gpu --bin warpfuse --examples {features}"))?;
    assemble(&workspace, &programs, &out)
        .with_context(|| format!("cannot write the bundle {}", out.display()))?;
    eprintln!("Copy {} to a GPU host and start its run.sh", out.display());
    Ok(())
}

fn assemble(workspace: &Workspace, programs: &[Program], out: &Path) -> Result<()> {
    for program @ Program { target, .. } in programs {
        let is_example = target.kind == ["example"] && !target.name.ends_with("_bench");
        program.install(&out.join(if is_example { "examples" } else { "bin" }))?;
    }
    for sample in fs::read_dir(workspace.root.join("tests/samples"))? {
        let sample = sample?;
        fs::copy(sample.path(), out.join("tests/samples").join(sample.file_name()))?;
    }
    fs::copy(workspace.root.join("xtask/gpu-test.sh"), out.join("run.sh"))?;
    Ok(())
}
