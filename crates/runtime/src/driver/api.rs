//! The CUDA driver's entry points, loaded at run time and with every status checked.
//!
//! Each of them exists in every driver from CUDA 12.0 on. They are all resolved at once, so a
//! driver that is missing or too old gives one error up front, and no later call can fail to link.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::error::Error as _;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

/// A `CUcontext`, `CUstream`, `CUevent`, `CUmodule`, `CUfunction`, `CUgraph` or `CUgraphExec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) *mut c_void);

// SAFETY: a handle is only a name, never dereferenced here, and the driver API is thread-safe.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    pub(crate) const NULL: Self = Self(ptr::null_mut());
    /// The stream that is implicitly ordered with every blocking stream of its context.
    pub(crate) const LEGACY_STREAM: Self = Self(ptr::without_provenance_mut(1));
    /// A name for a different blocking stream on each thread.
    pub(crate) const PER_THREAD_STREAM: Self = Self(ptr::without_provenance_mut(2));
}

/// The values of `CUresult` that the runtime tells apart.
pub(crate) mod status {
    pub(crate) const OUT_OF_MEMORY: u32 = 2;
    pub(crate) const NOT_INITIALIZED: u32 = 3;
    pub(crate) const DEINITIALIZED: u32 = 4;
    pub(crate) const STUB_LIBRARY: u32 = 34;
    pub(crate) const NO_DEVICE: u32 = 100;
    pub(crate) const INVALID_PTX: u32 = 218;
    pub(crate) const UNSUPPORTED_PTX_VERSION: u32 = 222;
    pub(crate) const NOT_FOUND: u32 = 500;
    pub(crate) const NOT_READY: u32 = 600;
    /// A kernel has faulted, and every later call in its context gives the same status.
    pub(crate) const FAULTS: [u32; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];
}

const LIBRARY_NAME: &str = "libcuda.so.1";

impl Driver {
    /// The driver, loaded on first use. `cuInit` has not necessarily been called.
    pub(crate) fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Result<Driver, String>> = OnceLock::new();
        let loaded = DRIVER.get_or_init(|| {
            // SAFETY: this runs the initialisers of the system's NVIDIA driver.
            let library = unsafe { Library::new(LIBRARY_NAME) }.map_err(describe)?;
            Self::resolve(library).map_err(|error| {
                format!("a driver for CUDA 12.0 or later is needed ({})", describe(error))
            })
        });
        loaded
            .as_ref()
            .map_err(|reason| Error::NoDriver { reason: reason.clone(), is_broken: false })
    }

    #[cold]
    pub(crate) fn error(&self, call: &'static str, status: u32) -> Error {
        let text = |lookup: unsafe extern "C" fn(u32, *mut *const c_char) -> u32| {
            let mut text = ptr::null();
            // SAFETY: on success the driver stores a pointer to a static string.
            unsafe {
                let known = lookup(status, &mut text) == 0 && !text.is_null();
                known.then(|| CStr::from_ptr(text).to_string_lossy())
            }
        };
        let description = match (text(self.error_name), text(self.error_string)) {
            (Some(name), Some(words)) => format!("{name} ({words})"),
            _ => format!("status {status}"),
        };
        Error::Driver { call, status, description }
    }
}

/// Turns the result of a query into whether the work has finished.
pub(crate) fn is_done(query: Result<()>) -> Result<bool> {
    match query {
        Err(error) if error.driver_status() == Some(status::NOT_READY) => Ok(false),
        other => other.map(|()| true),
    }
}

/// Reports a failure that a destructor cannot return. A driver that is shutting down is not one,
/// and a kernel's fault is reported by the calls that can return it.
pub(crate) fn log_failure(result: Result<()>) {
    let is_expected = |status| status == status::DEINITIALIZED || status::FAULTS.contains(&status);
    if let Err(error) = result
        && !error.driver_status().is_some_and(is_expected)
    {
        tracing::warn!(%error, "could not release a CUDA resource");
    }
}

