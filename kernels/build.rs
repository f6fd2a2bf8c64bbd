//! Lists the headers in `include`, so that adding one touches no other file.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=include");
    let root = env::current_dir()?.join("include");
    let mut entries = String::new();
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "cuh") {
            let name = path.strip_prefix(&root).map_err(io::Error::other)?;
            let name = name.to_string_lossy().replace('\\', "/");
            entries += &format!("({name:?}, include_str!({path:?})),");
        }
    }
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&out).join("headers.rs"), format!("&[{entries}]"))
}
