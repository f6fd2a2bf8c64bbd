//! A GPU with its compiler and its pool, and the calls that allocate and wait.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use warpfuse_codegen::OLDEST_SM;
use warpfuse_codegen::array::{Kernel, SegmentCopy};
use warpfuse_plan::Tolerance;
use warpfuse_runtime::{ArrayLauncher, ColumnLauncher, lock};

use super::array::{Fractions, Memory, OnDevice, frame_info};
use super::staging::Lanes;
use super::{
    AsStream, ColumnDecoder, Compiler, Compressor, Context, Decompressor, DeviceBuffer,
    DeviceSlice, Executor, Function, Pool, StreamRef,
};
use crate::error::invalid;
use crate::predictor::program_of;
use crate::{
    Array, CodecError, DType, Descriptor, Element, Error, FrameInfo, Options, Predictor, Result,
    View, WarpFusionSpec,
};

/// A CUDA context, with the compiler that makes its kernels and the pool that gives it memory.
///
/// Cloning is cheap, and any thread may use it with any stream of that context.
#[derive(Clone, Debug)]
pub struct Gpu(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    compiler: Compiler,
    pool: Pool,
    launchers: Mutex<HashMap<WarpFusionSpec, Arc<ArrayLauncher>>>,
    column_launcher: ColumnLauncher,
    segment_copier: OnceLock<Function>,
    lanes: Lanes,
    fractions: Fractions,
}

