//! A built module, and launches of its kernels.

use std::path::PathBuf;

use bytemuck::Zeroable;
use libloading::Library;

use super::{BuildError, Fault, buffer, build, entries, ffi};

/// The most that any supported GPU gives a CTA.
const MAX_SHARED_BYTES: u32 = 227 << 10;

/// CUDA source, compiled for the host. Threads may launch its kernels side by side.
pub struct Module {
    library: Library,
    launch: ffi::LaunchFn,
    path: PathBuf,
}

/// The geometry and the schedule of a launch. The same launch always runs in the same order.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// CTAs in the launch.
    pub n_ctas: u32,
    /// Threads in a CTA.
    pub n_threads: u32,
    /// Dynamic shared memory for each CTA. It starts as garbage.
    pub shared_bytes: u32,
    /// How many CTAs run interleaved. When one ends, the launch's next takes its place.
    pub resident_ctas: u32,
    /// Decides the order in which CTAs, warps and lanes run.
    pub seed: u64,
}

impl Launch {
    /// A launch with no shared memory, four resident CTAs and seed 0.
    pub fn new(n_ctas: u32, n_threads: u32) -> Self {
        Self { n_ctas, n_threads, shared_bytes: 0, resident_ctas: 4, seed: 0 }
    }
}

impl Module {
    /// Builds `source` for sm_90. It may include the project's headers and `extra_headers`, which
    /// are pairs of a name and a text.
    pub fn build(source: &str, extra_headers: &[(&str, &str)]) -> Result<Self, BuildError> {
        Self::build_for_arch(source, extra_headers, 900)
    }

    /// Builds `source` with `__CUDA_ARCH__` defined as `arch`.
    pub fn build_for_arch(
        source: &str,
        extra_headers: &[(&str, &str)],
        arch: u32,
    ) -> Result<Self, BuildError> {
        let path = build::library(source, extra_headers, arch)?;
        // SAFETY: the library is our runtime and device code, which has no initialisers.
        let library = unsafe { Library::new(&path) }?;
        // SAFETY: `scheduler.cpp` gives it this signature, and `library` is kept beside the pointer.
        let launch = *unsafe { library.get::<ffi::LaunchFn>("emulator_launch") }?;
        Ok(Self { library, launch, path })
    }

    /// Runs a kernel to its end, given the bytes of each of its arguments.
    pub fn launch(&self, entry: &str, launch: Launch, arguments: &[&[u8]]) -> Result<(), Fault> {
        let description = self.find(entry)?;
        check(description, launch, arguments)
            .map_err(|why| Fault::refusal(format!("{entry}: {why}")))?;

        let arguments: Vec<_> = arguments.iter().map(|bytes| bytes.as_ptr()).collect();
        let buffers = buffer::live_regions();
        let request = ffi::Request {
            entry: description,
            arguments: arguments.as_ptr(),
            buffers: buffers.as_ptr(),
            n_buffers: buffers.len(),
            n_ctas: launch.n_ctas,
            n_threads: launch.n_threads,
            shared_bytes: launch.shared_bytes,
            resident_ctas: launch.resident_ctas,
            seed: launch.seed,
        };
        let mut report = ffi::Report::zeroed();
        // SAFETY: `check` vouched for the geometry and the arguments' sizes. The runtime confines
        // the kernel to `buffers`, which are cells that only this thread can touch or free.
        unsafe { (self.launch)(&request, &mut report) };
        Fault::from_report(&report, &self.path).map_or(Ok(()), Err)
    }

    fn find(&self, entry: &str) -> Result<&ffi::Entry, Fault> {
        // SAFETY: symbols with this prefix are constants of this type, which live as long as the
        // library does.
        unsafe { self.library.get::<*const ffi::Entry>(&entries::symbol(entry)).map(|s| &**s) }
            .map_err(|_| Fault::refusal(format!("the module has no kernel named {entry}")))
    }
}

fn check(entry: &ffi::Entry, launch: Launch, arguments: &[&[u8]]) -> Result<(), String> {
    for (name, value, allowed) in [
        ("n_ctas", launch.n_ctas, 1..=i32::MAX as u32),
        ("n_threads", launch.n_threads, 1..=entry.max_block_size.min(1024)),
        ("shared_bytes", launch.shared_bytes, 0..=MAX_SHARED_BYTES),
        ("resident_ctas", launch.resident_ctas, 1..=u32::MAX),
    ] {
        if !allowed.contains(&value) {
            return Err(format!("{name} is {value}, outside {allowed:?}"));
        }
    }
    // SAFETY: `entry.h` points this at a constant array with a size for each parameter.
    let expected = unsafe { std::slice::from_raw_parts(entry.argument_bytes, entry.n_arguments) };
    let given: Vec<_> = arguments.iter().map(|bytes| bytes.len()).collect();
    if given != expected {
        return Err(format!("the parameters have {expected:?} bytes, the arguments {given:?}"));
    }
    Ok(())
}
