//! The memory that a batch of columns is decoded into. Its arrays share one block.
//!
//! Decoding is so fast that the first touch of each 4 KiB page would take as long again. So a large
//! block comes straight from the system, in huge pages where there are any.

use std::{ptr::NonNull, sync::Arc};

use arrow_buffer::Buffer;
use memmap2::MmapMut;
use warpfuse_plan::memory;

use crate::{Error, Result};

const HUGE_PAGE_LEN: usize = 2 << 20;

pub(super) enum Block {
    Small(Vec<u64>),
    Mapped(MmapMut),
}

impl Block {
    /// At least `len` bytes, aligned for any value of a tree.
    pub(super) fn new(len: usize) -> Result<Self> {
        if len < HUGE_PAGE_LEN {
            return Ok(Self::Small(memory::zeroed(len.div_ceil(8))?));
        }
        let map = len.checked_next_multiple_of(HUGE_PAGE_LEN).map(MmapMut::map_anon);
        let Some(Ok(map)) = map else { return Err(Error::OutOfHostMemory(len)) };
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Ok(Self::Mapped(map))
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Small(words) => bytemuck::cast_slice_mut(words),
            Self::Mapped(map) => map,
        }
    }

    pub(super) fn into_buffer(self) -> Buffer {
        match self {
            Self::Small(words) => Buffer::from_vec(words),
            Self::Mapped(map) => {
                let (start, len) = (NonNull::from(&map[..]).cast(), map.len());
                // SAFETY: the mapping has `len` bytes at `start` until it is dropped, however it is
                // moved, and the buffer is now its only owner.
                unsafe { Buffer::from_custom_allocation(start, len, Arc::new(map)) }
            }
        }
    }
}
