//! Host memory in, host memory out, on a device of the caller's choice.

mod auto;
mod choice;
mod cost;
mod views;

use std::{fmt, ops::Range, sync::Arc};

use warpfuse_plan::{Frame, Layout, Region, Tolerance, memory};

use self::auto::{Auto, LEAST_BYTES_FOR_GPU};
pub use self::choice::DeviceChoice;
pub(crate) use self::cost::Work;
use crate::array::choice::OnHost;
use crate::cuda::{self, Compiler, CompilerBuilder, Context, Gpu};
use crate::predictor::twin_of;
use crate::{Array, CodecError, Descriptor, Element, Error, Options, Result, View, threads};

/// Where arrays in host memory are compressed and decoded. Every device writes the same bytes.
///
/// The CPU uses as many threads as the current rayon pool has. A GPU overlaps upload, kernel and
/// download, so it runs at the speed of the bus if the caller's memory is
/// [pinned](cuda::PinnedBuffer). It leaves strided views to the CPU, for which gathering them would
/// be most of the work anyway.
///
/// Cloning is cheap, and threads may share one device. A forked child can go on using the CPU.
#[derive(Clone, Debug)]
pub struct Device(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Cpu,
    Gpu(Gpu),
    Auto { auto: Arc<Auto>, prefers_gpu: bool },
}

impl Device {
    /// The CPU.
    pub fn cpu() -> Self {
        Self(Kind::Cpu)
    }

