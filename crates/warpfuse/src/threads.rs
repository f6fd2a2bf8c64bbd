//! The threads that work on the CPU.
//!
//! Rayon's global pool has no threads in a forked child, and is lost for good if they cannot be
//! started. So it is used only by the process in which this module started it. Otherwise a pool of
//! this process's own takes its place.

use std::error::Error as _;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{io, process, thread};

use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use warpfuse_plan::memory;
use warpfuse_runtime::FirstUser;

use crate::{Error, Result};

/// The size of a thread's stack, unless the environment sets another.
const STACK_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
enum GlobalPool {
    Ours,
    /// The program started it with this many threads, perhaps before this process was forked.
    Theirs(usize),
    Lost,
}

/// Does `work`, which may use rayon, in a pool that is known to have threads.
pub(crate) fn install<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    if rayon::current_thread_index().is_some() {
        return work();
    }
    match global_pool() {
        GlobalPool::Ours => work(),
        GlobalPool::Theirs(n_threads) => own_pool(n_threads)?.install(work),
        GlobalPool::Lost => own_pool(0)?.install(work),
    }
}

fn global_pool() -> GlobalPool {
    static STARTER: FirstUser = FirstUser::new();
    static POOL: OnceLock<GlobalPool> = OnceLock::new();
    let start = || match ThreadPoolBuilder::new().spawn_handler(spawn).build_global() {
        Ok(()) => GlobalPool::Ours,
        // An error with no cause only says that the pool has been started already.
        Err(error) if error.source().is_none() => GlobalPool::Theirs(rayon::current_num_threads()),
        Err(_) => GlobalPool::Lost,
    };
    if STARTER.is_this_process() { *POOL.get_or_init(start) } else { GlobalPool::Lost }
}

/// With 0 for `n_threads`, rayon chooses their number.
fn own_pool(n_threads: usize) -> Result<Arc<ThreadPool>> {
    /// By process id. Those of ancestors stay, since dropping one would wait on its locks.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (this, pools) = (process::id(), || POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, pool)) = pools().iter().find(|(owner, _)| *owner == this) {
        return Ok(Arc::clone(pool));
    }
    // The lock is not held meanwhile, so that a child that is forked now does not inherit it.
    let pool = ThreadPoolBuilder::new().num_threads(n_threads).spawn_handler(spawn).build();
    let pool = Arc::new(pool.map_err(|error| Error::NoThreads(error.to_string()))?);
    let mut pools = pools();
    if pools.iter().all(|(owner, _)| *owner != this) {
        pools.push((this, Arc::clone(&pool)));
    }
    Ok(pool)
}

/// A thread that got its stack, but then no memory to start with, would abort the process.
fn spawn(worker: ThreadBuilder) -> io::Result<()> {
    memory::check_room::<u8>(STACK_BYTES).map_err(io::Error::other)?;
    thread::Builder::new().spawn(|| worker.run()).map(drop)
}
