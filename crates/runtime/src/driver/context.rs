//! CUDA contexts.
//!
//! The state for a context is made once and kept until the process ends, as the CUDA runtime keeps
//! its own. No handle can therefore outlive its context, and no queued kernel its module.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::{Mutex, OnceLock};

use super::device::Device;
use super::graph::Relaxed;
use crate::driver::{Driver, Handle, log_failure, status};
use crate::launch::Modules;
use crate::{Arch, Dim3, Error, FirstUser, Result, Version, lock};

/// A CUDA context on one device: where buffers, streams and kernels live.
///
/// Cloning is free, and two values for the same CUDA context are equal. Every call in this crate
/// makes its context current only while it runs, so the calling thread's own context is untouched.
#[derive(Clone, derive_more::Debug)]
#[debug("context {:p} on device {} ({})", self.as_raw(), self.ordinal(), self.name())]
pub struct Context(&'static State);

struct State {
    driver: &'static Driver,
    handle: Handle,
    device: Device,
    modules: Modules,
    freeing_waits: OnceLock<bool>,
}

/// A device's memory at one moment, counting every process that uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// What can still be allocated.
    pub free_bytes: usize,
    /// The size of the device's memory.
    pub total_bytes: usize,
}

/// Every context seen so far, by the driver's id, which unlike a handle is never reused.
static BY_ID: Mutex<BTreeMap<u64, Context>> = Mutex::new(BTreeMap::new());
/// The primary contexts that have been retained, by device ordinal.
static PRIMARIES: Mutex<BTreeMap<usize, Context>> = Mutex::new(BTreeMap::new());

impl Context {
    /// The primary context of device `ordinal`, which the CUDA runtime, PyTorch, cudarc and cust
    /// also use. It stays alive until the process ends, and must not be reset.
    pub fn new(ordinal: usize) -> Result<Self> {
        let count = Self::device_count()?;
        if ordinal >= count {
            return Err(Error::NoDevice { ordinal, count });
        }
        let driver = Driver::get()?;
        let mut primaries = lock(&PRIMARIES);
        if let Some(context) = primaries.get(&ordinal) {
            return Ok(context.clone());
        }
        let (mut device, mut handle) = (0, Handle::NULL);
        // SAFETY: the pointers are valid places for the results, and the context is never released.
        let context = unsafe {
            driver.cuDeviceGet(&mut device, ordinal as u32)?;
            driver.cuDevicePrimaryCtxRetain(&mut handle, device)?;
            Self::from_raw(handle.0)?
        };
        primaries.insert(ordinal, context.clone());
        Ok(context)
    }

    /// Uses the caller's `CUcontext`, without taking ownership of it.
    ///
    /// # Safety
    ///
    /// `raw` must be a live context, and must not be destroyed or reset until everything made
    /// from the result has been dropped.
    pub unsafe fn from_raw(raw: *mut c_void) -> Result<Self> {
        let (driver, handle) = (Driver::get()?, Handle(raw));
        if raw.is_null() {
            return Err(Error::invalid("no CUDA context was given, or none is current"));
        }
        // SAFETY: the caller vouches for the handle.
        let id = unsafe { id_of(driver, handle) }?;
        let mut by_id = lock(&BY_ID);
        if let Some(context) = by_id.get(&id) {
            return Ok(context.clone());
        }
        // SAFETY: as above.
        let device = Device::query(driver, unsafe { device_of(driver, handle) }?)?;
        let (modules, freeing_waits) = Default::default();
        let state = State { driver, handle, device, modules, freeing_waits };
        Ok(by_id.entry(id).or_insert(Self(Box::leak(Box::new(state)))).clone())
    }

    /// Uses the context that is current on this thread, without taking ownership of it.
    ///
    /// # Safety
    ///
    /// As for [`from_raw`](Self::from_raw).
    pub unsafe fn current() -> Result<Self> {
        Self::device_count()?;
        let mut handle = Handle::NULL;
        // SAFETY: `handle` is a valid place for the result, and the caller keeps the context alive.
        unsafe {
            Driver::get()?.cuCtxGetCurrent(&mut handle)?;
            Self::from_raw(handle.0)
        }
    }

