//! The compiler, its caches and bundles. These tests need NVRTC, but no driver.
//!
//! The memory cache belongs to the process, so a test that counts misses has kernel names of its
//! own, and one that needs a cold start runs a child [`process`].

#![cfg(target_os = "linux")]

mod bundle;
mod cache;
mod cross;
mod disk;
mod process;

use warpfuse_runtime::{Arch, Compiler};

const SM_80: Arch = Arch::sm(80);
const SM_90: Arch = Arch::sm(90);

/// A cross-compiler that leaves the user's cache alone.
fn compiler(target: Arch) -> Compiler {
    Compiler::builder().disk_cache(None).cross(target).unwrap()
}

/// The source of a kernel called `name`.
fn kernel(name: &str) -> String {
    format!(r#"extern "C" __global__ void {name}(float* x) {{ x[0] = x[0] * x[1] + x[2]; }}"#)
}

/// Bundle hits, memory hits, disk hits and misses.
fn counts(compiler: &Compiler) -> [u64; 4] {
    let stats = compiler.stats();
    [stats.bundle_hits, stats.memory_hits, stats.disk_hits, stats.misses]
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
