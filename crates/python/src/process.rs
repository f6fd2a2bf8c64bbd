//! The threads and devices of this process, each started when it is first needed.
//!
//! A forked child inherits neither threads nor a usable driver, and perhaps locks that are held. So
//! it starts afresh, and never touches or frees what its parent had.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use pyo3::{exceptions::PyRuntimeError, prelude::*};
use rayon::{ThreadPool, ThreadPoolBuilder};
use warpfuse::Device;
use warpfuse::cuda::{Compiler, CompilerBuilder, Context};

use crate::error::Result;
use crate::gpu::Gpu;

/// Locked only under the GIL, which `os.fork` holds, so a child never finds it locked.
static CURRENT: Mutex<Option<&'static Process>> = Mutex::new(None);

#[derive(Default)]
pub struct Process {
    /// Where this interpreter's packages are, and so perhaps NVRTC. The first has priority.
    site_packages: Vec<PathBuf>,
    /// An ancestor started the driver, which cannot then be used.
    is_barred_from_cuda: bool,
    has_started_cuda: AtomicBool,
    threads: OnceLock<ThreadPool>,
    gpus: Mutex<BTreeMap<usize, &'static Gpu>>,
    auto: OnceLock<Device>,
}

/// Called on import, and in the child after a fork.
#[pyfunction]
pub fn start_process(site_packages: Vec<PathBuf>) {
    let mut current = lock(&CURRENT);
    let is_barred_from_cuda =
        current.is_some_and(|old| old.is_barred_from_cuda || old.has_started_cuda.load(Relaxed));
    let process = Process { site_packages, is_barred_from_cuda, ..Process::default() };
    *current = Some(Box::leak(Box::new(process)));
}

impl Process {
    pub fn current(_gil: Python<'_>) -> Result<&'static Self> {
        Ok(lock(&CURRENT).ok_or_else(|| PyRuntimeError::new_err("warpfuse is not imported"))?)
    }

    /// The pool for work on the CPU. Rayon's global one would have no threads after a fork.
    pub fn threads(&self) -> Result<&ThreadPool> {
        if let Some(threads) = self.threads.get() {
            return Ok(threads);
        }
        let threads = ThreadPoolBuilder::new().thread_name(|idx| format!("warpfuse-{idx}")).build();
        let threads = threads.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(self.threads.get_or_init(|| threads))
    }

    /// The GPU `ordinal`. The first call is slow, so the GIL should not be held.
    pub fn gpu(&self, ordinal: usize) -> Result<&'static Gpu> {
        let mut gpus = lock(&self.gpus);
        if let Some(gpu) = gpus.get(&ordinal) {
            return Ok(gpu);
        }
        if self.is_barred_from_cuda {
            let message = "a forked process cannot use CUDA once its parent has; start processes \
                           with the 'spawn' method";
            return Err(PyRuntimeError::new_err(message).into());
        }
        self.has_started_cuda.store(true, Relaxed);
        let compiler = self.compiler().for_context(&Context::new(ordinal)?)?;
        let gpu = Gpu::new(warpfuse::cuda::Gpu::with_compiler(compiler)?);
        Ok(gpus.entry(ordinal).or_insert(Box::leak(Box::new(gpu))))
    }

    /// The first GPU if it can be used, and otherwise the CPU. The flag is set for the one call
    /// that finds a GPU and cannot use it.
    pub fn auto(&self) -> (Device, bool) {
        let mut fell_back = false;
        let device = self.auto.get_or_init(|| {
            if self.is_barred_from_cuda || !Context::device_count().is_ok_and(|count| count > 0) {
                return Device::cpu();
            }
            self.has_started_cuda.store(true, Relaxed);
            let device = Device::auto_with(self.compiler());
            fell_back = device.gpu().is_none();
            device
        });
        (device.clone(), fell_back)
    }

    fn compiler(&self) -> CompilerBuilder {
        self.site_packages.iter().rfold(Compiler::builder(), CompilerBuilder::site_packages)
    }
}

/// No lock here guards a half-made change, so a panic does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
