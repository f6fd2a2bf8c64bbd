//! NVRTC behind the memory and disk caches.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use warpfuse_nvrtc_sys::{NotFound, Nvrtc, OutputKind, Program, Search};

use super::binary::{Binary, Stored};
use super::request::{Key, Request};
use crate::{Arch, DiskCache, Error, Result, Version, lock};

/// From this release on NVRTC has a cache of its own. That is turned off, because it starts the
/// driver and leaves ptxas's report out of the log.
const FIRST_WITH_OWN_CACHE: Version = Version { major: 12, minor: 9 };

/// The messages by which NVRTC refuses a target whose suffix does not exist, such as `sm_80a`.
const TARGET_COMPLAINTS: [&str; 2] = ["invalid value for --gpu-architecture", "--nv_arch flag"];

/// How requests have been answered. Each one that gets an answer adds to exactly one count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Found in a bundle.
    pub bundle_hits: u64,
    /// Compiled or read earlier in this process.
    pub memory_hits: u64,
    /// Read from the disk cache.
    pub disk_hits: u64,
    /// Compiled by NVRTC.
    pub misses: u64,
}

/// A key's binary. Whoever finds it empty holds the lock while filling it, and the others wait.
type Slot = Arc<Mutex<Option<Arc<Binary>>>>;

/// Shared by all compilers, so that a process compiles each key once.
static IN_MEMORY: Mutex<BTreeMap<Key, Slot>> = Mutex::new(BTreeMap::new());

#[derive(Debug)]
pub(super) struct Jit {
    search: Search,
    disk: Option<DiskCache>,
    driver_major: Option<u32>,
    device: Option<Arch>,
    nvrtc: OnceLock<Result<Nvrtc, NotFound>>,
    /// The version that this search found in an earlier process, according to the disk cache.
    remembered_version: OnceLock<Option<Version>>,
    stats: Mutex<CacheStats>,
}

impl Jit {
    pub(super) fn new(
        search: Search,
        disk: Option<DiskCache>,
        driver: Option<Version>,
        device: Option<Arch>,
    ) -> Self {
        Self {
            search,
            disk,
            driver_major: driver.map(|version| version.major),
            device,
            nvrtc: OnceLock::new(),
            remembered_version: OnceLock::new(),
            stats: Mutex::default(),
        }
    }

    /// The binary for `request`, from memory, from the disk or from NVRTC.
    pub(super) fn binary(&self, request: &Request<'_>, target: Arch) -> Result<Arc<Binary>> {
        let key = Key::new(request.hash, self.stand_in(target), self.version()?);
        let slot = lock(&IN_MEMORY).entry(key).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(binary) = &*slot {
            self.count(|stats| &mut stats.memory_hits);
            return Ok(binary.clone());
        }
        if let Some(binary) = self.disk.as_ref().and_then(|disk| disk.load(&key)) {
            self.count(|stats| &mut stats.disk_hits);
            return Ok(slot.insert(Arc::new(binary)).clone());
        }
        if self.nvrtc()?.version() != key.nvrtc() || self.stand_in(target) != key.arch {
            // The key was made before NVRTC was loaded, from the version that the disk cache
            // remembered, and its version or its target was wrong. Now that NVRTC is loaded, a
            // second try gets it right.
            drop(slot);
            return self.binary(request, target);
        }
        let binary = self.compile(request, key)?;
        self.count(|stats| &mut stats.misses);
        if let Some(disk) = &self.disk {
            disk.store(&binary);
        }
        Ok(slot.insert(Arc::new(binary)).clone())
    }

    /// What to compile for when `target` is asked for. They differ if the target is the device's
    /// own architecture, and NVRTC is loaded and is too old to know it.
    fn stand_in(&self, target: Arch) -> Arch {
        match self.nvrtc.get() {
            Some(Ok(nvrtc)) if self.device == Some(target) => {
                target.best_target(&nvrtc.supported_archs()).unwrap_or(target)
            }
            _ => target,
        }
    }

