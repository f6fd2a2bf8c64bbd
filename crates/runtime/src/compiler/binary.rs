//! The result of a compile.

use serde::{Deserialize, Serialize};

use super::report;
use super::request::{Key, Label};
use crate::{Arch, KernelReport, Version};

/// A compiled source: a cubin for an `sm_XX` target, or PTX for a `compute_XX` one.
#[derive(derive_more::Debug)]
#[debug(
    "Binary({} bytes for {} from NVRTC {})",
    self.image().len(), self.arch(), self.nvrtc_version()
)]
pub struct Binary(pub(super) Stored);

/// A binary as cache entries and bundles hold it. It is private so that no one can forge one.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) key: Key,
    pub(super) log: String,
    #[serde(with = "serde_bytes")]
    pub(super) image: Vec<u8>,
}

impl Binary {
    /// The architecture that it was compiled for. It may be older than the target if it comes from
    /// a bundle, or if NVRTC is older than the device.
    pub fn arch(&self) -> Arch {
        self.0.key.arch
    }

    /// What a bundle finds it by.
    pub(super) fn label(&self) -> Label {
        Label { source_hash: self.0.key.source_hash, arch: self.arch() }
    }

    /// The release of NVRTC that compiled it.
    pub fn nvrtc_version(&self) -> Version {
        self.0.key.nvrtc()
    }

    /// The bytes of the cubin, or of the PTX text.
    pub fn image(&self) -> &[u8] {
        &self.0.image
    }

    /// The PTX text, if the target was `compute_XX`.
    pub fn ptx(&self) -> Option<&str> {
        self.arch().is_ptx().then(|| str::from_utf8(self.image()).ok()).flatten()
    }

    /// NVRTC's warnings, followed for a cubin by ptxas's report.
    pub fn log(&self) -> &str {
        &self.0.log
    }

    /// What each kernel of a cubin uses. PTX has no registers assigned yet, so it gives none.
    pub fn kernels(&self) -> Vec<KernelReport> {
        report::parse(self.log())
    }

    /// What the kernel `entry` uses, if the cubin has it.
    pub fn kernel(&self, entry: &str) -> Option<KernelReport> {
        self.kernels().into_iter().find(|kernel| kernel.name == entry)
    }
}
