//! `cargo xtask lint`: rustfmt, clippy and rustdoc, with warnings denied.

use anyhow::{Result, ensure};

use crate::workspace::{Workspace, cargo, execute};

/// The optional features of the `warpfuse` package. Each must build without the other.
const INTEROP_FEATURES: [&str; 2] = ["cudarc", "cust"];

/// Runs every check even after one fails, so that one run shows all there is to fix.
pub fn run() -> Result<()> {
    let workspace = Workspace::load()?;
    let clippy = |scope: &str| cargo(&format!("clippy {scope} --all-targets -- -D warnings"));

    let mut checks = vec![cargo("fmt --all --check"), clippy("--workspace")];
    for feature in INTEROP_FEATURES.iter().filter(|name| workspace.has_feature("warpfuse", name)) {
        let mut check = clippy(&format!("--package warpfuse --features {feature}"));
        // With this set, cust's build script does not look for a CUDA toolkit.
        check.env("DOCS_RS", "1");
        checks.push(check);
    }
    let mut rustdoc = cargo("doc --workspace --lib --no-deps");
    rustdoc.env("RUSTDOCFLAGS", "-D warnings");
    checks.push(rustdoc);

    let failures: Vec<_> = checks
        .iter_mut()
        .filter_map(|check| Some(format!("{:#}", execute(check).err()?)))
        .collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
