//! Host memory whose size follows the input. A want of it is an error, where `Vec` would abort.

use bytemuck::Zeroable;

use crate::{Error, Result};

/// A vector of zeros. Pages that are never written are never backed by memory.
pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| no_room::<T>(len))
}

/// Makes room for `n_more` items.
pub fn reserve<T>(items: &mut Vec<T>, n_more: usize) -> Result<()> {
    items.try_reserve(n_more).map_err(|_| no_room::<T>(items.len().saturating_add(n_more)))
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
