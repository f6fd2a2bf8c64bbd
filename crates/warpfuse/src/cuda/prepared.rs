//! What compressors and decompressors share: the step from checked buffers to a launch.

use std::sync::Arc;

use warpfuse_codegen::array::{Buffers, Call, Params, Pass};
use warpfuse_plan::{Access, Addressing, Layout, Tolerance};
use warpfuse_runtime::ArrayLauncher;

use super::{DeviceSlice, DeviceSliceMut, Gpu, Pool, Status, StreamRef};
use crate::{Bound, Descriptor, Element, Result};

/// An array's description, with the kernels of its spec.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    pub descriptor: Descriptor,
    pub pool: Pool,
    tolerance: Tolerance,
    launcher: Arc<ArrayLauncher>,
}

/// A stretch of device memory that a call has been given leave to use.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Memory {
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
        if descriptor.n_values() > 0 {
            launcher.prepare(pass.kernels(matches!(tolerance.bound(), Bound::Relative(_))))?;
        }
        Ok(Self { descriptor, pool: gpu.pool().clone(), tolerance, launcher })
    }

    /// Runs a pass and waits for it. Scratch comes from the pool unless the operands have some.
    ///
    /// # Safety
    /// The caller must hold leave from `stream` to use the operands as the pass does.
    pub unsafe fn run(&self, pass: Pass, operands: Operands, stream: &StreamRef) -> Result<usize> {
        let Self { descriptor, pool, launcher, .. } = self;
        let (params, buffers) = self.bind(pass, operands)?;
        // SAFETY: `bind` checked the view against its buffer, and the caller has leave to use the
        // buffers. Whoever registered an external policy vouched for it.
        Ok(unsafe { launcher.launch(pass, descriptor, &params, buffers, pool, stream) }?)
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
        let (params, buffers) = self.bind(pass, operands)?;
        let status = stream.write(status)?;
        let buffers = Buffers { status: status.device_ptr(), ..buffers };
        let call = Call::new(pass, &self.descriptor, &params, buffers)?;
        // SAFETY: as in `run`.
        Ok(unsafe { self.launcher.enqueue(&call, stream) }?)
    }

    fn bind(&self, pass: Pass, operands: Operands) -> Result<(Params, Buffers)> {
        let Operands { values, layout, frame, scratch } = operands;
        let access = if pass == Pass::Decompress { Access::Write } else { Access::Read };
        let addressing = Addressing::new(&self.descriptor, layout, values.len, access)?;
        // The offset of an empty view is not checked, and is never used.
        let byte_offset = addressing.offset().wrapping_mul(self.descriptor.spec().dtype().size());
        let buffers = Buffers {
            values: values.address.wrapping_add(byte_offset as u64),
            frame: frame.address,
            frame_capacity: frame.len as u64,
            scratch,
            ..bytemuck::Zeroable::zeroed()
        };
        Ok((Params::new(&self.descriptor, &self.tolerance, &addressing), buffers))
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
}

impl Memory {
    pub fn of<T: bytemuck::Pod>(slice: &(impl DeviceSlice<T> + ?Sized)) -> Self {
        Self { address: slice.device_ptr(), len: slice.len() }
    }
}
