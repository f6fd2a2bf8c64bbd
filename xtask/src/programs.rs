//! Builds programs with Cargo, and copies them without their symbols.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::workspace::{cargo, stdout_of};

/// A message of Cargo's that announces an executable.
#[derive(Deserialize)]
pub struct Program {
    pub target: Target,
    executable: PathBuf,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

impl Program {
    /// Copies the program into `folder`, stripped. Stripping through the Cargo profile instead
    /// would make the next ordinary release build start again.
    pub fn install(&self, folder: &Path) -> Result<()> {
        let copy = folder.join(&self.target.name);
        stdout_of(Command::new("strip").arg(&self.executable).arg("-o").arg(copy)).map(drop)
    }
}

/// Runs `cargo build` with `arguments` and the environment `variables`, and gives the
/// programs that it made.
pub fn build_with(arguments: &str, variables: &[(&str, PathBuf)]) -> Result<Vec<Program>> {
    let mut command = cargo("build --message-format json-render-diagnostics");
    command.args(arguments.split_whitespace()).envs(variables.iter().cloned());
    let messages = stdout_of(&mut command)?;
    Ok(messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

/// Builds the targets that `arguments` name. Every task selects the same packages, so that all
/// share one build of their dependencies.
pub fn build(arguments: &str) -> Result<Vec<Program>> {
    let scope = "--features cudarc -p warpfuse -p warpfuse-bench -p warpfuse-cli -p warpfuse-tests";
    build_with(&format!("--release {scope} {arguments}"), &[])
}
