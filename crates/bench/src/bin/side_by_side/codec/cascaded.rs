//! nvCOMP's Cascaded, which is lossless, on a batch of chunks. It sees floats as integers.

use std::ffi::c_int;
use std::path::Path;

use anyhow::Result;
use warpfuse::DType;
use warpfuse_plan::Number;

use super::Codecs;
use super::batched::Batched;
use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, Trial};

pub struct Cascaded(Batched<Packing, Unpacking>);

#[derive(Clone, Copy)]
#[repr(C)]
struct Format {
    ty: c_int,
    mode: c_int,
    last_stages: u64,
    first_stages: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Packing {
    format: Format,
    encodings: u64,
    level: u8,
    zeros: [u8; 31],
}

/// Naming the format lets it launch only the decoder that it needs.
#[derive(Clone, Copy)]
#[repr(C)]
struct Unpacking {
    backend: c_int,
    format: Format,
    zeros: [u8; 32],
}

/// The size that NVIDIA recommends.
const CHUNK_LEN: usize = 64 << 10;
const ASYMMETRIC: c_int = 1;
/// This mode takes only values of 4 or 8 bytes.
const SYMMETRIC: c_int = 2;
const BIT_PACKING: u64 = 1;
const DELTAS_RUNS_AND_REFERENCES: u64 = 7;
/// The mode and the level: the other mode, the default, and the highest level.
const SETTINGS: [(&str, c_int, u8); 3] =
    [("symmetric", SYMMETRIC, 3), ("level 3", ASYMMETRIC, 3), ("level 7", ASYMMETRIC, 7)];

impl Codecs for Cascaded {
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let ty = job.input.ty;
        let fits = |mode| job.rel.is_none() && (mode != SYMMETRIC || ty.size() >= 4);
        let trial = |(name, mode, level)| {
            let options = Packing::new(ty, mode, level);
            fits(mode).then(|| Trial::new("Cascaded", name, move |stage| self.run(options, &stage)))
        };
        SETTINGS.into_iter().filter_map(trial).collect()
    }
}

impl Packing {
    fn new(ty: DType, mode: c_int, level: u8) -> Self {
        let ty = 2 * ty.size().ilog2() as c_int + c_int::from(Number::of(ty) != Number::Signed);
        let format = Format { ty, mode, last_stages: BIT_PACKING, first_stages: 0 };
        Self { format, encodings: DELTAS_RUNS_AND_REFERENCES, level, zeros: [0; 31] }
    }
}

impl Cascaded {
    pub fn load(path: &Path) -> Result<Self> {
        // SAFETY: the two structs are Cascaded's options, whose layout is asserted below.
        unsafe { Batched::load(path, "Cascaded") }.map(Self)
    }

    fn run(&self, packing: Packing, stage: &Stage) -> Result<Costs> {
        let unpacking = Unpacking { backend: 0, format: packing.format, zeros: [0; 32] };
        self.0.run(CHUNK_LEN, packing, unpacking, stage)
    }
}

const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Packing>() == 64 && offset_of!(Packing, level) == 32);
    assert!(size_of::<Unpacking>() == 64 && offset_of!(Unpacking, format) == 8);
};
