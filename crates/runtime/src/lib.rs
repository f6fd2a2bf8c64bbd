//! Compiler, kernel cache, memory pool and launches of warpfuse.
//!
//! This is the only crate that talks to the device. The driver and NVRTC are both loaded at run
//! time, so it builds without CUDA, and a machine that lacks either gets an [`Error`].
//!
//! - A [`Context`] is a device. A [`Stream`] queues work on it; [`AsStream`] admits the caller's.
//! - [`DeviceBuffer`], [`PinnedBuffer`] and [`Pool`] own memory; [`DeviceSlice`] and
//!   [`DeviceSliceMut`] admit the caller's. Copies are methods of [`StreamRef`].
//! - A [`Compiler`] turns CUDA text into a [`Function`], by way of a [`Bundle`], a [`DiskCache`]
//!   or NVRTC.
//! - An [`ArrayLauncher`] runs the array codec's kernels for one spec, and a [`ColumnLauncher`]
//!   those of the column codec.
//! - The `cudarc` and `cust` features admit each crate's buffers and streams as they are.
//!
//! Any handle can be dropped while work that uses it is still queued.
//!
//! It is a part of the `warpfuse` crate. Only what that re-exports stays the same between releases.

mod compiler;
mod driver;
mod error;
mod launch;
mod memory;
mod side_by_side;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use compiler::{
    Binary, Bundle, CacheEntry, CacheStats, Compiler, CompilerBuilder, DiskCache, KernelReport,
    Retargeted,
};
pub use driver::{
    Arch, AsStream, Context, ContextGuard, Event, FirstUser, Graph, MemoryInfo, Stream, StreamRef,
};
pub use error::{Error, Result};
pub use launch::{
    Arg, ArrayCall, ArrayLauncher, ArrayProgram, ColumnLauncher, Dim3, Function, bundle_of,
    default_bundle,
};
pub use memory::{
    Access, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, DeviceViewMut, Phase,
    PinnedBuffer, Pool, PoolGuard, PoolStats, Tracker,
};
pub use side_by_side::side_by_side;
pub use warpfuse_nvrtc_sys::Version;

/// Locks a mutex even if a thread panicked with it: no lock here guards a half-made change.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
