//! The commands that the README and the manual show.

use std::path::{Path, PathBuf};
use std::{fs, os::unix::fs::symlink};

use crate::checkpoints::model_file;
use crate::sandbox::{Outcome, Sandbox};

/// The `warpfuse` commands in a page's `sh` blocks, in order.
fn commands(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = blocks.flat_map(str::lines);
    lines.filter(|line| line.starts_with("warpfuse ")).map(String::from).collect()
}

#[test]
fn every_command_works() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut n_commands = 0;
    let is_built = |page: &PathBuf| cfg!(feature = "vortex") || !page.ends_with("vortex.md");
    for page in docs.filter(is_built).chain([root.join("README.md")]) {
        let sandbox = Sandbox::with("model.safetensors", &model_file());
        for folder in ["crates", "tests"] {
            symlink(root.join(folder), sandbox.path(folder)).unwrap();
        }
        for command in commands(&page) {
            // With no GPU, such a command fails, but not for its usage.
            let status = i32::from(command.contains("--device cuda"));
            let script = command.replacen("warpfuse", "\"$0\"", 1);
            let mut shell = sandbox.program("sh");
            Outcome::of(shell.args(["-c", &script, env!("CARGO_BIN_EXE_warpfuse")]), status);
            n_commands += 1;
        }
    }
    assert!(n_commands > 10);
}
