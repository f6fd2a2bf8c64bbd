//! Fetches NVIDIA's wheels into the target folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::workspace::{Workspace, execute};

/// Installs the wheel of `tool` unless that was done before, and returns its folder, which appears
/// only once it is complete.
pub fn fetch(workspace: &Workspace, tool: &str, version: &str) -> Result<PathBuf> {
    let folder = workspace.target.join(format!("{tool}-{version}"));
    if folder.exists() {
        return Ok(folder);
    }
    let package = match tool {
        "nvcomp" => "nvidia-libnvcomp-cu13".into(),
        _ => format!("nvidia-cuda-{tool}"),
    };
    fs::create_dir_all(&workspace.target)?;
    let partial = tempfile::tempdir_in(&workspace.target)?;
    execute(
        Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .args(["--no-deps", "--only-binary=:all:", &format!("{package}=={version}")])
            .arg("--target")
            .arg(partial.path()),
    )?;
    match fs::rename(partial.path(), &folder) {
        // If the folder exists, another task fetched it meanwhile.
        Err(error) if !folder.exists() => Err(error.into()),
        _ => Ok(folder),
    }
}
