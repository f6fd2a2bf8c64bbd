//! `cargo xtask precompile`: a bundle of cubins, for machines that have a driver but no NVRTC.

use std::path::{Path, PathBuf};

use anyhow::Result;
use warpfuse_codegen::array::bundled_specs;
use warpfuse_plan::WarpFusionSpec;
use warpfuse_runtime::{Arch, ArrayProgram, Bundle, DiskCache, default_bundle};

use crate::nvrtc;
use crate::workspace::Workspace;

/// Room for the default kernels of several architectures, a few times over.
const CACHE_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// The architectures, as in sm_80,sm_90.
    #[arg(long, value_delimiter = ',', required = true)]
    arch: Vec<Arch>,
    /// Specs to add to the default ones, as in f32/lorenzo1d/fast/8.
    #[arg(long, value_delimiter = ',')]
    spec: Vec<WarpFusionSpec>,
    /// The file to write [default: target/warpfuse.bundle]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let out = args.out.unwrap_or_else(|| workspace.target.join("warpfuse.bundle"));
    write_bundle(&workspace, &args.arch, &args.spec, &out)?;
    eprintln!("Set WARPFUSE_BUNDLE={}", out.display());
    Ok(())
}

/// Writes the default kernels and those of `more_specs` to `out`. The cubins are also kept under
/// the target folder, so a run that is interrupted or repeated compiles only what is missing.
pub fn write_bundle(
    workspace: &Workspace,
    architectures: &[Arch],
    more_specs: &[WarpFusionSpec],
    out: &Path,
) -> Result<()> {
    let cache = DiskCache::at(workspace.target.join("bundle-cache")).with_max_bytes(CACHE_BYTES);
    let builder = nvrtc::compiler_builder(workspace)?.disk_cache(Some(cache));
    let specs = bundled_specs(more_specs).into_iter();
    let programs = Vec::from_iter(specs.map(|spec| ArrayProgram { spec, external_policy: None }));
    let mut bundle = Bundle::new();
    for &arch in architectures {
        eprintln!("Compiling the kernels of {} specs for {arch}", programs.len());
        bundle.merge(default_bundle(&builder.clone().cross(arch)?, &programs)?);
    }
    eprintln!("Packing {} cubins into {}", bundle.binaries().len(), out.display());
    Ok(bundle.write(out)?)
}
