//! `cargo xtask vortex`: lints and tests the Vortex reader, which the default build leaves out.

use anyhow::Result;

use crate::workspace::{cargo, execute};

/// Every command selects the same, so that Vortex's many crates are checked and built once.
const SELECTION: &str = "-p warpfuse-vortex -p warpfuse-cli --features vortex";

pub fn run() -> Result<()> {
    let command = |verb: &str, rest: &str| cargo(&format!("{verb} {SELECTION} {rest}"));
    execute(&mut command("clippy", "--all-targets -- -D warnings"))?;
    execute(command("doc", "--lib --no-deps").env("RUSTDOCFLAGS", "-D warnings"))?;
    ["--lib --test files", "--doc", "--test cli -- vortex:: manual::"]
        .into_iter()
        .try_for_each(|targets| execute(&mut command("test", targets)))
}
