//! What can go wrong, sorted by what the caller can do about it.

use std::io;
use std::path::{Path, PathBuf};

use crate::Arch;
use crate::driver::status;

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the CUDA runtime layer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The NVIDIA driver is missing, too old or unable to start.
    #[error("no usable NVIDIA driver: {reason}")]
    #[non_exhaustive]
    NoDriver {
        /// What the system loader or the driver said.
        reason: String,
        /// Whether a driver is installed and should have started in this process.
        is_broken: bool,
    },

    /// The driver does not have the device that was asked for.
    #[error("there is no CUDA device {ordinal}: the driver sees {count}")]
    #[non_exhaustive]
    NoDevice {
        /// The device that was asked for.
        ordinal: usize,
        /// How many devices the driver sees.
        count: usize,
    },

    /// A kernel had to be compiled, and NVRTC was not found.
    #[error("{report}")]
    #[non_exhaustive]
    NoNvrtc {
        /// Where the search went and what to install.
        report: String,
    },

    /// NVRTC rejected the source or the options, or the driver rejected the PTX.
    #[error("cannot compile for {target}: {reason}\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The architecture that was being compiled for.
        target: Arch,
        /// The step that failed, and its status.
        reason: String,
        /// The compiler's diagnostics.
        log: String,
        /// The text that the diagnostics' line numbers refer to.
        source_text: String,
    },

    /// The target is unknown to NVRTC, or its code does not run on the device.
    #[error("cannot target {target}{}: {reason}", on_device(device))]
    #[non_exhaustive]
    ArchMismatch {
        /// The architecture that was asked for.
        target: Arch,
        /// The device's architecture, if there is a device.
        device: Option<Arch>,
        /// Why the two do not go together.
        reason: String,
    },

    /// An allocation failed. Nothing else is affected, and a smaller one may succeed.
    #[error("out of memory allocating {requested_bytes} bytes: {reason}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size that was asked for.
        requested_bytes: usize,
        /// Which memory or limit ran out.
        reason: String,
    },

    /// A driver call failed. After a kernel has faulted, every call in its context does.
    #[error("{call} failed with {description}")]
    #[non_exhaustive]
    Driver {
        /// The driver function.
        call: &'static str,
        /// Its `CUresult`.
        status: u32,
        /// The driver's name and words for the status.
        description: String,
    },

    /// An argument was refused before any work was queued.
    #[error("{0}")]
    InvalidArgument(String),

    /// The array codec refused an argument or a frame.
    #[error(transparent)]
    Codec(#[from] warpfuse_plan::Error),

    /// Bytes that should be a bundle are damaged, or are something else.
    #[error("{origin} is not a usable kernel bundle: {reason}")]
    #[non_exhaustive]
    BadBundle {
        /// The file that the bytes came from.
        origin: String,
        /// What is wrong with them.
        reason: String,
    },

    /// A bundle or the cache folder could not be read or written.
    #[error("cannot {action} {}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
}

impl Error {
    /// Whether memory ran out, for an allocation or inside the driver, as in loading a kernel. The
    /// same call may succeed once some has been freed.
    pub fn is_out_of_memory(&self) -> bool {
        matches!(
            self,
            Self::OutOfMemory { .. } | Self::Driver { status: status::OUT_OF_MEMORY, .. }
        )
    }

    /// Whether the GPU still works, and only lacked memory or a kernel. Memory may be freed, and a
    /// bundle may hold the next kernel.
    pub fn may_pass(&self) -> bool {
        self.is_out_of_memory() || matches!(self, Self::NoNvrtc { .. })
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::InvalidArgument(message.into())
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// The `CUresult` behind this error, if a driver call caused it.
    pub(crate) fn driver_status(&self) -> Option<u32> {
        match self {
            Self::Driver { status, .. } => Some(*status),
            _ => None,
        }
    }
}

fn on_device(device: &Option<Arch>) -> String {
    device.map(|arch| format!(" on a device that is {arch}")).unwrap_or_default()
}
