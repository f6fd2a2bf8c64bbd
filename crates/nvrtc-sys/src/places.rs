//! Where toolkits, conda and pip put NVRTC.
//!
//! Only absolute paths are searched: a library is code, and the working directory may be anyone's.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Reads an environment variable.
pub(crate) type Vars<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The absolute paths in a variable that holds one path or a list of them.
pub(crate) fn paths_in(vars: Vars<'_>, name: &str) -> Vec<PathBuf> {
    let list = vars(name).unwrap_or_default();
    env::split_paths(&list).filter(|path| path.is_absolute()).collect()
}

/// The library folders of a toolkit or conda environment at `root`.
pub(crate) fn toolkit_folders(root: &Path) -> Vec<PathBuf> {
    let targets = children(&root.join("targets"), "").into_iter().map(|dir| dir.join("lib"));
    [root.join("lib64"), root.join("lib")].into_iter().chain(targets).collect()
}

/// The package folders of every Python installation that the environment points to.
pub(crate) fn site_packages(vars: Vars<'_>) -> Vec<PathBuf> {
    let on_path = paths_in(vars, "PATH")
        .into_iter()
        .filter(|bin| bin.join("python3").exists())
        .filter_map(|bin| bin.parent().map(Path::to_owned));
    let per_user = paths_in(vars, "HOME").into_iter().map(|home| home.join(".local"));
    let prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONUSERBASE"]
        .into_iter()
        .flat_map(|name| paths_in(vars, name))
        .chain(on_path)
        .chain(per_user);
    let installed = prefixes.flat_map(|prefix| site_packages_under(&prefix));
    paths_in(vars, "PYTHONPATH").into_iter().chain(installed).collect()
}

/// The package folders of the Python installation at `prefix`.
pub(crate) fn site_packages_under(prefix: &Path) -> Vec<PathBuf> {
    children(&prefix.join("lib"), "python3")
        .into_iter()
        .flat_map(|python| [python.join("site-packages"), python.join("dist-packages")])
        .filter(|site| site.is_dir())
        .collect()
}

/// The library folders of NVIDIA's wheels: `cu13` and later, then CUDA 12's `cuda_nvrtc`.
pub(crate) fn wheel_folders(site: &Path) -> Vec<PathBuf> {
    let nvidia = site.join("nvidia");
    let mut packages = children(&nvidia, "cu");
    packages.retain(|package| number_after(package, "cu").is_some());
    packages.push(nvidia.join("cuda_nvrtc"));
    packages.into_iter().map(|package| package.join("lib")).collect()
}

/// The NVRTC libraries in `folder`, newest first, with an unversioned name last.
pub(crate) fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = children(folder, "libnvrtc.so");
    files.sort_by_key(|file| std::cmp::Reverse(major_in_name(file)));
    files
}

/// The major version that a library's file name states, as in `libnvrtc.so.12.9.86`.
pub(crate) fn major_in_name(file: &Path) -> Option<u32> {
    number_after(file, "libnvrtc.so.")
}

fn number_after(path: &Path, prefix: &str) -> Option<u32> {
    path.file_name()?.to_str()?.strip_prefix(prefix)?.split('.').next()?.parse().ok()
}

/// The entries of `folder` whose names start with `prefix`, in descending order of name.
fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}
