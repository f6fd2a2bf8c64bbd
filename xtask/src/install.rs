//! `cargo xtask install`: the C library and the Fortran module, under a prefix that can be moved.
//!
//! ```text
//! include/warpfuse.h
//! include/warpfuse.F90, include/warpfuse/    the Fortran module's source
//! lib/libwarpfuse.so, lib/libwarpfuse.a
//! lib/pkgconfig/, lib/cmake/warpfuse/
//! ```

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::folder::copy_tree;
use crate::workspace::{Workspace, cargo, execute, stdout_of};

/// The name that the library's build script records in it.
const SONAME: &str = "libwarpfuse.so.0";
/// Each file of `crates/capi/package`, and its folder under `lib`.
const PACKAGE_FILES: [(&str, &str); 3] = [
    ("warpfuse.pc", "pkgconfig"),
    ("warpfuse-config.cmake", "cmake/warpfuse"),
    ("warpfuse-config-version.cmake", "cmake/warpfuse"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to install under, such as ~/.local.
    prefix: PathBuf,
    /// The Cargo profile to build with.
    #[arg(long, default_value = "release")]
    profile: String,
}

pub fn run(args: Args) -> Result<()> {
    install(&Workspace::load()?, &args.profile, &[], &args.prefix)?;
    eprintln!("Installed warpfuse under {}", args.prefix.display());
    Ok(())
}

/// Builds with a Cargo profile and the environment `variables`.
pub fn install(
    workspace: &Workspace,
    profile: &str,
    variables: &[(&str, PathBuf)],
    prefix: &Path,
) -> Result<()> {
    let mut build = cargo("build -p warpfuse-capi --profile");
    execute(build.arg(profile).envs(variables.iter().cloned()))?;
    let built = workspace.target.join(match profile {
        "dev" | "test" => "debug",
        "bench" => "release",
        other => other,
    });
    assemble(&workspace.root.join("crates/capi"), &built, prefix)
        .with_context(|| format!("cannot install under {}", prefix.display()))
}

fn assemble(sources: &Path, built: &Path, prefix: &Path) -> Result<()> {
    let lib = prefix.join("lib");
    for folder in ["include", "fortran"] {
        copy_tree(&sources.join(folder), &prefix.join("include"))?;
    }
    for (name, folder) in PACKAGE_FILES {
        let text = fs::read_to_string(sources.join("package").join(name))?;
        fs::create_dir_all(lib.join(folder))?;
        fs::write(
            lib.join(folder).join(name),
            text.replace("@VERSION@", env!("CARGO_PKG_VERSION")),
        )?;
    }

    // The libraries are renamed into place, which leaves an old one whole for programs that are
    // running.
    let staging = tempfile::tempdir_in(&lib)?;
    let staged = |name: &str| staging.path().join(name);
    let shared = built.join("libwarpfuse_capi.so");
    stdout_of(Command::new("objcopy").arg("--strip-debug").arg(shared).arg(staged(SONAME)))?;
    symlink(SONAME, staged("libwarpfuse.so"))?;
    seal(&built.join("libwarpfuse_capi.a"), &staged(SONAME), &staged("libwarpfuse.a"))?;
    for name in [SONAME, "libwarpfuse.so", "libwarpfuse.a"] {
        fs::rename(staged(name), lib.join(name))?;
    }
    Ok(())
}

/// Makes a static library that has only the symbols which the shared one exports.
///
/// Rust's archive exports all of its standard library and of every dependency, which would clash
/// with any other Rust library in a program. So its objects are linked into one, whose other
/// symbols are made local.
fn seal(archive: &Path, shared: &Path, sealed: &Path) -> Result<()> {
    let listing = ["--dynamic", "--defined-only", "--format=just-symbols"];
    let exports = stdout_of(Command::new("nm").args(listing).arg(shared))?;
    let for_each =
        |option: &str| Vec::from_iter(exports.lines().map(|it| format!("{option}={it}")));
    let object = sealed.with_file_name("warpfuse.o");
    let mut link = Command::new("ld");
    link.args(["--relocatable", "--gc-sections", "--force-group-allocation", "--strip-debug"]);
    stdout_of(link.args(for_each("--require-defined")).arg(archive).arg("-o").arg(&object))?;
    let mut hide = Command::new("objcopy");
    // The standard library's objects come with bitcode, which a linker's plugin would try to read.
    hide.args(["--remove-section=.llvmbc", "--remove-section=.llvmcmd"]);
    stdout_of(hide.args(for_each("--keep-global-symbol")).arg(&object))?;
    stdout_of(Command::new("ar").arg("crsD").arg(sealed).arg(object)).map(drop)
}
