//! Prepares and fills the folders that tasks write.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

/// Creates `out` with empty `folders` in it. It refuses a folder that holds files, unless one of
/// them is the `marker` that an earlier call left there.
pub fn claim(out: &Path, marker: &str, folders: &[&str]) -> Result<()> {
    ensure!(
        out.join(marker).exists() || fs::read_dir(out).map_or(true, |mut d| d.next().is_none()),
        "{} holds files and is not from an earlier run of this task; choose another folder",
        out.display()
    );
    fs::create_dir_all(out)?;
    fs::write(out.join(marker), "")?;
    for folder in folders.iter().map(|name| out.join(name)) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder)?;
    }
    Ok(())
}

/// Copies what a folder holds into another, which is made if it is missing.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if path.is_dir() {
            copy_tree(&path, &to.join(name))?;
        } else {
            fs::copy(path, to.join(name))?;
        }
    }
    Ok(())
}

/// Copies the files of a folder, but not its folders.
pub fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
