//! The launcher of the array codec. It has no code for any one type, predictor or coder: a spec
//! fixes the source, and a [`Call`] says what to queue.

use std::sync::OnceLock;
use std::thread;

use warpfuse_codegen::array::{
    self, Buffers, Call, Cta, Kernel, Params, Pass, Source, Status, Step, scratch_len,
};
use warpfuse_plan::{Descriptor, WarpFusionSpec};

use crate::{
    Arg, Bundle, Compiler, DeviceSlice, DeviceViewMut, Error, Function, Pool, Result, StreamRef,
};

/// The kernels of one spec in one context. Each is compiled alone, when it is first asked for.
#[derive(Debug)]
pub struct ArrayLauncher {
    compiler: Compiler,
    program: ArrayProgram,
    loaded: [OnceLock<Loaded>; Kernel::ALL.len()],
}

/// What the source of a spec's kernels is made from.
#[derive(Clone, Debug)]
pub struct ArrayProgram {
    /// The spec.
    pub spec: WarpFusionSpec,
    /// The CUDA text of its predictor, if that is not built in.
    pub external_policy: Option<String>,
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

    /// Compiles and loads those of `kernels` that are not loaded yet, side by side.
    pub fn prepare(&self, kernels: &[Kernel]) -> Result<()> {
        let missing = kernels.iter().filter(|&&kernel| self.slot(kernel).get().is_none());
        in_parallel(missing, |&kernel| self.load(kernel)).map(drop)
    }

    /// Queues a call. If its kernels were [`prepare`](Self::prepare)d, this does not compile, wait
    /// or allocate.
    ///
    /// # Safety
    ///
    /// The call's parameters must be for this spec. Its buffers must hold what [`Call::new`] leaves
    /// to its caller, and stay allocated until the work has run. An external policy must be sound.
    pub unsafe fn enqueue(&self, call: &Call<'_>, stream: &StreamRef<'_>) -> Result<()> {
        let _current = stream.context().enter()?;
        call.for_each_step(|step| match step {
            Step::Fill { address, word, n_words } => {
                // SAFETY: a call fills only aligned words of its own buffers.
                let mut words = unsafe { DeviceViewMut::from_raw(address, n_words) };
                stream.fill_u32(&mut words, word)
            }
            Step::Launch(kernel) => {
                let &Loaded { ref function, cta, resident_ctas } = self.load(kernel)?;
                let (n_ctas, args) = (call.n_ctas(kernel, cta, resident_ctas), call.arguments());
                let shared_bytes = cta.shared_bytes as usize;
                // SAFETY: arguments and geometry come from the definitions that the source does. The
                // caller vouches for the buffers, and the kernels check every offset in a frame.
                unsafe {
                    function.launch(
                        stream,
                        n_ctas,
                        cta.n_threads,
                        shared_bytes,
                        &args.map(Arg::bytes),
                    )
                }
            }
        })
    }

    /// Runs a pass with a status from `pool`, and scratch too unless `buffers` has some. Waits for
    /// the stream, and gives the frame's length.
    ///
    /// # Safety
    ///
    /// As for [`enqueue`](Self::enqueue).
    pub unsafe fn launch(
        &self,
        pass: Pass,
        descriptor: &Descriptor,
        params: &Params,
        mut buffers: Buffers,
        pool: &Pool,
        stream: &StreamRef<'_>,
    ) -> Result<usize> {
        if descriptor.n_values() > 0 {
            self.prepare(pass.kernels(params.needs_survey()))?;
        }
        let needs_scratch = buffers.scratch == 0 && pass != Pass::Decompress;
        let scratch = needs_scratch.then(|| pool.alloc::<u8>(stream, scratch_len(descriptor)));
        let (scratch, status) = (scratch.transpose()?, pool.alloc::<Status>(stream, 1)?);
        buffers.scratch = scratch.as_ref().map_or(buffers.scratch, DeviceSlice::device_ptr);
        buffers.status = status.device_ptr();

        // SAFETY: the pool reuses both guards only behind this stream. The rest is the caller's word.
        unsafe { self.enqueue(&Call::new(pass, descriptor, params, buffers)?, stream) }?;
        Ok(stream.download_vec(&status)?[0].result()?)
    }

    fn slot(&self, kernel: Kernel) -> &OnceLock<Loaded> {
        &self.loaded[kernel as usize]
    }

    fn load(&self, kernel: Kernel) -> Result<&Loaded> {
        if let Some(loaded) = self.slot(kernel).get() {
            return Ok(loaded);
        }
        let Source { text, headers, .. } = self.program.source(kernel)?;
        let function = self.compiler.compile(&text, &headers, &[], &kernel.entry())?;
        let cta = kernel.cta(&self.program.spec, function.max_dynamic_shared_bytes() as u32);
        let per_sm = function.resident_ctas_per_sm(cta.n_threads, cta.shared_bytes as usize)?;
        let resident_ctas = per_sm * function.context().sm_count();
        Ok(self.slot(kernel).get_or_init(|| Loaded { function, cta, resident_ctas }))
    }
}

impl ArrayProgram {
    /// Compiles every kernel for the target of `compiler`, side by side. No GPU is needed.
    pub fn precompile(&self, compiler: &Compiler) -> Result<Bundle> {
        let singles = in_parallel(Kernel::ALL, |kernel| {
            let (Source { text, headers, .. }, mut single) = (self.source(kernel)?, Bundle::new());
            single.add(compiler, &text, &headers, &[]).map(|()| single)
        })?;
        let mut bundle = Bundle::new();
        singles.into_iter().for_each(|single| bundle.merge(single));
        Ok(bundle)
    }

    fn source(&self, kernel: Kernel) -> Result<Source<'_>> {
        array::source(&self.spec, &[kernel], self.external_policy.as_deref()).map_err(Error::Codec)
    }
}

/// Does each item on a thread of its own, or on this one if the system has no more to give.
fn in_parallel<I: Copy + Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let work = &work;
    thread::scope(|scope| {
        let spawn = |item| (item, thread::Builder::new().spawn_scoped(scope, move || work(item)));
        let workers: Vec<_> = items.into_iter().map(spawn).collect();
        let results = workers.into_iter().map(|(item, worker)| match worker {
            Ok(worker) => worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(item),
        });
        results.collect()
    })
}
