//! nvCOMP's interface for a batch of chunks. Its codecs differ only in their names and options.

use std::ffi::c_int;
use std::path::Path;

use anyhow::{Result, ensure};
use warpfuse::cuda::{DeviceBuffer, DeviceSlice};

use super::foreign::{Address, Handle, check, open};
use crate::record::Costs;
use crate::rig::{Stage, time};

/// The functions of one codec, as of nvCOMP 6.0. `P` is its options for compression, and `U` those
/// for decompression. A plural is the address of an array with an entry for each chunk.
pub struct Batched<P, U> {
    max_len: unsafe extern "C" fn(chunk_len: usize, options: P, max_len: *mut usize) -> c_int,
    compress_scratch: ScratchLen<P>,
    decompress_scratch: ScratchLen<U>,
    compress: unsafe extern "C" fn(
        chunks: Address,
        lens: Address,
        chunk_len: usize,
        n_chunks: usize,
        scratch: Address,
        scratch_len: usize,
        slots: Address,
        packed_lens: Address,
        options: P,
        statuses: Address,
        stream: Handle,
    ) -> c_int,
    decompress: unsafe extern "C" fn(
        slots: Address,
        packed_lens: Address,
        lens: Address,
        decoded_lens: Address,
        n_chunks: usize,
        scratch: Address,
        scratch_len: usize,
        outputs: Address,
        options: U,
        statuses: Address,
        stream: Handle,
    ) -> c_int,
}

type ScratchLen<Options> = unsafe extern "C" fn(
    n_chunks: usize,
    chunk_len: usize,
    options: Options,
    scratch_len: *mut usize,
    total_len: usize,
    stream: Handle,
) -> c_int;

impl<P: Copy, U: Copy> Batched<P, U> {
    /// Finds the functions of the codec that nvCOMP's symbols call `name`.
    ///
    /// # Safety
    ///
    /// `P` and `U` must be laid out as that codec's options are.
    pub unsafe fn load(path: &Path, name: &str) -> Result<Self> {
        let library = open(path)?;
        let symbol = |function| format!("nvcompBatched{name}{function}");
        // SAFETY: the signatures are those of nvCOMP 6.0, given the caller's options.
        unsafe {
            Ok(Self {
                max_len: *library.get(symbol("CompressGetMaxOutputChunkSize"))?,
                compress_scratch: *library.get(symbol("CompressGetTempSize"))?,
                decompress_scratch: *library.get(symbol("DecompressGetTempSize"))?,
                compress: *library.get(symbol("CompressAsync"))?,
                decompress: *library.get(symbol("DecompressAsync"))?,
            })
        }
    }

    /// A timed round trip. `chunk_len` is a multiple of 256, so each chunk is aligned as the
    /// stage's buffers are.
    pub fn run(&self, chunk_len: usize, packing: P, unpacking: U, stage: &Stage) -> Result<Costs> {
        let (stream, raw, len) = (stage.stream, stage.stream.as_raw(), stage.values.len());
        let n_chunks = len.div_ceil(chunk_len);
        let (mut max_len, mut for_packing, mut for_unpacking) = (0, 0, 0);
        // SAFETY: these only write the sizes.
        let statuses = unsafe {
            [
                (self.max_len)(chunk_len, packing, &mut max_len),
                (self.compress_scratch)(n_chunks, chunk_len, packing, &mut for_packing, len, raw),
                (self.decompress_scratch)(
                    n_chunks,
                    chunk_len,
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
        let chunks = spaced(stage.values.device_ptr(), chunk_len)?;
        let slots = spaced(stage.packed.device_ptr(), slot_len)?;
        let outputs = spaced(stage.decoded.device_ptr(), chunk_len)?;
        let lens = array(&|idx| chunk_len.min(len - idx * chunk_len))?;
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
                chunk_len,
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
        Ok(Costs { packed_bytes, compress_ns, decompress_ns })
    }
}
