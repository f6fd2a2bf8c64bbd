//! Gives a task an NVRTC: the machine's, or NVIDIA's wheel under the target folder.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use warpfuse_nvrtc_sys::{Nvrtc, OVERRIDE_VAR, Search};

use crate::workspace::{Workspace, execute};

const PACKAGE: &str = "nvidia-cuda-nvrtc";
const VERSION: &str = "13.0.88";

pub fn find_or_fetch(workspace: &Workspace) -> Result<Nvrtc> {
    let overridden = env::var_os(OVERRIDE_VAR).is_some_and(|path| !path.is_empty());
    match Nvrtc::find(None) {
        Ok(nvrtc) => return Ok(nvrtc),
        Err(error) if overridden => return Err(error.into()),
        Err(_) => {}
    }
    let folder = workspace.target.join(format!("nvrtc-{VERSION}"));
    if !folder.exists() {
        fetch(&workspace.target, &folder).with_context(|| {
            format!(
                "found no NVRTC and cannot fetch it; install Python's pip, or set {OVERRIDE_VAR} \
                 to libnvrtc.so or its folder"
            )
        })?;
    }
    let found = Search::from_vars(|_| None).prefer_site_packages(&folder).load(None);
    found.with_context(|| format!("remove {} to fetch NVRTC again", folder.display()))
}

/// `folder` appears only once it is complete.
fn fetch(target: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    let partial = tempfile::tempdir_in(target)?;
    execute(
        Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .args([
                "--no-deps",
                "--only-binary=:all:",
                &format!("{PACKAGE}=={VERSION}"),
                "--target",
            ])
            .arg(partial.path()),
    )?;
    match fs::rename(partial.path(), folder) {
        // Another task fetched it meanwhile.
        Err(_) if folder.exists() => Ok(()),
        result => Ok(result?),
    }
}
