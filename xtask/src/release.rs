//! `cargo xtask release`: what users install. Each program and library carries the default kernels,
//! so its host needs only a driver.
//!
//! ```text
//! bin/warpfuse     the command
//! prefix/          the C library and the Fortran module, as `install` lays them out
//! wheel/           the Python package, with the HDF5 filter
//! warpfuse.bundle  the kernels that all of those carry, for Rust programs
//! ```

use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use warpfuse_runtime::Arch;

use crate::install::install;
use crate::precompile::write_bundle;
use crate::python::{Environment, build_wheel};
use crate::workspace::{Workspace, stdout_of};
use crate::{folder, programs};

/// Tells the build script of `warpfuse-runtime` which bundle to build in.
const EMBED_VAR: &str = "WARPFUSE_EMBED_BUNDLE";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write: new, empty or an earlier release.
    dir: PathBuf,
    /// The architectures to compile the kernels for.
    #[arg(long, value_delimiter = ',', default_value = "sm_80,sm_90,sm_100,sm_120")]
    arch: Vec<Arch>,
    /// The Cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,
}

pub fn run(args: Args) -> Result<()> {
    let (workspace, out) = (Workspace::load()?, path::absolute(args.dir)?);
    folder::claim(&out, ".warpfuse-release", &["bin", "prefix", "wheel"])?;
    // This comes before the slow steps, so that a machine without Python fails at once.
    let environment = Environment::prepare(&workspace)?;
    let kernels = out.join("warpfuse.bundle");
    write_bundle(&workspace, &args.arch, &[], &kernels)?;

    let (profile, variables) = (&args.profile, [(EMBED_VAR, kernels)]);
    let arguments = format!("-p warpfuse-cli --profile {profile}");
    for program in programs::build_with(&arguments, &variables)? {
        program.install(&out.join("bin"))?;
    }
    check_has_kernels(&out.join("bin/warpfuse"), &args.arch)?;
    install(&workspace, profile, &variables, &out.join("prefix"))?;
    build_wheel(&environment, profile, &variables, &out.join("wheel"))?;
    eprintln!("Wrote the release to {}", out.display());
    Ok(())
}

/// Asks the command what it carries. One without kernels would still work wherever there is NVRTC.
fn check_has_kernels(program: &Path, architectures: &[Arch]) -> Result<()> {
    let mut doctor = Command::new(program);
    doctor.args(["doctor", "--json", "--device", "cpu"]).env_remove("WARPFUSE_BUNDLE");
    let report: serde_json::Value = serde_json::from_str(&stdout_of(&mut doctor)?)?;
    for arch in architectures {
        let has_some = report["bundled"][arch.to_string()].is_u64();
        ensure!(has_some, "{} has no kernels for {arch}", program.display());
    }
    Ok(())
}
