//! Lanes: each a thread that works through slabs on its own stream, with its own pinned memory.

use std::cell::RefCell;
use std::sync::Mutex;
use std::{iter, panic, thread};

use warpfuse_runtime::lock;

use super::SLAB_BYTES;
use crate::Result;
use crate::cuda::{Context, DeviceSlice, DeviceSliceMut, PinnedBuffer, Stream};

/// One each to upload, run a kernel and download, and one more to cover the host's own copies.
const N_LANES: usize = 4;
/// Below this, the driver copies pageable memory as quickly as we could.
const MIN_STAGED_BYTES: usize = 1 << 20;

/// The lanes that no call is using. They are kept because pinning memory is slow.
#[derive(Debug, Default)]
pub(crate) struct Lanes(Mutex<Vec<Lane>>);

#[derive(Debug)]
pub(super) struct Lane {
    pub stream: Stream,
    staging: RefCell<Option<PinnedBuffer<u8>>>,
}

impl Lanes {
    /// Does `work` for each item, starting them in order. After a failure, no more are started.
    pub(super) fn for_each<I: Send>(
        &self,
        context: &Context,
        items: Vec<I>,
        work: impl Fn(&Lane, I) -> Result<()> + Sync,
    ) -> Result<()> {
        let n_lanes = items.len().min(N_LANES);
        let queue = Mutex::new(items.into_iter());
        let run_lane = || {
            let idle = lock(&self.0).pop();
            let lane = idle.map_or_else(|| Lane::new(context), Ok)?;
            let result =
                iter::from_fn(|| lock(&queue).next()).try_for_each(|item| work(&lane, item));
            *lock(&queue) = Vec::new().into_iter();
            lock(&self.0).push(lane);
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
    fn new(context: &Context) -> Result<Self> {
        Ok(Self { stream: Stream::new(context)?, staging: RefCell::default() })
    }

    /// Copies to the start of `to`, and waits.
    pub fn upload(&self, from: &[u8], to: &mut impl DeviceSliceMut<u8>) -> Result<()> {
        if !self.needs_staging(from)? {
            return Ok(self.stream.upload(from, &mut to.slice_mut(..from.len())?)?);
        }
        self.with_staging(|staging| {
            for (piece, at) in from.chunks(SLAB_BYTES).zip((0..).step_by(SLAB_BYTES)) {
                let staged = &mut staging[..piece.len()];
                staged.copy_from_slice(piece);
                self.stream.upload(staged, &mut to.slice_mut(at..at + piece.len())?)?;
            }
            Ok(())
        })
    }

    /// Copies from the start of `from`, and waits.
    pub fn download(&self, from: &impl DeviceSlice<u8>, to: &mut [u8]) -> Result<()> {
        if !self.needs_staging(to)? {
            return Ok(self.stream.download(&from.slice(..to.len())?, to)?);
        }
        self.with_staging(|staging| {
            for (piece, at) in to.chunks_mut(SLAB_BYTES).zip((0..).step_by(SLAB_BYTES)) {
                let staged = &mut staging[..piece.len()];
                self.stream.download(&from.slice(at..at + piece.len())?, staged)?;
                piece.copy_from_slice(staged);
            }
            Ok(())
        })
    }

    fn needs_staging(&self, host: &[u8]) -> Result<bool> {
        Ok(host.len() >= MIN_STAGED_BYTES && !self.stream.context().is_pinned(host)?)
    }

    fn with_staging(&self, copy: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<()> {
        let allocate = || PinnedBuffer::zeroed(self.stream.context(), SLAB_BYTES);
        let mut staging = self.staging.take().map_or_else(allocate, Ok)?;
        let result = copy(&mut staging);
        self.staging.replace(Some(staging));
        result
    }
}
