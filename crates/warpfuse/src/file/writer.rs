//! Writes a file a segment at a time, from its first byte to its last.

use std::{
    collections::HashSet,
    io::{self, Write},
    ops::Range,
};

use warpfuse_plan::file::{
    Checksums, Directory, MAX_SEGMENT_LEN, SIGNATURE, describe_array, new_entry, segmentation_of,
};
use warpfuse_plan::{Layout, memory};

use super::{Attributes, Content, Entry, Order, Result, invalid, source::Source};
use crate::array::choice::OnHost;
use crate::{Bound, Device, Element, Options};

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
    /// block and at most 256 MiB. The default is 32 MiB. Writing or reading needs about twice that.
    #[must_use]
    pub fn with_segment_len(self, segment_len: usize) -> Self {
        Self { segment_len, ..self }
    }

    /// The attributes of the whole file.
    pub fn attributes_mut(&mut self) -> &mut Attributes {
        &mut self.directory.attributes
    }

    /// The entries that have been added.
    pub fn entries(&self) -> &[Entry] {
        &self.directory.entries
    }

    /// Adds a row-major array that is in memory, and returns its attributes for the caller to fill.
    ///
    /// # Errors
    /// If `values` does not have `shape`. Otherwise as for [`Writer::write_array_with`].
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
        self.write_array_with(device, name, shape, Order::RowMajor, options, |first, run| {
            run.copy_from_slice(&values[first..][..run.len()]);
            Ok(())
        })
    }

    /// Adds an array with only one segment in memory at a time, and returns its attributes.
    ///
    /// `source(first, values)` fills in consecutive values, of which the first is at position
    /// `first` in `order`. An array that fits a segment is asked for once. A larger one is asked for:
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
        source: impl FnMut(usize, &mut [T]) -> io::Result<()>,
    ) -> Result<&mut Attributes> {
        self.check_can_add(name)?;
        let (shape, tolerance) = (order.slowest_first(shape), options.tolerance(T::DTYPE)?);
        let n_values = options.descriptor(T::DTYPE, &shape)?.n_values();

        self.is_broken = true;
        let max_values = self.segment_len.min(MAX_SEGMENT_LEN) / size_of::<T>();
        let mut values = Source::new(source, n_values, max_values)?;
        let is_relative = matches!(tolerance.bound(), Bound::Relative(_));
        let range = if is_relative { values.range(options.fills())? } else { None };
        let asked = options.bound();
        // Each segment keeps its own extremes, among which are those of the whole array.
        let options = options.clone().with_exact_extremes().absolute(range);
        let predictor = options.sampled_predictor(&shape, |first, run| values.read(first, run))?;
        let plain = options.clone().with_predictor(predictor);
        let (descriptor, tolerance) = plain.resolve(T::DTYPE, &shape)?;
        // `max` chooses for each segment, so segments keep the most axes that it might use.
        let widest = options.rivals(&descriptor, &tolerance).pop().unwrap_or(descriptor);
        let array = describe_array(&widest, order, asked, &tolerance.guarantee(), self.segment_len);

        let segmentation = segmentation_of(&array);
        let mut entry = new_entry(name, Content::Array(array));
        let mut frame = Vec::new();
        for segment in segmentation.segments() {
            let (extents, values) = (segment.extents(), values.of(segment)?);
            let shape = if segmentation.n_segments() == 1 { widest.shape() } else { &extents };
            let sample = &mut OnHost(values, &Layout::Dense);
            let chosen = options.choose(plain.resolve(T::DTYPE, shape)?, sample)?;
            memory::resize(&mut frame, chosen.0.max_frame_len())?;
            let len = device.compress_as(&chosen, values, &Layout::Dense, &mut frame)?;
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
        let directory = self.directory.to_bytes();
        let directory_at = self.append(&directory)?.start;
        Directory::parse(&directory, directory_at)?;
        self.sink.write_all(&self.checksums.finish(directory_at)?)?;
        self.sink.flush()?;
        Ok(self.sink)
    }

    pub(super) fn check_can_add(&self, name: &str) -> Result<()> {
        self.check_unbroken()?;
        if self.names.contains(name) {
            return Err(invalid(format!("the file already has an entry named {name:?}")));
        }
        Ok(())
    }

    /// Lists an entry whose segments have all been written, and returns its attributes.
    pub(super) fn complete(&mut self, entry: Entry) -> &mut Attributes {
        self.is_broken = false;
        self.names.insert(entry.name.clone());
        &mut self.directory.entries.push_mut(entry).attributes
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let start = self.checksums.content_len();
        self.sink.write_all(bytes)?;
        self.checksums.update(bytes);
        Ok(start..self.checksums.content_len())
    }

    fn check_unbroken(&self) -> Result<()> {
        if self.is_broken {
            return Err(invalid("an earlier write failed, so the file is incomplete".into()));
        }
        Ok(())
    }
}
