//! The workspace as Cargo sees it, and running commands in it.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// What `cargo metadata` reports.
#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    #[serde(rename = "target_directory")]
    pub target: PathBuf,
}

impl Workspace {
    pub fn load() -> Result<Self> {
        let json = stdout_of(&mut cargo("metadata --no-deps --format-version 1"))?;
        serde_json::from_str(&json).context("cannot read the output of cargo metadata")
    }
}

/// The Cargo that runs this task, with the words of `arguments`.
pub fn cargo(arguments: &str) -> Command {
    let mut command = tool(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.args(arguments.split_whitespace());
    command
}

/// A program that may run Cargo.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    // `cargo run` sets these variables to describe xtask itself. Some build scripts watch them, and
    // would run again each time a build by a task follows one by hand.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Shows a command and runs it, with its output on the terminal.
pub fn execute(command: &mut Command) -> Result<()> {
    eprintln!("$ {}", show(command));
    stdout_of(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command that must succeed, with its stderr on the terminal.
pub fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{}`", show(command)))?;
    ensure!(output.status.success(), "`{}` failed ({})", show(command), output.status);
    Ok(String::from_utf8(output.stdout)?)
}

fn show(command: &Command) -> String {
    let program = PathBuf::from(command.get_program());
    let words = program.file_name().into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
