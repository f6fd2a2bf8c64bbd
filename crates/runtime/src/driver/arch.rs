//! GPU architectures, and which code runs on which device.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A device's architecture or a compile target, written as NVRTC writes it.
///
/// `sm_90` is machine code (a cubin). `compute_90` is PTX, which the driver compiles when it loads
/// it. Either can end in `a` (this architecture alone) or `f` (its family).
///
/// ```
/// use warpfuse_runtime::Arch;
///
/// let ampere: Arch = "sm_80".parse()?;
/// assert!(ampere.runs_on(Arch::sm(86)));
/// assert!(!ampere.runs_on(Arch::sm(90)));
/// assert!(Arch::compute(80).runs_on(Arch::sm(90)));
/// # Ok::<(), warpfuse_runtime::Error>(())
/// ```
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, derive_more::Debug,
)]
#[debug("{self}")]
pub struct Arch {
    capability: u32,
    reach: Reach,
    ptx: bool,
}

/// The Tegra chips. NVIDIA promises no binary compatibility between one of them and any other GPU.
const TEGRA: [u32; 5] = [72, 87, 88, 101, 110];

/// How far beyond its own architecture the code is meant to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Reach {
    Portable,
    Family,
    Exact,
}

impl Arch {
    /// Machine code for a compute capability, as in `Arch::sm(90)` for 9.0.
    pub const fn sm(capability: u32) -> Self {
        Self { capability, reach: Reach::Portable, ptx: false }
    }

    /// PTX for a compute capability.
    pub const fn compute(capability: u32) -> Self {
        Self { capability, reach: Reach::Portable, ptx: true }
    }

    /// The compute capability: ten times the major number plus the minor.
    pub const fn capability(self) -> u32 {
        self.capability
    }

    /// Whether compiling for this target gives PTX rather than a cubin.
    pub const fn is_ptx(self) -> bool {
        self.ptx
    }

    /// Whether code compiled for this target can be launched on `device`.
    pub fn runs_on(self, device: Arch) -> bool {
        let not_newer = self.capability <= device.capability;
        let same_major = self.capability / 10 == device.capability / 10;
        let is_same = self.capability == device.capability;
        match self.reach {
            Reach::Portable if self.ptx => not_newer,
            _ if self.is_tegra() || device.is_tegra() => is_same,
            Reach::Portable | Reach::Family => not_newer && same_major,
            Reach::Exact => is_same,
        }
    }

    /// The best target for this device that a compiler for `capabilities` has: the newest cubin
    /// that runs on it, or else the newest PTX.
    pub(crate) fn best_target(self, capabilities: &[u32]) -> Option<Self> {
        let newest = |target: fn(u32) -> Self| {
            capabilities.iter().copied().map(target).filter(|target| target.runs_on(self)).max()
        };
        newest(Self::sm).or_else(|| newest(Self::compute))
    }

    fn is_tegra(self) -> bool {
        TEGRA.contains(&self.capability)
    }

    /// Whether a cubin for this architecture will do when one for `target` was asked for.
    pub(crate) fn serves(self, target: Arch) -> bool {
        self == target || (target == Self::sm(target.capability) && self.runs_on(target))
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (prefix, rest) = text.split_once('_')?;
            let (digits, suffix) = rest.split_at(rest.trim_end_matches(['a', 'f']).len());
            let reach = match suffix {
                "a" => Reach::Exact,
                "f" => Reach::Family,
                _ => Reach::Portable,
            };
            let arch = Self { capability: digits.parse().ok()?, reach, ptx: prefix == "compute" };
            (arch.to_string() == text).then_some(arch)
        };
        parse().ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is not a GPU architecture: expected one like sm_90, sm_90a or compute_80"
            ))
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.ptx { "compute" } else { "sm" };
        let suffix = match self.reach {
            Reach::Portable => "",
            Reach::Family => "f",
            Reach::Exact => "a",
        };
        f.pad(&format!("{prefix}_{}{suffix}", self.capability))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvrtc_spellings_parse() {
        for good in ["sm_75", "sm_90a", "sm_100f", "sm_120", "compute_80", "compute_90a"] {
            assert_eq!(good.parse::<Arch>().unwrap().to_string(), good);
        }
        for bad in ["", "90", "sm90", "sm_", "sm_+90", "sm_090", "sm_90af", "lto_90", "sm_90 -G"] {
            assert!(bad.parse::<Arch>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_device_that_the_compiler_does_not_know_gets_a_cubin_or_ptx_that_runs_on_it() {
        let nvrtc_12_8 = [75, 80, 86, 87, 89, 90, 100, 101, 120];
        for (device, target) in [
            (90, Some(Arch::sm(90))),
            (103, Some(Arch::sm(100))),
            (121, Some(Arch::sm(120))),
            (88, Some(Arch::compute(87))),
            (110, Some(Arch::compute(101))),
            (130, Some(Arch::compute(120))),
            (70, None),
        ] {
            assert_eq!(Arch::sm(device).best_target(&nvrtc_12_8), target, "sm_{device}");
        }
    }

    #[test]
    fn compatibility_follows_the_cuda_rules() {
        for (target, device, runs) in [
            ("sm_80", 80, true),
            ("sm_80", 89, true),
            ("sm_80", 87, false),
            ("sm_87", 87, true),
            ("sm_87", 89, false),
            ("sm_100", 101, false),
            ("sm_101", 103, false),
            ("compute_80", 87, true),
            ("sm_86", 80, false),
            ("sm_80", 90, false),
            ("sm_100", 120, false),
            ("sm_100a", 100, true),
            ("sm_100a", 103, false),
            ("sm_100f", 103, true),
            ("compute_75", 120, true),
            ("compute_90", 80, false),
            ("compute_90a", 100, false),
            ("compute_100f", 120, false),
        ] {
            let target: Arch = target.parse().unwrap();
            assert_eq!(target.runs_on(Arch::sm(device)), runs, "{target} on sm_{device}");
        }
    }
}
