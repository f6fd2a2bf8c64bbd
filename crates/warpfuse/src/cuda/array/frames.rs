//! Compresses many arrays into one new buffer, which is sized before the frames' lengths are known.
//!
//! The worst case is as large as the arrays, and copying frames out of it adds a fifth to a call.
//! So each frame gets the room that arrays of its kind took last time. If one does not fit, all are
//! compressed again. If much of the buffer is left unused, they are copied to a smaller one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use warpfuse_codegen::array::Pass;
use warpfuse_plan::{Tiling, header, index};
use warpfuse_runtime::lock;

use super::{Launches, Memory, Task};
use crate::cuda::{
    AsStream, DeviceBuffer, DeviceSlice, DeviceSliceMut, DeviceView, Gpu, StreamRef,
};
use crate::{ArrayView, Bound, CodecError, Descriptor, Error, Options, Result};

/// The share of its array's bytes that a frame under a bound is first thought to take.
const FIRST_GUESS: f64 = 0.25;
/// A frame gets this many times the room that it is expected to need.
const HEADROOM: f64 = 1.125;
/// A buffer that is over this many times the size of its frames is replaced by a smaller one.
const MOST_WASTE: f64 = 1.5;
/// Once this many kinds of array are remembered, they are all forgotten.
const MAX_KINDS: usize = 1024;
/// Frames start on a sector of device memory.
const ALIGNMENT: usize = 32;

/// Frames that lie in one buffer, which has at most 1.5 times their bytes, and 1 KiB more for each.
#[derive(Debug)]
#[non_exhaustive]
pub struct Frames<B = DeviceBuffer<u8>> {
    /// The buffer.
    pub buffer: B,
    /// The frames, in the order of their arrays.
    pub frames: Vec<PlacedFrame>,
}

/// One of some [`Frames`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlacedFrame {
    /// Its bytes in the buffer.
    pub bytes: Range<usize>,
    /// What it holds.
    pub descriptor: Descriptor,
}

/// For each kind of array, the greatest share of its bytes that a frame took in the last call.
#[derive(Debug, Default)]
pub(crate) struct Fractions(Mutex<BTreeMap<Kind, f64>>);

/// What arrays that compress about equally well have in common: a key for the bound, and then the
/// type, the coder, the rank, and the base-2 logarithm of the size.
type Kind = (u64, [u8; 4]);

impl<B: DeviceSlice<u8>> Frames<B> {
    /// Each frame with its descriptor, as [`Gpu::decompress_many`] takes them.
    ///
    /// # Panics
    /// If the fields were changed so that a frame lies outside the buffer.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (DeviceView<'_, u8>, &Descriptor)> {
        self.frames.iter().map(|PlacedFrame { bytes, descriptor }| {
            (self.buffer.slice(bytes.clone()).expect("a frame lies in its buffer"), descriptor)
        })
    }
}