impl Gpu {
    /// The primary context of device `ordinal`, with a compiler set up from the environment.
    ///
    /// # Errors
    /// If there is no driver or no such device. NVRTC is not needed until a kernel is.
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::with_compiler(Compiler::new(&Context::new(ordinal)?)?)
    }

    /// The context of `compiler`, which may be the caller's own.
    ///
    /// # Errors
    /// If it is a cross-compiler, which has no context, or the device is older than `sm_75`.
    pub fn with_compiler(compiler: Compiler) -> Result<Self> {
        let no_device = || invalid("a cross-compiler has no device".into());
        let context = compiler.context().ok_or_else(no_device)?;
        if context.arch().capability() < OLDEST_SM {
            let (name, arch) = (context.name(), context.arch());
            let message = format!("{name} is {arch}, but the kernels need sm_{OLDEST_SM} or later");
            return Err(invalid(message));
        }
        let pool = Pool::new(context);
        let (launchers, segment_copier, lanes, fractions) = Default::default();
        let column_launcher = ColumnLauncher::new(compiler.clone());
        Ok(Self(Arc::new(Shared {
            compiler,
            pool,
            launchers,
            column_launcher,
            segment_copier,
            lanes,
            fractions,
        })))
    }

    /// The context.
    pub fn context(&self) -> &Context {
        self.0.pool.context()
    }

    /// The compiler.
    pub fn compiler(&self) -> &Compiler {
        &self.0.compiler
    }

    /// The pool that all scratch and results come from.
    pub fn pool(&self) -> &Pool {
        &self.0.pool
    }

    /// Compresses an array of `shape` into a new frame, of exactly its length. Waits for the
    /// stream.
    ///
    /// If the pool has no room for the worst case, the frame is [measured](Compressor::measure)
    /// first, which is slower.
    ///
    /// # Errors
    /// If the view does not match the shape, the options are invalid, or the device fails.
    pub fn compress<'a, T: Element, B: DeviceSlice<T> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        shape: &[usize],
        options: &Options,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<DeviceBuffer<u8>> {
        let (values, stream) = (values.into(), stream.as_stream()?);
        let compressor = self.compressor_for(values.clone(), shape, options, &stream)?;
        let roomy = self.pool().alloc::<u8>(&stream, compressor.max_frame_len());
        let in_one_pass = roomy.map_err(Error::from).and_then(|mut roomy| {
            let frame_len = compressor.compress::<B>(values.clone(), &mut roomy, &stream)?;
            let mut frame = self.pool().alloc(&stream, frame_len)?;
            stream.copy(&roomy.slice(..frame_len)?, &mut frame)?;
            Ok(frame)
        });
        let frame = match in_one_pass {
            Err(Error::Cuda(super::Error::OutOfMemory { .. })) => {
                let measured = compressor.measure::<B>(values, &stream)?;
                let mut frame = self.pool().alloc(&stream, measured.frame_len())?;
                measured.pack(&mut frame)?;
                frame
            }
            frame => frame?,
        };
        stream.synchronize()?;
        Ok(frame.into_buffer())
    }

    /// Decodes the frame at the start of `frame` into a new array. Waits for the stream.
    ///
    /// # Errors
    /// If the frame is damaged, holds another type, or needs a predictor that is not registered,
    /// or if the device fails.
    pub fn decompress<T: Element>(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Array<DeviceBuffer<T>>> {
        self.decompress_within(frame, u64::MAX, stream)
    }

    /// Like [`decompress`](Self::decompress), with a limit for frames that are not trusted. A frame
    /// can decode to 16,384 times its own length.
    ///
    /// # Errors
    /// Also if the values take more than `max_len` bytes.
    pub fn decompress_within<T: Element>(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        max_len: u64,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Array<DeviceBuffer<T>>> {
        let info = self.frame_info(frame, stream)?;
        // The frame must be all there before its header sizes an allocation.
        if info.frame_len() > frame.len() {
            let (needed, available) = (info.frame_len() as u64, frame.len() as u64);
            return Err(CodecError::Truncated { needed, available }.into());
        }
        let (descriptor, stream) = (info.descriptor(), stream.as_stream()?);
        CodecError::check_limit(descriptor.raw_len() as u64, max_len)?;
        let decompressor = self.decompressor::<T>(descriptor)?;
        let mut values = self.pool().alloc(&stream, descriptor.n_values())?;
        decompressor.decompress(frame, &mut values, &stream)?;
        Ok(Array { shape: descriptor.shape().to_vec(), values: values.into_buffer() })
    }

    /// Reads the header of a frame in device memory. Waits for the stream.
    ///
    /// # Errors
    /// As for [`FrameInfo::read`], or if the device fails.
    pub fn frame_info(
        &self,
        frame: &(impl DeviceSlice<u8> + ?Sized),
        stream: &(impl AsStream + ?Sized),
    ) -> Result<FrameInfo> {
        frame_info(frame, &stream.as_stream()?)
    }

    /// Prepares to compress arrays of `shape`, compiling a kernel if its spec is new.
    ///
    /// # Errors
    /// If the options are invalid, or a kernel cannot be compiled. A prepared call sees no values
    /// to choose by, so [`Coder::Max`](crate::Coder::Max) needs a predictor under a bound: name
    /// one, or ask [`best_predictor`](Self::best_predictor).
    pub fn compressor<T: Element>(
        &self,
        shape: &[usize],
        options: &Options,
    ) -> Result<Compressor<T>> {
        let (descriptor, tolerance) = options.resolve(T::DTYPE, shape)?;
        if !options.rivals(&descriptor, &tolerance).is_empty() {
            return Err(invalid(
                "the coder max chooses by the values, which a call that does not wait cannot \
                 see; name a predictor, such as transform3d or the one that \
                 Gpu::best_predictor finds"
                    .into(),
            ));
        }
        Compressor::new(self, descriptor, tolerance)
    }

    /// The predictor that [`compress`](Self::compress) uses for these values. Only
    /// [`Coder::Max`](crate::Coder::Max) looks at them: it weighs a sample where it lies, and waits
    /// for the stream. A frame that the CPU compresses gets the same one.
    ///
    /// # Errors
    /// As for [`compress`](Self::compress).
    pub fn best_predictor<'a, T: Element, B: DeviceSlice<T> + ?Sized + 'a>(
        &self,
        values: impl Into<View<&'a B>>,
        shape: &[usize],
        options: &Options,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Predictor> {
        let chosen = self.choose(values.into(), shape, options, &stream.as_stream()?)?;
        Ok(options.predictor_for(&chosen.0))
    }

    /// A compressor whose predictor was chosen for these values, if the coder chooses one.
    fn compressor_for<T: Element, B: DeviceSlice<T> + ?Sized>(
        &self,
        values: View<&B>,
        shape: &[usize],
        options: &Options,
        stream: &StreamRef,
    ) -> Result<Compressor<T>> {
        let (descriptor, tolerance) = self.choose(values, shape, options, stream)?;
        Compressor::new(self, descriptor, tolerance)
    }

    fn choose<T: Element, B: DeviceSlice<T> + ?Sized>(
        &self,
        View { buffer, layout }: View<&B>,
        shape: &[usize],
        options: &Options,
        stream: &StreamRef,
    ) -> Result<(Descriptor, Tolerance)> {
        let (plain, _guard) = (options.resolve(T::DTYPE, shape)?, stream.read(buffer)?);
        options
            .choose(plain, &mut OnDevice { gpu: self, values: Memory::of(buffer), layout, stream })
    }

    /// Prepares to decode frames of `descriptor`, whatever their bounds, compiling a kernel if its
    /// spec is new.
    ///
    /// # Errors
    /// If the descriptor is for another type, or the kernel cannot be compiled.
    pub fn decompressor<T: Element>(&self, descriptor: &Descriptor) -> Result<Decompressor<T>> {
        Decompressor::new(self, descriptor.clone())
    }

    /// A decoder of columns in device memory. It costs nothing to make.
    pub fn column_decoder(&self, executor: Executor) -> ColumnDecoder {
        ColumnDecoder::new(self.clone(), executor)
    }

    pub(super) fn column_launcher(&self) -> &ColumnLauncher {
        &self.0.column_launcher
    }

    pub(super) fn launcher(&self, spec: &WarpFusionSpec) -> Result<Arc<ArrayLauncher>> {
        let mut launchers = lock(&self.0.launchers);
        if let Some(launcher) = launchers.get(spec) {
            return Ok(Arc::clone(launcher));
        }
        let launcher = Arc::new(ArrayLauncher::new(self.compiler().clone(), program_of(spec)?));
        launchers.insert(spec.clone(), Arc::clone(&launcher));
        Ok(launcher)
    }

    pub(super) fn segment_copier(&self) -> Result<&Function> {
        if let Some(function) = self.0.segment_copier.get() {
            return Ok(function);
        }
        let source = SegmentCopy::source();
        let function =
            self.compiler().compile(&source.text, &source.headers, &[], SegmentCopy::ENTRY)?;
        Ok(self.0.segment_copier.get_or_init(|| function))
    }

    pub(super) fn fractions(&self) -> &Fractions {
        &self.0.fractions
    }

    pub(super) fn lanes(&self) -> &Lanes {
        &self.0.lanes
    }

    /// Fails unless kernels can be had, from a bundle or from an NVRTC that knows the device. The
    /// smallest kernel stands for the rest.
    pub(crate) fn check_has_kernels(&self) -> Result<()> {
        let spec = WarpFusionSpec::new(DType::F32, Predictor::None);
        Ok(self.launcher(&spec)?.prepare(&[Kernel::Scan], 1)?)
    }
}
