//! Compiles CUDA source into a host library, through a cache under Cargo's target folder.
//!
//! The key is the preprocessed text, so editing a header rebuilds only the kernels that include it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fmt, io};

use super::entries;

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../emulator/", $name)))),*]
    };
}

const SHIM: &[(&str, &str)] = files!["cuda.h", "entry.h", "ptx.cuh"];
const RUNTIME: &[(&str, &str)] = files!["runtime.h", "machine.h", "scheduler.cpp", "checks.cpp"];

const COMMON_FLAGS: &[&str] = &[
    "-std=c++17",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-strict-aliasing",
    "-fno-omit-frame-pointer",
];

/// `checks.cpp` implements what the sanitizers call.
const KERNEL_FLAGS: &[&str] = &[
    "-O1",
    "-g1",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fwrapv",
    "-fsanitize=thread,alignment,bounds,shift-exponent,integer-divide-by-zero",
    "-fno-sanitize-recover=all",
    "-Werror=return-type",
    "-D__global__=__attribute__((noinline))",
    "-D__launch_bounds__(...)=",
];

/// Why a module could not be built.
#[derive(thiserror::Error)]
pub enum BuildError {
    /// GCC could not be started.
    #[error("cannot run g++, which the kernel emulator needs: {0}")]
    NoCompiler(io::Error),
    /// GCC refused the source. This is its log.
    #[error("the kernel does not build for the emulator:\n{0}")]
    Compiler(String),
    /// The cache could not be read or written.
    #[error("cannot use the emulator's cache: {0}")]
    Cache(#[from] io::Error),
    /// The library was built but could not be loaded.
    #[error("cannot load the emulated module: {0}")]
    Load(#[from] libloading::Error),
}

/// Shows the log on its own lines, since tests meet this error through `unwrap`.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The path of the library for `source`, built now if it is not in the cache.
pub fn library(source: &str, headers: &[(&str, &str)], arch: u32) -> Result<PathBuf, BuildError> {
    let cache = cache_dir();
    fs::create_dir_all(&cache)?;
    let scratch = tempfile::tempdir_in(&cache)?;
    let dir = scratch.path();
    let kernel = [("kernel.cu", source)];
    for (name, text) in [warpfuse_kernels::HEADERS, headers, SHIM, RUNTIME, &kernel].concat() {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        fs::write(path, text)?;
    }

    let arch = format!("-D__CUDA_ARCH__={arch}");
    let preprocess = ["-E", "-xc++", "-I.", "-include", "cuda.h", "-include", "entry.h"];
    let mut unit = gcc(dir, &[&preprocess, &[&arch, "kernel.cu"]])?;
    unit += &entries::describe_all(&unit);

    let toolchain = (compiler_version(dir)?, COMMON_FLAGS, RUNTIME);
    let key = (toolchain, KERNEL_FLAGS, processor_flags(), &unit);
    cached(&cache, key, "so", || {
        let runtime = cached(&cache, toolchain, "o", || {
            gcc(dir, &[&["-O2", "-r", "scheduler.cpp", "checks.cpp", "-o", "runtime.o"]])?;
            Ok(dir.join("runtime.o"))
        })?;
        fs::write(dir.join("unit.cpp"), &unit)?;
        gcc(dir, &[KERNEL_FLAGS, processor_flags(), &["-c", "unit.cpp"]])?;
        let runtime = runtime.to_string_lossy();
        gcc(dir, &[&["-shared", "-Wl,-z,defs", "unit.o", &runtime, "-o", "module.so"]])?;
        Ok(dir.join("module.so"))
    })
}

/// The cache's file for `key`. Of the threads and processes that miss it, only one runs `make`.
fn cached(
    cache: &Path,
    key: impl Hash,
    extension: &str,
    make: impl FnOnce() -> Result<PathBuf, BuildError>,
) -> Result<PathBuf, BuildError> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let path = cache.join(format!("{:016x}.{extension}", hasher.finish()));
    let lock = File::create(path.with_extension("lock"))?;
    lock.lock()?;
    if !path.exists() {
        fs::rename(make()?, &path)?;
    }
    Ok(path)
}

/// Runs the compiler in `dir` and returns what it printed.
fn gcc(dir: &Path, arguments: &[&[&str]]) -> Result<String, BuildError> {
    let mut command = Command::new("g++");
    command.current_dir(dir).args(COMMON_FLAGS).args(arguments.concat());
    let output = command.output().map_err(BuildError::NoCompiler)?;
    if !output.status.success() {
        return Err(BuildError::Compiler(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn compiler_version(dir: &Path) -> Result<&'static str, BuildError> {
    static VERSION: OnceLock<String> = OnceLock::new();
    if let Some(version) = VERSION.get() {
        return Ok(version);
    }
    let version = gcc(dir, &[&["--version"]])?;
    Ok(VERSION.get_or_init(|| version))
}

/// Without these, each fused multiply-add and population count is a call into a library.
fn processor_flags() -> &'static [&'static str] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") && is_x86_feature_detected!("popcnt") {
        return &["-mfma", "-mpopcnt"];
    }
    &[]
}

/// Cargo tags its target folder, in which the running test lies unless it is a doctest.
fn cache_dir() -> PathBuf {
    let test = env::current_exe().unwrap_or_default();
    let target = test.ancestors().find(|dir| dir.join("CACHEDIR.TAG").exists());
    let usual = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../target"));
    target.unwrap_or(usual).join("emulator")
}