    /// The CUDA device `ordinal`, for work of any size. If it fails, so does the call.
    ///
    /// # Errors
    /// If there is no driver, or no such device.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Gpu::new(ordinal).map(Self::from)
    }

    /// The CPU or the first GPU, whichever should finish a call first. That counts the cores, the
    /// coder, the bus, and the time to start the GPU and to compile, until that has been spent.
    ///
    /// The CPU also does whatever the GPU cannot: if it is missing, full or broken, if NVRTC is
    /// missing, or in a process that was forked after CUDA had started. The first failure of a GPU
    /// that is there is a `tracing` warning, and is [kept](Self::gpu_failure).
    pub fn auto() -> Self {
        Self::auto_with(Compiler::builder())
    }

    /// Like [`auto`](Self::auto), with these settings for the GPU's compiler.
    pub fn auto_with(compiler: CompilerBuilder) -> Self {
        Self(Kind::Auto { auto: Arc::new(Auto::new(compiler)), prefers_gpu: false })
    }

    /// Makes [`auto`](Self::auto) give the GPU every call on 1 MiB or more that it can do, which
    /// leaves the cores to other work. Other devices stay as they are.
    #[must_use]
    pub fn preferring_gpu(self) -> Self {
        match self.0 {
            Kind::Auto { auto, .. } => Self(Kind::Auto { auto, prefers_gpu: true }),
            Kind::Cpu | Kind::Gpu(_) => self,
        }
    }

    /// The GPU, if this device has one that it can use. For [`auto`](Self::auto), this starts it.
    pub fn gpu(&self) -> Option<&Gpu> {
        match &self.0 {
            Kind::Cpu => None,
            Kind::Gpu(gpu) => Some(gpu),
            Kind::Auto { auto, .. } => auto.gpu(),
        }
    }

    /// Its GPU if that was asked for by name. [`Device::auto`] has none here.
    #[cfg(feature = "arrow")]
    pub(crate) fn named_gpu(&self) -> Option<&Gpu> {
        if let Kind::Gpu(gpu) = &self.0 { Some(gpu) } else { None }
    }

    /// Why [`auto`](Self::auto) first gave the CPU some work that was meant for a GPU, if it has.
    pub fn gpu_failure(&self) -> Option<&Error> {
        match &self.0 {
            Kind::Cpu | Kind::Gpu(_) => None,
            Kind::Auto { auto, .. } => auto.first_failure(),
        }
    }

    /// Compresses an array of `shape` into a new frame.
    ///
    /// # Errors
    /// If the view does not match the shape, the options are invalid, or the device fails.
    pub fn compress<'a, T: Element, B: AsRef<[T]> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        shape: &[usize],
        options: &Options,
    ) -> Result<Vec<u8>> {
        // Pages that are never written are never backed by memory.
        let mut frame = memory::zeroed(options.descriptor(T::DTYPE, shape)?.max_frame_len())?;
        let frame_len = self.compress_into(values, shape, options, &mut frame)?;
        frame.truncate(frame_len);
        frame.shrink_to_fit();
        Ok(frame)
    }

    /// Compresses an array of `shape` into the start of `frame`, and gives the frame's length.
    /// [`Descriptor::max_frame_len`](crate::Descriptor::max_frame_len) bytes are always enough.
    ///
    /// # Errors
    /// As for [`compress`](Self::compress), or if the frame does not fit.
    pub fn compress_into<'a, T: Element, B: AsRef<[T]> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        shape: &[usize],
        options: &Options,
        frame: &mut [u8],
    ) -> Result<usize> {
        let View { buffer, layout } = values.into();
        let values = buffer.as_ref();
        let chosen =
            options.choose(options.resolve(T::DTYPE, shape)?, &mut OnHost(values, &layout))?;
        self.compress_as(&chosen, values, &layout, frame)
    }

    pub(crate) fn compress_as<T: Element>(
        &self,
        (descriptor, tolerance): &(Descriptor, Tolerance),
        values: &[T],
        layout: &Layout,
        frame: &mut [u8],
    ) -> Result<usize> {
        let on_gpu = |gpu: &Gpu| cuda::staging::compress(gpu, descriptor, tolerance, values, frame);
        let work = Work::compressing(descriptor.raw_len() as u64, descriptor.spec().coder());
        if *layout == Layout::Dense
            && let Some(frame_len) = self.try_gpu(work, on_gpu)?
        {
            return Ok(frame_len);
        }
        let twin = twin_of(descriptor.spec())?;
        let twin = twin.as_ref();
        threads::install(|| {
            Ok(warpfuse_cpu::compress_into(descriptor, tolerance, values, layout, twin, frame)?)
        })
    }

    /// Decodes the frame at the start of `frame` into a new array.
    ///
    /// # Errors
    /// If the frame is damaged, holds another type, or needs a predictor that is not registered,
    /// or if the device fails.
    pub fn decompress<T: Element>(&self, frame: &[u8]) -> Result<Array<Vec<T>>> {
        self.decompress_within(frame, u64::MAX)
    }

    /// Like [`decompress`](Self::decompress), with a limit for frames that are not trusted. A frame
    /// can decode to 16,384 times its own length.
    ///
    /// # Errors
    /// Also if the values take more than `max_len` bytes.
    pub fn decompress_within<T: Element>(
        &self,
        frame: &[u8],
        max_len: u64,
    ) -> Result<Array<Vec<T>>> {
        let frame = Frame::parse(frame)?;
        let descriptor = &frame.header().descriptor;
        descriptor.check_element::<T>()?;
        CodecError::check_limit(descriptor.raw_len() as u64, max_len)?;
        let mut values = memory::zeroed(descriptor.n_values())?;
        self.decode(&frame, &mut values, &Layout::Dense)?;
        Ok(Array { shape: descriptor.shape().to_vec(), values })
    }

    /// Decodes the frame at the start of `frame` into a view of its shape. Nothing outside the view
    /// is written, even if the frame is damaged.
    ///
    /// # Errors
    /// As for [`decompress`](Self::decompress), or if the view does not match the frame's shape.
    pub fn decompress_into<'a, T: Element, B: AsMut<[T]> + ?Sized + 'a>(
        &self,
        frame: &[u8],
        values: impl Into<View<&'a mut B>>,
    ) -> Result<()> {
        let View { buffer, layout } = values.into();
        self.decode(&Frame::parse(frame)?, buffer.as_mut(), &layout)
    }

    /// Decodes a box of the frame's array into a new array, given a range for each axis, slowest
    /// first. Only the blocks that hold the box are decoded, and always by the CPU.
    ///
    /// ```
    /// use warpfuse::{Device, Options};
    ///
    /// let values: Vec<i32> = (0..10_000).collect();
    /// let frame = Device::cpu().compress(&values, &[100, 100], &Options::default())?;
    ///
    /// let part = Device::cpu().decompress_region::<i32>(&frame, &[50..52, 7..10])?;
    /// assert_eq!(part.shape, [2, 3]);
    /// assert_eq!(part.values, [5007, 5008, 5009, 5107, 5108, 5109]);
    /// # Ok::<(), warpfuse::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`decompress`](Self::decompress), or if the box does not lie inside the array.
    pub fn decompress_region<T: Element>(
        &self,
        frame: &[u8],
        ranges: &[Range<usize>],
    ) -> Result<Array<Vec<T>>> {
        let descriptor = Frame::parse(frame)?.header().descriptor.clone();
        descriptor.check_element::<T>()?;
        let region = Region::new(&descriptor, ranges)?;
        let mut values = memory::zeroed(region.n_values())?;
        self.decompress_region_into(frame, ranges, &mut values)?;
        Ok(Array { shape: region.shape(), values })
    }

    /// Like [`decompress_region`](Self::decompress_region), but into a view of the box's shape.
    /// Nothing outside the view is written, even if the frame is damaged.
    ///
    /// # Errors
    /// As for [`decompress_region`](Self::decompress_region), or if the view does not match the
    /// box.
    pub fn decompress_region_into<'a, T: Element, B: AsMut<[T]> + ?Sized + 'a>(
        &self,
        frame: &[u8],
        ranges: &[Range<usize>],
        values: impl Into<View<&'a mut B>>,
    ) -> Result<()> {
        let View { buffer, layout } = values.into();
        let frame = Frame::parse(frame)?;
        let region = Region::new(&frame.header().descriptor, ranges)?;
        let (header, blocks, values) = (frame.header(), frame.blocks(&region)?, buffer.as_mut());
        let twin = twin_of(header.descriptor.spec())?;
        let twin = twin.as_ref();
        threads::install(|| {
            Ok(warpfuse_cpu::decompress_region(header, &region, &blocks, values, &layout, twin)?)
        })
    }

    fn decode<T: Element>(&self, frame: &Frame, values: &mut [T], layout: &Layout) -> Result<()> {
        let descriptor = &frame.header().descriptor;
        let work = Work::decoding(descriptor.raw_len() as u64, descriptor.spec().coder());
        let on_gpu = |gpu: &Gpu| cuda::staging::decompress(gpu, frame, values);
        if *layout != Layout::Dense || self.try_gpu(work, on_gpu)?.is_none() {
            let twin = twin_of(descriptor.spec())?;
            threads::install(|| {
                Ok(warpfuse_cpu::decompress(frame, values, layout, twin.as_ref())?)
            })?;
        }
        Ok(())
    }

    /// The device for a job that is done in many calls, such as a file. `auto` decides once, from
    /// the whole of `work`, since each call alone might be too small for a GPU.
    pub(crate) fn for_all_of(&self, work: Work) -> Result<Self> {
        Ok(if self.wants_gpu(work)? { self.clone().preferring_gpu() } else { Self::cpu() })
    }

    /// The result of `on_gpu`, or `None` if the CPU should do the work.
    pub(crate) fn try_gpu<R: Send>(
        &self,
        work: Work,
        on_gpu: impl FnOnce(&Gpu) -> Result<R> + Send,
    ) -> Result<Option<R>> {
        let on_gpu = |gpu: &Gpu| threads::install(|| on_gpu(gpu));
        match &self.0 {
            Kind::Auto { auto, .. } if self.wants_gpu(work)? => auto.try_gpu(on_gpu),
            Kind::Cpu | Kind::Auto { .. } => Ok(None),
            Kind::Gpu(gpu) => {
                // This fails in a child that was forked since the GPU was opened.
                Context::device_count()?;
                on_gpu(gpu).map(Some)
            }
        }
    }

    fn wants_gpu(&self, work: Work) -> Result<bool> {
        Ok(match &self.0 {
            Kind::Cpu => false,
            Kind::Gpu(_) => true,
            Kind::Auto { auto, prefers_gpu } => {
                work.n_bytes >= LEAST_BYTES_FOR_GPU && (*prefers_gpu || auto.is_gpu_sooner(work)?)
            }
        })
    }
}

impl From<Gpu> for Device {
    fn from(gpu: Gpu) -> Self {
        Self(Kind::Gpu(gpu))
    }
}

impl fmt::Display for Device {
    /// Writes `cpu`, or the likes of `cuda:0 (NVIDIA H100 80GB HBM3)`. For [`Device::auto`] that
    /// is `cpu` until it has started a GPU, and after the GPU has failed.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu = match &self.0 {
            Kind::Auto { auto, .. } => auto.gpu_in_use(),
            Kind::Cpu | Kind::Gpu(_) => self.gpu(),
        };
        match gpu.map(Gpu::context) {
            Some(context) => write!(f, "cuda:{} ({})", context.ordinal(), context.name()),
            None => f.write_str("cpu"),
        }
    }
}
