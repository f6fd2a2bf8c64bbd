//! The threads that work on the CPU.
//!
//! Rayon's global pool has no threads in a forked child, and is lost for good if they cannot be
//! started. So it is used only by the process in which this module started it. Otherwise a pool of
//! this process's own takes its place.

use std::collections::VecDeque;
use std::error::Error as _;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Barrier, Mutex, OnceLock};
use std::{io, process, thread};

use rayon::{ScopeFifo, ThreadBuilder, ThreadPool, ThreadPoolBuilder, Yield};
use warpfuse_plan::memory;
use warpfuse_runtime::{FirstUser, lock};

use crate::{Error, Result};

/// The size of a thread's stack, unless the environment sets another.
const STACK_BYTES: usize = 2 << 20;
/// How often a thread yields to helpers that have nearly finished, before it sleeps.
const MAX_YIELDS: usize = 1000;

#[derive(Clone, Copy)]
enum GlobalPool {
    Ours,
    /// The program started it with this many threads, perhaps before this process was forked.
    Theirs(usize),
    Lost,
}

/// Does `work`, which may use rayon, in a pool that is known to have threads, even in a forked
/// child.
///
/// # Errors
/// If no thread can be started, or with the error of `work`.
pub fn install<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    match stand_in()? {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// The threads that work is shared among.
pub(crate) fn count() -> Result<usize> {
    Ok(stand_in()?.map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads()))
}

/// Does `here` on this thread, while the pool does `there`.
pub(crate) fn beside(
    there: impl FnOnce() + Send,
    here: impl FnOnce() -> io::Result<()>,
) -> Result<()> {
    in_scope(|scope| {
        scope.spawn_fifo(|_| there());
        Ok(here()?)
    })
}

/// Does `work` for each item in the pool, and `finish` for each result on this thread, in the
/// items' order. At most `n_at_once` items are between their start and their finish.
pub(crate) fn in_order<I: Send, R: Send>(
    items: impl Iterator<Item = I>,
    n_at_once: usize,
    work: impl Fn(I) -> Result<R> + Sync,
    mut finish: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let mut items = items.peekable();
    let Some(first) = items.next() else { return Ok(()) };
    if items.peek().is_none() {
        return finish(install(|| work(first))?);
    }
    let (n_at_once, work) = (n_at_once.min(count()? + 1), &work);
    in_scope(|scope| {
        let mut started = [first].into_iter().chain(items).map(|item| {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn_fifo(move |_| _ = sender.send(work(item)));
            receiver
        });
        let mut pending = VecDeque::from_iter(started.by_ref().take(n_at_once));
        // No result comes from work that panicked, and the scope then passes the panic on.
        while let Some(result) = pending.pop_front().and_then(receive) {
            finish(result?)?;
            pending.extend(started.next());
        }
        Ok(())
    })
}

/// Does `work` for each item, on this thread and on a few of the pool's. It suits work that takes
/// about as long as waking a thread does.
pub(crate) fn map_helped<I: Copy + Sync, R: Send + Sync>(
    items: Vec<I>,
    work: impl Fn(I) -> R + Sync,
) -> Result<Vec<R>> {
    let (results, next) =
        (Vec::from_iter(items.iter().map(|_| OnceLock::new())), AtomicUsize::new(0));
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        turns
            .take_while(|&idx| idx < items.len())
            .for_each(|idx| _ = results[idx].set(work(items[idx])));
    };
    // Waking k helpers in turn takes k steps, and leaves each n / k items. So the best k grows only
    // as the root of n.
    let n_helpers = (2 * items.len()).isqrt().min(items.len().min(count()?).saturating_sub(1));
    in_scope(|scope| {
        (0..n_helpers).for_each(|_| scope.spawn_fifo(|_| take_turns()));
        take_turns();
        // The helpers are on their last items, which take less time than sleeping and waking would.
        let is_busy = |_: &usize| results.iter().any(|result| result.get().is_none());
        (0..MAX_YIELDS).take_while(is_busy).for_each(|_| thread::yield_now());
        Ok(())
    })?;
    Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
}

/// Does `body` on this thread, and waits for the work that it gives the pool.
fn in_scope<'a>(body: impl FnOnce(&ScopeFifo<'a>) -> Result<()>) -> Result<()> {
    match stand_in()? {
        Some(pool) => pool.in_place_scope_fifo(body),
        None => rayon::in_place_scope_fifo(body),
    }
}

/// Waits for a message. A thread of the pool first does the work that is queued, which may send it.
fn receive<T>(receiver: Receiver<T>) -> Option<T> {
    loop {
        match receiver.try_recv() {
            Err(_) if rayon::yield_now() == Some(Yield::Executed) => {}
            found => return found.or_else(|_| receiver.recv()).ok(),
        }
    }
}

/// The pool to use in place of rayon's current one, if that may have no threads.
fn stand_in() -> Result<Option<Arc<ThreadPool>>> {
    if rayon::current_thread_index().is_some() {
        return Ok(None);
    }
    match global_pool() {
        GlobalPool::Ours => Ok(None),
        GlobalPool::Theirs(n_threads) => own_pool(n_threads).map(Some),
        GlobalPool::Lost => own_pool(0).map(Some),
    }
}

fn global_pool() -> GlobalPool {
    static STARTER: FirstUser = FirstUser::new();
    static POOL: OnceLock<GlobalPool> = OnceLock::new();
    let build =
        |(builder, spawn): (ThreadPoolBuilder, _)| builder.spawn_handler(spawn).build_global();
    let start = || match build(settings(0)) {
        Ok(()) => GlobalPool::Ours,
        // An error with no cause only says that the pool has been started already.
        Err(error) if error.source().is_none() => GlobalPool::Theirs(rayon::current_num_threads()),
        Err(_) => GlobalPool::Lost,
    };
    if STARTER.is_this_process() { *POOL.get_or_init(start) } else { GlobalPool::Lost }
}

fn own_pool(n_threads: usize) -> Result<Arc<ThreadPool>> {
    /// Each process's pool, by its id. A forked child keeps those that it inherited, since dropping
    /// one would wait on its locks.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (this, pools) = (process::id(), || lock(&POOLS));
    if let Some((_, pool)) = pools().iter().find(|(owner, _)| *owner == this) {
        return Ok(Arc::clone(pool));
    }
    // The lock is not held meanwhile, so that a child that is forked now does not inherit it.
    let (builder, spawn) = settings(n_threads);
    let pool = builder.spawn_handler(spawn).build();
    let pool = Arc::new(pool.map_err(|error| Error::NoThreads(error.to_string()))?);
    let mut pools = pools();
    if pools.iter().all(|(owner, _)| *owner != this) {
        pools.push((this, Arc::clone(&pool)));
    }
    Ok(pool)
}

/// The settings of a pool, and the way to start each thread. If `n_threads` is 0, rayon chooses
/// their number.
///
/// A thread that got its stack, but then no memory to set itself up with, would abort the process.
/// So each starts only if there is room, and nothing more is allocated until it has looked for
/// work.
fn settings(n_threads: usize) -> (ThreadPoolBuilder, impl FnMut(ThreadBuilder) -> io::Result<()>) {
    let is_up = Arc::new(Barrier::new(2));
    let report = Arc::clone(&is_up);
    let builder = ThreadPoolBuilder::new().num_threads(n_threads).start_handler(move |_| {
        rayon::yield_now();
        report.wait();
    });
    (builder, move |worker| {
        memory::check_room::<u8>(STACK_BYTES).map_err(io::Error::other)?;
        thread::Builder::new().spawn(|| worker.run()).map(|_| _ = is_up.wait())
    })
}
