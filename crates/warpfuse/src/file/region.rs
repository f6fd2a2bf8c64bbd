//! Reads a box of an array, touching only the pages of its blocks and of their frames' indexes.

mod excerpt;
mod runs;

use std::{
    io::{self, Read, Seek},
    ops::Range,
};

use warpfuse_plan::file::{check_frame, segmentation_of};
use warpfuse_plan::memory;

use self::{excerpt::Excerpt, runs::Runs};
use super::{Reader, Result, invalid, reader::collect_into};
use crate::{Device, Element};

impl<R: Read + Seek> Reader<R> {
    /// Decodes the box that has a range of indices along each axis of the array's
    /// [shape](super::ArrayInfo::shape). Its values come in the array's
    /// [order](super::ArrayInfo::order). Only the parts of the file that it needs are read.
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

    /// The same, with at most one segment in memory at a time. `sink` is as for
    /// [`Reader::read_array_with`], with positions counted within the box.
    ///
    /// # Errors
    /// If there is no such array of `T`, if the box does not lie inside it, if a part of the file
    /// that it needs is damaged, or with the error of `sink`.
    pub fn read_region_with<T: Element>(
        &mut self,
        device: &Device,
        name: &str,
        region: &[Range<usize>],
        mut sink: impl FnMut(usize, &[T]) -> io::Result<()>,
    ) -> Result<()> {
        let array = self.array_of::<T>(name)?.clone();
        let (shape, order) = (array.shape(), array.order());
        let fits =
            |(range, &extent): (&Range<usize>, _)| range.start <= range.end && range.end <= extent;
        if region.len() != shape.len() || !region.iter().zip(shape).all(fits) {
            return Err(invalid(format!(
                "the region {region:?} is not inside the shape {shape:?}"
            )));
        }
        if region.iter().zip(shape).all(|(range, &extent)| range.len() == extent) {
            return self.read_array_with(device, name, sink);
        }
        if region.iter().any(Range::is_empty) {
            return Ok(());
        }

        let runs = Runs::new(shape, region, order);
        let (mut decoded, mut pending) = (Vec::new(), Vec::new());
        for (segment, place) in
            segmentation_of(&array).segments().zip(self.entry(name)?.segments.clone())
        {
            if runs.in_segment(segment).next().is_none() {
                continue;
            }
            let header = self.header_at(&place)?;
            check_frame(&array, &header, segment.n_values(), (place.end - place.start) as usize)?;
            let excerpt = Excerpt::new(header, runs.in_segment(segment).map(|(_, run)| run));
            let frame = excerpt.fetch(&mut self.pages, place.start)?;
            memory::resize(&mut decoded, excerpt.n_values())?;
            device.decompress_into(&frame, &mut decoded)?;

            // Runs that follow one another in the box reach the sink as one.
            let mut pending_at = 0;
            for (first, run) in runs.in_segment(segment) {
                if !pending.is_empty() && first != pending_at + pending.len() {
                    sink(pending_at, &pending)?;
                    pending.clear();
                }
                pending_at = first - pending.len();
                memory::reserve(&mut pending, run.len())?;
                excerpt.places(run).for_each(|place| pending.extend_from_slice(&decoded[place]));
            }
            sink(pending_at, &pending)?;
            pending.clear();
        }
        Ok(())
    }
}
