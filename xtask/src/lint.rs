//! `cargo xtask lint`: rustfmt, clippy, rustdoc, ruff and mypy, with warnings denied.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{Workspace, cargo, execute};

/// The optional features of the `warpfuse` package. Each must build without the other.
const INTEROP_FEATURES: [&str; 2] = ["cudarc", "cust"];

/// The linters are pinned, so that a new release cannot fail old code. mypy reads the others' types.
const PYTHON_PACKAGES: [&str; 4] = ["ruff==0.17.8", "mypy==2.5.0", "numpy", "matplotlib"];
const PYTHON_SOURCES: &str = "benches";

/// Runs every check even after one fails, so that one run shows all there is to fix.
pub fn run() -> Result<()> {
    let workspace = Workspace::load()?;
    let clippy = |scope: &str| cargo(&format!("clippy {scope} --all-targets -- -D warnings"));

    let mut checks = vec![cargo("fmt --all --check"), clippy("")];
    for feature in INTEROP_FEATURES {
        let mut check = clippy(&format!("-p warpfuse -p warpfuse-tests --features {feature}"));
        // With this set, cust's build script does not look for a CUDA toolkit.
        check.env("DOCS_RS", "1");
        checks.push(check);
    }
    let mut rustdoc = cargo("doc --lib --no-deps");
    rustdoc.env("RUSTDOCFLAGS", "-D warnings");
    checks.push(rustdoc);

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

/// Installs the Python linters under the target folder, unless they are there already.
fn python_checks(workspace: &Workspace) -> Result<[Command; 3]> {
    let tools = workspace.target.join("python").join(PYTHON_PACKAGES.join("_").replace("==", "-"));
    let python = |arguments: &str| {
        let mut command = Command::new("python3");
        command.arg("-m").args(arguments.split_whitespace()).current_dir(&workspace.root);
        command
    };
    if !tools.exists() {
        let mut pip = python("pip install --quiet --disable-pip-version-check --only-binary=:all:");
        execute(pip.args(PYTHON_PACKAGES).arg("--target").arg(&tools))
            .context("cannot install ruff and mypy, which needs Python 3.10 or later and pip")?;
    }
    let checks = [
        "ruff format --check --no-cache --line-length=100",
        "ruff check --no-cache --line-length=100",
        "mypy --strict",
    ];
    Ok(checks.map(|arguments| {
        let mut check = python(&format!("{arguments} {PYTHON_SOURCES}"));
        check.env("PYTHONPATH", &tools).env("MYPY_CACHE_DIR", tools.join("cache"));
        check
    }))
}
