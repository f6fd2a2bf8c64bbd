//! Streams: ours, and the caller's own.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::driver::{Driver, Handle, is_done, log_failure};
use crate::{Context, Event, Result};

/// `CU_STREAM_NON_BLOCKING`: no implicit ordering with the default stream.
const NON_BLOCKING: u32 = 1;

/// Anything that is a CUDA stream. Implement it with [`StreamRef::from_raw`].
pub trait AsStream {
    /// Borrows the stream.
    fn as_stream(&self) -> Result<StreamRef<'_>>;
}

/// An owned, non-blocking stream. Its operations are those of [`StreamRef`].
///
/// Dropping it does not wait, and the work already queued still runs.
#[derive(Debug, derive_more::Deref)]
pub struct Stream(StreamRef<'static>);

/// A borrowed stream, with its context.
// It must not be `Clone`, or a `StreamRef<'static>` could be copied out of a `Stream`.
#[derive(Debug)]
pub struct StreamRef<'a> {
    context: Context,
    handle: Handle,
    owner: PhantomData<&'a ()>,
}

impl Stream {
    /// Creates a stream that is not implicitly ordered with the default stream.
    pub fn new(context: &Context) -> Result<Self> {
        let mut handle = Handle::NULL;
        // SAFETY: `handle` is a valid place for the result.
        context.call(|cuda| unsafe { cuda.cuStreamCreate(&mut handle, NON_BLOCKING) })?;
        Ok(Self(StreamRef { context: context.clone(), handle, owner: PhantomData }))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours and no borrow of it is left. The driver finishes queued work.
        log_failure(self.call(|cuda, stream| unsafe { cuda.cuStreamDestroy_v2(stream) }));
    }
}

impl<'a> StreamRef<'a> {
    /// Borrows the caller's `CUstream` or `cudaStream_t`. Null means the legacy default stream.
    ///
    /// # Safety
    ///
    /// `raw` must be a stream of `context`, and stay alive for `'a`.
    pub unsafe fn from_raw(context: &Context, raw: *mut c_void) -> Self {
        Self { context: context.clone(), handle: Handle(raw), owner: PhantomData }
    }

    /// Borrows the caller's stream, and asks the driver which context it belongs to.
    ///
    /// That must be a primary context, or one that has been given to [`Context::from_raw`]. A
    /// default stream belongs to the current context.
    ///
    /// # Safety
    ///
    /// `raw` must be a stream, and stay alive for `'a`.
    pub unsafe fn from_raw_alone(raw: *mut c_void) -> Result<Self> {
        let mut context = Handle::NULL;
        // SAFETY: the caller vouches for the stream, whose context is live while it is.
        unsafe {
            Driver::get()?.cuStreamGetCtx(Handle(raw), &mut context)?;
            Ok(Self::from_raw(&Context::of_foreign(context)?, raw))
        }
    }

    /// The legacy default stream of `context`, which is ordered with all its blocking streams.
    pub fn legacy(context: &Context) -> Self {
        Self { context: context.clone(), handle: Handle::LEGACY_STREAM, owner: PhantomData }
    }

    /// The stream's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The `CUstream`.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.0
    }

    /// Waits until all the work queued so far has finished.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.call(|cuda, stream| unsafe { cuda.cuStreamSynchronize(stream) })
    }

    /// Whether all the work queued so far has finished. Does not wait.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the stream is live.
        is_done(self.call(|cuda, stream| unsafe { cuda.cuStreamQuery(stream) }))
    }

    /// Makes work queued from now on run after the latest recording of `event`. Does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: the stream and the event are live.
        self.call(|cuda, stream| unsafe { cuda.cuStreamWaitEvent(stream, event.handle(), 0) })
    }

    /// The same for a `CUevent` of someone else's.
    ///
    /// # Safety
    ///
    /// `event` must be a live event.
    pub unsafe fn wait_for_raw_event(&self, event: *mut c_void) -> Result<()> {
        // SAFETY: the stream is live, and the caller vouches for the event.
        self.call(|cuda, stream| unsafe { cuda.cuStreamWaitEvent(stream, Handle(event), 0) })
    }

    /// Makes work queued from now on run after what is queued on `other` now. Does not wait.
    pub fn wait_for(&self, other: &(impl AsStream + ?Sized)) -> Result<()> {
        let other = other.as_stream()?;
        let event = Event::new(other.context())?;
        event.record(&other)?;
        self.wait(&event)
    }

    /// Whether work queued on the stream is being captured into a graph instead of run.
    pub fn is_capturing(&self) -> Result<bool> {
        let mut state = 0;
        // SAFETY: the stream is live, and `state` is a valid place for the result.
        self.call(|cuda, stream| unsafe { cuda.cuStreamIsCapturing(stream, &mut state) })?;
        Ok(state != 0)
    }

    /// Whether the stream is implicitly ordered with the legacy default stream.
    pub fn is_blocking(&self) -> Result<bool> {
        let mut flags = 0;
        // SAFETY: the stream is live, and `flags` is a valid place for the result.
        self.call(|cuda, stream| unsafe { cuda.cuStreamGetFlags(stream, &mut flags) })?;
        Ok(flags & NON_BLOCKING == 0)
    }

    /// Makes driver calls on this stream, with its context current.
    #[inline]
    pub(crate) fn call<R>(&self, calls: impl FnOnce(&Driver, Handle) -> Result<R>) -> Result<R> {
        self.context.call(|cuda| calls(cuda, self.handle))
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle
    }
}

impl AsStream for StreamRef<'_> {
    #[inline]
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        Ok(StreamRef { context: self.context.clone(), handle: self.handle, owner: PhantomData })
    }
}

impl AsStream for Stream {
    #[inline]
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        self.0.as_stream()
    }
}

impl<S: AsStream + ?Sized> AsStream for &S {
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        S::as_stream(self)
    }
}

impl<S: AsStream + ?Sized> AsStream for Arc<S> {
    fn as_stream(&self) -> Result<StreamRef<'_>> {
        S::as_stream(self)
    }
}
