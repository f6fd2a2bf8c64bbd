//! How long work on host memory takes on the CPU and on a GPU.
//!
//! The speeds are in bytes of values a second, rounded from those in `docs/performance.md`.

use crate::Coder;

/// Starting the driver and a context, and closing them when the process ends.
pub(super) const START_SECONDS: f64 = 0.25;
/// Compiling the kernels of a call.
pub(super) const COMPILE_SECONDS: f64 = 1.5;
/// The speed to which memory limits all the cores together.
const MEMORY_SPEED: f64 = 25e9;
/// A GPU waits for the threads that copy values through pinned memory. Up to four do, each this
/// fast.
const COPY_SPEED: f64 = 4.8e9;
const MOST_COPIERS: usize = 4;
/// The launches and waits of one call.
const GPU_CALL_SECONDS: f64 = 2e-4;
/// Writing to the page cache, which only one thread can do to a file at a time.
const WRITE_SPEED: f64 = 3e9;
/// Making a file also reads, surveys and checksums, which leaves a core this share of its speed.
const FILE_SHARE: f64 = 0.6;
/// More cores than this hardly make a file sooner.
const MOST_FILE_THREADS: usize = 9;
/// The speed to which reading and writing limit either device while it makes a file.
const FILE_SPEED: f64 = 15e9;

/// The size and the kind of a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub n_bytes: u64,
    /// The speed of one core.
    speed: f64,
    /// More cores than this make it no faster.
    most_threads: usize,
    /// A limit on the speed of either device that does not come from the coding, such as a sink's.
    ceiling: f64,
}

impl Work {
    pub fn compressing(n_bytes: u64, coder: Coder) -> Self {
        Self::new(n_bytes, if coder == Coder::Fast { 1.6e9 } else { 0.8e9 })
    }

    pub fn decoding(n_bytes: u64, coder: Coder) -> Self {
        Self::new(n_bytes, if coder == Coder::Fast { 3.2e9 } else { 1.6e9 })
    }

    /// Decoding columns, or answering a query over them.
    pub fn on_columns(n_bytes: u64) -> Self {
        Self::new(n_bytes, 2e9)
    }

    /// The same with frames that go into a file.
    pub fn into_a_file(self) -> Self {
        let speed = self.speed * FILE_SHARE;
        Self { speed, most_threads: MOST_FILE_THREADS, ceiling: FILE_SPEED, ..self }
    }

    /// The same with values that go on to a sink, such as a file.
    pub fn into_a_sink(self) -> Self {
        Self { ceiling: WRITE_SPEED, ..self }
    }

    /// The seconds by which a GPU that is ready beats `n_threads` of the CPU. It may be negative.
    pub(super) fn gain(&self, n_threads: usize) -> f64 {
        let seconds = |speed: f64| self.n_bytes as f64 / speed.min(self.ceiling);
        let on_cpu =
            seconds(MEMORY_SPEED.min(self.speed * n_threads.min(self.most_threads) as f64));
        on_cpu - GPU_CALL_SECONDS - seconds(COPY_SPEED * n_threads.min(MOST_COPIERS) as f64)
    }

    fn new(n_bytes: u64, speed: f64) -> Self {
        Self { n_bytes, speed, most_threads: usize::MAX, ceiling: f64::INFINITY }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_pays_for_its_start_only_where_the_work_is_large_for_the_cores() {
        let pays = |work: Work, n_threads| work.gain(n_threads) > START_SECONDS;
        assert!(pays(Work::compressing(4 << 30, Coder::Fast), 2));
        assert!(!pays(Work::compressing(64 << 20, Coder::Fast), 2));
        assert!(!pays(Work::compressing(10 << 30, Coder::Fast), 16));
        assert!(pays(Work::compressing(100 << 30, Coder::Max), 16));
        assert!(!pays(Work::compressing(2 << 30, Coder::Fast).into_a_file(), 16));
        assert!(pays(Work::compressing(10 << 30, Coder::Fast).into_a_file(), 16));
        assert!(pays(Work::decoding(10 << 30, Coder::Fast), 2));
        assert!(!pays(Work::decoding(10 << 30, Coder::Fast).into_a_sink(), 2));
    }
}
