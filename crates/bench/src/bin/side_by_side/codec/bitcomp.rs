//! nvCOMP's Bitcomp, lossy and lossless, through the interface that takes a whole array.

use std::ffi::c_int;
use std::ptr;

use anyhow::{Result, ensure};
use warpfuse::DType;
use warpfuse::cuda::DeviceSlice;

use super::Codecs;
use super::foreign::{Address, Handle, check, library, narrow};
use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

library! {
    /// As of nvCOMP 6.0.
    Bitcomp {
        create = bitcompCreatePlan(
            plan: *mut Handle, len: usize, ty: c_int, mode: c_int, algorithm: c_int,
        ) -> c_int;
        destroy = bitcompDestroyPlan(plan: Handle) -> c_int;
        set_stream = bitcompSetStream(plan: Handle, stream: Handle) -> c_int;
        max_len = bitcompMaxBuflen(len: usize) -> usize;
        lossless = bitcompCompressLossless(plan: Handle, from: Address, to: Address) -> c_int;
        lossy_f32 = bitcompCompressLossy_fp32(
            plan: Handle, from: Address, to: Address, step: f32,
        ) -> c_int;
        lossy_f64 = bitcompCompressLossy_fp64(
            plan: Handle, from: Address, to: Address, step: f64,
        ) -> c_int;
        packed_len = bitcompGetCompressedSize(packed: Address, len: *mut usize) -> c_int;
        decompress = bitcompUncompress(plan: Handle, from: Address, to: Address) -> c_int;
    }
}

const ALGORITHMS: [(&str, c_int); 2] = [("default", 0), ("sparse", 1)];

impl Codecs for Bitcomp {
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let is_positive = job.input.levels().is_some_and(|l| l.min >= 0.0 && l.fill.is_none());
        let mut trials = Vec::new();
        for (sign, is_signed) in [("signed", true), ("unsigned", false)] {
            if is_signed || is_positive || job.rel.is_none() {
                trials.extend(ALGORITHMS.map(|(name, algorithm)| {
                    let run = move |stage: Stage| self.run(job, is_signed, algorithm, &stage);
                    Trial::new("Bitcomp", format!("{name}, {sign}"), run)
                }));
            }
        }
        trials
    }
}

impl Bitcomp {
    fn run(&self, job: &Job, is_signed: bool, algorithm: c_int, stage: &Stage) -> Result<Costs> {
        let (ty, len, bound) = (job.input.ty, job.n_bytes(), job.bound());
        let (values, packed) = (stage.values.device_ptr(), stage.packed.device_ptr());
        let (type_id, mode) = match bound {
            None => (2 * ty.size().ilog2() as c_int + c_int::from(is_signed), 0),
            Some(_) => (if ty == DType::F32 { 9 } else { 10 }, if is_signed { 1 } else { 2 }),
        };
        // SAFETY: the plan is for this job's values, `packed` holds its worst case, and all work is
        // waited for before the plan is destroyed.
        unsafe {
            ensure!((self.max_len)(len) <= stage.packed.len(), "its worst case does not fit");
            let mut plan = ptr::null_mut();
            check("planning", (self.create)(&mut plan, len, type_id, mode, algorithm))?;
            scopeguard::defer!(_ = (stage.stream.synchronize(), (self.destroy)(plan)));
            check("setting the stream", (self.set_stream)(plan, stage.stream.as_raw()))?;

            let compress_ns = time(stage.stream, || {
                let status = match (bound, ty) {
                    (None, _) => (self.lossless)(plan, values, packed),
                    (Some(e), DType::F32) => {
                        (self.lossy_f32)(plan, values, packed, narrow(2.0 * e))
                    }
                    (Some(e), _) => (self.lossy_f64)(plan, values, packed, 2.0 * e),
                };
                check("compression", status)
            })?;
            let mut packed_bytes = 0;
            check("reading the size", (self.packed_len)(packed, &mut packed_bytes))?;
            let decompress_ns = time(stage.stream, || {
                check("decompression", (self.decompress)(plan, packed, stage.decoded.device_ptr()))
            })?;
            Ok(Costs { packed_bytes, compress_ns, decompress_ns })
        }
    }
}
