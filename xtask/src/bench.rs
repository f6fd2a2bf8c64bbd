//! `cargo xtask bench`: a folder that measures warpfuse and its peers on a host with no Rust.
//!
//! ```text
//! warpfuse-bench  the program
//! lib/            the peers' libraries
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace::Workspace;
use crate::{folder, programs, wheel};

/// The benchmark declares this release's structs, which differ between major versions.
const NVCOMP_VERSION: &str = "6.0.0.12";
const NVCOMP_LIBRARY: &str = "nvidia/libnvcomp/lib64/libnvcomp.so.6";

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write: new, empty or one that this task wrote [default: target/bench]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The shared library of cuSZp 3, to measure that too.
    #[arg(long, value_name = "FILE")]
    cuszp: Option<PathBuf>,
    /// The shared library of FSZ 1, to measure that too.
    #[arg(long, value_name = "FILE")]
    fsz: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    let out = args.out.unwrap_or_else(|| workspace.target.join("bench"));
    let nvcomp = wheel::fetch(&workspace, "nvcomp", NVCOMP_VERSION)
        .context("cannot fetch nvCOMP, which needs Python's pip")?;
    let peers =
        [("nvcomp", Some(nvcomp.join(NVCOMP_LIBRARY))), ("cuszp", args.cuszp), ("fsz", args.fsz)];
    // They are read first, since they may lie in the folder that this replaces.
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let mut libraries = Vec::new();
    for (name, path) in peers {
        libraries.extend(path.as_deref().map(read).transpose()?.map(|bytes| (name, bytes)));
    }

    folder::claim(&out, ".warpfuse-bench", &["lib"])?;
    for (name, bytes) in libraries {
        fs::write(out.join(format!("lib/{name}.so")), bytes)?;
    }
    programs::build("--bin warpfuse-bench")?
        .iter()
        .try_for_each(|program| program.install(&out))?;
    eprintln!("Copy {} to a GPU host and start `warpfuse-bench DATA OUT` there", out.display());
    Ok(())
}
