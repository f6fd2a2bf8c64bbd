//! Reads many arrays or boxes at a time. Threads read and decode the next waves of a shared file,
//! while this one hands on the values of the last.

use std::io::{self, Read, Seek};
use std::ops::Range;

use warpfuse_plan::file::segmentation_of;
use warpfuse_plan::{Access, Addressing, with_element};

use super::wave::{self, Part, Target};
use super::{Reader, runs::Runs};
use crate::array::untyped::{values_in, values_in_mut};
use crate::cuda::staging::Resident;
use crate::device::Work;
use crate::file::waves::{Buffer, Spares, padded, waves};
use crate::file::{ArrayLayout, Entry, invalid, pages::PageReader};
use crate::{ArrayViewMut, Descriptor, Device, Geometry, Memory, Result, threads};

/// One thread copies from the page cache at about an eighth of the speed of the bus.
const N_WAVES_AT_ONCE: usize = 8;
/// Fewer waves are under way if they go to a sink. Each then holds its values in memory, and a few
/// already decode faster than a sink takes them.
const N_BUFFERED_WAVES_AT_ONCE: usize = 3;

/// An array to read.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Its name.
    pub name: &'a str,
    /// A range of indices along each axis, unless all of it is wanted.
    pub region: Option<&'a [Range<usize>]>,
}

/// A box that has been checked against its array.
struct Found {
    entry_idx: usize,
    layout: ArrayLayout,
    region: Vec<Range<usize>>,
    /// `None` if the box is empty.
    runs: Option<Runs>,
}

