//! cuSZp, in each of its three modes along one, two and three axes.

use std::ffi::c_int;

use anyhow::Result;
use warpfuse::DType;
use warpfuse::cuda::DeviceSlice;

use super::Codecs;
use super::foreign::{Address, Handle, library, narrow};
use crate::job::{Job, three_axes};
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

library! {
    /// As of cuSZp 3.0. It reports no errors, so only the check of its values finds them.
    Cuszp {
        compress = cuSZp_compress(
            from: Address, to: Address, n_values: usize, packed_len: *mut usize, bound: f32,
            n_axes: c_int, extents: Extents, ty: c_int, mode: c_int, stream: Handle,
        );
        decompress = cuSZp_decompress(
            to: Address, from: Address, n_values: usize, packed_len: usize, bound: f32,
            n_axes: c_int, extents: Extents, ty: c_int, mode: c_int, stream: Handle,
        );
    }
}

/// `x` is the fastest axis.
#[derive(Clone, Copy)]
#[repr(C)]
struct Extents {
    x: u32,
    y: u32,
    z: u32,
}

/// The likeliest to overflow its 32-bit offsets comes last, where a crash costs no other.
const MODES: [(&str, c_int); 3] = [("outlier", 2), ("plain", 1), ("fixed", 0)];

impl Codecs for Cuszp {
    fn trials<'a>(&'a self, job: &'a Job) -> Vec<Trial<'a>> {
        let Some(bound) = job.bound().map(narrow) else { return Vec::new() };
        // It indexes values with 32 bits, which are signed along one axis.
        let fits = |&n_axes: &c_int| job.n_values() < if n_axes == 1 { 1 << 31 } else { 1 << 32 };
        let mut trials = Vec::new();
        for (name, mode) in MODES {
            for n_axes in (1..=job.shape.len() as c_int).rev().filter(fits) {
                let run = move |stage: Stage| self.run(job, bound, n_axes, mode, stage);
                trials.push(Trial::new("cuSZp", format!("{n_axes}-D {name}"), run));
            }
        }
        trials
    }
}

impl Cuszp {
    fn run(
        &self,
        job: &Job,
        bound: f32,
        n_axes: c_int,
        mode: c_int,
        stage: Stage,
    ) -> Result<Costs> {
        let Stage { stream, values, packed, mut decoded, .. } = stage;
        let [z, y, x] = three_axes(&job.shape).map(|extent| extent as u32);
        let (extents, n, raw) = (Extents { x, y, z }, job.n_values(), stream.as_raw());
        let ty = c_int::from(job.input.ty == DType::F64);
        // It skips blocks of zeros, so it needs a cleared output. It is not charged for that.
        stream.fill_bytes(&mut decoded, 0)?;
        let (from, packed, to) = (values.device_ptr(), packed.device_ptr(), decoded.device_ptr());

        let mut len = 0;
        let compress_ns = time(stream, || {
            // SAFETY: rows are whole blocks, and a block grows by less than a quarter.
            unsafe {
                (self.compress)(from, packed, n, &mut len, bound, n_axes, extents, ty, mode, raw)
            };
            Ok(())
        })?;
        let decompress_ns = time(stream, || {
            // SAFETY: it reads what it wrote with the same arguments, into room for all the values.
            unsafe { (self.decompress)(to, packed, n, len, bound, n_axes, extents, ty, mode, raw) };
            Ok(())
        })?;
        Ok(Costs { packed_bytes: len, compress_ns, decompress_ns })
    }
}
