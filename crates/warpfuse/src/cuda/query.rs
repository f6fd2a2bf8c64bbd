//! A query that is bound to columns in device memory.

use std::ops::Range;

use rayon::prelude::*;
use warpfuse_codegen::column::{Executor, Geometry, Launch};
use warpfuse_codegen::query::{QueryCall, QueryKernel, max_shapes};
use warpfuse_plan::column::Column;
use warpfuse_plan::column::schedule::{Limits, Pass};
use warpfuse_plan::query::{Form, Program, QuerySchedule, RowGroup, Totals};

use super::column::bind::addresses;
use super::column::prelude::Prelude;
use crate::cuda::{Arg, AsStream, DeviceSlice, DeviceView, Function, Gpu, StreamRef};
use crate::query::{Answer, Query, check};
use crate::{Error, Result, error::invalid};

/// A query with its row groups, its kernels and room for its results. [`Gpu::scan`] makes it.
///
/// ```no_run
/// use warpfuse::cuda::{DeviceBuffer, Executor, Gpu, Stream};
/// use warpfuse::query::{Aggregate, Comparison, Query};
///
/// let gpu = Gpu::new(0)?;
/// let stream = Stream::new(gpu.context())?;
/// let host = warpfuse::column::encode(&Vec::from_iter(0..100_000), None)?;
/// let mut upload = |bytes: &Vec<u8>| DeviceBuffer::from_slice(&stream, bytes);
/// let row_groups = [[host.try_map(&mut upload)?]];
///
/// let query = Query::new().filter(0, Comparison::Lt, 10).aggregate(Aggregate::Sum(0));
/// let mut scan = gpu.scan(&query, &row_groups, Executor::Auto, &stream)?;
/// scan.enqueue(&stream)?;
/// assert_eq!(scan.answer(&stream)?.values, [Some(45.into())]);
/// # Ok::<(), warpfuse::Error>(())
/// ```
///
/// It can be dropped while its work is queued on a stream. It must outlive every replay of a graph
/// that captured it.
#[derive(Debug)]
pub struct Scan<'a> {
    prelude: Prelude<'a>,
    form: Form,
    launches: Vec<(Launch<QueryKernel>, Function)>,
    constants: Vec<u64>,
    totals: Range<u64>,
    selections: Vec<Range<u64>>,
    has_been_queued: bool,
}

impl Gpu {
    /// Prepares a query over row groups in device memory, which are as for
    /// [`Device::query`](crate::Device::query). Waits for the stream and for the compiler.
    ///
    /// Row groups whose trees have the same shapes share a kernel and a launch. Other constants
    /// or other buffers compile nothing. `executor` says how many such kernels there may be:
    ///
    /// | Executor | Decoded in the query's registers |
    /// | --- | --- |
    /// | `Specialised` | Every shape |
    /// | `Auto` | The eight shapes with the most rows |
    /// | `Interpreter` | None |
    ///
    /// The other row groups are first decoded into scratch, and then share one more kernel.
    ///
    /// # Errors
    /// If a column is missing or does not match the others, if there are over 2⁴⁰ rows, if the
    /// scratch does not fit in device memory, or if a kernel cannot be compiled.
    pub fn scan<'a, B: DeviceSlice<u8> + 'a>(
        &self,
        query: &Query,
        row_groups: &'a [impl AsRef<[Column<B>]>],
        executor: Executor,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Scan<'a>> {
        let (program, groups) = check(query, row_groups, B::view)?;
        Scan::new(self, &program, &groups, executor, &stream.as_stream()?)
    }
}

impl<'a> Scan<'a> {
    pub(crate) fn new(
        gpu: &Gpu,
        program: &Program,
        groups: &[RowGroup<DeviceView<'a, u8>>],
        executor: Executor,
        stream: &StreamRef<'_>,
    ) -> Result<Self> {
        let mut buffers = Vec::new();
        let mut place = |buffer: &DeviceView<'a, u8>| {
            buffers.push(*buffer);
            Ok::<_, Error>(addresses(buffer))
        };
        let placed = groups.iter().map(|group| group.try_map(&mut place));
        let (placed, form) = (placed.collect::<Result<Vec<_>>>()?, program.form().clone());
        let plan = |at| {
            let schedule =
                QuerySchedule::new(program, &placed, max_shapes(executor), at, Limits::default())?;
            let call = QueryCall::new(program, &schedule, Geometry::default())?;
            let rest = (call.launches, call.constants, schedule.totals, schedule.selections);
            Ok((schedule.earlier, call.earlier, rest))
        };
        // SAFETY: the call is the schedule's, whose trees lie over `buffers`.
        let (prelude, rest) = unsafe { Prelude::with_scratch(gpu, buffers, stream, plan) }?;
        let (launches, constants, totals, selections) = rest;
        let compiled = launches.into_par_iter().map(|launch| {
            let source = launch.kernel.source();
            let entry = QueryKernel::ENTRY;
            Ok((launch, gpu.compiler().compile(&source.text, &source.headers, &[], entry)?))
        });
        let launches = crate::threads::install(|| compiled.collect())?;
        Ok(Self { prelude, form, launches, constants, totals, selections, has_been_queued: false })
    }

    /// Queues the query. It does not wait, compile or allocate device memory, so it can be captured
    /// in a graph.
    ///
    /// # Errors
    /// If the device fails.
    pub fn enqueue(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<()> {
        let stream = stream.as_stream()?;
        stream.fill_u32(&mut self.prelude.scratch_mut(&self.totals).cast()?, 0)?;
        let constants = Arg::bytes(bytemuck::cast_slice(&self.constants));
        self.prelude.enqueue(Pass::Decode, &stream, |work| {
            for (launch, function) in &self.launches {
                let Launch { n_ctas, n_threads, shared_bytes, .. } = *launch;
                let (work, n_parts) = launch.arguments(work);
                let args = [Arg::of(&work), Arg::of(&n_parts), constants];
                // SAFETY: these are the arguments that the kernel was generated for. It reads
                // checked trees, bounds every index that it finds in them, and writes only the
                // scratch.
                unsafe {
                    function.launch(&stream, n_ctas, n_threads, shared_bytes as usize, &args)
                }?;
            }
            Ok(())
        })?;
        self.has_been_queued = true;
        Ok(())
    }

    /// The answer of the last query that was queued. Waits for the stream.
    ///
    /// # Errors
    /// If none has been, if an exact sum [overflows](Error::Overflow), or if the device fails.
    pub fn answer(&self, stream: &(impl AsStream + ?Sized)) -> Result<Answer> {
        let mut totals = Totals::new(&self.form);
        totals.merge(&self.words(&stream.as_stream()?)?);
        Answer::of(&totals)
    }

    /// The bitmap that each query writes for each row group, if the query has a selection. Bits are
    /// lowest first as in Arrow, and zero after the last row.
    pub fn selections(&self) -> impl ExactSizeIterator<Item = DeviceView<'_, u8>> {
        self.selections.iter().map(|addresses| self.prelude.scratch(addresses))
    }

    /// The kernel launches that each [`enqueue`](Self::enqueue) makes.
    pub fn n_launches(&self) -> usize {
        self.prelude.n_launches() + self.launches.len()
    }

    /// Downloads the totals of the last query, as the words that the kernels added to.
    pub(crate) fn words(&self, stream: &StreamRef<'_>) -> Result<Vec<u64>> {
        if !self.has_been_queued {
            return Err(invalid("the query has not been queued".into()));
        }
        Ok(stream.download_vec(&self.prelude.scratch(&self.totals).cast()?)?)
    }
}
