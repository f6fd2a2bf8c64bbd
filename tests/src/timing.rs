//! How the benchmarks time work on a GPU.

use std::time::Duration;

use warpfuse::Result;
use warpfuse::cuda::Stream;

const N_WARM_UPS: usize = 10;
/// The runs that a time is the median of.
pub const N_RUNS: usize = 31;

/// The median time of what `queue` puts on the stream.
pub fn device_time(stream: &Stream, queue: impl FnMut() -> Result<()>) -> Result<Duration> {
    median(stream.time_calls(N_WARM_UPS + N_RUNS, queue)?.into_iter().skip(N_WARM_UPS).map(Ok))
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