impl Gpu {
    /// Compresses arrays of any types, shapes and bounds, in one launch for each spec among them.
    /// Each frame has the bytes that a single call gives. Waits for the stream.
    ///
    /// # Errors
    /// As for [`bind_compress`](Self::bind_compress).
    pub fn compress_many(
        &self,
        arrays: &[(ArrayView, &Options)],
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Frames> {
        self.compress_many_in(arrays, stream, |len| {
            Ok(self.pool().alloc(stream, len)?.into_buffer())
        })
    }

    /// Like [`compress_many`](Self::compress_many), in a buffer from the caller. `allocate(len)`
    /// must give one of at least `len` bytes, and may be called more than once.
    ///
    /// # Errors
    /// Also with the error of `allocate`.
    pub fn compress_many_in<B: DeviceSliceMut<u8>>(
        &self,
        arrays: &[(ArrayView, &Options)],
        stream: &(impl AsStream + ?Sized),
        mut allocate: impl FnMut(usize) -> Result<B>,
    ) -> Result<Frames<B>> {
        let stream = stream.as_stream()?;
        let (mut tasks, spans) = self.tasks_to_compress(arrays, &stream)?;
        let kinds = Vec::from_iter(tasks.iter().zip(arrays).map(|(task, it)| kind_of(task, it.1)));
        let _reads = spans.iter().map(|span| Ok(stream.read(span)?)).collect::<Result<Vec<_>>>()?;

        let mut lens = self.fractions().guess(&tasks, &kinds);
        let (mut buffer, mut starts) = loop {
            let (starts, len) = end_to_end(&lens);
            let mut buffer = allocate(len)?;
            for ((task, &start), &len) in tasks.iter_mut().zip(&starts).zip(&lens) {
                task.frame = Memory::of(&buffer.slice(start..start + len)?);
            }
            let write = stream.write(&mut buffer)?;
            // SAFETY: `_reads` and `write` are the guards of every buffer.
            let results = unsafe { Launches::run(self, Pass::Compress, &tasks, &stream) }?;
            let all_fit = results.iter().all(Result::is_ok);
            drop(write);
            lens = results.into_iter().map(len_needed).collect::<Result<_>>()?;
            if all_fit {
                break (buffer, starts);
            }
        };
        self.fractions().note(&tasks, &kinds, &lens);

        let (packed_starts, packed_len) = end_to_end(&lens);
        if buffer.len() > (packed_len as f64 * MOST_WASTE) as usize + lens.len() * header::MAX_LEN {
            let mut packed = allocate(packed_len)?;
            move_frames((&buffer, &starts), (&mut packed, &packed_starts), &lens, &stream)?;
            (buffer, starts) = (packed, packed_starts);
        }
        let frames = tasks.into_iter().zip(starts).zip(lens).map(|((task, start), len)| {
            PlacedFrame { bytes: start..start + len, descriptor: task.descriptor }
        });
        Ok(Frames { buffer, frames: frames.collect() })
    }
}

impl Fractions {
    fn guess(&self, tasks: &[Task], kinds: &[Kind]) -> Vec<usize> {
        let known = lock(&self.0);
        let room = |(Task { descriptor, tolerance, .. }, kind): (&Task, _)| {
            let unknown = if tolerance.bound() == Bound::Lossless { 1.0 } else { FIRST_GUESS };
            let fraction = known.get(kind).unwrap_or(&unknown) * HEADROOM;
            let payload_len = (descriptor.raw_len() as f64 * fraction) as usize;
            let front_len = header::MAX_LEN + index::len(Tiling::of(descriptor).n_blocks());
            (front_len + payload_len).min(descriptor.max_frame_len())
        };
        tasks.iter().zip(kinds).map(room).collect()
    }

    fn note(&self, tasks: &[Task], kinds: &[Kind], lens: &[usize]) {
        let mut latest = BTreeMap::new();
        for ((task, &kind), &len) in tasks.iter().zip(kinds).zip(lens) {
            let greatest: &mut f64 = latest.entry(kind).or_default();
            *greatest = greatest.max(len as f64 / task.descriptor.raw_len().max(1) as f64);
        }
        let mut known = lock(&self.0);
        if known.len() >= MAX_KINDS {
            known.clear();
        }
        known.extend(latest);
    }
}

fn kind_of(Task { descriptor, .. }: &Task, options: &Options) -> Kind {
    let bits = match options.bound() {
        Bound::Absolute(bound) => bound.to_bits(),
        Bound::Relative(fraction) => (-fraction).to_bits(),
        // This sets the top 12 bits, as in a NaN, so the key differs from those of other bounds.
        Bound::Pointwise { fraction, absolute } => {
            !((fraction.to_bits() ^ absolute.to_bits()) >> 12)
        }
        _ => 0,
    };
    let (spec, magnitude) = (descriptor.spec(), descriptor.raw_len().max(1).ilog2() as u8);
    (bits, [spec.dtype() as u8, spec.coder() as u8, descriptor.shape().len() as u8, magnitude])
}

/// A frame's length, whether or not it had room.
fn len_needed(result: Result<usize>) -> Result<usize> {
    match result {
        Err(Error::Codec(CodecError::OutputTooSmall { needed, .. })) => Ok(needed as usize),
        result => result,
    }
}

/// Where frames of these lengths start, and where the last one ends.
fn end_to_end(lens: &[usize]) -> (Vec<usize>, usize) {
    let mut end = 0usize;
    let place = |len: &usize| {
        let start = end.next_multiple_of(ALIGNMENT);
        end = start + len;
        start
    };
    (lens.iter().map(place).collect(), end)
}

fn move_frames(
    (from, from_starts): (&impl DeviceSlice<u8>, &[usize]),
    (to, to_starts): (&mut impl DeviceSliceMut<u8>, &[usize]),
    lens: &[usize],
    stream: &StreamRef,
) -> Result<()> {
    for ((&from_at, &to_at), &len) in from_starts.iter().zip(to_starts).zip(lens) {
        stream
            .copy(&from.slice(from_at..from_at + len)?, &mut to.slice_mut(to_at..to_at + len)?)?;
    }
    Ok(stream.synchronize()?)
}