    /// The context of another crate's object, provided that it is sure to stay alive: it is a
    /// primary context, or someone has promised as much through [`from_raw`](Self::from_raw).
    ///
    /// # Safety
    ///
    /// `handle` must be live during the call.
    pub(crate) unsafe fn of_foreign(handle: Handle) -> Result<Self> {
        let driver = Driver::get()?;
        // SAFETY: the caller vouches for the handle.
        let id = unsafe { id_of(driver, handle) }?;
        if let Some(context) = lock(&BY_ID).get(&id) {
            return Ok(context.clone());
        }
        let (mut flags, mut active) = (0, 0);
        // SAFETY: as above, and the pointers are valid places for the results.
        let device = unsafe {
            let device = device_of(driver, handle)?;
            driver.cuDevicePrimaryCtxGetState(device, &mut flags, &mut active)?;
            device
        };
        let primary = (active != 0).then(|| Self::new(device as usize)).transpose()?;
        primary.filter(|primary| primary.0.handle == handle).ok_or_else(|| {
            Error::invalid(
                "the stream's context is not a primary context: pass it to Context::from_raw first",
            )
        })
    }

    /// How many devices the driver sees. This starts the driver, but makes no context.
    ///
    /// It fails in a process that was forked after the driver had started.
    pub fn device_count() -> Result<usize> {
        static STARTER: FirstUser = FirstUser::new();
        let driver = Driver::get()?;
        if !STARTER.is_this_process() {
            return Err(forked());
        }
        let mut count = 0;
        // SAFETY: `cuInit` may be called any number of times, and `count` is a valid place.
        match unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) } {
            Ok(()) => Ok(count as usize),
            Err(error) => match error.driver_status() {
                Some(status::NO_DEVICE) => Ok(0),
                // Another library started the driver before the fork.
                Some(status::NOT_INITIALIZED) => Err(forked()),
                status => Err(Error::NoDriver {
                    reason: error.to_string(),
                    is_broken: status != Some(status::STUB_LIBRARY),
                }),
            },
        }
    }

    /// The newest CUDA release that the driver supports. No device is needed.
    pub fn driver_version() -> Result<Version> {
        let mut version = 0;
        // SAFETY: `version` is a valid place for the result.
        unsafe { Driver::get()?.cuDriverGetVersion(&mut version) }?;
        Ok(Version { major: version / 1000, minor: version % 1000 / 10 })
    }

    /// The device's number, as `CUDA_VISIBLE_DEVICES` leaves it.
    pub fn ordinal(&self) -> usize {
        self.0.device.ordinal
    }

    /// The device's product name.
    pub fn name(&self) -> &str {
        &self.0.device.name
    }

    /// The device's architecture.
    pub fn arch(&self) -> Arch {
        self.0.device.arch
    }

    /// How many streaming multiprocessors the device has.
    pub fn sm_count(&self) -> u32 {
        self.0.device.sm_count
    }

    /// The size of the device's L2 cache.
    pub fn l2_bytes(&self) -> usize {
        self.0.device.l2_bytes
    }

    /// The most shared memory that one CTA can have, static and dynamic together.
    pub fn shared_bytes_per_cta(&self) -> usize {
        self.0.device.shared_bytes_per_cta
    }

    /// The device's free and total memory.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        let (mut free_bytes, mut total_bytes) = (0, 0);
        // SAFETY: the pointers are valid places for the results.
        self.call(|cuda| unsafe { cuda.cuMemGetInfo_v2(&mut free_bytes, &mut total_bytes) })?;
        Ok(MemoryInfo { free_bytes, total_bytes })
    }

    /// Waits for the work on every stream of the context. None of them may be capturing, on any
    /// thread: see [`wait_until_idle`](Self::wait_until_idle).
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the call has no requirement beyond a current context.
        self.call(|cuda| unsafe { cuda.cuCtxSynchronize() })
    }

    /// Makes this context current on the calling thread until the guard is dropped.
    ///
    /// No call in this crate needs it. It serves the caller's own driver calls, and spares a series
    /// of this crate's calls from switching the context one by one.
    pub fn enter(&self) -> Result<ContextGuard> {
        // SAFETY: the context is live for as long as `self` is in use.
        unsafe { ContextGuard::new(self.0.driver, self.0.handle) }
    }

    /// The `CUcontext`.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.handle.0
    }

    /// Makes driver calls with this context current, and unaffected by captures of other streams.
    #[inline]
    pub(crate) fn call<R>(&self, calls: impl FnOnce(&Driver) -> Result<R>) -> Result<R> {
        let _current = self.enter()?;
        let _relaxed = Relaxed::begin(self.0.driver)?;
        calls(self.0.driver)
    }

    /// Fails unless `other`, the context of a stream, is this one, the context of `what`.
    #[inline]
    pub(crate) fn check_same(&self, what: &str, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(Error::invalid(format!("the {what} belongs to {self:?}, but the stream to {other:?}")))
    }

    pub(crate) fn max_ctas(&self) -> Dim3 {
        self.0.device.max_ctas
    }

    pub(crate) fn modules(&self) -> &Modules {
        &self.0.modules
    }

    /// Whether `cuMemFree` waits for the device, once that has been found out.
    pub(crate) fn freeing_waits(&self) -> &OnceLock<bool> {
        &self.0.freeing_waits
    }
}

