//! The settings of a compiler.

use std::env;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use warpfuse_nvrtc_sys::Search;

use super::jit::Jit;
use crate::{Arch, Bundle, Compiler, Context, DiskCache, Result};

/// A list of bundle files, separated like `PATH`.
const BUNDLE_VAR: &str = "WARPFUSE_BUNDLE";

/// The settings of a [`Compiler`] that is about to be made.
#[derive(Clone, Debug)]
#[must_use]
pub struct CompilerBuilder {
    search: Search,
    disk: Option<DiskCache>,
    bundle_files: Vec<PathBuf>,
}

impl CompilerBuilder {
    pub(super) fn from_env() -> Self {
        let bundle_files = env::split_paths(&env::var_os(BUNDLE_VAR).unwrap_or_default())
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        Self { search: Search::from_env(), disk: DiskCache::from_env(), bundle_files }
    }

    /// Uses this disk cache, or none, whatever the environment says.
    pub fn disk_cache(mut self, disk: Option<DiskCache>) -> Self {
        self.disk = disk;
        self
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

    /// Whether it has a bundle, or a disk cache that has been used. It loads neither NVRTC nor the driver.
    pub fn has_compiled_kernels(&self) -> bool {
        !self.bundle_files.is_empty() || self.disk.as_ref().is_some_and(DiskCache::has_entries)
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
        let mut bundled = Bundle::new();
        for file in &self.bundle_files {
            bundled.merge(Bundle::read(file)?);
        }
        let driver = context.map(|_| Context::driver_version()).transpose()?;
        let jit = Jit::new(self.search, self.disk, driver, context.map(Context::arch));
        Ok(Compiler {
            context: context.cloned(),
            target,
            jit: Arc::new(jit),
            bundled: Arc::new(Mutex::new(bundled)),
        })
    }
}
