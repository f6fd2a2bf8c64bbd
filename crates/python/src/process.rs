//! The devices of this process, each started when it is first needed.
//!
//! A forked child may inherit locks that are held. So it starts afresh, and never touches or frees
//! what its parent had.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use warpfuse::Device;
use warpfuse::cuda::{Compiler, CompilerBuilder, Context, Gpu};

use crate::error::Result;

/// Locked only under the GIL, which `os.fork` holds, so a child never finds it locked.
static CURRENT: Mutex<Option<&'static Process>> = Mutex::new(None);

#[derive(Default)]
pub struct Process {
    /// Where this interpreter's packages are, and so perhaps NVRTC. The first has priority.
    site_packages: Vec<PathBuf>,
    gpus: Mutex<BTreeMap<usize, &'static Gpu>>,
    auto: OnceLock<Device>,
    /// The user has been told that `auto` could not use its GPU.
    pub has_warned: AtomicBool,
}

/// Called on import, and in the child after a fork.
#[pyfunction]
pub fn start_process(site_packages: Vec<PathBuf>) {
    *lock(&CURRENT) = Some(Box::leak(Box::new(Process { site_packages, ..Process::default() })));
}

impl Process {
    pub fn current(_gil: Python<'_>) -> Result<&'static Self> {
        Ok(lock(&CURRENT).ok_or_else(|| PyRuntimeError::new_err("warpfuse is not imported"))?)
    }

    /// The GPU `ordinal`. The first call is slow, so the GIL should not be held.
    pub fn gpu(&self, ordinal: usize) -> Result<&'static Gpu> {
        let mut gpus = lock(&self.gpus);
        if let Some(gpu) = gpus.get(&ordinal) {
            return Ok(gpu);
        }
        let compiler = self.compiler().for_context(&Context::new(ordinal)?)?;
        let gpu = Gpu::with_compiler(compiler)?;
        Ok(gpus.entry(ordinal).or_insert(Box::leak(Box::new(gpu))))
    }

    /// Gives back most of the device memory that a file's call took, since no other library can use
    /// it.
    pub fn trim_pools(&self) {
        const KEPT_BYTES: usize = 100 << 20;
        let gpus = Vec::from_iter(lock(&self.gpus).values().copied());
        gpus.into_iter().for_each(|gpu| _ = gpu.pool().trim(KEPT_BYTES));
    }

    /// The one `auto` device of this process. It starts its GPU itself, when it needs one.
    pub fn auto(&self) -> &Device {
        self.auto.get_or_init(|| Device::auto_with(self.compiler()))
    }

    fn compiler(&self) -> CompilerBuilder {
        self.site_packages.iter().rfold(Compiler::builder(), CompilerBuilder::site_packages)
    }
}

/// No lock here guards a half-made change, so a panic does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