fn forked() -> Error {
    let reason = "a forked process cannot use CUDA once its parent has; spawn processes instead";
    Error::NoDriver { reason: reason.into(), is_broken: false }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Context {}

/// Restores the thread's previous context when dropped. See [`Context::enter`].
#[must_use = "the context is current only while the guard lives"]
#[derive(derive_more::Debug)]
#[debug("ContextGuard")]
pub struct ContextGuard {
    /// `None` if the context was current already.
    pushed: Option<&'static Driver>,
    same_thread: PhantomData<*const ()>,
}

impl ContextGuard {
    /// # Safety
    ///
    /// `context` must be live.
    #[inline]
    unsafe fn new(driver: &'static Driver, context: Handle) -> Result<Self> {
        let mut current = Handle::NULL;
        // SAFETY: `current` is a valid place for the result.
        unsafe { driver.cuCtxGetCurrent(&mut current) }?;
        let switches = current != context;
        if switches {
            // SAFETY: the caller vouches for the handle.
            unsafe { driver.cuCtxPushCurrent_v2(context) }?;
        }
        Ok(Self { pushed: switches.then_some(driver), same_thread: PhantomData })
    }
}

impl Drop for ContextGuard {
    #[inline]
    fn drop(&mut self) {
        if let Some(driver) = self.pushed {
            let mut popped = Handle::NULL;
            // SAFETY: this thread pushed a context, and `popped` is a valid place for it.
            log_failure(unsafe { driver.cuCtxPopCurrent_v2(&mut popped) });
        }
    }
}

/// # Safety
///
/// `context` must be live.
unsafe fn id_of(driver: &Driver, context: Handle) -> Result<u64> {
    let mut id = 0;
    // SAFETY: the caller vouches for the handle, and `id` is a valid place for the result.
    unsafe { driver.cuCtxGetId(context, &mut id) }.map(|()| id)
}

/// # Safety
///
/// `context` must be live.
unsafe fn device_of(driver: &'static Driver, context: Handle) -> Result<u32> {
    let mut device = 0;
    // SAFETY: the caller vouches for the handle, and `device` is a valid place for the result.
    unsafe {
        let _current = ContextGuard::new(driver, context)?;
        driver.cuCtxGetDevice(&mut device).map(|()| device)
    }
}
