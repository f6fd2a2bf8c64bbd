//! Writes a file a segment at a time, from its first byte to its last.

mod arrays;
mod plan;
mod source;
mod values;
mod wave;

use std::{
    collections::HashSet,
    io::{self, Write},
    ops::Range,
};

use bytemuck::cast_slice;
use warpfuse_plan::file::{
    Checksums, Directory, MAX_DIRECTORY_LEN, MAX_SEGMENT_LEN, SIGNATURE, new_entry,
};

pub use self::values::NewArray;
use self::{plan::Plan, source::Source};
use super::{Attributes, Content, Entry, Order, Result, invalid, waves::Buffer};
use crate::device::Work;
use crate::{ArrayView, Bound, Device, Element, Error, Geometry, Memory, Options, threads};

/// From this many bytes, another thread takes their checksums while this one writes them.
const MIN_OVERLAPPED_LEN: usize = 1 << 18;
/// Enough to keep a GPU or many cores busy, and for one layer of blocks of a 1024 × 1024 plane.
const DEFAULT_SEGMENT_LEN: usize = 32 << 20;

/// A `.wf` file that is being written. It cannot be read until [`Writer::finish`] has returned.
///
/// Its bytes depend only on the calls made, never on the device or the number of threads.
#[derive(Debug)]
pub struct Writer<W> {
    sink: W,
    checksums: Checksums,
    directory: Directory,
    names: HashSet<String>,
    segment_len: usize,
    /// The sink holds part of an entry that was never completed.
    pub(super) is_broken: bool,
}

impl<W: Write> Writer<W> {
    /// Starts a file. Writes are large, so `sink` needs no buffer.
    pub fn new(sink: W) -> Result<Self> {
        let mut writer = Self {
            sink,
            checksums: Checksums::default(),
            directory: Directory::default(),
            names: HashSet::new(),
            segment_len: DEFAULT_SEGMENT_LEN,
            is_broken: false,
        };
        writer.append(&SIGNATURE)?;
        Ok(writer)
    }

    /// Cuts arrays into segments of at most `segment_len` uncompressed bytes, but of at least one
    /// block and at most 256 MiB. The default is 32 MiB. Writing or reading holds a few at a time.
    #[must_use]
    pub fn with_segment_len(self, segment_len: usize) -> Self {
        Self { segment_len, ..self }
    }

    /// The attributes of the whole file.
    pub fn attributes_mut(&mut self) -> &mut Attributes {
        &mut self.directory.attributes
    }

    /// Sets a user's attribute of the entry called `name`, or else of the whole file.
    ///
    /// # Errors
    /// If there is no such entry, if the key starts with `warpfuse.`, or if no file could hold the
    /// value. The file can then still be finished.
    pub fn set_attribute(&mut self, name: Option<&str>, key: &str, value: &[u8]) -> Result<()> {
        if key.starts_with("warpfuse.") {
            return Err(invalid(format!("keys that start as {key:?} does are warpfuse's own")));
        }
        if value.len() as u64 >= MAX_DIRECTORY_LEN {
            let len = value.len();
            return Err(invalid(format!("{key:?} has {len} bytes, which is past a file's limit")));
        }
        let Directory { attributes, entries } = &mut self.directory;
        let attributes = match name {
            None => attributes,
            Some(name) => {
                let entry = entries.iter_mut().rfind(|entry| entry.name == name);
                let missing = || invalid(format!("the file has no entry named {name:?} yet"));
                &mut entry.ok_or_else(missing)?.attributes
            }
        };
        attributes.insert(key.into(), value.into());
        Ok(())
    }

    /// The entries that have been added.
    pub fn entries(&self) -> &[Entry] {
        &self.directory.entries
    }

