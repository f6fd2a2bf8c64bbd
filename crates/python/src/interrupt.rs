//! Ctrl-C during a long call.

use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Taking the GIL from a busy thread can cost 5 ms, so it is not done more often than this.
const INTERVAL: Duration = Duration::from_millis(100);

/// Runs Python's signal handlers now and then, for work that has released the GIL.
pub struct Interrupts {
    last_check: Instant,
}

impl Interrupts {
    pub fn new() -> Self {
        Self { last_check: Instant::now() }
    }

    /// Fails with what a handler raises, such as `KeyboardInterrupt`. Handlers run only on the main
    /// thread, so this must be called on the thread that Python called in on.
    pub fn check(&mut self) -> PyResult<()> {
        if self.last_check.elapsed() < INTERVAL {
            return Ok(());
        }
        let outcome = Python::try_attach(|py| py.check_signals());
        self.last_check = Instant::now();
        outcome.unwrap_or(Ok(()))
    }
}
