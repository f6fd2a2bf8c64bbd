//! The settings of a compiler.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use warpfuse_nvrtc_sys::Search;

use super::bundled::Bundled;
use super::jit::Jit;
use super::packed::Packed;
use crate::{Arch, Compiler, Context, DiskCache, Result};

/// A list of bundle files, separated like `PATH`.
const BUNDLE_VAR: &str = "WARPFUSE_BUNDLE";

/// The bundle that the build script chose. It is empty in an ordinary build.
static EMBEDDED_BUNDLE: &[u8] = include_bytes!(env!("EMBEDDED_BUNDLE"));

/// The settings of a [`Compiler`] that is about to be made.
#[derive(Clone, derive_more::Debug)]
#[must_use]
pub struct CompilerBuilder {
    search: Search,
    disk: Option<DiskCache>,
    bundle_files: Vec<PathBuf>,
    #[debug(skip)]
    embedded_bundle: Option<&'static [u8]>,
}

impl CompilerBuilder {
    pub(super) fn from_env() -> Self {
        let bundle_files = env::split_paths(&env::var_os(BUNDLE_VAR).unwrap_or_default())
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        Self {
            search: Search::from_env(),
            disk: DiskCache::from_env(),
            bundle_files,
            embedded_bundle: Some(EMBEDDED_BUNDLE).filter(|bytes| !bytes.is_empty()),
        }
    }

    /// Uses this disk cache, or none, whatever the environment says.
    pub fn disk_cache(mut self, disk: Option<DiskCache>) -> Self {
        self.disk = disk;
        self
    }

    /// Uses neither the bundles that the environment names, nor one that the library carries.
    pub fn without_bundles(self) -> Self {
        Self { bundle_files: Vec::new(), embedded_bundle: None, ..self }
    }

    /// Uses only the NVRTC at `path`, a library or its folder, whatever the environment says.
    pub fn nvrtc_path(mut self, path: impl Into<PathBuf>) -> Self {
        self.search = Search::only(path);
        self
    }

    /// Looks for NVRTC first among the Python packages in `folder`. An explicit path still wins.
    pub fn site_packages(mut self, folder: impl Into<PathBuf>) -> Self {
        self.search = self.search.prefer_site_packages(folder);
        self
    }

    /// Whether it has a bundle, or a disk cache that has been used. It loads neither NVRTC nor the
    /// driver.
    pub fn has_compiled_kernels(&self) -> bool {
        self.embedded_bundle.is_some()
            || !self.bundle_files.is_empty()
            || self.disk.as_ref().is_some_and(DiskCache::has_entries)
    }

    /// Makes a compiler that targets the device of `context` and loads functions there.
    pub fn for_context(self, context: &Context) -> Result<Compiler> {
        self.finish(Some(context), context.arch())
    }

    /// Makes a compiler that never touches the driver.
    pub fn cross(self, target: Arch) -> Result<Compiler> {
        self.finish(None, target)
    }

    fn finish(self, context: Option<&Context>, target: Arch) -> Result<Compiler> {
        let embedded = |bytes| Packed::in_memory("the data built into warpfuse", bytes);
        let files = self.bundle_files.iter().map(|file| Packed::in_file(file));
        let packed = self.embedded_bundle.map(embedded).into_iter().chain(files);
        let bundled = Bundled::new(packed.collect::<Result<_>>()?);
        let driver = context.map(|_| Context::driver_version()).transpose()?;
        let jit = Jit::new(self.search, self.disk, driver, context.map(Context::arch));
        Ok(Compiler {
            context: context.cloned(),
            target,
            jit: Arc::new(jit),
            bundled: Arc::new(bundled),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bundle, Error, Version};

    const SOURCE: &str = r#"extern "C" __global__ void idle() {}"#;

    /// The settings of a release on a machine without NVRTC, and the bundle that it carries.
    fn release() -> (CompilerBuilder, Bundle) {
        let plain = Compiler::builder().disk_cache(None).without_bundles();
        let mut bundle = Bundle::new();
        bundle.add(&plain.clone().cross(Arch::sm(90)).unwrap(), SOURCE, &[], &[]).unwrap();
        let embedded_bundle = Some(&*bundle.to_bytes().leak());
        (CompilerBuilder { embedded_bundle, ..plain }.nvrtc_path("/no/such/folder"), bundle)
    }

    #[test]
    fn an_embedded_bundle_answers_without_nvrtc_unless_it_is_turned_off() {
        let (release, bundle) = release();
        let build = |builder: CompilerBuilder| builder.cross(Arch::sm(90))?.build(SOURCE, &[], &[]);
        assert!(release.has_compiled_kernels());
        let binary = build(release.clone()).unwrap();
        assert_eq!(binary.image(), bundle.binaries().next().unwrap().image());

        let bare = release.without_bundles();
        assert!(!bare.has_compiled_kernels());
        assert!(matches!(build(bare), Err(Error::NoNvrtc { .. })));
    }

    #[test]
    fn a_cubin_that_is_too_new_for_the_driver_is_left_to_nvrtc() {
        let (release, bundle) = release();
        let build_for = |major| {
            let driver = Some(Version { major, minor: 0 });
            let jit = Arc::new(Jit::new(release.search.clone(), None, driver, None));
            Compiler { jit, ..release.clone().cross(Arch::sm(90))? }.build(SOURCE, &[], &[])
        };
        let Version { major, .. } = bundle.binaries().next().unwrap().nvrtc_version();
        assert!(build_for(major).is_ok());
        assert!(matches!(build_for(major - 1), Err(Error::NoNvrtc { .. })));
    }
}
