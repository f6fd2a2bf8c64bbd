//! `cargo xtask newest`: checks that the library and the command line build against the newest
//! dependencies that their manifests allow. A program that depends on warpfuse gets those, and so
//! does `cargo install` without `--locked`.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;

use crate::workspace::{Workspace, cargo, execute};

const SCOPE: &str = "-p warpfuse -p warpfuse-cli --features warpfuse/cudarc,warpfuse/cust";

#[derive(clap::Args)]
pub struct Args {
    /// Check the Vortex reader too, which needs libclang.
    #[arg(long)]
    vortex: bool,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    // Links to everything but the lock file make a second workspace, which Cargo resolves afresh.
    let unlocked = workspace.target.join("newest");
    if unlocked.exists() {
        fs::remove_dir_all(&unlocked)?;
    }
    fs::create_dir_all(&unlocked)?;
    for entry in fs::read_dir(&workspace.root)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if name != "Cargo.lock" && !workspace.target.starts_with(&path) {
            symlink(path, unlocked.join(name))?;
        }
    }

    let vortex = if args.vortex { "--features warpfuse-cli/vortex" } else { "" };
    let mut check = cargo(&format!("check {SCOPE} {vortex}"));
    check
        .current_dir(&unlocked)
        .env("CARGO_TARGET_DIR", &workspace.target)
        // With this set, cust's build script does not look for a CUDA toolkit.
        .env("DOCS_RS", "1");
    execute(&mut check)
}
