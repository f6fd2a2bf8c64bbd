//! `cargo xtask gpu-test`: a folder that runs the GPU tests on a host with no Rust.
//!
//! ```text
//! run.sh          runs what is below
//! bin/            the `gpu` test binary, the `warpfuse` command, and benchmarks to start by hand
//! examples/       the examples of the `warpfuse` package
//! c/prefix/       the C library, installed
//! c/examples/     its examples and
//! c/tests/        its tests, as sources for the host to build
//! tests/          the samples and the frozen archives
//! docs/           the manual, with README.md, for its examples that use PyTorch
//! python/wheel/   the Python package
//! python/tests/   its tests, of which those that need a GPU, PyTorch or JAX are run
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::folder::{self, copy_files, copy_tree};
use crate::install::install;
use crate::programs::{self, Program};
use crate::python::{Environment, build_wheel};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write: new, empty or one that this task wrote [default: target/gpu-test]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also build the tests and the example that use cust, which links against libcuda.
    #[arg(long)]
    cust: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let out = args.out.unwrap_or_else(|| workspace.target.join("gpu-test"));
    let folders = ["bin", "examples", "tests", "python/tests", "c", "docs"];
    folder::claim(&out, ".warpfuse-gpu-test", &folders)?;
    let features = if args.cust { "--features cust" } else { "" };
    let programs = programs::build(&format!("--test gpu --bin warpfuse --examples {features}"))?;
    build_wheel(&Environment::prepare(&workspace)?, "release", &[], &out.join("python/wheel"))?;
    install(&workspace, "release", &[], &out.join("c/prefix"))?;
    assemble(&workspace, &programs, &out)
        .with_context(|| format!("cannot write the folder {}", out.display()))?;
    eprintln!("Copy {} to a GPU host and start its run.sh", out.display());
    Ok(())
}

fn assemble(workspace: &Workspace, programs: &[Program], out: &Path) -> Result<()> {
    for program @ Program { target, .. } in programs {
        let is_example = target.kind == ["example"] && !target.name.ends_with("_bench");
        program.install(&out.join(if is_example { "examples" } else { "bin" }))?;
    }
    copy_files(&workspace.root.join("crates/python/tests"), &out.join("python/tests"))?;
    for folder in ["docs", "tests/frozen", "tests/samples"] {
        copy_tree(&workspace.root.join(folder), &out.join(folder))?;
    }
    fs::copy(workspace.root.join("README.md"), out.join("README.md"))?;
    for folder in ["examples", "tests"] {
        copy_tree(&workspace.root.join("crates/capi").join(folder), &out.join("c").join(folder))?;
    }
    // Nothing there links the static library, which would only make the folder larger.
    fs::remove_file(out.join("c/prefix/lib/libwarpfuse.a"))?;
    fs::copy(workspace.root.join("xtask/gpu-test.sh"), out.join("run.sh"))?;
    Ok(())
}
