//! Allocations of host memory whose size depends on the input. Running out of memory is an error
//! here, where `Vec` would abort.
//!
//! The rest of the program keeps making small allocations, which do abort if they fail. So a large
//! allocation is also refused if it would leave too little for those.

use std::hint::black_box;

use bytemuck::Zeroable;

use crate::{Error, Result};

/// The bytes from which an allocation is large.
const LARGE: usize = 32 << 10;
/// The bytes that a large allocation must leave.
const SPARE: usize = 2 << 20;

/// Fails unless `len` items could be allocated now, with some memory to spare.
pub fn check_room<T>(len: usize) -> Result<()> {
    let n_bytes = len.saturating_mul(size_of::<T>());
    if n_bytes >= LARGE {
        let mut trial = Vec::<u8>::new();
        trial.try_reserve_exact(n_bytes.saturating_add(SPARE)).map_err(|_| no_room::<T>(len))?;
        // The optimiser would otherwise remove an allocation that is never used.
        black_box(&mut trial);
    }
    Ok(())
}

/// A vector of zeros. Pages that are never written are never backed by memory.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    check_room::<T>(len)?;
    bytemuck::try_zeroed_vec(len).map_err(|()| no_room::<T>(len))
}

/// Makes room for `n_more` items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, n_more: usize) -> Result<()> {
    let len = items.len().saturating_add(n_more);
    if len > items.capacity() {
        check_room::<T>(len.max(2 * items.capacity()) - items.capacity())?;
        items.try_reserve(n_more).map_err(|_| no_room::<T>(len))?;
    }
    Ok(())
}

/// Cuts `items` to `len`, or extends it with zeros.
pub fn resize<T: Zeroable + Clone>(items: &mut Vec<T>, len: usize) -> Result<()> {
    reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, T::zeroed());
    Ok(())
}

/// Collects the items of an iterator.
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (mut items, mut all) = (items.into_iter(), Vec::new());
    while let Some(item) = items.next() {
        reserve(&mut all, items.size_hint().0.saturating_add(1))?;
        all.push(item);
    }
    Ok(all)
}

fn no_room<T>(len: usize) -> Error {
    Error::OutOfMemory(len.saturating_mul(size_of::<T>()))
}
