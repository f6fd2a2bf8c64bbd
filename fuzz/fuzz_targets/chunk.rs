//! The HDF5 filter's parameters, and the chunks of HDF5 and Zarr. An input is a byte that counts the
//! words, the words, and then a frame, which gets the right checksum.

#![no_main]

use warpfuse::chunk::{Chunk, hdf5::Parameters};
use warpfuse::{ArrayViewMut, Device, Geometry, Memory, StoredType};
use warpfuse_fuzz::{MAX_LEN, seeds};

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::chunk();
    },
    |input: &[u8]| {
        let Some((&n_words, rest)) = input.split_first() else { return };
        let Some((words, frame)) = rest.split_at_checked(4 * usize::from(n_words)) else { return };
        read_parameters(&Vec::from_iter(words.as_chunks().0.iter().copied().map(u32::from_le_bytes)));
        decode(&[frame, &crc32c::crc32c(frame).to_le_bytes()].concat());
    }
);

/// Requires that they can be written again, also as those of a copy of their dataset.
fn read_parameters(words: &[u32]) {
    let Ok(parameters) = Parameters::from_words(words) else { return };
    let copy = parameters.dataset().and_then(|it| parameters.clone().for_dataset(it.clone()).ok());
    for parameters in [parameters].into_iter().chain(copy) {
        let again = Parameters::from_words(&parameters.to_words()).unwrap();
        assert_eq!(again.codec().unwrap(), parameters.codec().unwrap());
    }
}

fn decode(stored: &[u8]) {
    let Ok(chunk) = Chunk::open(stored) else { return };
    let descriptor = chunk.descriptor();
    let Ok(geometry) = Geometry::new(descriptor.logical_shape().to_vec(), None) else { return };
    if descriptor.raw_len() as u64 <= MAX_LEN {
        let mut room = vec![0u64; descriptor.raw_len().div_ceil(8)];
        let span = Memory::Host(&mut bytemuck::cast_slice_mut(&mut room)[..descriptor.raw_len()]);
        if let Ok(values) = ArrayViewMut::new(StoredType::of(descriptor), geometry, span) {
            Device::cpu().decompress_view(chunk.frame(), None, values).ok();
        }
    }
}
