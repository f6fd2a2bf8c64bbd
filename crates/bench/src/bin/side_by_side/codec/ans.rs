//! nvCOMP's ANS, a lossless entropy coder, on a batch of chunks.

use std::ffi::c_int;
use std::path::Path;

use anyhow::Result;
use warpfuse::DType;

use super::Codecs;
use super::batched::Batched;
use crate::job::{Job, Part};
use crate::rig::{Stage, Trial};

pub struct Ans(Batched<Packing, Unpacking>);

#[derive(Clone, Copy)]
#[repr(C)]
struct Packing {
    algorithm: c_int,
    mode: c_int,
    n_sub_chunks: u8,
    n_states: u8,
    sampling_log2: u8,
    zeros: [u8; 53],
}

/// Repeating what the chunks were packed with lets it launch a specialised decoder.
#[derive(Clone, Copy)]
#[repr(C)]
struct Unpacking {
    backend: c_int,
    mode: c_int,
    n_sub_chunks: u8,
    n_states: u8,
    skips_checks: bool,
    zeros: [u8; 53],
}

/// How it splits values into symbols. The numbers are nvCOMP's ids of types.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display(rename_all = "lowercase")]
enum Mode {
    Bytes = 0,
    Fp8 = 9,
    /// For both `f16` and `bf16`.
    Fp16 = 10,
    Fp32 = 11,
}

/// The KiB in a chunk, its sub-chunks, and the coder's states in each lane. Fewer of the last two
/// cost fewer bytes, and more of them work in parallel. The defaults are 8 and 2.
const LAYOUTS: [(usize, u8, u8); 7] =
    [(256, 8, 2), (256, 4, 2), (256, 16, 2), (64, 8, 2), (64, 4, 2), (1024, 16, 2), (1024, 4, 1)];
/// A histogram counts one value in 2 to this power.
const SAMPLINGS_LOG2: [u8; 4] = [0, 2, 3, 5];

impl Ans {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the two structs are ANS's options, whose layout is asserted below.
        unsafe { Batched::load(path, "ANS") }.map(Self)
    }
}

impl Codecs for Ans {
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let trial = |setting: Setting| {
            let (packing, unpacking) = setting.options();
            let run = move |stage: Stage| self.0.run(setting.kib << 10, packing, unpacking, &stage);
            Trial::new("ANS", setting, run)
        };
        settings(job).into_iter().map(trial).collect()
    }
}

#[derive(Clone, Copy, derive_more::Display)]
#[display(
    "{mode}, {kib} KiB in {n_sub_chunks}, {n_states}-state, histogram of 1/{}{}",
    1 << sampling_log2,
    if *skips_checks { ", unchecked" } else { "" }
)]
struct Setting {
    mode: Mode,
    kib: usize,
    n_sub_chunks: u8,
    n_states: u8,
    sampling_log2: u8,
    /// Whether the decoder trusts its input.
    skips_checks: bool,
}

/// The usual settings come first, since a crash costs those after it.
fn settings(job: &Job) -> Vec<Setting> {
    if job.rel.is_some() {
        return Vec::new();
    }
    // There are too many columns to try every layout on each.
    let layouts = if job.part == Part::Column { &LAYOUTS[..1] } else { &LAYOUTS };
    let mut settings = Vec::new();
    for &(kib, n_sub_chunks, n_states) in layouts {
        for skips_checks in [false, true] {
            for &mode in modes(job.input.ty) {
                settings.extend(SAMPLINGS_LOG2.map(|sampling_log2| Setting {
                    mode,
                    kib,
                    n_sub_chunks,
                    n_states,
                    sampling_log2,
                    skips_checks,
                }));
            }
        }
    }
    settings
}

fn modes(ty: DType) -> &'static [Mode] {
    match ty {
        DType::F8E4M3 => &[Mode::Fp8, Mode::Bytes],
        DType::F16 | DType::BF16 => &[Mode::Fp16, Mode::Bytes],
        DType::F32 => &[Mode::Fp32, Mode::Bytes],
        _ => &[Mode::Bytes],
    }
}

impl Setting {
    fn options(self) -> (Packing, Unpacking) {
        let Self { n_sub_chunks, n_states, sampling_log2, skips_checks, .. } = self;
        let (mode, zeros) = (self.mode as c_int, [0; 53]);
        (
            Packing { algorithm: 0, mode, n_sub_chunks, n_states, sampling_log2, zeros },
            Unpacking { backend: 0, mode, n_sub_chunks, n_states, skips_checks, zeros },
        )
    }
}

const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Packing>() == 64 && size_of::<Unpacking>() == 64);
    assert!(offset_of!(Packing, n_sub_chunks) == 8 && offset_of!(Packing, sampling_log2) == 10);
    assert!(offset_of!(Unpacking, n_sub_chunks) == 8 && offset_of!(Unpacking, skips_checks) == 10);
};

#[test]
fn each_lossless_job_gets_the_modes_of_its_type() {
    let mut inputs = crate::input::tests::samples();
    inputs.extend(crate::input::tests::weights());
    let jobs = crate::job::tests::plan().jobs(&inputs).unwrap();
    assert!(jobs.iter().all(|job| settings(job).is_empty() == job.rel.is_some()));
    for (name, mode) in [
        ("relief", "fp32"),
        ("model/bf16", "fp16"),
        ("model/f8_e4m3", "fp8"),
        ("model/i8", "bytes"),
    ] {
        let job = jobs.iter().find(|job| job.input.name == name && job.rel.is_none()).unwrap();
        let names: Vec<_> = settings(job).iter().map(Setting::to_string).collect();
        assert_eq!(names[2], format!("{mode}, 256 KiB in 8, 2-state, histogram of 1/8"));
        assert_eq!(
            names.last().unwrap(),
            "bytes, 1024 KiB in 4, 1-state, histogram of 1/32, unchecked"
        );
    }
}
