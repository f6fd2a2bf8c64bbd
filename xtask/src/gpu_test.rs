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
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::workspace::{Workspace, cargo, stdout_of};

/// Marks a folder as a bundle, whose contents the next build may replace.
const MARKER: &str = ".warpfuse-gpu-test";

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
    ensure!(
        out.join(MARKER).exists() || fs::read_dir(&out).map_or(true, |mut d| d.next().is_none()),
        "{} holds files and is not an earlier bundle; choose another --out",
        out.display()
    );
    let programs = build(args.cust)?;
    assemble(&workspace, &programs, &out)
        .with_context(|| format!("cannot write the bundle {}", out.display()))?;
    eprintln!("Copy {} to a GPU host and start its run.sh", out.display());
    Ok(())
}

/// A message of Cargo's that announces an executable.
#[derive(Deserialize)]
struct Program {
    target: Target,
    executable: PathBuf,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

fn build(cust: bool) -> Result<Vec<Program>> {
    let mut command = cargo(
        "build --release --message-format json-render-diagnostics \
         -p warpfuse-tests --test gpu -p warpfuse-cli --bin warpfuse -p warpfuse --examples",
    );
    command.args(["--features", if cust { "cudarc,cust" } else { "cudarc" }]);
    let messages = stdout_of(&mut command)?;
    Ok(messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

fn assemble(workspace: &Workspace, programs: &[Program], out: &Path) -> Result<()> {
    fs::create_dir_all(out)?;
    fs::write(out.join(MARKER), "")?;
    for folder in ["bin", "examples", "tests/samples"].map(|name| out.join(name)) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder)?;
    }

    // Stripping the copies, and not through the profile, keeps ordinary release builds fresh.
    for Program { target, executable } in programs {
        let is_example = target.kind == ["example"] && !target.name.ends_with("_bench");
        let folder = if is_example { "examples" } else { "bin" };
        let copy = out.join(folder).join(&target.name);
        stdout_of(Command::new("strip").arg(executable).arg("-o").arg(copy))?;
    }
    for sample in fs::read_dir(workspace.root.join("tests/samples"))? {
        let sample = sample?;
        fs::copy(sample.path(), out.join("tests/samples").join(sample.file_name()))?;
    }
    fs::copy(workspace.root.join("xtask/gpu-test.sh"), out.join("run.sh"))?;
    Ok(())
}
