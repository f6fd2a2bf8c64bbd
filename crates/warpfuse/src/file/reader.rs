//! Reads a file a segment at a time.

mod arrays;
mod excerpt;
mod runs;
mod wave;

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek},
    ops::Range,
    sync::Arc,
};

use warpfuse_plan::{Header, file::Directory};

pub use self::arrays::Wanted;
use super::{ArrayInfo, ArrayLayout, Attributes, Entry, Result, invalid, waves::Buffer};
use super::{SharedFile, pages::PageReader};
use crate::array::untyped::values_in;
use crate::{CodecError, Device, Element, WarpFusionSpec};

/// An open `.wf` file. Whatever it returns has passed its checksum.
#[derive(Debug)]
pub struct Reader<R> {
    pub(super) pages: PageReader<R>,
    pub(super) directory: Arc<Directory>,
    by_name: Arc<HashMap<String, usize>>,
    /// The source, if other threads can read it too.
    shared: Option<SharedFile>,
}

impl Reader<SharedFile> {
    /// Like [`new`](Self::new), for a file. Several threads then read it, while others decode.
    pub fn open(file: File) -> Result<Self> {
        let file = SharedFile::from(file);
        Ok(Self { shared: Some(file.clone()), ..Self::new(file)? })
    }
}

/// A clone shares the file and its directory, and is for another thread to read with.
impl Clone for Reader<SharedFile> {
    fn clone(&self) -> Self {
        let Self { pages, directory, by_name, shared } = self;
        Self {
            pages: PageReader::of(pages.source.clone(), pages.footer(), Buffer::default()),
            directory: Arc::clone(directory),
            by_name: Arc::clone(by_name),
            shared: shared.clone(),
        }
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Reads and checks the directory. Segments are checked when they are read.
    pub fn new(source: R) -> Result<Self> {
        let mut pages = PageReader::new(source)?;
        let place = pages.footer().directory();
        let directory = Directory::parse(pages.read(place.clone())?, place.start)?;
        let by_name = directory.entries.iter().map(|entry| entry.name.clone()).zip(0..).collect();
        Ok(Self { pages, directory: Arc::new(directory), by_name: Arc::new(by_name), shared: None })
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
        place.map(|place| self.pages.header_at(&place)).transpose()
    }

    /// Decodes a whole array, with its values in the [order](ArrayInfo::order) it was written in.
    /// Complex numbers come as pairs of floats, and times as `i64`.
    ///
    /// # Errors
    /// If the values take more than `max_len` bytes, since a small file can hold a very large
    /// array. Otherwise as for [`Reader::read_array_with`].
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

    /// Decodes an array with only a few segments in memory at a time.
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
        sink: impl FnMut(usize, &[T]) -> io::Result<()>,
    ) -> Result<()> {
        self.read_typed(device, Wanted { name, region: None }, sink)
    }

    /// Decodes the box that has a range of indices along each axis of the array's
    /// [shape](ArrayLayout::shape). Its values come in the array's [order](ArrayInfo::order). Only
    /// the parts of the file that it needs are read.
    ///
    /// ```
    /// # use warpfuse::{Device, Options, file};
    /// # let device = Device::cpu();
    /// # let values: Vec<i32> = (0..100 * 100).collect();
    /// # let mut writer = file::Writer::new(Vec::new())?;
    /// writer.write_array(&device, "a", &values, &[100, 100], &Options::default())?;
    /// # let mut reader = file::Reader::new(std::io::Cursor::new(writer.finish()?))?;
    /// let corner: Vec<i32> = reader.read_region(&device, "a", &[98..100, 0..2])?;
    /// assert_eq!(corner, [9800, 9801, 9900, 9901]);
    /// # Ok::<(), warpfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Reader::read_region_with`].
    pub fn read_region<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        region: &[Range<usize>],
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.read_region_with(device, name, region, collect_into(&mut values))?;
        Ok(values)
    }

    /// The same in bounded memory. `sink` is as for [`Reader::read_array_with`], with positions
    /// counted within the box.
    ///
    /// # Errors
    /// If there is no such array of `T`, if the box does not lie inside it, if a part of the file
    /// that it needs is damaged, or with the error of `sink`.
    pub fn read_region_with<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        region: &[Range<usize>],
        sink: impl FnMut(usize, &[T]) -> io::Result<()>,
    ) -> Result<()> {
        self.read_typed(device, Wanted { name, region: Some(region) }, sink)
    }

    fn read_typed<T: Element>(
        &mut self,
        device: &Device,
        wanted: Wanted,
        mut sink: impl FnMut(usize, &[T]) -> io::Result<()>,
    ) -> Result<()> {
        // Bytes that stand for another type can be read as either.
        let (name, ty) = (wanted.name, self.layout(wanted.name)?.ty);
        if ![ty.dtype(), self.array(name)?.dtype()].contains(&T::DTYPE) {
            return Err(invalid(format!("{name:?} holds {ty}, not {}", T::DTYPE)));
        }
        self.read_bytes_with(device, &[wanted], |_, at, run| {
            sink(at / size_of::<T>(), values_in(run))
        })
    }
}

fn not_an_array(name: &str) -> super::Error {
    invalid(format!("the file's entry {name:?} is a table, and not an array"))
}

/// A sink that grows `values` only as far as values have been decoded.
fn collect_into<T: Element>(values: &mut Vec<T>) -> impl FnMut(usize, &[T]) -> io::Result<()> {
    |first, run| {
        let len = values.len().max(first + run.len());
        values.try_reserve(len - values.len())?;
        values.resize(len, T::zeroed());
        values[first..][..run.len()].copy_from_slice(run);
        Ok(())
    }
}
