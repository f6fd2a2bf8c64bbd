//! Gives the tests a disassembler: the machine's, or NVIDIA's wheel under the target folder.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::wheel;
use crate::workspace::Workspace;

pub const OVERRIDE_VAR: &str = "WARPFUSE_NVDISASM";
const VERSION: &str = "13.5.76";

pub fn find_or_fetch(workspace: &Workspace) -> Result<PathBuf> {
    if let Some(path) = env::var_os(OVERRIDE_VAR).filter(|path| !path.is_empty()) {
        return Ok(path.into());
    }
    if Command::new("nvdisasm").arg("--version").output().is_ok() {
        return Ok("nvdisasm".into());
    }
    let folder = wheel::fetch(workspace, "nvdisasm", VERSION).with_context(|| {
        format!(
            "found no nvdisasm and cannot fetch it; install Python's pip, or set {OVERRIDE_VAR}"
        )
    })?;
    Ok(folder.join("nvidia/cu13/bin/nvdisasm"))
}
