//! Queues the encoder's kernels, and copies their *work*, the plans that they read, to the device.

use warpfuse_codegen::column::{EncodeCall, EncodeKernel, Kernel, Launch};
use warpfuse_plan::column::encode::wire::PARCEL_BYTES;

use super::DeviceRows;
use crate::Result;
use crate::cuda::{Arg, Function, Gpu, StreamRef};

/// The threads of the kernel that copies the work. The work is passed to it as a kernel argument,
/// one *parcel* in each launch, which needs neither pinned memory nor a wait.
const PARCEL_THREADS: u32 = 128;

/// The launches of a call, each with its kernel.
#[derive(Debug)]
pub(super) struct Launches(Vec<(Launch<EncodeKernel>, Function)>);

impl Launches {
    /// Compiles side by side whatever is new, and queues the copying of the call's work to `work`.
    ///
    /// # Safety
    ///
    /// The stream must be free to write that many bytes at `work`, which is aligned to 16.
    pub unsafe fn new(
        gpu: &Gpu,
        call: EncodeCall,
        work: u64,
        stream: &StreamRef<'_>,
    ) -> Result<Self> {
        let kernels = call.launches.iter().map(|launch| launch.kernel);
        let kernels = [EncodeKernel::Deliver].into_iter().chain(kernels).map(Kernel::Encode);
        let mut functions = gpu.column_launcher().load_all(&Vec::from_iter(kernels))?;
        let deliver = functions.remove(0);
        for (part, to) in call.work.chunks(PARCEL_BYTES).zip((work..).step_by(PARCEL_BYTES)) {
            let (mut parcel, n_words) = ([0; PARCEL_BYTES], part.len() as u32 / 4);
            parcel[..part.len()].copy_from_slice(part);
            // SAFETY: these are the kernel's arguments, and it writes only this part of the work.
            unsafe {
                deliver.launch(
                    stream,
                    1,
                    PARCEL_THREADS,
                    0,
                    &[Arg::of(&to), Arg::of(&n_words), Arg::bytes(&parcel)],
                )
            }?;
        }
        Ok(Self(call.launches.into_iter().zip(functions).collect()))
    }

    /// Queues the launches, once the stream may read `columns`.
    ///
    /// # Safety
    ///
    /// The call must have been planned for those columns, and its work must be at `work`. The
    /// stream must be free to write all other memory that it names.
    pub unsafe fn enqueue(
        &self,
        columns: &[DeviceRows],
        work: u64,
        stream: &StreamRef<'_>,
    ) -> Result<()> {
        let buffers = columns.iter().flat_map(|rows| rows.validity.iter().chain([&rows.values]));
        let _reads = buffers.map(|buffer| Ok(stream.read(buffer)?)).collect::<Result<Vec<_>>>()?;
        for (launch, function) in &self.0 {
            let Launch { n_ctas, n_threads, shared_bytes, .. } = *launch;
            let (work, n_jobs) = launch.arguments(work);
            // SAFETY: these are the kernel's arguments. It reads only the rows that `DeviceRows`
            // checked, and whatever they are, it writes only scratch and frames that were sized for
            // the worst of them.
            unsafe {
                function.launch(
                    stream,
                    n_ctas,
                    n_threads,
                    shared_bytes as usize,
                    &[Arg::of(&work), Arg::of(&n_jobs)],
                )
            }?;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
