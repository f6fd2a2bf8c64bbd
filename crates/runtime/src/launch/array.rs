//! The launcher of the array codec. It has no code for any one type, predictor or coder: a spec
//! fixes the source, and a [`Call`] says what to queue.

use std::sync::{Arc, OnceLock};

use bytemuck::cast_slice;
use warpfuse_codegen::array::{self, Call, Cta, Job, Kernel, Pass, Source, Step};
use warpfuse_plan::WarpFusionSpec;

use crate::{
    Arg, Compiler, DeviceBuffer, DeviceSliceMut, DeviceViewMut, Function, Pool, Result, StreamRef,
    side_by_side,
};

/// The kernels of one spec in one context. Each is compiled alone, when it is first asked for.
#[derive(Debug)]
pub struct ArrayLauncher {
    compiler: Compiler,
    program: ArrayProgram,
    /// For one array, and for a list.
    loaded: [[OnceLock<Loaded>; 2]; Kernel::ALL.len()],
}

/// What the source of a spec's kernels is made from.
#[derive(Clone, Debug)]
pub struct ArrayProgram {
    /// The spec.
    pub spec: WarpFusionSpec,
    /// The CUDA text of its predictor, if that is not built in.
    pub external_policy: Option<String>,
}

/// A pass over some arrays, which can be queued any number of times.
#[derive(Debug)]
pub struct ArrayCall {
    launcher: Arc<ArrayLauncher>,
    call: Call,
    /// The call's table, if it has more than one job.
    table: Option<DeviceBuffer<u8>>,
}

#[derive(Debug)]
struct Loaded {
    function: Function,
    cta: Cta,
    resident_ctas: u32,
}

impl ArrayLauncher {
    /// A launcher that has compiled nothing yet.
    pub fn new(compiler: Compiler, program: ArrayProgram) -> Self {
        Self { compiler, program, loaded: Default::default() }
    }

    /// Compiles and loads those of `kernels` that are not loaded yet, side by side, for calls on
    /// `n_arrays` arrays.
    pub fn prepare(&self, kernels: &[Kernel], n_arrays: usize) -> Result<()> {
        Self::prepare_all([(self, kernels, n_arrays)])
    }

    /// The same for a call that needs the kernels of several specs or passes.
    pub fn prepare_all<'a>(
        needs: impl IntoIterator<Item = (&'a Self, &'a [Kernel], usize)>,
    ) -> Result<()> {
        let missing = needs.into_iter().flat_map(|(launcher, kernels, n_arrays)| {
            let is_missing = move |kernel: &&_| launcher.slot(**kernel, n_arrays).get().is_none();
            kernels.iter().filter(is_missing).map(move |&kernel| (launcher, kernel, n_arrays))
        });
        side_by_side(missing, |(launcher, kernel, n_arrays)| launcher.load(kernel, n_arrays))
            .map(drop)
    }

    /// Makes ready a pass over `jobs`, which must be for this spec and pass. Several take a table
    /// from `pool`, and wait for the stream. For one whose kernels were
    /// [`prepare`](Self::prepare)d, this does not compile, wait or allocate device memory.
    pub fn bind(
        self: &Arc<Self>,
        pass: Pass,
        jobs: Vec<Job>,
        pool: &Pool,
        stream: &StreamRef<'_>,
    ) -> Result<ArrayCall> {
        let n_jobs = jobs.len();
        let geometry = |kernel| self.load(kernel, n_jobs).map(|it| (it.cta, it.resident_ctas));
        let call = Call::new(pass, jobs, geometry)?;
        let upload = |[jobs, cta_ends]: [&[u8]; 2]| -> Result<_> {
            let mut table = pool.alloc(stream, jobs.len() + cta_ends.len())?;
            stream.upload(jobs, &mut table.slice_mut(..jobs.len())?)?;
            stream.upload(cta_ends, &mut table.slice_mut(jobs.len()..)?)?;
            Ok(table.into_buffer())
        };
        let table = (n_jobs > 1).then(|| upload(call.table())).transpose()?;
        Ok(ArrayCall { launcher: Arc::clone(self), call, table })
    }

    fn slot(&self, kernel: Kernel, n_arrays: usize) -> &OnceLock<Loaded> {
        &self.loaded[kernel as usize][usize::from(n_arrays > 1)]
    }

    fn load(&self, kernel: Kernel, n_arrays: usize) -> Result<&Loaded> {
        let slot = self.slot(kernel, n_arrays);
        if let Some(loaded) = slot.get() {
            return Ok(loaded);
        }
        let (Source { text, headers, .. }, entry) = self.program.source(kernel, n_arrays > 1)?;
        let function = self.compiler.compile(&text, &headers, &[], &entry)?;
        let cta = kernel.cta(&self.program.spec, function.max_dynamic_shared_bytes() as u32);
        let per_sm = function.resident_ctas_per_sm(cta.n_threads, cta.shared_bytes as usize)?;
        let resident_ctas = per_sm * function.context().sm_count();
        Ok(slot.get_or_init(|| Loaded { function, cta, resident_ctas }))
    }
}

