//! Writes and reads arrays whose type is known only at run time: as views, or as runs of bytes.

use std::io::{self, Read, Seek, Write};
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse_plan::{Access, Addressing, with_element};

use super::{ArrayLayout, Attributes, Order, Reader, Result, Writer};
use crate::{ArrayView, ArrayViewMut, Descriptor, Device, Options};

impl<W: Write> Writer<W> {
    /// Adds the array of a view, and returns its attributes. One in device memory is downloaded
    /// first. A column-major one keeps that order.
    ///
    /// `check` is called at least once for each segment, and can stop the call by failing.
    ///
    /// # Errors
    /// As for [`write_array_with`](Self::write_array_with).
    pub fn write_view(
        &mut self,
        device: &Device,
        name: &str,
        values: &ArrayView,
        options: &Options,
        check: impl FnMut() -> io::Result<()>,
    ) -> Result<&mut Attributes> {
        let is_turned = values.geometry.in_order(Order::ColumnMajor).is_dense();
        let order = if is_turned { Order::ColumnMajor } else { Order::RowMajor };
        let layout = ArrayLayout::new(values.ty.clone(), values.geometry.shape.clone(), order);
        let geometry = values.geometry.in_order(layout.order);
        with_element!(layout.ty.dtype(), T => values.on_host(check, |span: &[T], mut check| {
            self.write_array_with(device, name, &layout.shape, layout.order, options, |first, run| {
                geometry.gather(span, first, run);
                check()
            })
        }))
        .map(|attributes| layout.annotate(attributes))
    }

    /// Like [`write_array_with`](Self::write_array_with), with a `source` that fills in the bytes of
    /// whole values, from a position that counts bytes.
    ///
    /// # Errors
    /// As for that.
    pub fn write_bytes_with(
        &mut self,
        device: &Device,
        name: &str,
        layout: &ArrayLayout,
        options: &Options,
        mut source: impl FnMut(usize, &mut [u8]) -> io::Result<()>,
    ) -> Result<&mut Attributes> {
        with_element!(layout.ty.dtype(), T => {
            let source = |first, run: &mut [T]| source(first * size_of::<T>(), cast_slice_mut(run));
            self.write_array_with(device, name, &layout.shape, layout.order, options, source)
        })
        .map(|attributes| layout.annotate(attributes))
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Decodes a box of an array into a view of its type and the box's shape. One in device memory
    /// is filled by way of the host. `check` is as for [`Writer::write_view`].
    ///
    /// # Errors
    /// As for [`read_region_with`](Self::read_region_with), or if the view does not fit.
    pub fn read_view(
        &mut self,
        device: &Device,
        name: &str,
        region: &[Range<usize>],
        out: ArrayViewMut,
        mut check: impl FnMut() -> io::Result<()>,
    ) -> Result<()> {
        let ArrayLayout { ty, shape, order } = self.layout(name)?;
        let geometry = out.fit(&ty, &shape, Some(region))?.in_order(order);
        // This refuses strides that would give two values one place.
        let (descriptor, layout) =
            (Descriptor::auto(ty.dtype(), &geometry.shape)?, geometry.view(()).layout);
        Addressing::new(&descriptor, &layout, geometry.span_len, Access::Write)?;
        with_element!(ty.dtype(), T => out.on_host_mut(|span: &mut [T]| {
            self.read_region_with(device, name, region, |first, run| {
                geometry.scatter(span, first, run);
                check()
            })
        }))
    }

    /// Like [`read_region_with`](Self::read_region_with), with a `sink` that takes the bytes of
    /// whole values, at a position that counts bytes.
    ///
    /// # Errors
    /// As for that.
    pub fn read_bytes_with(
        &mut self,
        device: &Device,
        name: &str,
        region: &[Range<usize>],
        mut sink: impl FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> Result<()> {
        with_element!(self.array(name)?.dtype(), T => {
            let sink = |first, run: &[T]| sink(first * size_of::<T>(), cast_slice(run));
            self.read_region_with(device, name, region, sink)
        })
    }
}