/// Where the values of a box go.
enum Out<'a> {
    /// Host memory for the whole array, in which its segments lie end to end.
    Dense(&'a mut [u8]),
    Sink,
    Device(Resident<'a>),
}

impl<R: Read + Seek> Reader<R> {
    /// Decodes arrays or boxes into views of their types and shapes.
    ///
    /// For a view in device memory, only frames cross the bus, and small arrays share their
    /// launches. `device` decodes for the others. `progress` is as for
    /// [`Writer::write_arrays`](crate::file::Writer::write_arrays).
    ///
    /// # Errors
    /// If there is no such array, a box does not lie inside it or a view does not fit; nothing has
    /// then been written. Also if a part of the file is damaged, or if a device or `progress`
    /// fails.
    pub fn read_views<'a>(
        &mut self,
        device: &Device,
        views: impl IntoIterator<Item = (Wanted<'a>, ArrayViewMut<'a>)>,
        progress: impl FnMut(u64) -> io::Result<()>,
    ) -> Result<()> {
        let views = views.into_iter().map(|(wanted, out)| Ok((self.find(wanted)?, out)));
        let mut views = views.collect::<Result<Vec<_>>>()?;
        views.sort_by_key(|(found, _)| found.entry_idx);
        let (mut boxes, mut outs, mut scattered) = (Vec::new(), Vec::new(), Vec::new());
        for (found, view) in views {
            let ArrayLayout { ty, shape, order } = &found.layout;
            let geometry =
                view.fit(ty, shape, Some(&found.region))?.in_order(*order).coded(ty).into_owned();
            // This refuses strides that would give two values one place.
            let descriptor = Descriptor::auto(ty.dtype(), &geometry.shape)?;
            Addressing::new(&descriptor, &geometry.layout(), geometry.span_len, Access::Write)?;
            let (out, strided) = match view.span {
                Memory::Host(span) if self.lies_end_to_end(&found, &geometry) => {
                    (Out::Dense(span), None)
                }
                Memory::Host(span) => (Out::Sink, Some((span, geometry, ty.dtype()))),
                Memory::Device(span, gpu, stream) => {
                    let place = (
                        found.layout.coded_shape(),
                        ty.coded_region(&order.slowest_first(&found.region)),
                    );
                    let resident =
                        Resident::to_write((span, gpu, stream), ty.dtype(), geometry, place)?;
                    (Out::Device(resident), None)
                }
            };
            boxes.push(found);
            outs.push(out);
            scattered.push(strided);
        }
        let scatter = |idx: usize, at: usize, run: &[u8]| {
            let (span, geometry, dtype) =
                scattered[idx].as_mut().expect("only those go to the sink");
            with_element!(*dtype, T => {
                geometry.scatter::<T>(values_in_mut(span), at / size_of::<T>(), values_in(run));
            });
            Ok(())
        };
        self.read_boxes((device, |work| work), (&boxes, &mut outs), scatter, progress)
    }

    /// Decodes arrays or boxes one after another, in bounded memory. `sink(idx, at, bytes)` takes
    /// whole values of `wanted[idx]`, at a position that counts bytes, in the order that
    /// [`read_array_with`](Self::read_array_with) gives.
    ///
    /// # Errors
    /// If there is no such array, a box does not lie inside it or a part of the file is damaged, or
    /// with the error of `sink`.
    pub fn read_bytes_with(
        &mut self,
        device: &Device,
        wanted: &[Wanted],
        sink: impl FnMut(usize, usize, &[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let boxes = wanted.iter().map(|&wanted| self.find(wanted)).collect::<Result<Vec<_>>>()?;
        let mut outs = Vec::from_iter(boxes.iter().map(|_| Out::Sink));
        self.read_boxes((device, Work::into_a_sink), (&boxes, &mut outs), sink, |_| Ok(()))
    }

    fn find(&self, Wanted { name, region }: Wanted) -> Result<Found> {
        let layout = self.layout(name)?;
        let shape = &layout.shape;
        let region =
            region.map_or_else(|| shape.iter().map(|&extent| 0..extent).collect(), Vec::from);
        let fits =
            |(range, &extent): (&Range<usize>, _)| range.start <= range.end && range.end <= extent;
        if region.len() != shape.len() {
            let (n_given, n_axes) = (region.len(), shape.len());
            return Err(invalid(format!("the region has {n_given} axes, but the array {n_axes}")));
        }
        if !region.iter().zip(shape).all(fits) {
            return Err(invalid(format!(
                "the region {region:?} is not inside the shape {shape:?}"
            )));
        }
        let coded = layout.ty.coded_region(&layout.order.slowest_first(&region));
        let runs =
            (!coded.iter().any(Range::is_empty)).then(|| Runs::new(&layout.coded_shape(), &coded));
        Ok(Found { entry_idx: self.entry_idx(name)?, layout, region, runs })
    }

    /// Whether a view takes a whole array, and has each of its segments in one piece.
    fn lies_end_to_end(&self, found: &Found, view: &Geometry) -> bool {
        self.directory.entries[found.entry_idx].as_array().is_some_and(|array| {
            let mut segments = segmentation_of(array).segments();
            view.is_dense()
                && view.span_len == array.n_values()
                && segments.all(|it| it.as_run().is_some())
        })
    }

    /// Decodes each box to its place in `outs`. `adjust` adds any limit on speed, such as a sink's,
    /// to the estimate by which `device` chooses between the CPU and a GPU.
    fn read_boxes(
        &mut self,
        (device, adjust): (&Device, fn(Work) -> Work),
        (boxes, outs): (&[Found], &mut [Out]),
        mut sink: impl FnMut(usize, usize, &[u8]) -> io::Result<()>,
        mut progress: impl FnMut(u64) -> io::Result<()>,
    ) -> Result<()> {
        let Self { pages, directory, shared, .. } = self;
        let on_host = boxes.iter().zip(&*outs).filter(|(_, out)| !matches!(out, Out::Device(_)));
        let n_bytes = on_host.map(|(found, _)| found.raw_len()).fold(0, u64::saturating_add);
        let is_buffered = outs.iter().any(|out| matches!(out, Out::Sink));
        let parts = boxes.iter().zip(outs).enumerate().flat_map(|(wanted_idx, (found, out))| {
            found.parts(wanted_idx, &directory.entries[found.entry_idx], out)
        });
        let mut waves = waves(parts, Part::wanted_len, Part::is_followed_by).peekable();
        let Some(first) = waves.next() else { return Ok(()) };
        let coder = pages.header_at(&first[0].place)?.descriptor.spec().coder();
        let device = &device.for_all_of(adjust(Work::decoding(n_bytes, coder)))?;
        let shared = shared.as_ref().filter(|_| waves.peek().is_some());
        let mut waves = [first].into_iter().chain(waves);

        let buffers = Spares::<Buffer>::default();
        let mut finish = |(wave, buffer): (Vec<Part>, Buffer)| {
            hand_on(&wave, buffer.bytes(), &mut sink)?;
            buffers.give(buffer);
            Ok(progress(wave.iter().map(|part| part.wanted_len() as u64).sum())?)
        };
        let Some(file) = shared else {
            return waves.try_for_each(|mut wave| {
                let mut buffer = buffers.take();
                wave::decode(device, pages, &mut wave, &mut buffer)?;
                finish((wave, buffer))
            });
        };
        let (footer, contents) = (pages.footer(), Spares::<Buffer>::default());
        let decode = |mut wave: Vec<_>| {
            let (mut pages, mut buffer) =
                (PageReader::of(file.clone(), footer, contents.take()), buffers.take());
            wave::decode(device, &mut pages, &mut wave, &mut buffer)?;
            contents.give(pages.content);
            Ok((wave, buffer))
        };
        let n_at_once = if is_buffered { N_BUFFERED_WAVES_AT_ONCE } else { N_WAVES_AT_ONCE };
        threads::in_order(waves, n_at_once, decode, finish)
    }
}

impl Found {
    fn raw_len(&self) -> u64 {
        let n_values: usize = self.region.iter().map(Range::len).product();
        (n_values * self.layout.ty.size()) as u64
    }

    /// The segments of its `entry` that hold some of the box.
    fn parts<'a>(
        &'a self,
        wanted_idx: usize,
        entry: &'a Entry,
        out: &'a mut Out<'_>,
    ) -> impl Iterator<Item = Part<'a>> {
        let (mut dense, resident): (_, Option<&Resident>) = match out {
            Out::Dense(span) => (Some(&mut **span), None),
            Out::Sink => (None, None),
            Out::Device(resident) => (None, Some(&*resident)),
        };
        let (array, runs) = entry.as_array().zip(self.runs.as_ref()).unzip();
        let segments = array.into_iter().flat_map(|array| segmentation_of(array).segments());
        segments.zip(entry.segments.iter().cloned()).filter_map(move |(segment, place)| {
            let (array, runs) = (array?, runs?);
            let n_wanted = Some(runs.n_values_in(segment)).filter(|&n_values| n_values > 0)?;
            let piece =
                dense.as_mut().and_then(|it| it.split_off_mut(..n_wanted * array.dtype().size()));
            let target =
                piece.map(Target::Host).or(resident.map(Target::Device)).unwrap_or(Target::Sink);
            Some(Part { wanted_idx, array, runs, segment, place, n_wanted, target })
        })
    }
}

/// Gives `sink` the values that a wave has left in its buffer.
fn hand_on(
    wave: &[Part],
    mut buffer: &[u8],
    mut sink: impl FnMut(usize, usize, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    for part in wave.iter().filter(|part| part.buffered_len() > 0) {
        let (mut values, size) = (buffer, part.array.dtype().size());
        buffer = &buffer[padded(part.buffered_len())..];
        let mut runs = part.runs.in_segment(part.segment).peekable();
        while let Some((first, run)) = runs.next() {
            // Runs that follow one another in the box reach the sink as one.
            let mut len = run.len();
            while let Some((_, run)) = runs.next_if(|&(next, _)| next == first + len) {
                len += run.len();
            }
            sink(part.wanted_idx, first * size, &values[..len * size])?;
            values = &values[len * size..];
        }
    }
    Ok(())
}
