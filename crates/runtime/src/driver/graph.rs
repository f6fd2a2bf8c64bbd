//! CUDA graphs: work captured once and replayed with one call.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::driver::{Driver, Handle, log_failure};
use crate::{AsStream, Context, Error, Result, StreamRef};

/// `CU_STREAM_CAPTURE_MODE_THREAD_LOCAL`: other threads may go on allocating during a capture.
const THREAD_LOCAL: u32 = 1;
/// `CU_STREAM_CAPTURE_MODE_RELAXED`.
const RELAXED: u32 = 2;

/// Captured work that can be replayed. It can be dropped while a replay is queued.
#[derive(Debug)]
pub struct Graph {
    context: Context,
    executable: Handle,
    /// The driver does not lock graph objects.
    not_sync: PhantomData<Cell<()>>,
}

impl Graph {
    /// Captures what `queue` puts on `stream`, without running it.
    ///
    /// `queue` must not wait for the stream; the driver fails the capture if it does. Whether it
    /// succeeds, fails or panics, the stream is usable afterwards.
    pub fn capture<E: From<Error>>(
        stream: &(impl AsStream + ?Sized),
        queue: impl FnOnce() -> Result<(), E>,
    ) -> Result<Self, E> {
        let stream = stream.as_stream()?;
        let mut capture = Capture::begin(&stream)?;
        queue()?;
        Ok(capture.instantiate()?)
    }

    /// Queues the captured work on `stream`. Does not wait.
    ///
    /// # Safety
    ///
    /// A graph holds addresses, not buffers. All the memory that the captured work touches must
    /// stay allocated until the replay has finished, and host memory must not be used meanwhile.
    pub unsafe fn replay(&self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        self.context.check_same("graph", stream.context())?;
        // SAFETY: the graph and the stream are live, modules are never unloaded, and the caller
        // vouches for the memory.
        stream.call(|cuda, stream| unsafe { cuda.cuGraphLaunch(self.executable, stream) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours. The driver frees it once the replays in flight have finished.
        log_failure(self.context.call(|cuda| unsafe { cuda.cuGraphExecDestroy(self.executable) }));
    }
}

/// A capture in progress. Dropping it ends the capture and frees what was recorded.
struct Capture<'a> {
    stream: &'a StreamRef<'a>,
    open: bool,
    recorded: Handle,
}

impl<'a> Capture<'a> {
    fn begin(stream: &'a StreamRef<'a>) -> Result<Self> {
        stream.call(|cuda, stream| {
            // SAFETY: the stream is live.
            unsafe { cuda.cuStreamBeginCapture_v2(stream, THREAD_LOCAL) }
        })?;
        Ok(Self { stream, open: true, recorded: Handle::NULL })
    }

    fn end(&mut self) -> Result<()> {
        self.open = false;
        let recorded = &mut self.recorded;
        // SAFETY: the stream is live, and this thread began its capture.
        self.stream.call(|cuda, stream| unsafe { cuda.cuStreamEndCapture(stream, recorded) })
    }

    fn instantiate(&mut self) -> Result<Graph> {
        self.end()?;
        let context = self.stream.context().clone();
        let mut executable = Handle::NULL;
        // SAFETY: `recorded` is the graph that `end` just made, and the result does not refer to
        // it.
        context.call(|cuda| unsafe {
            cuda.cuGraphInstantiateWithFlags(&mut executable, self.recorded, 0)
        })?;
        Ok(Graph { context, executable, not_sync: PhantomData })
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        if self.open
            && let Err(error) = self.end()
        {
            // The caller already has the failure that cut the capture short.
            tracing::debug!(%error, "abandoned a capture");
        }
        if self.recorded != Handle::NULL {
            // SAFETY: the graph is ours and is not used again.
            log_failure(self.stream.call(|cuda, _| unsafe { cuda.cuGraphDestroy(self.recorded) }));
        }
    }
}

/// Lets this thread allocate, free and wait while some other stream is being captured.
///
/// By default, a capture fails as soon as any thread makes such a call, in case the call was meant
/// to be part of the graph. Ours never are. Dropping this restores the thread's own mode.
pub(crate) struct Relaxed {
    driver: &'static Driver,
    previous: u32,
}

impl Relaxed {
    #[inline]
    pub(crate) fn begin(driver: &'static Driver) -> Result<Self> {
        let mut mode = RELAXED;
        // SAFETY: `mode` is a valid mode, and a valid place for the previous one.
        unsafe { driver.cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        Ok(Self { driver, previous: mode })
    }
}

impl Drop for Relaxed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as in `begin`.
        log_failure(unsafe { self.driver.cuThreadExchangeStreamCaptureMode(&mut self.previous) });
    }
}
