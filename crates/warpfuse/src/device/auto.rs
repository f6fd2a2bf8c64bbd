//! The rule by which [`Device::auto`](super::Device::auto) picks the GPU or the CPU for each call.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::cost::{COMPILE_SECONDS, START_SECONDS, Work};
use crate::cuda::{self, CompilerBuilder, Context, Gpu};
use crate::{Error, Result, threads};

/// One core codes less than this in under a millisecond, which is no reason to use a GPU.
pub(super) const LEAST_BYTES_FOR_GPU: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct Auto {
    compiler: CompilerBuilder,
    /// The first GPU once it has been started, or `None` if it could not be.
    gpu: OnceLock<Option<Gpu>>,
    /// The microseconds that a ready GPU would have saved the calls so far.
    forgone: AtomicU64,
    /// The GPU failed in a way that would only repeat.
    is_broken: AtomicBool,
    /// The GPU failed the last work that it was given.
    has_just_failed: AtomicBool,
    first_failure: OnceLock<Error>,
}

impl Auto {
    pub(super) fn new(compiler: CompilerBuilder) -> Self {
        let (gpu, forgone, is_broken, has_just_failed, first_failure) = Default::default();
        Self { compiler, gpu, forgone, is_broken, has_just_failed, first_failure }
    }

    /// Whether a GPU would finish first. Until it is started, the time to start it is compared with
    /// what it would have saved all the calls so far. So many small calls start it too, in the end.
    pub(super) fn is_gpu_sooner(&self, work: Work) -> Result<bool> {
        let gain = work.gain(threads::count()?);
        if gain <= 0.0 || self.gpu.get().is_some() {
            return Ok(gain > 0.0);
        }
        let saved = gain + self.forgone.fetch_add((gain * 1e6) as u64, Relaxed) as f64 / 1e6;
        Ok(saved > START_SECONDS + COMPILE_SECONDS
            || (saved > START_SECONDS && self.compiler.has_compiled_kernels()))
    }

    /// The result of `work`, or `None` if the GPU cannot do it.
    pub(super) fn try_gpu<R>(&self, work: impl FnOnce(&Gpu) -> Result<R>) -> Result<Option<R>> {
        let Some(outcome) = self.gpu().map(work) else { return Ok(None) };
        self.has_just_failed.store(matches!(outcome, Err(Error::Cuda(_))), Relaxed);
        match outcome {
            Err(Error::Cuda(error)) => {
                self.is_broken.fetch_or(!error.may_pass(), Relaxed);
                self.note(error.into());
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The GPU if it can be used. The first call starts it.
    pub(super) fn gpu(&self) -> Option<&Gpu> {
        if self.is_broken.load(Relaxed) {
            return None;
        }
        // This is asked every time, because it fails in a child that was forked since the last.
        match Context::device_count() {
            Ok(1..) => {
                let start = || self.start().map_err(|error| self.note(error)).ok();
                self.gpu.get_or_init(start).as_ref()
            }
            Ok(0) | Err(cuda::Error::NoDriver { is_broken: false, .. }) => None,
            Err(error) => {
                self.is_broken.store(true, Relaxed);
                self.note(error.into());
                None
            }
        }
    }

    /// The GPU if it has been started, and did not fail the last work that it was given.
    pub(super) fn gpu_in_use(&self) -> Option<&Gpu> {
        self.gpu.get()?.as_ref().filter(|_| !self.has_just_failed.load(Relaxed))
    }

    pub(super) fn first_failure(&self) -> Option<&Error> {
        self.first_failure.get()
    }

    fn start(&self) -> Result<Gpu> {
        let gpu = Gpu::with_compiler(self.compiler.clone().for_context(&Context::new(0)?)?)?;
        gpu.check_has_kernels()?;
        Ok(gpu)
    }

    fn note(&self, failure: Error) {
        self.first_failure.get_or_init(|| {
            tracing::warn!("using the CPU, because the GPU cannot be used: {failure}");
            failure
        });
    }
}
