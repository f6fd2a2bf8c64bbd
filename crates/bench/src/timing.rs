//! The clocks. Each gives the median of some calls, after at least one that is not timed.

use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use warpfuse::cuda::{self, StreamRef};

/// How many calls a time on a GPU is the median of, unless the user says otherwise.
pub const N_GPU_CALLS: usize = 21;
const N_GPU_WARM_UPS: usize = 3;

/// The GPU's time for what `queue` puts on `stream`, with the calls made back to back.
pub fn device_time<E: From<cuda::Error>>(
    stream: &StreamRef,
    n_calls: usize,
    queue: impl FnMut() -> Result<(), E>,
) -> Result<Duration, E> {
    Ok(median(stream.time_calls(N_GPU_WARM_UPS + n_calls, queue)?.split_off(N_GPU_WARM_UPS)))
}

/// The time by the wall clock.
pub fn wall_time<E>(n_calls: usize, call: impl FnMut() -> Result<(), E>) -> Result<Duration, E> {
    by_clock(n_calls, call, Instant::now, Instant::elapsed)
}

/// This thread's CPU time, which other work on the machine hardly changes.
pub fn thread_time<E>(n_calls: usize, call: impl FnMut() -> Result<(), E>) -> Result<Duration, E> {
    by_clock(n_calls, call, ThreadTime::now, ThreadTime::elapsed)
}

fn by_clock<T, E>(
    n_calls: usize,
    mut call: impl FnMut() -> Result<(), E>,
    now: fn() -> T,
    elapsed: fn(&T) -> Duration,
) -> Result<Duration, E> {
    call()?;
    let timed = |_| {
        let start = now();
        call().map(|()| elapsed(&start))
    };
    (0..n_calls).map(timed).collect::<Result<_, E>>().map(median)
}

/// The median of some times, of which there must be at least one.
pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

/// The speed in 10⁹ bytes a second.
pub fn gbps(n_bytes: u64, time: Duration) -> f64 {
    n_bytes as f64 / time.as_nanos().max(1) as f64
}
