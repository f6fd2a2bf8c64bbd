//! `cargo xtask lint`: rustfmt, clippy, rustdoc, ruff and mypy, with warnings denied.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::python::Environment;
use crate::workspace::{Workspace, cargo, execute};

/// The optional features of the `warpfuse` package. Each must build without the other.
const INTEROP_FEATURES: [&str; 2] = ["cudarc", "cust"];
const VORTEX_SCOPE: &str = "-p warpfuse-vortex -p warpfuse-cli --features vortex";

#[derive(clap::Args)]
pub struct Args {
    /// Check the Vortex reader too, which needs libclang.
    #[arg(long)]
    vortex: bool,
}

/// Runs every check even after one fails, so that one run shows all there is to fix.
pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let clippy = |scope: &str| cargo(&format!("clippy {scope} --all-targets -- -D warnings"));
    let rustdoc = |scope: &str| {
        let mut check = cargo(&format!("doc {scope} --lib --no-deps"));
        check.env("RUSTDOCFLAGS", "-D warnings");
        check
    };

    let mut checks = vec![cargo("fmt --all --check"), clippy(""), rustdoc("")];
    for feature in INTEROP_FEATURES {
        let mut check = clippy(&format!("-p warpfuse -p warpfuse-tests --features {feature}"));
        // With this set, cust's build script does not look for a CUDA toolkit.
        check.env("DOCS_RS", "1");
        checks.push(check);
    }
    checks.push(clippy("-p warpfuse-python"));
    checks.extend(fuzz_checks(&workspace)?);
    if args.vortex {
        checks.extend([clippy(VORTEX_SCOPE), rustdoc(VORTEX_SCOPE)]);
    }

    let mut outcomes: Vec<_> = checks.iter_mut().map(execute).collect();
    match python_checks(&workspace) {
        Ok(mut checks) => outcomes.extend(checks.iter_mut().map(execute)),
        Err(error) => outcomes.push(Err(error)),
    }

    let failures: Vec<_> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

/// `fuzz/` is a workspace of its own. It is checked with the versions that this one has locked.
fn fuzz_checks(workspace: &Workspace) -> Result<[Command; 2]> {
    let folder = workspace.root.join("fuzz");
    std::fs::copy(workspace.root.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(["fmt --check", "clippy --no-default-features -- -D warnings"].map(|arguments| {
        let mut check = cargo(arguments);
        check.current_dir(&folder).env("CARGO_TARGET_DIR", &workspace.target);
        check
    }))
}

fn python_checks(workspace: &Workspace) -> Result<[Command; 3]> {
    let environment = Environment::prepare(workspace)?;
    Ok([
        environment.module("ruff format --check --no-cache"),
        environment.module("ruff check --no-cache"),
        environment.module("mypy"),
    ])
}
