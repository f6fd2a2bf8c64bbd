//! What compressors and decompressors share: the step from checked buffers to a launch.

use std::sync::Arc;

use warpfuse_codegen::array::{Buffers, Job, Params, Pass, scratch_len};
use warpfuse_plan::{Access, Addressing, Layout, Region, Tolerance};
use warpfuse_runtime::ArrayLauncher;

use crate::cuda::{DeviceSlice, DeviceSliceMut, Gpu, Pool, Status, StreamRef};
use crate::{Descriptor, Element, Result};

/// An array's description, with the kernels of its spec.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    pub descriptor: Descriptor,
    pub pool: Pool,
    tolerance: Tolerance,
    launcher: Arc<ArrayLauncher>,
}

/// A stretch of device memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Memory {
    pub address: u64,
    /// In the elements of its type.
    pub len: usize,
}

/// The memory of one pass. What the pass does not need may be left empty.
pub(super) struct Operands<'a> {
    pub values: Memory,
    pub layout: &'a Layout,
    pub frame: Memory,
    /// 0, or the address of enough scratch.
    pub scratch: u64,
}

impl Prepared {
    /// Compiles the kernels of `pass`.
    pub fn new(
        gpu: &Gpu,
        pass: Pass,
        descriptor: Descriptor,
        tolerance: Tolerance,
    ) -> Result<Self> {
        let launcher = gpu.launcher(descriptor.spec())?;
        let prepared = Self { descriptor, pool: gpu.pool().clone(), tolerance, launcher };
        prepared.compile(&[pass]).map(|()| prepared)
    }

    /// Compiles the kernels of `passes` side by side. An empty array needs none.
    pub fn compile(&self, passes: &[Pass]) -> Result<()> {
        let passes = if self.descriptor.n_values() > 0 { passes } else { &[] };
        let kernels = passes.iter().map(|pass| pass.kernels(self.tolerance.needs_survey()));
        Ok(ArrayLauncher::prepare_all(kernels.map(|kernels| (&*self.launcher, kernels, 1)))?)
    }

    /// Runs a pass and waits for it. Scratch comes from the pool unless the operands have some.
    ///
    /// # Safety
    /// The caller must hold the guards of [`StreamRef::read`] and [`StreamRef::write`] for the
    /// operands that the pass reads and writes. They order the pass with other streams' use of
    /// those buffers.
    pub unsafe fn run(&self, pass: Pass, operands: Operands, stream: &StreamRef) -> Result<usize> {
        let needs_scratch = operands.scratch == 0 && pass != Pass::Decompress;
        let scratch =
            needs_scratch.then(|| self.pool.alloc::<u8>(stream, scratch_len(&self.descriptor)));
        let scratch = scratch.transpose()?;
        let scratch = scratch.as_ref().map_or(operands.scratch, DeviceSlice::device_ptr);
        let bound = self.bind(pass, Operands { scratch, ..operands })?;
        // SAFETY: `bind` checked the view against its buffer, and the pool reuses the scratch only
        // behind this stream. The caller holds the guards of the other buffers.
        unsafe { self.wait_for(pass, bound, stream) }
    }

    /// Queues a pass, which leaves its outcome in `status`.
    ///
    /// # Safety
    /// As for [`run`](Self::run), and the operands must have any scratch that the pass needs.
    pub unsafe fn enqueue(
        &self,
        pass: Pass,
        operands: Operands,
        status: &mut (impl DeviceSliceMut<Status> + ?Sized),
        stream: &StreamRef,
    ) -> Result<()> {
        Status::check_count(status.len())?;
        let (bound, status) = (self.bind(pass, operands)?, stream.write(status)?);
        // SAFETY: as in `run`.
        unsafe { self.queue(pass, bound, status.device_ptr(), stream) }
    }

