//! `cargo xtask precompile`: a bundle of cubins, for machines that have a driver but no NVRTC.

use std::path::PathBuf;

use anyhow::Result;
use warpfuse_codegen::array::bundled_specs;
use warpfuse_plan::WarpFusionSpec;
use warpfuse_runtime::{Arch, ArrayProgram, Bundle, ColumnLauncher};

use crate::nvrtc;
use crate::workspace::Workspace;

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
    let mut bundle = Bundle::new();
    for arch in args.arch {
        let compiler = nvrtc::cross_compiler(&workspace, arch)?;
        eprintln!("Compiling the column interpreter for {arch}");
        bundle.merge(ColumnLauncher::precompile(&compiler)?);
        for spec in bundled_specs(&args.spec) {
            eprintln!("Compiling {spec} for {arch}");
            bundle.merge(ArrayProgram { spec, external_policy: None }.precompile(&compiler)?);
        }
    }
    let out = args.out.unwrap_or_else(|| workspace.target.join("warpfuse.bundle"));
    bundle.write(&out)?;
    eprintln!("Wrote {} cubins. Set WARPFUSE_BUNDLE={}", bundle.binaries().len(), out.display());
    Ok(())
}