/// The system loader's own words, which `libloading` keeps in the error's source.
fn describe(error: libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

macro_rules! entry_points {
    ($(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {
        /// The loaded driver. Each method is unsafe on the terms of the C function it calls.
        pub(crate) struct Driver {
            $($name: unsafe extern "C" fn($($ty),*) -> u32,)*
            error_name: unsafe extern "C" fn(u32, *mut *const c_char) -> u32,
            error_string: unsafe extern "C" fn(u32, *mut *const c_char) -> u32,
            _library: Library,
        }

        impl Driver {
            fn resolve(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of cuda.h, and the pointers are stored beside
                // the library that they point into.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(stringify!($name))?,)*
                        error_name: *library.get("cuGetErrorName")?,
                        error_string: *library.get("cuGetErrorString")?,
                        _library: library,
                    })
                }
            }

            $(#[inline]
            pub(crate) unsafe fn $name(&self, $($arg: $ty),*) -> Result<()> {
                // SAFETY: the caller meets the C function's requirements.
                match unsafe { (self.$name)($($arg),*) } {
                    0 => Ok(()),
                    status => Err(self.error(stringify!($name), status)),
                }
            })*
        }
    };
}

entry_points! {
    fn cuInit(flags: u32);
    fn cuDriverGetVersion(version: *mut u32);
    fn cuDeviceGetCount(count: *mut u32);
    fn cuDeviceGet(device: *mut u32, ordinal: u32);
    fn cuDeviceGetName(name: *mut u8, capacity: u32, device: u32);
    fn cuDeviceGetAttribute(value: *mut u32, attribute: u32, device: u32);
    fn cuDevicePrimaryCtxRetain(context: *mut Handle, device: u32);
    fn cuDevicePrimaryCtxGetState(device: u32, flags: *mut u32, active: *mut u32);

    fn cuCtxGetCurrent(context: *mut Handle);
    fn cuCtxPushCurrent_v2(context: Handle);
    fn cuCtxPopCurrent_v2(context: *mut Handle);
    fn cuCtxGetDevice(device: *mut u32);
    fn cuCtxGetId(context: Handle, id: *mut u64);
    fn cuCtxSynchronize();

    fn cuStreamCreate(stream: *mut Handle, flags: u32);
    fn cuStreamDestroy_v2(stream: Handle);
    fn cuStreamSynchronize(stream: Handle);
    fn cuStreamQuery(stream: Handle);
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    fn cuStreamGetCtx(stream: Handle, context: *mut Handle);
    fn cuStreamGetFlags(stream: Handle, flags: *mut u32);

    fn cuEventCreate(event: *mut Handle, flags: u32);
    fn cuEventDestroy_v2(event: Handle);
    fn cuEventRecord(event: Handle, stream: Handle);
    fn cuEventSynchronize(event: Handle);
    fn cuEventQuery(event: Handle);
    fn cuEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);

    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32);
    fn cuStreamIsCapturing(stream: Handle, state: *mut u32);
    fn cuStreamBeginCapture_v2(stream: Handle, mode: u32);
    fn cuStreamEndCapture(stream: Handle, graph: *mut Handle);
    fn cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, flags: u64);
    fn cuGraphLaunch(executable: Handle, stream: Handle);
    fn cuGraphExecDestroy(executable: Handle);
    fn cuGraphDestroy(graph: Handle);

    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut u64, n_bytes: usize);
    fn cuMemFree_v2(address: u64);
    fn cuMemHostAlloc(pointer: *mut *mut c_void, n_bytes: usize, flags: u32);
    fn cuMemFreeHost(pointer: *mut c_void);
    fn cuPointerGetAttributes(count: u32, names: *const u32, values: *const *mut c_void, of: u64);
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, n_bytes: usize, stream: Handle);
    fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, n_bytes: usize, stream: Handle);
    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, n_bytes: usize, stream: Handle);
    fn cuMemsetD8Async(to: u64, value: u8, count: usize, stream: Handle);
    fn cuMemsetD32Async(to: u64, value: u32, count: usize, stream: Handle);

    fn cuModuleLoadDataEx(
        module: *mut Handle, image: *const c_void,
        n_options: u32, options: *mut u32, values: *mut *mut c_void
    );
    fn cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    fn cuFuncGetAttribute(value: *mut u32, attribute: u32, function: Handle);
    fn cuFuncSetAttribute(function: Handle, attribute: u32, value: u32);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        n_ctas: *mut u32, function: Handle, n_threads: u32, shared_bytes: usize
    );
    fn cuLaunchHostFunc(stream: Handle, function: extern "C" fn(*mut c_void), data: *mut c_void);
    fn cuLaunchKernel(
        function: Handle,
        n_ctas_x: u32, n_ctas_y: u32, n_ctas_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, args: *const *const c_void, extra: *mut *mut c_void
    );
}
