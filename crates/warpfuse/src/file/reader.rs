//! Reads a file a segment at a time.

use std::{
    collections::HashMap,
    io::{self, Read, Seek},
    ops::Range,
};

use warpfuse_plan::file::{check_frame, segmentation_of};
use warpfuse_plan::{Header, file::Directory, header, memory};

use super::{ArrayInfo, ArrayLayout, Attributes, Entry, Result, invalid, pages::PageReader};
use crate::{CodecError, Device, Element, WarpFusionSpec};

/// An open `.wf` file. Whatever it returns has passed its checksum.
#[derive(Debug)]
pub struct Reader<R> {
    pub(super) pages: PageReader<R>,
    pub(super) directory: Directory,
    by_name: HashMap<String, usize>,
}

impl<R: Read + Seek> Reader<R> {
    /// Reads and checks the directory. Segments are checked when they are read.
    pub fn new(source: R) -> Result<Self> {
        let mut pages = PageReader::new(source)?;
        let place = pages.footer().directory();
        let directory = Directory::parse(pages.read(place.clone())?, place.start)?;
        let by_name = directory.entries.iter().map(|entry| entry.name.clone()).zip(0..).collect();
        Ok(Self { pages, directory, by_name })
    }

    /// The attributes of the whole file.
    pub fn attributes(&self) -> &Attributes {
        &self.directory.attributes
    }

    /// The entries, in the order that they were written.
    pub fn entries(&self) -> &[Entry] {
        &self.directory.entries
    }

    /// The entry called `name`.
    pub fn entry(&self, name: &str) -> Result<&Entry> {
        Ok(&self.directory.entries[self.entry_idx(name)?])
    }

    pub(super) fn entry_idx(&self, name: &str) -> Result<usize> {
        let found = self.by_name.get(name).copied();
        found.ok_or_else(|| invalid(format!("the file has no entry named {name:?}")))
    }

    /// The array called `name`.
    pub fn array(&self, name: &str) -> Result<&ArrayInfo> {
        self.entry(name)?.as_array().ok_or_else(|| not_an_array(name))
    }

    /// The array called `name`, which must hold `T`.
    pub(super) fn array_of<T: Element>(&self, name: &str) -> Result<&ArrayInfo> {
        match self.array(name)? {
            array if array.dtype() == T::DTYPE => Ok(array),
            array => Err(invalid(format!("{name:?} holds {}, not {}", array.dtype(), T::DTYPE))),
        }
    }

    /// The type, shape and order of the array called `name`.
    pub fn layout(&self, name: &str) -> Result<ArrayLayout> {
        ArrayLayout::of(self.entry(name)?).ok_or_else(|| not_an_array(name))
    }

    /// The predictor and the coder of an array's first segment. An empty array has none.
    pub fn spec(&mut self, name: &str) -> Result<Option<WarpFusionSpec>> {
        Ok(self.first_header(name)?.map(|header| header.descriptor.spec().clone()))
    }

    pub(super) fn first_header(&mut self, name: &str) -> Result<Option<Header>> {
        self.array(name)?;
        let place = self.entry(name)?.segments.first().cloned();
        place.map(|place| self.header_at(&place)).transpose()
    }

    /// The header of the frame that lies at `place`.
    pub(super) fn header_at(&mut self, place: &Range<u64>) -> Result<Header> {
        let header_end = place.end.min(place.start + header::MAX_LEN as u64);
        Ok(Header::parse(self.pages.read(place.start..header_end)?)?)
    }

    /// Decodes a whole array, with its values in the [order](ArrayInfo::order) it was written in.
    ///
    /// # Errors
    /// If the values take more than `max_len` bytes, since a small file can hold a very large array.
    /// Otherwise as for [`Reader::read_array_with`].
    pub fn read_array<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        max_len: u64,
    ) -> Result<Vec<T>> {
        CodecError::check_limit(self.array(name)?.raw_len(), max_len)?;
        let mut values = Vec::new();
        self.read_array_with(device, name, collect_into(&mut values))?;
        Ok(values)
    }

    /// Decodes an array with only one segment in memory at a time.
    ///
    /// `sink(first, values)` takes consecutive values, of which the first is at position `first` in
    /// the array's [order](ArrayInfo::order). It is given each value once. The runs come in rising
    /// order, unless one layer of the array's blocks was larger than a segment.
    ///
    /// # Errors
    /// If there is no such array of `T`, if a segment is damaged, or with the error of `sink`.
    pub fn read_array_with<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        mut sink: impl FnMut(usize, &[T]) -> io::Result<()>,
    ) -> Result<()> {
        let array = self.array_of::<T>(name)?.clone();
        let mut values = Vec::new();
        for (segment, place) in
            segmentation_of(&array).segments().zip(self.entry(name)?.segments.clone())
        {
            let frame = self.pages.read(place)?;
            // A frame that passes has an index entry for each block, which vouches for its size.
            check_frame(&array, &Header::parse(frame)?, segment.n_values(), frame.len())?;
            memory::resize(&mut values, segment.n_values())?;
            device.decompress_into(frame, &mut values)?;
            segment.runs().try_for_each(|(first, run)| sink(first, &values[run]))?;
        }
        Ok(())
    }
}

fn not_an_array(name: &str) -> super::Error {
    invalid(format!("the file's entry {name:?} is a table, and not an array"))
}

/// A sink that grows `values` only as far as values have been decoded.
pub(super) fn collect_into<T: Element>(
    values: &mut Vec<T>,
) -> impl FnMut(usize, &[T]) -> io::Result<()> {
    |first, run| {
        let len = values.len().max(first + run.len());
        values.try_reserve(len - values.len())?;
        values.resize(len, T::zeroed());
        values[first..][..run.len()].copy_from_slice(run);
        Ok(())
    }
}
