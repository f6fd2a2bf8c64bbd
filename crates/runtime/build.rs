//! Chooses the bundle that the library carries: the file in `WARPFUSE_EMBED_BUNDLE`, or else none.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const VAR: &str = "WARPFUSE_EMBED_BUNDLE";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed={VAR}");
    let empty = Path::new(&env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?).join("empty");
    fs::write(&empty, [])?;
    let bundle = env::var_os(VAR).filter(|path| !path.is_empty()).map_or(empty, PathBuf::from);
    if !(bundle.is_absolute() && bundle.is_file()) {
        println!("cargo::error={VAR} must be the absolute path of a bundle, not {bundle:?}");
    }
    println!("cargo::rustc-env=EMBEDDED_BUNDLE={}", bundle.display());
    Ok(())
}
