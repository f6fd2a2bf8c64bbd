//! Cubins compiled ahead of time, for machines that have a driver but no NVRTC.

use std::path::Path;
use std::sync::Arc;

use super::binary::Binary;
use super::packed::{self, Packed};
use super::request::Request;
use super::sealed;
use crate::{Compiler, Error, Result};

/// A set of cubins, each keyed by its architecture and a hash of its source, headers and options.
///
/// A compiler that has the bundle answers matching requests from it. A cubin also serves the later
/// architectures of its major version, so `sm_80` covers `sm_86` and `sm_89`, but a Tegra chip such
/// as `sm_87` needs its own. Anything that does not match, such as a source that has changed since,
/// is compiled as usual.
///
/// A bundle is code. Its checksums catch damage, but only use bundles that you trust.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// By architecture, and then in the order in which they were added. Kernels that are added
    /// together are alike and are used together, so that order packs well and unpacks little.
    binaries: Vec<Arc<Binary>>,
}

impl Bundle {
    /// An empty bundle.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles `source` for the target of `compiler`, and adds the cubin. No GPU is needed.
    ///
    /// The arguments are those of [`Compiler::build`].
    pub fn add(
        &mut self,
        compiler: &Compiler,
        source: &str,
        headers: &[(&str, &str)],
        options: &[&str],
    ) -> Result<()> {
        // The compiler's own bundles are passed over: they may hold only an older architecture.
        let request = Request::new(source, headers, options)?;
        let binary = compiler.jit.binary(&request, compiler.target())?;
        let target = binary.arch();
        if target.is_ptx() {
            return Err(Error::invalid(format!("a bundle holds cubins, but {target} gives PTX")));
        }
        self.insert(binary);
        Ok(())
    }

    /// Adds all the cubins of `other`.
    pub fn merge(&mut self, other: Bundle) {
        other.binaries.into_iter().for_each(|binary| self.insert(binary));
    }

    /// The cubins, in the order that they are stored in.
    pub fn binaries(&self) -> impl ExactSizeIterator<Item = &Binary> {
        self.binaries.iter().map(Arc::as_ref)
    }

    /// The bundle as compressed bytes, for a file or for `include_bytes!`.
    pub fn to_bytes(&self) -> Vec<u8> {
        packed::pack(&self.binaries)
    }

    /// Checks and unpacks all of what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::unpack(&Packed::in_memory("the data", bytes)?)
    }

    /// Writes the bundle to a file, replacing any old one in a single step.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        sealed::write_atomically(path, &self.to_bytes()).map_err(Error::io("write", path))
    }

    /// Checks and unpacks all of a bundle file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::unpack(&Packed::in_file(path.as_ref())?)
    }

    pub(super) fn shared_binaries(&self) -> &[Arc<Binary>] {
        &self.binaries
    }

    fn unpack(packed: &Packed) -> Result<Self> {
        let mut bundle = Self::new();
        packed.binaries()?.into_iter().for_each(|binary| bundle.insert(binary));
        Ok(bundle)
    }

    fn insert(&mut self, binary: Arc<Binary>) {
        if let Some(old) = self.binaries.iter_mut().find(|old| old.label() == binary.label()) {
            *old = binary;
        } else {
            let idx = self.binaries.partition_point(|old| old.arch() <= binary.arch());
            self.binaries.insert(idx, binary);
        }
    }
}
