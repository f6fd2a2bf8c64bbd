//! `cargo xtask test`: every test and doctest that needs no GPU.

use std::ffi::OsString;

use anyhow::Result;
use warpfuse_nvrtc_sys::OVERRIDE_VAR;

use crate::workspace::{Workspace, cargo, execute};
use crate::{nvdisasm, nvrtc};

#[derive(clap::Args)]
pub struct Args {
    /// Write changed and new snapshots in place, where they would otherwise fail.
    #[arg(long)]
    accept_snapshots: bool,
    /// Passed to `cargo test`: a filter, or options such as `--test emulated`.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let nvrtc = nvrtc::find_or_fetch(&workspace)?;
    eprintln!("Using NVRTC {} from {}", nvrtc.version(), nvrtc.path().display());

    let mut command = cargo("test --no-fail-fast");
    command
        .args(args.cargo_args)
        .env("WARPFUSE_CACHE_DIR", workspace.target.join("kernel-cache"))
        .env(nvdisasm::OVERRIDE_VAR, nvdisasm::find_or_fetch(&workspace)?)
        .env("INSTA_UPDATE", if args.accept_snapshots { "always" } else { "new" })
        .env_remove("INSTA_FORCE_PASS");
    // A bare name came from the system loader, where the tests will find it too.
    if nvrtc.path().is_absolute() {
        command.env(OVERRIDE_VAR, nvrtc.path());
    }
    execute(&mut command)
}
