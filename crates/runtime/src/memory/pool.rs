//! A stream-ordered pool of device memory.
//!
//! Each block has an event that comes after all the work queued on it. Whoever takes the block next
//! makes its stream wait for that event, so reuse is safe across streams and the host never waits.

use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::allocation::{Allocation, size_in_bytes};
use crate::driver::Handle;
use crate::{AsStream, Context, Error, Event, Phase, PoolGuard, Result, StreamRef, lock};

/// Device memory that is kept for reuse instead of being returned to the driver.
///
/// Clones share one pool, and any thread or stream of the context may use it. A sequence of
/// requests that is repeated on a stream allocates from the driver only the first time.
#[derive(Clone, Debug)]
pub struct Pool {
    context: Context,
    shelf: Arc<Mutex<Shelf>>,
}

/// A pool's counters at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The memory held from the driver, whether in use or idle. The limit applies to this.
    pub reserved_bytes: usize,
    /// The most that `reserved_bytes` has been.
    pub peak_reserved_bytes: usize,
    /// The part of `reserved_bytes` that guards and buffers hold.
    pub in_use_bytes: usize,
    /// How many requests needed an allocation from the driver.
    pub driver_allocations: u64,
    /// How many requests were met with an idle block.
    pub reuses: u64,
}

#[derive(Debug, Default)]
struct Shelf {
    /// The blocks that are not in use, in the order in which they came back.
    idle: Vec<Block>,
    limit: Option<usize>,
    stats: PoolStats,
}

#[derive(Debug)]
struct Block {
    allocation: Allocation,
    last_use: Event,
    /// The stream that `last_use` was recorded on. Handles can be reused, so this is only a hint.
    /// It is `None` if the event could not be recorded after some use. Waiting for the event would
    /// then not be enough, so the block is never handed out again, and can only be freed.
    last_stream: Mutex<Option<Handle>>,
}

/// A block that is out of the pool. Dropping it puts the block back.
#[derive(Debug)]
pub(super) struct Lease {
    pool: Pool,
    block: ManuallyDrop<Block>,
}

impl Pool {
    /// Creates an empty pool with no limit.
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), shelf: Arc::default() }
    }

    /// The context that the memory belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Takes `len` values for work on `stream`. They hold whatever was in that memory.
    ///
    /// This waits only if idle blocks must be freed to make room. If there is none even then, it
    /// fails with [`Error::OutOfMemory`] and the pool stays usable. It refuses a stream that is
    /// capturing, because the graph would go on using the memory after its return to the pool.
    pub fn alloc<'s, T: Pod>(
        &self,
        stream: &'s (impl AsStream + ?Sized),
        len: usize,
    ) -> Result<PoolGuard<'s, T>> {
        let stream = stream.as_stream()?;
        self.context.check_same("pool", stream.context())?;
        if stream.is_capturing()? {
            return Err(Error::invalid("a pool cannot allocate while its stream is capturing"));
        }
        // A guard can move to a thread where the per-thread handle names another stream. The legacy
        // stream is ordered with all of those.
        let home = match stream.handle() {
            Handle::PER_THREAD_STREAM => StreamRef::legacy(&self.context),
            _ => stream,
        };
        let n_bytes = size_in_bytes::<T>(len)?;
        if n_bytes == 0 {
            return PoolGuard::empty(home);
        }
        let block = lock(&self.shelf).take(&home, n_bytes)?;
        let lease = Lease { pool: self.clone(), block: ManuallyDrop::new(block) };
        home.wait(&lease.block.last_use)?;
        Ok(PoolGuard::new(lease, home, len))
    }

    /// The most memory that the pool may hold from the driver, if that is limited.
    pub fn limit(&self) -> Option<usize> {
        lock(&self.shelf).limit
    }

    /// Sets or removes the limit, and trims to it. Memory that is in use stays valid.
    pub fn set_limit(&self, max_reserved_bytes: Option<usize>) {
        lock(&self.shelf).limit = max_reserved_bytes;
        self.trim(max_reserved_bytes.unwrap_or(usize::MAX));
    }

    /// Frees idle blocks until at most `max_reserved_bytes` are held, or none is idle.
    ///
    /// Returns the number of bytes freed. Freeing waits for the device.
    pub fn trim(&self, max_reserved_bytes: usize) -> usize {
        let surplus = lock(&self.shelf).remove_surplus(max_reserved_bytes);
        surplus.into_iter().map(|block| block.allocation.n_bytes).sum()
    }

    /// The pool's counters.
    pub fn stats(&self) -> PoolStats {
        lock(&self.shelf).stats
    }
}

impl Shelf {
    /// Finds a block of at least `n_bytes`, by the cheapest means that works.
    fn take(&mut self, stream: &StreamRef<'_>, n_bytes: usize) -> Result<Block> {
        let context = stream.context();
        let class = size_class(n_bytes);
        let same_class = |block: &Block| (n_bytes..=class).contains(&block.allocation.n_bytes);
        let same_stream = |block: &Block| *lock(&block.last_stream) == Some(stream.handle());
        let finished = |block: &Block| block.last_use.is_done().unwrap_or(false);

        if let Some(block) = self
            .reuse(|block| same_class(block) && same_stream(block))
            .or_else(|| self.reuse(|block| same_class(block) && finished(block)))
        {
            return Ok(block);
        }
        match self.grow(context, class) {
            Err(Error::OutOfMemory { .. }) => {}
            result => return result,
        }
        // Memory is short. Queueing behind another stream is still better than freeing.
        if let Some(block) = self.reuse(same_class) {
            return Ok(block);
        }
        let room = self.limit.unwrap_or(usize::MAX).saturating_sub(self.stats.in_use_bytes);
        if n_bytes <= room {
            self.remove_surplus(0);
        }
        self.grow(context, n_bytes)
    }

