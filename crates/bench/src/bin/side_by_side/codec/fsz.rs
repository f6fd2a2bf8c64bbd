//! FSZ, which has no settings. Its workspace is made before the clock starts.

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
    /// As of FSZ 1.0.
    Fsz {
        max_len = fsz_max_compressed_bytes(n_values: usize) -> usize;
        create = fsz_workspace_create(workspace: *mut Handle, n_values: usize) -> c_int;
        destroy = fsz_workspace_destroy(workspace: Handle);
        compress_f32 = fsz_compress(
            from: Address, to: Address, n_values: usize, bound: f32, workspace: Handle,
            stream: Handle, sizes: *mut Sizes,
        ) -> c_int;
        compress_f64 = fsz_compress_f64(
            from: Address, to: Address, n_values: usize, bound: f64, workspace: Handle,
            stream: Handle, sizes: *mut Sizes,
        ) -> c_int;
        decompress_f32 = fsz_decompress(
            to: Address, from: Address, n_values: usize, bound: f32, sizes: *const Sizes,
            workspace: Handle, stream: Handle,
        ) -> c_int;
        decompress_f64 = fsz_decompress_f64(
            to: Address, from: Address, n_values: usize, bound: f64, sizes: *const Sizes,
            workspace: Handle, stream: Handle,
        ) -> c_int;
    }
}

/// What compression hands on to decompression.
#[derive(Default)]
#[repr(C)]
struct Sizes {
    packed_len: usize,
    others: [usize; 2],
}

impl Codecs for Fsz {
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let trial = |bound| Trial::new("FSZ", "default", move |stage| self.run(job, bound, &stage));
        job.bound().map(trial).into_iter().collect()
    }
}

impl Fsz {
    fn run(&self, job: &Job, bound: f64, stage: &Stage) -> Result<Costs> {
        let (from, packed) = (stage.values.device_ptr(), stage.packed.device_ptr());
        let (to, raw) = (stage.decoded.device_ptr(), stage.stream.as_raw());
        let (n, is_f32, short) = (job.n_values(), job.input.ty == DType::F32, narrow(bound));
        // SAFETY: the workspace is for this job's values, `packed` holds their worst case, and
        // destroying the workspace waits for the device.
        unsafe {
            ensure!((self.max_len)(n) <= stage.packed.len(), "its worst case does not fit");
            let (mut work, mut sizes) = (ptr::null_mut(), Sizes::default());
            check("making a workspace", (self.create)(&mut work, n))?;
            scopeguard::defer!((self.destroy)(work));

            let compress_ns = time(stage.stream, || {
                let status = match is_f32 {
                    true => (self.compress_f32)(from, packed, n, short, work, raw, &mut sizes),
                    false => (self.compress_f64)(from, packed, n, bound, work, raw, &mut sizes),
                };
                check("compression", status)
            })?;
            let decompress_ns = time(stage.stream, || {
                let status = match is_f32 {
                    true => (self.decompress_f32)(to, packed, n, short, &sizes, work, raw),
                    false => (self.decompress_f64)(to, packed, n, bound, &sizes, work, raw),
                };
                check("decompression", status)
            })?;
            Ok(Costs { packed_bytes: sizes.packed_len, compress_ns, decompress_ns })
        }
    }
}
