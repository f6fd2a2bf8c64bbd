//! `cargo xtask python`: builds a debug wheel, and tests it in a virtual environment.

use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::test::kernel_variables;
use crate::workspace::{Workspace, cargo, execute, tool};

const PACKAGE: &str = "crates/python";
const REQUIREMENTS: &str = "crates/python/requirements-dev.txt";

#[derive(Default, clap::Args)]
pub struct Args {
    /// Passed to pytest, as in `-k zarr`.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pytest_args: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let workspace = Workspace::load()?;
    test(&workspace, "", &kernel_variables(&workspace)?, args)
}

/// `scope` selects the packages that the command line is built with.
pub fn test(
    workspace: &Workspace,
    scope: &str,
    variables: &[(&str, PathBuf)],
    args: Args,
) -> Result<()> {
    let environment = Environment::prepare(workspace)?;
    let wheel = build_wheel(&environment, "dev", &[], &workspace.target.join("python/wheel"))?;
    execute(environment.module("pip install --quiet --no-deps --force-reinstall").arg(&wheel))?;
    // This builds the command line as its own tests do, so after those it does nothing.
    execute(&mut cargo(&format!("test {scope} --quiet --no-run --test cli")))?;

    let mut pytest = environment.module("pytest -p no:cacheprovider");
    pytest
        .args(args.pytest_args)
        .current_dir(workspace.root.join(PACKAGE))
        .envs(variables.iter().cloned())
        .env("WARPFUSE_TEST_CLI", workspace.target.join("debug/warpfuse"))
        .env("WARPFUSE_TEST_WHEEL", wheel);
    execute(&mut pytest)
}

/// Builds the wheel with a Cargo profile and the environment `variables`, into a `folder` that then
/// holds nothing else.
pub fn build_wheel(
    environment: &Environment,
    profile: &str,
    variables: &[(&str, PathBuf)],
    folder: &Path,
) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    // The package's own backend adds the HDF5 plugin to what maturin builds.
    let mut pip = environment.module("pip wheel --no-deps --no-build-isolation");
    pip.arg(format!("--config-settings=build-args=--strip --auditwheel skip --profile {profile}"));
    pip.arg("--wheel-dir").arg(path::absolute(folder)?).envs(variables.iter().cloned());
    execute(pip.arg(environment.workspace.root.join(PACKAGE)))?;
    Ok(fs::read_dir(folder)?.next().context("pip made no wheel")??.path())
}

/// A virtual environment under the target folder, with all that the tests and the linters need.
pub struct Environment<'a> {
    workspace: &'a Workspace,
    folder: PathBuf,
}

impl<'a> Environment<'a> {
    /// Makes it, unless it was completed with the present requirements.
    pub fn prepare(workspace: &'a Workspace) -> Result<Self> {
        let environment = Self { workspace, folder: workspace.target.join("python/venv") };
        let wanted = fs::read(workspace.root.join(REQUIREMENTS))?;
        let record = environment.folder.join("requirements.txt");
        let has_python = environment.folder.join("bin/python").exists();
        if !(has_python && fs::read(&record).is_ok_and(|installed| installed == wanted)) {
            environment.install().context("this needs Python 3.11 or later, with venv and pip")?;
            fs::write(record, wanted)?;
        }
        Ok(environment)
    }

    /// `python -m` in the workspace's root, with the words of `arguments`.
    pub fn module(&self, arguments: &str) -> Command {
        let mut command = tool(self.folder.join("bin/python"));
        command
            .arg("-m")
            .args(arguments.split_whitespace())
            .current_dir(&self.workspace.root)
            .env_remove("PYTHONPATH")
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .env("MYPY_CACHE_DIR", self.folder.join("mypy-cache"));
        command
    }

    fn install(&self) -> Result<()> {
        execute(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&self.folder))?;
        let mut pip = self.module("pip install --quiet --no-compile --only-binary=:all:");
        execute(pip.args(["--requirement", REQUIREMENTS]))
    }
}