    fn compile(&self, request: &Request<'_>, key: Key) -> Result<Binary> {
        let (nvrtc, target) = (self.nvrtc()?, key.arch);
        self.check_supported(nvrtc, target)?;

        let arch_option = format!("--gpu-architecture={target}");
        let mut options = [&request.options[..], &[&arch_option]].concat();
        options.extend((!target.is_ptx()).then_some("--ptxas-options=-v"));
        options.extend((nvrtc.version() >= FIRST_WITH_OWN_CACHE).then_some("--no-cache"));
        let Request { source, headers, .. } = *request;
        let program = Program { name: "kernel.cu", source, headers, options: &options };
        let kind = if target.is_ptx() { OutputKind::Ptx } else { OutputKind::Cubin };

        let start = Instant::now();
        let output = nvrtc.compile(&program, kind).map_err(|error| {
            tracing::error!(%target, reason = error.reason, log = error.log, "NVRTC failed");
            if TARGET_COMPLAINTS.iter().any(|words| error.log.contains(words)) {
                return self.unsupported(target, format!("NVRTC {} refuses it", nvrtc.version()));
            }
            let source_text = source.to_owned();
            Error::Compile { target, reason: error.reason, log: error.log, source_text }
        })?;
        tracing::debug!(%target, elapsed = ?start.elapsed(), log = output.log, "compiled a kernel");
        Ok(Binary(Stored { key, log: output.log, image: output.image }))
    }

    fn check_supported(&self, nvrtc: &Nvrtc, target: Arch) -> Result<()> {
        let supported = nvrtc.supported_archs();
        if supported.contains(&target.capability()) {
            return Ok(());
        }
        let names: Vec<_> = supported.into_iter().map(|sm| Arch::sm(sm).to_string()).collect();
        let reason = format!("NVRTC {} compiles only for {}", nvrtc.version(), names.join(", "));
        Err(self.unsupported(target, reason))
    }

    fn unsupported(&self, target: Arch, reason: String) -> Error {
        Error::ArchMismatch { target, device: self.device, reason }
    }

    /// NVRTC's version. Loading the library costs more than a disk hit, so that is the last resort.
    fn version(&self) -> Result<Version> {
        match self.remembered_version() {
            Some(version) if !self.is_nvrtc_loaded() => Ok(version),
            _ => Ok(self.nvrtc()?.version()),
        }
    }

    fn remembered_version(&self) -> Option<Version> {
        *self.remembered_version.get_or_init(|| {
            self.disk.as_ref()?.load_nvrtc_version(self.search.fingerprint(self.driver_major))
        })
    }

    pub(super) fn nvrtc(&self) -> Result<&Nvrtc> {
        let loaded = self.nvrtc.get_or_init(|| {
            let nvrtc = self.search.load(self.driver_major)?;
            let version = nvrtc.version();
            tracing::debug!(%version, path = %nvrtc.path().display(), "loaded NVRTC");
            if let Some(disk) = &self.disk
                && self.remembered_version() != Some(version)
            {
                disk.store_nvrtc_version(self.search.fingerprint(self.driver_major), version);
            }
            Ok(nvrtc)
        });
        loaded.as_ref().map_err(|error| Error::NoNvrtc { report: error.to_string() })
    }

    /// Whether the driver, if there is one, can load what this release of NVRTC compiled.
    pub(super) fn suits_driver(&self, nvrtc: Version) -> bool {
        self.driver_major.is_none_or(|major| nvrtc.major <= major)
    }

    pub(super) fn is_nvrtc_loaded(&self) -> bool {
        matches!(self.nvrtc.get(), Some(Ok(_)))
    }

    pub(super) fn disk(&self) -> Option<&DiskCache> {
        self.disk.as_ref()
    }

    pub(super) fn stats(&self) -> CacheStats {
        *lock(&self.stats)
    }

    pub(super) fn count(&self, counter: fn(&mut CacheStats) -> &mut u64) {
        *counter(&mut lock(&self.stats)) += 1;
    }
}
