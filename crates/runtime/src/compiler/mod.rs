//! From CUDA text to a launchable function.
//!
//! A request is answered by the first of these that can: a bundle, this process's memory, the disk
//! cache, NVRTC. Only the last one loads NVRTC.

mod binary;
mod builder;
mod bundle;
mod bundled;
mod cubin;
mod disk;
mod jit;
mod packed;
mod report;
mod request;
mod sealed;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use binary::Binary;
pub use builder::CompilerBuilder;
pub use bundle::Bundle;
pub use disk::{CacheEntry, DiskCache};
pub use jit::CacheStats;
pub use report::KernelReport;

use crate::{Arch, Context, Error, Function, Result, Version};
use bundled::Bundled;
use jit::Jit;
use request::Request;

/// Compiles CUDA C++ at run time, and remembers the results.
///
/// Cloning is cheap. Clones share their caches, bundles and counters, but each has its own target,
/// so retargeting one never disturbs another thread. Different requests compile in parallel.
///
/// ```no_run
/// use warpfuse_runtime::{Arg, Compiler, Context, DeviceBuffer, Stream};
///
/// let context = Context::new(0)?;
/// let stream = Stream::new(&context)?;
/// let source = r#"extern "C" __global__ void scale(float* x, float k) { x[threadIdx.x] *= k; }"#;
/// let scale = Compiler::new(&context)?.compile(source, &[], &[], "scale")?;
///
/// let mut values = DeviceBuffer::from_slice(&stream, &[1.0f32, 2.0, 3.0])?;
/// let x = stream.write(&mut values)?;
/// // SAFETY: the arguments match, and three threads touch three values.
/// unsafe { scale.launch(&stream, 1, 3, 0, &[x.arg(), Arg::of(&2.0f32)]) }?;
/// drop(x);
/// assert_eq!(stream.download_vec(&values)?, [2.0, 4.0, 6.0]);
/// # Ok::<(), warpfuse_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Compiler {
    context: Option<Context>,
    target: Arch,
    jit: Arc<Jit>,
    bundled: Arc<Bundled>,
}

impl Compiler {
    /// A compiler for the device of `context`, set up from the environment.
    ///
    /// It fails only if `WARPFUSE_BUNDLE` names something that is not a bundle.
    pub fn new(context: &Context) -> Result<Self> {
        Self::builder().for_context(context)
    }

    /// A compiler that needs no GPU, set up from the environment. It can only
    /// [`build`](Self::build).
    pub fn cross(target: Arch) -> Result<Self> {
        Self::builder().cross(target)
    }

    /// Starts from the environment's settings, and lets them be changed.
    pub fn builder() -> CompilerBuilder {
        CompilerBuilder::from_env()
    }

    /// Compiles `source` and loads its `extern "C"` kernel `entry`.
    ///
    /// See [`build`](Self::build) for the other arguments. A repeated call only hashes them.
    pub fn compile(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        options: &[&str],
        entry: &str,
    ) -> Result<Function> {
        self.launch_context()?.check_runs(self.target)?;
        self.load(&*self.build(source, headers, options)?, entry)
    }

    /// Compiles `source` for the target, without loading it.
    ///
    /// `headers` are the names and texts that `#include` can reach. `options` are NVRTC's, one in
    /// each string, and must not set the architecture. `--fmad=false` is added unless they set
    /// `--fmad` or `--use_fast_math`, so that arithmetic rounds as it does on a CPU.
    pub fn build(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        options: &[&str],
    ) -> Result<Arc<Binary>> {
        let request = Request::new(source, headers, options)?;
        let usable = |binary: &Binary| self.jit.suits_driver(binary.nvrtc_version());
        if let Some(binary) = self.bundled.find(request.hash, self.target, usable)? {
            self.jit.count(|stats| &mut stats.bundle_hits);
            return Ok(binary);
        }
        self.jit.binary(&request, self.target)
    }

    /// Loads the kernel `entry` of something that was built earlier.
    pub fn load(&self, binary: &Binary, entry: &str) -> Result<Function> {
        self.launch_context()?.function(binary.arch(), binary.image(), entry)
    }

    /// Loads the kernel `entry` of a cubin from any compiler. NVRTC is not needed.
    pub fn load_cubin(&self, cubin: &[u8], entry: &str) -> Result<Function> {
        let arch = cubin::check(cubin)?;
        self.launch_context()?.function(arch, cubin, entry)
    }

    /// The architecture that this handle compiles for. It starts as the device's. If NVRTC is too
    /// old to know that one, the newest cubin or PTX that the device can run stands in for it.
    pub fn target(&self) -> Arch {
        self.target
    }

    /// Changes the target. One that NVRTC or the device cannot take fails when it is used.
    pub fn set_target(&mut self, target: Arch) {
        self.target = target;
    }

    /// Changes the target until the result, which stands in for the compiler, is dropped.
    pub fn retarget(&mut self, target: Arch) -> Retargeted<'_> {
        let previous = std::mem::replace(&mut self.target, target);
        Retargeted { compiler: self, previous }
    }

    /// Answers requests from `bundle` from now on, in this compiler and its clones.
    pub fn add_bundle(&self, bundle: Bundle) {
        self.bundled.add(bundle);
    }

    /// How many cubins its bundles have for each architecture. They are those that were added,
    /// those that `WARPFUSE_BUNDLE` names, and any that this build of the library carries.
    pub fn n_bundled(&self) -> BTreeMap<Arch, usize> {
        self.bundled.counts()
    }

    /// The context that functions are loaded in, unless this is a cross-compiler.
    pub fn context(&self) -> Option<&Context> {
        self.context.as_ref()
    }

    /// The disk cache, unless it is off.
    pub fn disk_cache(&self) -> Option<&DiskCache> {
        self.jit.disk()
    }

    /// How the requests to this compiler and its clones have been answered.
    pub fn stats(&self) -> CacheStats {
        self.jit.stats()
    }

    /// Loads NVRTC if it is not loaded yet, and gives its version and its path.
    pub fn nvrtc(&self) -> Result<(Version, &Path)> {
        self.jit.nvrtc().map(|nvrtc| (nvrtc.version(), nvrtc.path()))
    }

    /// Whether NVRTC has been loaded. Hits in a bundle or the disk cache leave it unloaded.
    pub fn is_nvrtc_loaded(&self) -> bool {
        self.jit.is_nvrtc_loaded()
    }

    fn launch_context(&self) -> Result<&Context> {
        self.context.as_ref().ok_or_else(|| {
            Error::invalid(format!("a cross-compiler for {} has no device to load on", self.target))
        })
    }
}

/// A [`Compiler`] with another target. Dropping it restores the previous one.
#[derive(Debug, derive_more::Deref, derive_more::DerefMut)]
#[must_use = "the previous target comes back when this is dropped"]
pub struct Retargeted<'a> {
    #[deref]
    #[deref_mut]
    compiler: &'a mut Compiler,
    previous: Arch,
}

impl Drop for Retargeted<'_> {
    fn drop(&mut self) {
        self.compiler.target = self.previous;
    }
}
