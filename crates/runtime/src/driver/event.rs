//! Events: marks in a stream, to wait for or to time.

use std::ffi::c_void;
use std::time::Duration;

use crate::driver::{Handle, is_done, log_failure};
use crate::{AsStream, Context, Error, Result, StreamRef};

/// `CU_EVENT_DISABLE_TIMING`.
const DISABLE_TIMING: u32 = 2;

/// A mark in a stream. One that was never recorded counts as reached.
///
/// It can be dropped at any time: streams that already wait for it still do.
#[derive(Debug)]
pub struct Event {
    context: Context,
    handle: Handle,
    timed: bool,
}

impl Event {
    /// Creates an event for ordering work, which is the cheaper kind.
    pub fn new(context: &Context) -> Result<Self> {
        Self::create(context, DISABLE_TIMING)
    }

    /// Creates an event that also notes when it is reached.
    pub fn timed(context: &Context) -> Result<Self> {
        Self::create(context, 0)
    }

    fn create(context: &Context, flags: u32) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: `handle` is a valid place for the result.
        context.call(|cuda| unsafe { cuda.cuEventCreate(&mut handle, flags) })?;
        Ok(Self { context: context.clone(), handle, timed: flags & DISABLE_TIMING == 0 })
    }

    /// Moves the mark to the end of the work queued on `stream`. Does not wait.
    pub fn record(&self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        self.context.check_same("event", stream.context())?;
        // SAFETY: the event and the stream are live.
        stream.call(|cuda, stream| unsafe { cuda.cuEventRecord(self.handle, stream) })
    }

    /// Waits until the mark is reached.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.context.call(|cuda| unsafe { cuda.cuEventSynchronize(self.handle) })
    }

    /// Whether the mark has been reached. Does not wait.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        is_done(self.context.call(|cuda| unsafe { cuda.cuEventQuery(self.handle) }))
    }

    /// Waits for both events, and gives the device time from `start` to this one, or zero if this
    /// one came first. Both must be [`timed`](Self::timed) and recorded.
    pub fn elapsed_since(&self, start: &Event) -> Result<Duration> {
        if !(self.timed && start.timed) {
            return Err(Error::invalid("only events made by Event::timed can be timed"));
        }
        start.synchronize()?;
        self.synchronize()?;
        let mut millis = 0.0;
        // SAFETY: both events are live, and `millis` is a valid place for the result.
        self.context.call(|cuda| unsafe {
            cuda.cuEventElapsedTime(&mut millis, start.handle, self.handle)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }

    /// The `CUevent`.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.0
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours. If it is pending, the driver releases it once it is reached.
        log_failure(self.context.call(|cuda| unsafe { cuda.cuEventDestroy_v2(self.handle) }));
    }
}

impl StreamRef<'_> {
    /// Makes `n_calls` calls that queue work on this stream, waits, and gives each one's device
    /// time.
    ///
    /// The calls are made back to back, with an event between each two. So the host's share of a
    /// call counts only where the device has to wait for it.
    pub fn time_calls<E: From<Error>>(
        &self,
        n_calls: usize,
        mut call: impl FnMut() -> Result<(), E>,
    ) -> Result<Vec<Duration>, E> {
        let marks = (0..=n_calls).map(|_| Event::timed(self.context()));
        let marks = marks.collect::<Result<Vec<_>>>()?;
        marks[0].record(self)?;
        for mark in &marks[1..] {
            call()?;
            mark.record(self)?;
        }
        marks.array_windows().map(|[start, end]| Ok(end.elapsed_since(start)?)).collect()
    }
}
