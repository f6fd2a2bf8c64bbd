//! Offsets. Vortex stores where each piece starts, while a tree starts from the pieces' lengths.

use std::ops::Range;

use vortex_array::ArrayRef;
use warpfuse::column::{self, Type};
use warpfuse_cpu::column::derive;

use super::{Attempt, Host, Mapper, Stop, cast, load, part};

impl Mapper {
    /// A tree of the offsets in `array`, less the first, and the range that they span. They index
    /// `n_places` bytes or list items.
    pub(super) fn offsets(
        &mut self,
        array: &ArrayRef,
        n_places: usize,
    ) -> Attempt<(Host, Range<usize>)> {
        let offsets = positions(self.numbers(array)?)?;
        let lengths = offsets.array_windows().map(|&[start, end]| end.checked_sub(start));
        Ok((from_lengths(lengths)?, spanned(&offsets, n_places)?))
    }

    /// Just the range that [`offsets`](Self::offsets) gives. Only the first and the last offset are
    /// decoded.
    pub(super) fn span(&mut self, array: &ArrayRef, n_places: usize) -> Attempt<Range<usize>> {
        let offsets = self.numbers(array)?;
        let at = |row| positions(part(offsets.clone(), row, 1)?);
        spanned(&[at(0)?, at(array.len().saturating_sub(1))?].concat(), n_places)
    }
}

/// The offsets of pieces that have these lengths, if each has one that fits 32 bits.
pub(super) fn from_lengths(lengths: impl Iterator<Item = Option<u64>>) -> Attempt {
    let lengths = lengths.map(|length| u32::try_from(length?).ok());
    Ok(derive::offsets(load(lengths.collect::<Option<_>>().ok_or(Stop::Unmapped)?)?)?)
}

/// The rows of a tree of integers, decoded on the CPU.
pub(super) fn positions(tree: Host) -> Attempt<Vec<u64>> {
    column::decode(&cast(tree, Type::U64)?).map_err(|error| Stop::Failed(error.into()))
}

fn spanned(offsets: &[u64], n_places: usize) -> Attempt<Range<usize>> {
    match offsets.first().zip(offsets.last()) {
        Some((&start, &end)) if start <= end && end <= n_places as u64 => {
            Ok(start as usize..end as usize)
        }
        _ => Err(Stop::Unmapped),
    }
}
