//! What is to be compiled, and the keys under which the result is remembered.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::{Arch, Error, Result, Version};

/// A source with its headers and final options. It says nothing of the target or of NVRTC.
pub(super) struct Request<'a> {
    pub(super) source: &'a str,
    pub(super) headers: &'a [(&'a str, &'a str)],
    pub(super) options: Vec<&'a str>,
    /// Covers the three fields above. Bundles store it, so the way it is computed must not change.
    pub(super) hash: u128,
}

/// Everything that decides what a compile produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) source_hash: u128,
    pub(super) arch: Arch,
    nvrtc: (u32, u32),
}

/// What a bundle finds a cubin by. Any release of NVRTC will do there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Label {
    pub(super) source_hash: u128,
    pub(super) arch: Arch,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        source: &'a str,
        headers: &'a [(&'a str, &'a str)],
        options: &[&'a str],
    ) -> Result<Self> {
        let find = |names: &[&str]| options.iter().find(|option| names.contains(&name_of(option)));
        if let Some(option) = find(&["arch", "gpu-architecture"]) {
            return Err(Error::invalid(format!(
                "the option {option:?} is not allowed: set the compiler's target instead"
            )));
        }
        let no_contraction = find(&["fmad", "use_fast_math"]).is_none().then_some("--fmad=false");
        let options: Vec<_> = options.iter().copied().chain(no_contraction).collect();
        let hash = hash(source, headers, &options);
        Ok(Self { source, headers, options, hash })
    }
}

impl Key {
    pub(super) fn new(source_hash: u128, arch: Arch, nvrtc: Version) -> Self {
        Self { source_hash, arch, nvrtc: (nvrtc.major, nvrtc.minor) }
    }

    pub(super) fn nvrtc(&self) -> Version {
        Version { major: self.nvrtc.0, minor: self.nvrtc.1 }
    }
}

impl Label {
    /// Whether its cubin answers a request with this hash, for this target.
    pub(super) fn answers(&self, source_hash: u128, target: Arch) -> bool {
        self.source_hash == source_hash && self.arch.serves(target)
    }
}

/// The `fmad` of `--fmad=true`, `-fmad=true` or `--fmad true`.
fn name_of(option: &str) -> &str {
    option.trim_start_matches([' ', '-']).split(['=', ' ']).next().unwrap_or_default()
}

/// Hashes the hashes of the parts, so that text cannot move from one part to the next unnoticed.
fn hash(source: &str, headers: &[(&str, &str)], options: &[&str]) -> u128 {
    let header_parts = headers.iter().flat_map(|&(name, text)| [name, text]);
    let parts = [source].into_iter().chain(header_parts).chain(options.iter().copied());
    let mut digests = (headers.len() as u64).to_le_bytes().to_vec();
    for part in parts {
        digests.extend(XxHash3_128::oneshot(part.as_bytes()).to_le_bytes());
    }
    XxHash3_128::oneshot(&digests)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_part_and_every_boundary_changes_the_hash() {
        let hashes = [
            hash("ab", &[], &[]),
            hash("a", &[], &["b"]),
            hash("a", &[], &["b", "c"]),
            hash("a", &[], &["c", "b"]),
            hash("a", &[("b", "c")], &[]),
            hash("a", &[("bc", "")], &[]),
            hash("a", &[("b", "d")], &[]),
            hash("a", &[("d", "c")], &[]),
        ];
        assert_eq!(BTreeSet::from(hashes).len(), hashes.len());
    }

    #[test]
    fn contraction_is_off_unless_the_caller_decides() {
        let options = |given| Request::new("", &[], given).unwrap().options;
        assert_eq!(options(&["-Dfmad=1"]), ["-Dfmad=1", "--fmad=false"]);
        assert_eq!(options(&["-fmad=true"]), ["-fmad=true"]);
        assert_eq!(options(&["--use_fast_math"]), ["--use_fast_math"]);
    }

    #[test]
    fn options_cannot_set_the_architecture() {
        for option in ["-arch=sm_80", "--gpu-architecture=sm_80", "-arch"] {
            assert!(Request::new("", &[], &[option]).is_err());
        }
    }
}
