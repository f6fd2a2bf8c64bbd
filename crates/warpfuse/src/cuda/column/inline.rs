//! Decoding inside the caller's own kernel.

use warpfuse_codegen::column::InlineCall;
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Limits, Pass, Schedule};

use super::bind::addresses;
use super::prelude::Prelude;
use crate::cuda::{Arg, AsStream, DeviceSlice, Function, Gpu};
use crate::{Error, Result, error::invalid};

/// A CUDA header that decodes some trees into a kernel's registers, and the plan that it reads.
/// [`Gpu::inline_decoder`] makes it, and the `histogram` example uses it.
///
/// ```text
/// #include "warpfuse_decoder.cuh"
///
/// extern "C" __global__ void total(const unsigned char* plan, float* sum) {
///   float mine = 0;
///   warpfuse::decode_columns(plan, [&](const warpfuse::Values0& values) {
///     #pragma unroll
///     for (unsigned i = 0; i < values.COUNT; i++) mine += values.has(i) ? values[i] : 0;
///   });
///   atomicAdd(sum, mine);
/// }
/// ```
///
/// Every thread calls `decode_columns`, once. The warps share the rows, and the lanes of each call
/// the sink together, with one argument for each tree. Value `i` of each is the row `row(i)`, which
/// exists if `has(i)`. An `f16` arrives as its bits.
///
/// It must outlive every replay of a graph that captured its launch.
#[derive(Debug)]
pub struct InlineDecoder<'a> {
    prelude: Prelude<'a>,
    call: InlineCall,
}

impl Gpu {
    /// Prepares to decode trees of one length inside a kernel of yours. Waits for the stream.
    ///
    /// # Errors
    /// If the lengths differ or are not from 1 to 2³² − 1, or if the device fails.
    pub fn inline_decoder<'a, B: DeviceSlice<u8> + 'a>(
        &self,
        trees: impl IntoIterator<Item = &'a Tree<B>>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<InlineDecoder<'a>> {
        let (stream, mut buffers) = (stream.as_stream()?, Vec::new());
        let mut place = |buffer: &'a B| {
            buffers.push(buffer.view());
            Ok::<_, Error>(addresses(buffer))
        };
        let trees = trees.into_iter().map(|tree| tree.try_map(&mut place));
        let trees = trees.collect::<Result<Vec<_>>>()?;
        if let Some([a, b]) = trees.array_windows().find(|[a, b]| a.len() != b.len()) {
            let (a, b) = (a.len(), b.len());
            return Err(invalid(format!("trees of {a} and {b} rows cannot share a kernel")));
        }
        let plan = |at| {
            let mut schedule = Schedule::new(at, Limits::default());
            let call = InlineCall::new(&mut schedule, &Vec::from_iter(&trees))?;
            Ok((schedule, call.earlier.clone(), call))
        };
        // SAFETY: the call is the schedule's, whose trees lie over `buffers`.
        let (prelude, call) = unsafe { Prelude::with_scratch(self, buffers, &stream, plan) }?;
        Ok(InlineDecoder { prelude, call })
    }
}

impl InlineDecoder<'_> {
    /// The headers to [compile](crate::cuda::Compiler::compile) the kernel with. The first is
    /// `warpfuse_decoder.cuh`. Its text depends only on the trees' types and shapes, so compiling
    /// again for other buffers is a hit in the cache.
    pub fn headers(&self) -> Vec<(&str, &str)> {
        self.call.headers()
    }

    /// Queues whatever must be decoded first, and then `kernel` with the plan before `args`. Does
    /// not wait, compile or allocate device memory.
    ///
    /// The decoder takes the start of the dynamic shared memory, up to 32 KiB and 4 KiB a warp.
    /// `warpfuse::spare_shared_memory(plan)` points to `spare_shared_bytes` after that.
    ///
    /// # Errors
    /// If `n_threads` is not a multiple of 32, or the device refuses the launch.
    ///
    /// # Safety
    ///
    /// `kernel` must have been compiled with headers equal to [these](Self::headers), and must take
    /// the plan first. For the rest of it, see [`Function::launch`].
    pub unsafe fn launch(
        &mut self,
        kernel: &Function,
        stream: &(impl AsStream + ?Sized),
        n_ctas: u32,
        n_threads: u32,
        spare_shared_bytes: usize,
        args: &[Arg<'_>],
    ) -> Result<()> {
        if !n_threads.is_multiple_of(32) || !(32..=1024).contains(&n_threads) {
            return Err(invalid(format!(
                "a CTA needs 1 to 32 whole warps, not {n_threads} threads"
            )));
        }
        let shared_bytes =
            spare_shared_bytes.saturating_add(self.call.shared_bytes(n_threads / 32) as usize);
        let stream = stream.as_stream()?;
        self.prelude.enqueue(Pass::Decode, &stream, |work| {
            let plan = work + self.call.plan_at;
            let args = [&[Arg::of(&plan)], args].concat();
            // SAFETY: the decoder stays inside its trees, its scratch and its shared memory. The
            // caller vouches for the rest of the kernel.
            Ok(unsafe { kernel.launch(&stream, n_ctas, n_threads, shared_bytes, &args) }?)
        })
    }
}
