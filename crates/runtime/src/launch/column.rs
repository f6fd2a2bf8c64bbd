//! The kernels of the column codec: compiled when asked for, or in the background.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread::{self, JoinHandle};

use warpfuse_codegen::column::{Kernel, Launch};
use warpfuse_plan::column::Buffer;

use crate::{
    Arg, Binary, Compiler, DeviceBuffer, DeviceSlice, DeviceView, Error, Function, Result,
    StreamRef, lock, side_by_side,
};

/// The column kernels of one context.
///
/// Dropping it waits for the background compile that is under way, and abandons the rest.
#[derive(Debug)]
pub struct ColumnLauncher {
    compiler: Compiler,
    entries: Mutex<HashMap<Kernel, Arc<Entry>>>,
    /// `None` if the system had no thread to give.
    background: OnceLock<Option<Background>>,
}

#[derive(Debug, Default)]
struct Entry {
    is_queued: AtomicBool,
    built: OnceLock<Arc<Binary>>,
    loaded: OnceLock<Function>,
}

/// A thread that compiles kernels one at a time. It makes no driver call, which could disturb a
/// stream that is capturing.
#[derive(Debug)]
struct Background {
    queue: mpsc::Sender<(Kernel, Arc<Entry>)>,
    thread: JoinHandle<()>,
}

impl ColumnLauncher {
    /// A launcher that has compiled nothing yet.
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, entries: Mutex::default(), background: OnceLock::new() }
    }

    /// A function for each of `kernels`. Those that are new are compiled side by side.
    pub fn load_all(&self, kernels: &[Kernel]) -> Result<Vec<Function>> {
        let new = BTreeSet::from_iter(kernels.iter().filter(|kernel| !self.has_loaded(kernel)));
        side_by_side(new, |kernel| self.load(kernel))?;
        kernels.iter().map(|kernel| self.load(kernel)).collect()
    }

    /// The kernel, compiled now if need be.
    pub fn load(&self, kernel: &Kernel) -> Result<Function> {
        let entry = self.entry(kernel);
        if let Some(function) = entry.loaded.get() {
            return Ok(function.clone());
        }
        let source = kernel.source();
        let function =
            self.compiler.compile(&source.text, &source.headers, &[], &kernel.entry())?;
        Ok(entry.loaded.get_or_init(|| function).clone())
    }

    /// Whether [`load`](Self::load) would give the kernel at once.
    pub fn has_loaded(&self, kernel: &Kernel) -> bool {
        self.entry(kernel).loaded.get().is_some()
    }

    /// The kernel if it has been compiled. If not, the first call starts that in the background.
    /// A kernel that fails to compile is logged, and never arrives.
    pub fn poll(&self, kernel: &Kernel) -> Result<Option<Function>> {
        let entry = self.entry(kernel);
        if let (None, Some(binary)) = (entry.loaded.get(), entry.built.get()) {
            let function = self.compiler.load(binary, &kernel.entry())?;
            entry.loaded.get_or_init(|| function);
        }
        if entry.loaded.get().is_none()
            && !entry.is_queued.swap(true, Ordering::Relaxed)
            && let Some(background) =
                self.background.get_or_init(|| Background::start(&self.compiler))
        {
            // This fails only if the thread has panicked, and has said so.
            let _ = background.queue.send((kernel.clone(), entry.clone()));
        }
        Ok(entry.loaded.get().cloned())
    }

    /// Queues a launch. Does not wait, compile or allocate.
    ///
    /// # Safety
    ///
    /// `function` must be the launch's kernel, or the interpreter in place of a specialised one.
    /// `work` must be the address of its call's work, and the earlier launches must have been
    /// queued. All the memory in the call's schedule must stay allocated until this has run.
    pub unsafe fn enqueue(
        function: &Function,
        launch: &Launch,
        work: u64,
        stream: &StreamRef<'_>,
    ) -> Result<()> {
        let (work, n_jobs) = launch.arguments(work);
        let (shared_bytes, args) =
            (launch.shared_bytes as usize, [Arg::of(&work), Arg::of(&n_jobs)]);
        // SAFETY: a schedule is made from checked trees and outputs, and the kernels bound every
        // code, run end, offset and patch index that they read. The rest is the caller's word.
        unsafe { function.launch(stream, launch.n_ctas, launch.n_threads, shared_bytes, &args) }
    }

    fn entry(&self, kernel: &Kernel) -> Arc<Entry> {
        lock(&self.entries).entry(kernel.clone()).or_default().clone()
    }
}

impl Drop for ColumnLauncher {
    /// NVRTC must not be running when the process unloads it.
    fn drop(&mut self) {
        lock(&self.entries).clear();
        if let Some(Background { queue, thread }) = self.background.take().flatten() {
            drop(queue);
            let _ = thread.join();
        }
    }
}

impl Background {
    fn start(compiler: &Compiler) -> Option<Self> {
        let (compiler, (queue, requests)) = (compiler.clone(), mpsc::channel());
        let work = move || {
            // An entry that only the queue holds belongs to a launcher that is being dropped.
            let is_wanted = |(_, entry): &(Kernel, Arc<Entry>)| Arc::strong_count(entry) > 1;
            for (kernel, entry) in requests.into_iter().filter(is_wanted) {
                let source = kernel.source();
                match compiler.build(&source.text, &source.headers, &[]) {
                    Ok(binary) => drop(entry.built.set(binary)),
                    // A machine with only a driver and a bundle is meant to use the interpreter.
                    Err(Error::NoNvrtc { .. }) => tracing::debug!("no NVRTC to specialise with"),
                    Err(error) => tracing::warn!(%error, "a column stays on the interpreter"),
                }
            }
        };
        let thread = thread::Builder::new().name("warpfuse-compile".into()).spawn(work).ok()?;
        Some(Self { queue, thread })
    }
}

impl Buffer for DeviceView<'_, u8> {
    fn byte_len(&self) -> u64 {
        self.len() as u64
    }
}

impl Buffer for DeviceBuffer<u8> {
    fn byte_len(&self) -> u64 {
        self.len() as u64
    }
}