impl ArrayCall {
    /// Queues the pass. It does not compile, wait or allocate.
    ///
    /// # Safety
    ///
    /// The jobs' buffers must hold what [`Job::new`] leaves to its caller, and stay allocated until
    /// the work has run. An external policy must be sound.
    pub unsafe fn enqueue(&self, stream: &StreamRef<'_>) -> Result<()> {
        let Self { launcher, call, table } = self;
        let (_current, n_jobs) = (stream.context().enter()?, call.jobs().len());
        let table = table.as_ref().map(|table| stream.read(table)).transpose()?;
        call.steps().iter().try_for_each(|&step| match step {
            Step::Fill { address, word, n_words } => {
                // SAFETY: a call fills only aligned words of its own buffers.
                let mut words = unsafe { DeviceViewMut::from_raw(address, n_words) };
                stream.fill_u32(&mut words, word)
            }
            Step::Launch { kernel, cta, n_ctas, cta_ends_at } => {
                let function = &launcher.load(kernel, n_jobs)?.function;
                let list =
                    table.as_ref().map(|it| (it, it.device_ptr() + cta_ends_at, n_jobs as u32));
                let args = match &list {
                    Some((jobs, cta_ends, len)) => {
                        &[jobs.arg(), Arg::of(cta_ends), Arg::of(len)][..]
                    }
                    None => &[Arg::bytes(cast_slice(call.jobs()))],
                };
                let shared_bytes = cta.shared_bytes as usize;
                // SAFETY: arguments and geometry come from the definitions that the source does,
                // and the table's guard is held. The caller vouches for the buffers, and the
                // kernels check every offset in a frame.
                unsafe { function.launch(stream, n_ctas, cta.n_threads, shared_bytes, args) }
            }
        })
    }
}

impl ArrayProgram {
    /// The source of every kernel that the library may launch for the spec.
    pub(super) fn sources(&self) -> impl Iterator<Item = Result<Source<'_>>> {
        let for_lists = Kernel::FOR_LISTS.map(|kernel| (kernel, true));
        let kernels = Kernel::ALL.map(|kernel| (kernel, false)).into_iter().chain(for_lists);
        let kernels = kernels.filter(|(kernel, _)| kernel.serves(&self.spec));
        kernels.map(|(kernel, takes_list)| Ok(self.source(kernel, takes_list)?.0))
    }

    /// A kernel's source, and the name of its entry point.
    fn source(&self, kernel: Kernel, takes_list: bool) -> Result<(Source<'_>, String)> {
        let (spec, policy) = (&self.spec, self.external_policy.as_deref());
        Ok(if takes_list {
            (array::list_source(spec, &[kernel], policy)?, kernel.list_entry())
        } else {
            (array::source(spec, &[kernel], policy)?, kernel.entry())
        })
    }
}
