//! How the benchmarks time work on a GPU.

use std::time::Duration;

use warpfuse::Result;
use warpfuse::cuda::{Event, Stream};

const N_WARM_UPS: usize = 10;
/// The runs that a time is the median of.
pub const N_RUNS: usize = 31;

/// The median time of what `queue` puts on the stream. All runs are queued before any is waited
/// for, so the device never idles between two events.
pub fn device_time(stream: &Stream, mut queue: impl FnMut() -> Result<()>) -> Result<Duration> {
    let events = (0..N_WARM_UPS + N_RUNS).map(|_| Ok(Event::timed(stream.context())?));
    let ends = events.collect::<Result<Vec<_>>>()?;
    for end in &ends {
        queue()?;
        end.record(stream)?;
    }
    let runs = ends[N_WARM_UPS - 1..].windows(2).map(|ends| Ok(ends[1].elapsed_since(&ends[0])?));
    median(runs)
}

/// The median of some times, of which there is at least one.
pub fn median(times: impl Iterator<Item = Result<Duration>>) -> Result<Duration> {
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2])
}

/// GB/s.
pub fn rate(n_bytes: usize, time: Duration) -> f64 {
    n_bytes as f64 / time.as_secs_f64() / 1e9
}
