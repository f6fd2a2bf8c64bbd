//! Lanes: each a stream with its own pinned memory, which one thread has at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Mutex;
use std::{iter, panic, thread};

use warpfuse_runtime::lock;

use crate::Result;
use crate::cuda::{DeviceSlice, DeviceSliceMut, DeviceView, Gpu, PinnedBuffer, PoolGuard, Stream};

/// One each to upload, run a kernel and download, and one more to cover the host's own copies.
const N_LANES: usize = 4;
/// A lane's pinned memory. Smaller copies leave the bus idle, and pinning more is slow.
pub(crate) const STAGING_BYTES: usize = 4 << 20;
/// Below this, the driver copies pageable memory as quickly as we could.
const MIN_STAGED_BYTES: usize = 1 << 20;

/// The lanes that no call is using. They are kept because pinning memory is slow.
#[derive(Debug, Default)]
pub(crate) struct Lanes(Mutex<Vec<Lane>>);

#[derive(Debug)]
pub(crate) struct Lane {
    pub stream: Stream,
    staging: RefCell<Option<PinnedBuffer<u8>>>,
}

impl Gpu {
    /// Does `work` with a lane. If it fails, whatever it has queued is waited for.
    pub(crate) fn with_lane<R>(&self, work: impl FnOnce(&Lane) -> Result<R>) -> Result<R> {
        let (_current, idle) = (self.context().enter()?, lock(&self.lanes().0).pop());
        let lane = match idle {
            Some(lane) => lane,
            None => Lane { stream: Stream::new(self.context())?, staging: RefCell::default() },
        };
        let result = work(&lane).inspect_err(|_| _ = lane.stream.synchronize());
        lock(&self.lanes().0).push(lane);
        result
    }

    /// Lends `work` the pinned memory of a lane.
    pub(crate) fn with_pinned(&self, work: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        self.with_lane(|lane| lane.with_staging(work))
    }

    /// Does `work` for each item on a few lanes, starting them in order. After a failure, no more
    /// are started.
    pub(super) fn on_lanes<I: Send>(
        &self,
        items: Vec<I>,
        work: impl Fn(&Lane, I) -> Result<()> + Sync,
    ) -> Result<()> {
        let n_lanes = items.len().min(N_LANES);
        let queue = Mutex::new(items.into_iter());
        let run_lane = || {
            let mut items = iter::from_fn(|| lock(&queue).next());
            let result = self.with_lane(|lane| items.try_for_each(|item| work(lane, item)));
            *lock(&queue) = Vec::new().into_iter();
            result
        };
        thread::scope(|scope| {
            // A thread that cannot be had only leaves more for the others.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, run_lane).ok();
            let others: Vec<_> = (1..n_lanes).filter_map(spawn).collect();
            run_lane()?;
            others.into_iter().try_for_each(|other| {
                other.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
            })
        })
    }
}

impl Lane {
    /// At least `len` bytes of device memory. The size is rounded up coarsely, so that the pool can
    /// reuse a few blocks for all requests.
    pub fn room(&self, gpu: &Gpu, len: usize) -> Result<PoolGuard<'_, u8>> {
        const STEP: usize = 12 << 20;
        let len = if len > 0 { len.next_multiple_of(STEP) } else { 0 };
        Ok(gpu.pool().alloc(&self.stream, len)?)
    }

    /// Copies to the start of `to`, and waits.
    pub fn upload(&self, from: &[u8], to: &mut impl DeviceSliceMut<u8>) -> Result<()> {
        let to = &mut to.slice_mut(..from.len())?;
        if !self.needs_staging(from)? {
            return Ok(self.stream.upload(from, to)?);
        }
        self.upload_with(to, |at, staged| {
            staged.copy_from_slice(&from[at..][..staged.len()]);
            Ok(())
        })
    }

    /// Fills `to` a piece at a time, and waits. `fill(at, piece)` writes the bytes from `at` on.
    pub fn upload_with(
        &self,
        to: &mut impl DeviceSliceMut<u8>,
        mut fill: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let len = to.len();
        self.upload_parts(to, |at, staging| {
            let n_bytes = staging.len().min(len - at);
            fill(at, &mut staging[..n_bytes]).map(|()| 0..n_bytes)
        })
    }

    /// Like [`upload_with`](Self::upload_with), but `fill(at, pinned)` is given all the pinned
    /// memory, and returns the range of it in which it has put the next bytes.
    pub fn upload_parts(
        &self,
        to: &mut impl DeviceSliceMut<u8>,
        mut fill: impl FnMut(usize, &mut [u8]) -> Result<Range<usize>>,
    ) -> Result<()> {
        self.with_staging(|staging| {
            let mut at = 0;
            while at < to.len() {
                let part = fill(at, staging)?;
                self.stream
                    .upload(&staging[part.clone()], &mut to.slice_mut(at..at + part.len())?)?;
                at += part.len();
            }
            Ok(())
        })
    }

    /// Copies from the start of `from`, and waits.
    pub fn download(&self, from: &impl DeviceSlice<u8>, to: &mut [u8]) -> Result<()> {
        let from = from.slice(..to.len())?;
        if !self.needs_staging(to)? {
            return Ok(self.stream.download(&from, to)?);
        }
        self.download_parts(&[from], to)
    }

    /// Copies `parts` end to end into `to`, which has their length, and waits.
    pub fn download_parts(&self, parts: &[DeviceView<u8>], to: &mut [u8]) -> Result<()> {
        let (mut parts, mut rest) = (parts.iter(), None);
        self.with_staging(|staging| {
            for piece in to.chunks_mut(STAGING_BYTES) {
                let mut at = 0;
                while at < piece.len()
                    && let Some(part) = rest.take().or_else(|| parts.next().copied())
                {
                    let len = part.len().min(piece.len() - at);
                    // SAFETY: the staging memory is the lane's, and nothing touches it until the
                    // stream has been waited for: below, or by `with_lane` after a failure.
                    unsafe {
                        self.stream.download_async(&part.slice(..len)?, &mut staging[at..][..len])
                    }?;
                    (at, rest) =
                        (at + len, Some(part.into_slice(len..)?).filter(|it| it.len() > 0));
                }
                self.stream.synchronize()?;
                piece.copy_from_slice(&staging[..piece.len()]);
            }
            Ok(())
        })
    }

    fn needs_staging(&self, host: &[u8]) -> Result<bool> {
        Ok(host.len() >= MIN_STAGED_BYTES && !self.stream.context().is_pinned(host)?)
    }

    fn with_staging(&self, copy: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let allocate = || PinnedBuffer::zeroed(self.stream.context(), STAGING_BYTES);
        let mut staging = self.staging.take().map_or_else(allocate, Ok)?;
        let result = copy(&mut staging);
        self.staging.replace(Some(staging));
        result
    }
}
