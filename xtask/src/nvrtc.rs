//! Gives a task an NVRTC: the machine's, or NVIDIA's wheel under the target folder.

use std::env;

use anyhow::{Context, Result};
use warpfuse_nvrtc_sys::{Nvrtc, OVERRIDE_VAR, Search};
use warpfuse_runtime::{Compiler, CompilerBuilder};

use crate::wheel;
use crate::workspace::Workspace;

const VERSION: &str = "13.0.88";

pub fn find_or_fetch(workspace: &Workspace) -> Result<Nvrtc> {
    let overridden = env::var_os(OVERRIDE_VAR).is_some_and(|path| !path.is_empty());
    match Nvrtc::find(None) {
        Ok(nvrtc) => return Ok(nvrtc),
        Err(error) if overridden => return Err(error.into()),
        Err(_) => {}
    }
    let folder = wheel::fetch(workspace, "nvrtc", VERSION).with_context(|| {
        format!(
            "found no NVRTC and cannot fetch it; install Python's pip, or set {OVERRIDE_VAR} to \
             libnvrtc.so or its folder"
        )
    })?;
    let found = Search::from_vars(|_| None).prefer_site_packages(&folder).load(None);
    found.with_context(|| format!("remove {} to fetch NVRTC again", folder.display()))
}

/// The settings of a compiler on that NVRTC, which leaves the user's cache and bundles alone.
pub fn compiler_builder(workspace: &Workspace) -> Result<CompilerBuilder> {
    let nvrtc = find_or_fetch(workspace)?;
    let mut builder = Compiler::builder().disk_cache(None).without_bundles();
    // A bare name came from the system loader, where the compiler will find it too.
    if nvrtc.path().is_absolute() {
        builder = builder.nvrtc_path(nvrtc.path());
    }
    Ok(builder)
}
