//! Ctrl-C during a long call.

use std::io;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Taking the GIL from a busy thread can cost 5 ms, so it is not done more often than this.
const INTERVAL: Duration = Duration::from_millis(100);

/// A check for work that has released the GIL. Now and then it runs Python's signal handlers, and
/// fails with what one raises, such as `KeyboardInterrupt`. Handlers run only on the main thread,
/// so the check must be made on the thread that Python called in on.
pub fn interrupts() -> impl FnMut(u64) -> io::Result<()> {
    let mut last_check = Instant::now();
    move |_n_bytes| {
        if last_check.elapsed() >= INTERVAL {
            Python::try_attach(|py| py.check_signals()).transpose()?;
            last_check = Instant::now();
        }
        Ok(())
    }
}
