//! `cargo xtask test`: every test and doctest that needs no GPU.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use warpfuse_nvrtc_sys::OVERRIDE_VAR;

use crate::workspace::{Workspace, cargo, execute};
use crate::{nvdisasm, nvrtc, python};

/// The default members and the Vortex reader. Cargo rebuilds dependencies whenever the selection of
/// packages changes, so every command of a run selects the same ones.
const VORTEX_SCOPE: &str = "--workspace --exclude warpfuse-python";

#[derive(clap::Args)]
pub struct Args {
    /// Test the Vortex reader too, which needs libclang.
    #[arg(long)]
    vortex: bool,
    /// Write changed and new snapshots in place, where they would otherwise fail.
    #[arg(long)]
    accept_snapshots: bool,
    /// Passed to `cargo test`: a filter, or options such as `--test emulated`. With any,
    /// the tests of Python and of the command line's `vortex` feature are left out.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let variables = kernel_variables(&workspace)?;

    let scope = if args.vortex { VORTEX_SCOPE } else { "" };
    let mut command = cargo(&format!("test {scope} --no-fail-fast"));
    command
        .args(&args.cargo_args)
        .envs(variables.iter().cloned())
        .env(nvdisasm::OVERRIDE_VAR, nvdisasm::find_or_fetch(&workspace)?)
        .env("INSTA_UPDATE", if args.accept_snapshots { "always" } else { "new" })
        .env_remove("INSTA_FORCE_PASS");
    execute(&mut command)?;

    if !args.cargo_args.is_empty() {
        return Ok(());
    }
    if args.vortex {
        let with_feature =
            format!("test {scope} --features vortex --test cli -- vortex:: manual::");
        execute(&mut cargo(&with_feature))?;
    }
    python::test(&workspace, scope, &variables, python::Args::default())
}

/// The environment variables that give tests an NVRTC, and a kernel cache that is not the user's.
pub fn kernel_variables(workspace: &Workspace) -> Result<Vec<(&'static str, PathBuf)>> {
    let nvrtc = nvrtc::find_or_fetch(workspace)?;
    eprintln!("Using NVRTC {} from {}", nvrtc.version(), nvrtc.path().display());
    let mut variables = vec![("WARPFUSE_CACHE_DIR", workspace.target.join("kernel-cache"))];
    // A bare name came from the system loader, where the tests will find it too.
    if nvrtc.path().is_absolute() {
        variables.push((OVERRIDE_VAR, nvrtc.path().into()));
    }
    Ok(variables)
}
