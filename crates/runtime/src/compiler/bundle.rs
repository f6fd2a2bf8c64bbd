//! Cubins compiled ahead of time, for machines that have a driver but no NVRTC.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::binary::{Binary, Stored};
use super::request::Request;
use super::sealed::{self, Magic};
use crate::{Arch, Compiler, Error, Result};

const MAGIC: Magic = b"wfcubin";

/// A set of cubins, each keyed by its architecture and a hash of its source, headers and options.
///
/// A compiler that has the bundle answers matching requests from it. A cubin also serves the later
/// architectures of its major version, so `sm_80` covers `sm_86` and `sm_89`, but a Tegra chip such
/// as `sm_87` needs its own. Anything that does not match, such as a source that has changed since,
/// is compiled as usual.
///
/// A bundle is code. Its checksum catches damage, but only use bundles that you trust.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    binaries: BTreeMap<(u128, Arch), Arc<Binary>>,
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
        self.binaries.extend(other.binaries);
    }

    /// The cubins, in the order that they are stored in.
    pub fn binaries(&self) -> impl ExactSizeIterator<Item = &Binary> {
        self.binaries.values().map(Arc::as_ref)
    }

    /// The bundle as bytes, for a file or for `include_bytes!`.
    pub fn to_bytes(&self) -> Vec<u8> {
        sealed::seal(MAGIC, &self.binaries().map(|binary| &binary.0).collect::<Vec<_>>())
    }

    /// Checks and reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes).map_err(|reason| Error::BadBundle { origin: "the data".into(), reason })
    }

    /// Writes the bundle to a file, replacing any old one in a single step.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        sealed::write_atomically(path, &self.to_bytes()).map_err(Error::io("write", path))
    }

    /// Checks and reads a bundle file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(Error::io("read the kernel bundle", path))?;
        Self::parse(&bytes)
            .map_err(|reason| Error::BadBundle { origin: path.display().to_string(), reason })
    }

    /// The cubin for the newest architecture that serves `target`.
    pub(super) fn find(&self, source_hash: u128, target: Arch) -> Option<Arc<Binary>> {
        let same_source = (source_hash, Arch::sm(0))..=(source_hash, Arch::sm(u32::MAX));
        let mut binaries = self.binaries.range(same_source).map(|(_, binary)| binary);
        binaries.rfind(|binary| binary.arch().serves(target)).cloned()
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut bundle = Self::new();
        for stored in sealed::open::<Vec<Stored>>(MAGIC, bytes)? {
            super::cubin::check(&stored.image).map_err(|error| error.to_string())?;
            bundle.insert(Arc::new(Binary(stored)));
        }
        Ok(bundle)
    }

    fn insert(&mut self, binary: Arc<Binary>) {
        self.binaries.insert((binary.0.key.source_hash, binary.arch()), binary);
    }
}
