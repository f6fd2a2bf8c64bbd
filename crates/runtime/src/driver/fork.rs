//! State that a forked child inherits, but cannot use.

use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Remembers which process first used something that does not survive a fork, such as the driver or
/// a pool of threads. It takes no lock, since a child could inherit one that is held.
#[derive(Debug, Default)]
pub struct FirstUser(AtomicU32);

impl FirstUser {
    /// No process is the first yet.
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Whether this process is the first, which it becomes if there was none.
    pub fn is_this_process(&self) -> bool {
        let this = process::id();
        self.0.compare_exchange(0, this, Relaxed, Relaxed).err().is_none_or(|first| first == this)
    }
}
