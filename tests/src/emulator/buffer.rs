//! The emulator's global memory.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use bytemuck::Pod;

use super::ffi::Region;

/// The alignment of a CUDA allocation.
const ALIGNMENT: usize = 256;
/// Unused bytes on each side of a buffer, so that an overrun does not land in another.
const GUARD_BYTES: usize = 64 << 10;
const GARBAGE: u8 = 0xa5;

thread_local! {
    static LIVE: RefCell<Vec<Region>> = const { RefCell::new(Vec::new()) };
}

/// The buffers that a launch on this thread may touch.
pub(super) fn live_regions() -> Vec<Region> {
    LIVE.with_borrow(Vec::clone)
}

/// Global memory whose bounds are enforced to the byte.
///
/// While it lives, any kernel launched from the thread that made it can reach it by its address.
pub struct Buffer {
    storage: Vec<Cell<u8>>,
    address: u64,
    n_bytes: usize,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Buffer {
    /// A buffer full of garbage.
    pub fn garbage(n_bytes: usize) -> Self {
        Self::from_slice(&vec![GARBAGE; n_bytes])
    }

    /// A buffer full of zeros.
    pub fn zeroed(n_bytes: usize) -> Self {
        Self::from_slice(&vec![0u8; n_bytes])
    }

    /// A copy of `values`, at a multiple of 256 bytes.
    pub fn from_slice<T: Pod>(values: &[T]) -> Self {
        Self::place(bytemuck::cast_slice(values), 0)
    }

    /// Moves the contents to an address `byte_offset` past a multiple of 256.
    #[must_use]
    pub fn misaligned(self, byte_offset: usize) -> Self {
        let moved = Self::place(&self.to_vec(), byte_offset % ALIGNMENT);
        moved.set_writable(live_regions().iter().any(|r| self.is(r) && r.writable));
        moved
    }

    /// Makes a kernel's write to this buffer a fault.
    #[must_use]
    pub fn read_only(self) -> Self {
        self.set_writable(false);
        self
    }

    /// The device pointer to the first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address, as a kernel argument.
    pub fn arg(&self) -> &[u8] {
        bytemuck::bytes_of(&self.address)
    }

    /// The size in bytes.
    pub fn n_bytes(&self) -> usize {
        self.n_bytes
    }

    /// Copies out as many whole values as the buffer holds.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(self.n_bytes / size_of::<T>());
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        // SAFETY: the contents are at least as long as `bytes`, which is a fresh allocation.
        unsafe { self.contents().as_ptr().cast::<u8>().copy_to(bytes.as_mut_ptr(), bytes.len()) };
        values
    }

    /// Overwrites the bytes from `byte_offset` on. Panics if the values do not fit.
    pub fn write<T: Pod>(&self, byte_offset: usize, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let cells = &self.contents()[byte_offset..][..bytes.len()];
        // SAFETY: the slices are equally long, and cells may be written through a shared reference.
        unsafe { bytes.as_ptr().copy_to(cells.as_ptr().cast::<u8>().cast_mut(), bytes.len()) };
    }

    fn place(bytes: &[u8], misalignment: usize) -> Self {
        let storage = bytemuck::zeroed_vec::<Cell<u8>>(bytes.len() + 2 * (GUARD_BYTES + ALIGNMENT));
        let base = storage.as_ptr().expose_provenance();
        let start = (base + GUARD_BYTES).next_multiple_of(ALIGNMENT) + misalignment;
        let n_bytes = bytes.len();
        LIVE.with_borrow_mut(|live| live.push(Region { start, n_bytes, writable: true }));
        let buffer =
            Self { storage, address: start as u64, n_bytes, stays_on_its_thread: PhantomData };
        buffer.write(0, bytes);
        buffer
    }

    fn contents(&self) -> &[Cell<u8>] {
        &self.storage[self.address as usize - self.storage.as_ptr().addr()..][..self.n_bytes]
    }

    fn is(&self, region: &Region) -> bool {
        region.start as u64 == self.address
    }

    fn set_writable(&self, writable: bool) {
        LIVE.with_borrow_mut(|live| {
            live.iter_mut().filter(|r| self.is(r)).for_each(|r| r.writable = writable);
        });
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // The list is already gone if the thread is ending.
        let _ = LIVE.try_with(|live| live.borrow_mut().retain(|region| !self.is(region)));
    }
}