    /// Adds a row-major array that is in memory, and returns its attributes for the caller to fill.
    ///
    /// # Errors
    /// If `values` does not have `shape`. Otherwise as for [`Writer::write_arrays`].
    pub fn write_array<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        values: &[T],
        shape: &[usize],
        options: &Options,
    ) -> Result<&mut Attributes> {
        let (needed, found) = (options.descriptor(T::DTYPE, shape)?.n_values(), values.len());
        if needed != found {
            return Err(invalid(format!("the shape {shape:?} has {needed} values, not {found}")));
        }
        let (geometry, span) =
            (Geometry::new(shape.to_vec(), None)?, Memory::Host(cast_slice(values)));
        let view = ArrayView::new(T::DTYPE.into(), geometry, span)?;
        let array = NewArray::of_view(name, &view, options.clone())?;
        Ok(self.write_arrays(device, &[array], |_| Ok(()))?.remove(0))
    }

    /// Adds an array with only one segment in memory at a time, and returns its attributes.
    ///
    /// `source(first, values)` fills in consecutive values, of which the first is at position
    /// `first` in `order`. An array that fits a segment is asked for once. A larger one is asked
    /// for:
    ///
    /// 1. in full, if the bound is relative and no [range](Options::with_range) is supplied;
    /// 2. in scattered runs, to [choose the predictor](Options::best_predictor) if none is named;
    /// 3. in full, in rising order unless one layer of its blocks is larger than a segment.
    ///
    /// # Errors
    /// If the name is taken or the shape or options are invalid; the file can then still be
    /// finished. After a failure of the sink, the device or `source`, it cannot.
    pub fn write_array_with<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        shape: &[usize],
        order: Order,
        options: &Options,
        mut source: impl FnMut(usize, &mut [T]) -> io::Result<()>,
    ) -> Result<&mut Attributes> {
        self.check_can_add(name)?;
        let (shape, tolerance) = (order.slowest_first(shape), options.tolerance(T::DTYPE)?);
        let whole = options.descriptor(T::DTYPE, &shape)?;

        self.is_broken = true;
        let max_values = self.segment_len.min(MAX_SEGMENT_LEN) / size_of::<T>();
        let read = |first, run: &mut [T]| Ok(source(first, run)?);
        let mut values = Source::new(read, whole.n_values(), max_values)?;
        let is_relative = matches!(tolerance.bound(), Bound::Relative(_));
        let range = if is_relative { values.range(options.fills())? } else { None };
        let read_patch = |patch, to: &mut [T]| values.copy(patch, to);
        let plan = Plan::new((shape, order), options, (range, self.segment_len), read_patch)?;

        let work = Work::compressing(whole.raw_len() as u64, options.coder());
        let device = device.for_all_of(work.into_a_file())?;
        let mut entry = new_entry(name, Content::Array(plan.array.clone()));
        let mut buffer = Buffer::default();
        for segment in plan.segmentation().segments() {
            let frame = buffer.room(plan.max_frame_len(segment)?)?;
            let len = plan.compress(&device, segment, cast_slice(values.of(segment)?), frame)?;
            entry.segments.push(self.append(&frame[..len])?);
        }
        Ok(self.complete(entry))
    }

    /// Writes the directory and the checksums, flushes the sink and returns it.
    ///
    /// # Errors
    /// If an earlier write failed, or the file is past a limit that would keep it from being read.
    pub fn finish(mut self) -> Result<W> {
        self.check_unbroken()?;
        let mut directory = self.directory.to_bytes();
        if directory.len() as u64 > MAX_DIRECTORY_LEN {
            self.directory.drop_statistics();
            directory = self.directory.to_bytes();
        }
        let directory_at = self.append(&directory)?.start;
        Directory::parse(&directory, directory_at)?;
        self.sink.write_all(&self.checksums.finish(directory_at)?)?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    pub(super) fn check_can_add(&self, name: &str) -> Result<()> {
        self.check_unbroken()?;
        if self.names.contains(name) {
            return Err(name_is_taken(name));
        }
        Ok(())
    }

    /// Lists an entry whose segments have all been written, and returns its attributes.
    pub(super) fn complete(&mut self, entry: Entry) -> &mut Attributes {
        self.is_broken = false;
        self.names.insert(entry.name.clone());
        &mut self.directory.entries.push_mut(entry).attributes
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<Range<u64>> {
        let (start, Self { sink, checksums, .. }) = (self.checksums.content_len(), &mut *self);
        if bytes.len() < MIN_OVERLAPPED_LEN {
            sink.write_all(bytes)?;
            checksums.update(bytes);
        } else {
            threads::beside(|| checksums.update(bytes), || sink.write_all(bytes))?;
        }
        Ok(start..self.checksums.content_len())
    }

    fn check_unbroken(&self) -> Result<()> {
        if self.is_broken {
            return Err(invalid("an earlier write failed, so the file is incomplete".into()));
        }
        Ok(())
    }
}

fn name_is_taken(name: &str) -> Error {
    invalid(format!("the file already has an entry named {name:?}"))
}
