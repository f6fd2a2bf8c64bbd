//! Spreads slow work, such as compiling, over the machine's cores.

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{iter, panic, thread};

use crate::lock;

/// Does `work` for each item, on up to a thread for each core, and gives the results in order.
///
/// After a failure no more items are started, and the error is that of the first item that failed.
/// If the system has no thread to give, the caller's does the work.
pub fn side_by_side<I: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let items = Vec::from_iter(items);
    // A call whose kernels are all loaded has no items, and counting the cores would cost it
    // several system calls.
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let n_threads = items.len().min(thread::available_parallelism().map_or(1, NonZero::get));
    let (queue, has_failed) = (Mutex::new(items.into_iter().enumerate()), AtomicBool::new(false));
    let take_turns = || {
        let next = || if has_failed.load(Relaxed) { None } else { lock(&queue).next() };
        let turns = iter::from_fn(next);
        let outcomes = turns
            .map(|(idx, item)| (idx, work(item).inspect_err(|_| has_failed.store(true, Relaxed))));
        Vec::from_iter(outcomes)
    };
    let mut outcomes = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, take_turns).ok();
        let workers = Vec::from_iter((0..n_threads).filter_map(spawn));
        let joined = workers.into_iter().map(|worker| worker.join());
        Vec::from_iter(joined.flat_map(|it| it.unwrap_or_else(|it| panic::resume_unwind(it))))
    });
    outcomes.extend(take_turns());
    outcomes.sort_by_key(|(idx, _)| *idx);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Condvar;
    use std::sync::atomic::AtomicUsize;
    use std::time::Duration;

    use super::*;

    fn n_cores() -> usize {
        thread::available_parallelism().unwrap().get()
    }

    #[test]
    fn every_core_has_an_item_at_once_and_the_results_keep_their_order() {
        let (n_started, started) = (Mutex::new(0), Condvar::new());
        let results = side_by_side(0..3 * n_cores(), |item| {
            let mut n_started = lock(&n_started);
            *n_started += 1;
            started.notify_all();
            let patience = Duration::from_secs(60);
            let waited = started.wait_timeout_while(n_started, patience, |n| *n < n_cores());
            if waited.unwrap().1.timed_out() { Err("it was left alone") } else { Ok(item) }
        });
        assert_eq!(results, Ok(Vec::from_iter(0..3 * n_cores())));
    }

    #[test]
    fn the_first_failure_is_reported_and_stops_the_rest() {
        let n_started = AtomicUsize::new(0);
        let results = side_by_side(0..100 * n_cores(), |item| {
            n_started.fetch_add(1, Relaxed);
            Err::<(), _>(item)
        });
        assert_eq!(results, Err(0));
        assert!(n_started.into_inner() <= n_cores());
    }
}
