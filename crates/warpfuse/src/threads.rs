//! The threads that work on the CPU.
//!
//! Rayon's global pool has no threads in a forked child, and is lost for good if they cannot be
//! started. In both cases, a pool of this process's own takes its place.

use std::error::Error as _;
use std::process;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use warpfuse_runtime::FirstUser;

use crate::{Error, Result};

/// Does `work`, which may use rayon, in the current pool if that has threads.
pub(crate) fn install<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    if rayon::current_thread_index().is_some() || has_global_pool() {
        return work();
    }
    own_pool()?.install(work)
}

fn has_global_pool() -> bool {
    static STARTER: FirstUser = FirstUser::new();
    static HAS_STARTED: OnceLock<bool> = OnceLock::new();
    // An error with no cause only says that the program has started the pool itself.
    let start = || !ThreadPoolBuilder::new().build_global().is_err_and(|e| e.source().is_some());
    STARTER.is_this_process() && *HAS_STARTED.get_or_init(start)
}

fn own_pool() -> Result<Arc<ThreadPool>> {
    /// By process id. Those of ancestors stay, since dropping one would wait on its locks.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (this, pools) = (process::id(), || POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, pool)) = pools().iter().find(|(owner, _)| *owner == this) {
        return Ok(Arc::clone(pool));
    }
    // The lock is not held meanwhile, so that a child that is forked now does not inherit it.
    let pool = ThreadPoolBuilder::new().build();
    let pool = Arc::new(pool.map_err(|error| Error::NoThreads(error.to_string()))?);
    let mut pools = pools();
    if pools.iter().all(|(owner, _)| *owner != this) {
        pools.push((this, Arc::clone(&pool)));
    }
    Ok(pool)
}