    fn reuse(&mut self, suits: impl Fn(&Block) -> bool) -> Option<Block> {
        let usable = |block: &Block| lock(&block.last_stream).is_some();
        let index = self.idle.iter().rposition(|block| usable(block) && suits(block))?;
        let block = self.idle.remove(index);
        self.stats.reuses += 1;
        self.stats.in_use_bytes += block.allocation.n_bytes;
        Some(block)
    }

    fn grow(&mut self, context: &Context, n_bytes: usize) -> Result<Block> {
        let stats = &mut self.stats;
        if let Some(limit) = self.limit.filter(|&limit| stats.reserved_bytes + n_bytes > limit) {
            let reason =
                format!("the pool's limit is {limit}, and {} are in use", stats.in_use_bytes);
            return Err(Error::OutOfMemory { requested_bytes: n_bytes, reason });
        }
        let last_use = Event::new(context)?;
        let allocation = Allocation::new(context, n_bytes)?;
        stats.driver_allocations += 1;
        stats.in_use_bytes += n_bytes;
        stats.reserved_bytes += n_bytes;
        stats.peak_reserved_bytes = stats.peak_reserved_bytes.max(stats.reserved_bytes);
        Ok(Block { allocation, last_use, last_stream: Mutex::new(Some(Handle::NULL)) })
    }

    /// Takes idle blocks off the books. They are freed when the result is dropped.
    fn remove_surplus(&mut self, max_reserved_bytes: usize) -> Vec<Block> {
        let reserved_bytes = &mut self.stats.reserved_bytes;
        let (surplus, kept) = mem::take(&mut self.idle).into_iter().partition(|block| {
            let over = *reserved_bytes > max_reserved_bytes;
            if over {
                *reserved_bytes -= block.allocation.n_bytes;
            }
            over
        });
        self.idle = kept;
        surplus
    }
}

/// Rounds up to one of eight sizes for each power of two, so that similar requests share blocks.
fn size_class(n_bytes: usize) -> usize {
    let step = (n_bytes.next_power_of_two() / 16).max(512);
    n_bytes.next_multiple_of(step)
}

impl Lease {
    pub(super) fn allocation(&self) -> &Allocation {
        &self.block.allocation
    }

    /// Takes the block off the pool's books.
    pub(super) fn into_allocation(self) -> Allocation {
        let mut lease = ManuallyDrop::new(self);
        // SAFETY: the lease is never dropped or used again, so each field is moved out once.
        let (pool, block) =
            unsafe { (ptr::read(&lease.pool), ManuallyDrop::take(&mut lease.block)) };
        let stats = &mut lock(&pool.shelf).stats;
        stats.in_use_bytes -= block.allocation.n_bytes;
        stats.reserved_bytes -= block.allocation.n_bytes;
        block.allocation
    }

    /// Orders a use on any stream after the block's earlier uses, and before its later ones.
    pub(super) fn track(&self, stream: &StreamRef<'_>, phase: Phase) -> Result<()> {
        if stream.is_capturing()? {
            return Ok(());
        }
        // One event stands for all the uses. So before it is recorded on this stream, the stream
        // waits for it again, in case another reader has recorded it in the meantime.
        let mut last_stream = lock(&self.block.last_stream);
        stream.wait(&self.block.last_use)?;
        if phase == Phase::After {
            self.block.last_use.record(stream)?;
            *last_stream = last_stream.and(Some(stream.handle()));
        }
        Ok(())
    }

    /// Records the block's event at the end of `home`. Every use so far must be queued on that
    /// stream, or be work that it waits for.
    pub(super) fn leave(&self, home: &StreamRef<'_>) {
        // An event recorded during a capture says nothing about the work queued before it.
        let recorded =
            matches!(home.is_capturing(), Ok(false)) && self.block.last_use.record(home).is_ok();
        *lock(&self.block.last_stream) = recorded.then(|| home.handle());
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        let mut shelf = lock(&self.pool.shelf);
        shelf.stats.in_use_bytes -= block.allocation.n_bytes;
        shelf.idle.push(block);
        // The limit may have been lowered while the block was out.
        if let Some(limit) = shelf.limit.filter(|&limit| shelf.stats.reserved_bytes > limit) {
            let _surplus = shelf.remove_surplus(limit);
            drop(shelf);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn a_size_class_wastes_at_most_an_eighth() {
        assert_eq!([1, 512, 513].map(size_class), [512, 512, 1024]);
        for power in 12..40 {
            for n_bytes in [(1 << power) - 1, 1 << power, (1 << power) + 1, 3 << power] {
                let class = size_class(n_bytes);
                assert!((n_bytes..=n_bytes + n_bytes / 8).contains(&class), "{n_bytes}");
                assert_eq!(size_class(class), class);
            }
        }
    }
}
