//! nvCOMP's Cascaded, which is lossless, on a batch of chunks. It sees floats as integers.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use warpfuse::column::Type;
use warpfuse::cuda::{DeviceBuffer, DeviceSlice};

use super::Codecs;
use super::foreign::{Address, Handle, check, library};
use crate::job::Job;
use crate::record::Costs;
use crate::rig::{Stage, Trial, time};

library! {
    /// As of nvCOMP 6.0. A plural is the address of an array with an entry for each chunk.
    Cascaded {
        max_len = nvcompBatchedCascadedCompressGetMaxOutputChunkSize(
            chunk_len: usize, options: Packing, max_len: *mut usize,
        ) -> c_int;
        compress_scratch = nvcompBatchedCascadedCompressGetTempSize(
            n_chunks: usize, chunk_len: usize, options: Packing, scratch_len: *mut usize,
            total_len: usize, stream: Handle,
        ) -> c_int;
        decompress_scratch = nvcompBatchedCascadedDecompressGetTempSize(
            n_chunks: usize, chunk_len: usize, options: Unpacking, scratch_len: *mut usize,
            total_len: usize, stream: Handle,
        ) -> c_int;
        compress = nvcompBatchedCascadedCompressAsync(
            chunks: Address, lens: Address, chunk_len: usize, n_chunks: usize, scratch: Address,
            scratch_len: usize, slots: Address, packed_lens: Address, options: Packing,
            statuses: Address, stream: Handle,
        ) -> c_int;
        decompress = nvcompBatchedCascadedDecompressAsync(
            slots: Address, packed_lens: Address, lens: Address, decoded_lens: Address,
            n_chunks: usize, scratch: Address, scratch_len: usize, outputs: Address,
            options: Unpacking, statuses: Address, stream: Handle,
        ) -> c_int;
    }
}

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
    fn new(ty: Type, mode: c_int, level: u8) -> Self {
        let ty = 2 * ty.size().ilog2() as c_int + c_int::from(!ty.is_signed());
        let format = Format { ty, mode, last_stages: BIT_PACKING, first_stages: 0 };
        Self { format, encodings: DELTAS_RUNS_AND_REFERENCES, level, zeros: [0; 31] }
    }
}

impl Cascaded {
    fn run(&self, packing: Packing, stage: &Stage) -> Result<Costs> {
        let unpacking = Unpacking { backend: 0, format: packing.format, zeros: [0; 32] };
        let (stream, raw, len) = (stage.stream, stage.stream.as_raw(), stage.values.len());
        let n_chunks = len.div_ceil(CHUNK_LEN);
        let (mut max_len, mut for_packing, mut for_unpacking) = (0, 0, 0);
        // SAFETY: these only write the sizes.
        let statuses = unsafe {
            [
                (self.max_len)(CHUNK_LEN, packing, &mut max_len),
                (self.compress_scratch)(n_chunks, CHUNK_LEN, packing, &mut for_packing, len, raw),
                (self.decompress_scratch)(
                    n_chunks,
                    CHUNK_LEN,
                    unpacking,
                    &mut for_unpacking,
                    len,
                    raw,
                ),
            ]
        };
        statuses.into_iter().try_for_each(|status| check("sizing", status))?;
        let slot_len = max_len.next_multiple_of(256);
        ensure!(n_chunks * slot_len <= stage.packed.len(), "its worst case does not fit");

        let array = |entry: &dyn Fn(usize) -> usize| {
            DeviceBuffer::from_slice(stream, &(0..n_chunks).map(entry).collect::<Vec<_>>())
        };
        let spaced = |start: Address, step: usize| array(&|idx| start as usize + idx * step);
        let chunks = spaced(stage.values.device_ptr(), CHUNK_LEN)?;
        let slots = spaced(stage.packed.device_ptr(), slot_len)?;
        let outputs = spaced(stage.decoded.device_ptr(), CHUNK_LEN)?;
        let lens = array(&|idx| CHUNK_LEN.min(len - idx * CHUNK_LEN))?;
        let (packed_lens, decoded_lens) = (array(&|_| 0)?, array(&|_| 0)?);
        let statuses = DeviceBuffer::<c_int>::zeroed(stream, n_chunks)?;
        let scratch_len = for_packing.max(for_unpacking).max(256);
        let scratch = DeviceBuffer::<u8>::uninit(stream.context(), scratch_len)?;

        let timed = |step, call: &dyn Fn() -> c_int| {
            let nanos = time(stage.stream, || check(step, call()))?;
            stream
                .download_vec(&statuses)?
                .into_iter()
                .try_for_each(|status| check(step, status))?;
            anyhow::Ok(nanos)
        };
        // SAFETY: each array has `n_chunks` entries, which lie within the stage's buffers. Dropping
        // an array waits for the device.
        let compress_ns = timed("compression", &|| unsafe {
            (self.compress)(
                chunks.device_ptr(),
                lens.device_ptr(),
                CHUNK_LEN,
                n_chunks,
                scratch.device_ptr(),
                scratch_len,
                slots.device_ptr(),
                packed_lens.device_ptr(),
                packing,
                statuses.device_ptr(),
                raw,
            )
        })?;
        // SAFETY: the same, and the slots hold what it has just written.
        let decompress_ns = timed("decompression", &|| unsafe {
            (self.decompress)(
                slots.device_ptr(),
                packed_lens.device_ptr(),
                lens.device_ptr(),
                decoded_lens.device_ptr(),
                n_chunks,
                scratch.device_ptr(),
                scratch_len,
                outputs.device_ptr(),
                unpacking,
                statuses.device_ptr(),
                raw,
            )
        })?;
        let packed_bytes = stream.download_vec(&packed_lens)?.iter().sum();
        Ok(Costs { packed_bytes, compress_ns: Some(compress_ns), decompress_ns })
    }
}

const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Packing>() == 64 && offset_of!(Packing, level) == 32);
    assert!(size_of::<Unpacking>() == 64 && offset_of!(Unpacking, format) == 8);
};