    /// Decodes a region into the operands' view, and waits for it.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    pub unsafe fn run_region(
        &self,
        region: &Region,
        operands: Operands,
        stream: &StreamRef,
    ) -> Result<()> {
        let Self { descriptor, pool, .. } = self;
        let (offset, strides) = region.placement(operands.layout, operands.values.len)?;
        let (params, list) =
            Params::for_region(descriptor, region.ranges(), &strides, &region.blocks()?)?;
        let mut scratch = pool.alloc(stream, list.len())?;
        stream.upload(&list, &mut scratch)?;
        let buffers =
            Operands { scratch: scratch.device_ptr(), ..operands }.buffers(descriptor, offset);
        // SAFETY: `placement` checked the view, and the listed blocks are the array's. The rest is
        // as in `run`.
        unsafe { self.wait_for(Pass::Region, (params, buffers), stream) }.map(drop)
    }

    /// # Safety
    /// As for [`queue`](Self::queue).
    unsafe fn wait_for(
        &self,
        pass: Pass,
        bound: (Params, Buffers),
        stream: &StreamRef,
    ) -> Result<usize> {
        if self.descriptor.n_values() > 0 {
            self.launcher.prepare(pass.kernels(bound.0.needs_survey()), 1)?;
        }
        let status = self.pool.alloc::<Status>(stream, 1)?;
        // SAFETY: the status is this stream's, and the caller vouches for the rest.
        unsafe { self.queue(pass, bound, status.device_ptr(), stream) }?;
        Status::wait(&status, stream)
    }

    /// # Safety
    /// The parameters must have been checked against the buffers, which this stream may use.
    pub unsafe fn queue(
        &self,
        pass: Pass,
        (params, buffers): (Params, Buffers),
        status: u64,
        stream: &StreamRef,
    ) -> Result<()> {
        let job = Job::new(pass, &self.descriptor, params, Buffers { status, ..buffers })?;
        let call = self.launcher.bind(pass, vec![job], &self.pool, stream)?;
        // SAFETY: the caller vouches for the buffers, and whoever registered an external policy did
        // for that.
        Ok(unsafe { call.enqueue(stream) }?)
    }

    /// Checks the view against its buffer.
    pub fn bind(&self, pass: Pass, operands: Operands) -> Result<(Params, Buffers)> {
        let (params, offset) = operands.params(pass, &self.descriptor, &self.tolerance)?;
        Ok((params, operands.buffers(&self.descriptor, offset)))
    }
}

impl<'a> Operands<'a> {
    pub fn new<T: Element>(
        values: &(impl DeviceSlice<T> + ?Sized),
        layout: &'a Layout,
        frame: Memory,
        scratch: u64,
    ) -> Self {
        Self { values: Memory::of(values), layout, frame, scratch }
    }

    /// Checks the view against the length of its buffer. Gives the kernel's parameters, which do
    /// not depend on any address, and the offset of the view's first value.
    pub fn params(
        &self,
        pass: Pass,
        descriptor: &Descriptor,
        tolerance: &Tolerance,
    ) -> Result<(Params, usize)> {
        let access = if pass == Pass::Decompress { Access::Write } else { Access::Read };
        let addressing = Addressing::new(descriptor, self.layout, self.values.len, access)?;
        Ok((Params::new(descriptor, tolerance, &addressing), addressing.offset()))
    }

    /// The addresses for a view whose first value is `offset` elements into its buffer.
    pub fn buffers(self, descriptor: &Descriptor, offset: usize) -> Buffers {
        // The offset of an empty view is not checked, and is never used.
        let byte_offset = offset.wrapping_mul(descriptor.spec().dtype().size());
        Buffers {
            values: self.values.address.wrapping_add(byte_offset as u64),
            frame: self.frame.address,
            frame_capacity: self.frame.len as u64,
            scratch: self.scratch,
            ..bytemuck::Zeroable::zeroed()
        }
    }
}

impl Memory {
    pub fn of<T: bytemuck::Pod>(slice: &(impl DeviceSlice<T> + ?Sized)) -> Self {
        Self { address: slice.device_ptr(), len: slice.len() }
    }
}
