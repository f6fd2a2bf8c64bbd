//! What a failed launch reports.

use std::ffi::CStr;
use std::fmt;
use std::path::Path;
use std::process::Command;

use super::ffi::Report;

/// Why a launch stopped. Buffers keep what was written before it did.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{kind:?}: {message}")]
pub struct Fault {
    /// The class of mistake.
    pub kind: FaultKind,
    /// Which thread did what, then the source lines that led there, innermost first.
    pub message: String,
}

/// The mistakes that the emulator tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An access outside every buffer and the CTA's shared memory, or outside an array.
    OutOfBounds,
    /// A write to a read-only buffer.
    ReadOnly,
    /// An access at an address that is not a multiple of its type's alignment.
    Misaligned,
    /// A shift by the type's width or more, or an integer division by zero.
    Undefined,
    /// Threads met at different collectives, or a mask left out its caller.
    Divergence,
    /// Every thread that has not exited waits for another.
    Deadlock,
    /// Threads kept running, but none exited or stored to global memory.
    Livelock,
    /// The launch was refused: its entry, geometry or arguments are wrong.
    Launch,
}

impl Fault {
    pub(super) fn refusal(message: String) -> Self {
        Self { kind: FaultKind::Launch, message }
    }

    pub(super) fn from_report(report: &Report, library: &Path) -> Option<Self> {
        let kind = match report.fault {
            0 => return None,
            1 => FaultKind::OutOfBounds,
            2 => FaultKind::ReadOnly,
            3 => FaultKind::Misaligned,
            4 => FaultKind::Undefined,
            5 => FaultKind::Divergence,
            6 => FaultKind::Deadlock,
            7 => FaultKind::Livelock,
            _ => FaultKind::Launch,
        };
        let text = CStr::from_bytes_until_nul(&report.message).unwrap_or_default();
        let frames = &report.frames[..report.n_frames as usize];
        Some(Self {
            kind,
            message: format!("{}{}", text.to_string_lossy(), trace(library, frames)),
        })
    }
}

/// Shows the message on its own lines, since tests meet a fault through `unwrap`.
impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The kernel's source lines at these offsets, or nothing if `addr2line` is not installed.
fn trace(library: &Path, frames: &[usize]) -> String {
    let output = Command::new("addr2line")
        .args(["--inlines", "--basenames", "--exe"])
        .arg(library)
        .args(frames.iter().map(|offset| format!("{offset:#x}")))
        .output();
    let Ok(output) = output else { return String::new() };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| line.split(' ').next())
        .filter(|place| place.contains(".cu"))
        .map(|place| format!("\n    at {place}"))
        .collect()
}
