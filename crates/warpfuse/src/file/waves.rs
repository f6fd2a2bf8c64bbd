//! What writing and reading share. Both take segments in *waves*: a large one alone, or a row of
//! small ones. A few waves are under way at a time, so memory does not grow with the file.

use std::{iter, sync::Mutex};

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse_plan::memory;
use warpfuse_runtime::lock;

use super::Result;

/// The most bytes of values in a wave of several segments, and the most segments.
const WAVE_LEN: usize = 16 << 20;
const MAX_SEGMENTS: usize = 1024;

/// Cuts `parts` into waves. `raw_len` gives the bytes of a part's values, and `follows` whether the
/// second of two neighbours may share a wave with the first.
pub(super) fn waves<P>(
    parts: impl IntoIterator<Item = P>,
    raw_len: impl Fn(&P) -> usize,
    follows: impl Fn(&P, &P) -> bool,
) -> impl Iterator<Item = Vec<P>> {
    let mut parts = parts.into_iter().peekable();
    iter::from_fn(move || {
        let mut wave = vec![parts.next()?];
        let mut len = raw_len(&wave[0]);
        while wave.len() < MAX_SEGMENTS
            && let Some(part) = parts.next_if(|part| {
                len + raw_len(part) <= WAVE_LEN && follows(&wave[wave.len() - 1], part)
            })
        {
            len += raw_len(&part);
            wave.push(part);
        }
        Some(wave)
    })
}

/// Host memory that is aligned for any type, and only grows.
#[derive(Debug, Default)]
pub(super) struct Buffer(Vec<u64>);

impl Buffer {
    /// The first `len` bytes, which may hold anything.
    pub fn room(&mut self, len: usize) -> Result<&mut [u8]> {
        if len.div_ceil(8) > self.0.len() {
            self.0 = Vec::new();
            self.0 = memory::zeroed(len.div_ceil(8))?;
        }
        Ok(&mut cast_slice_mut(&mut self.0)[..len])
    }

    /// Room for parts of these lengths, each of which is aligned.
    pub fn parts(&mut self, lens: impl Iterator<Item = usize> + Clone) -> Result<Vec<&mut [u8]>> {
        let mut rest = self.room(lens.clone().map(padded).sum())?;
        let cut =
            |len| &mut rest.split_off_mut(..padded(len)).expect("the room is their sum")[..len];
        Ok(lens.map(cut).collect())
    }

    pub fn bytes(&self) -> &[u8] {
        cast_slice(&self.0)
    }
}

/// The room that a part of a buffer takes. Kernels are fastest on values that are so aligned.
pub(super) fn padded(len: usize) -> usize {
    len.next_multiple_of(32)
}

/// Buffers that later waves use again, since new memory costs a fault for each page.
#[derive(Default)]
pub(super) struct Spares<T>(Mutex<Vec<T>>);

impl<T: Default> Spares<T> {
    pub fn take(&self) -> T {
        lock(&self.0).pop().unwrap_or_default()
    }

    pub fn give(&self, spare: T) {
        lock(&self.0).push(spare);
    }
}
