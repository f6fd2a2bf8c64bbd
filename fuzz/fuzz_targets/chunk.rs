//! The HDF5 filter's parameters, and the chunks of HDF5 and Zarr. An input is a byte that counts the
//! words, the words, and then a frame, which gets the right checksum.

#![no_main]

use bytemuck::{cast_slice, cast_slice_mut};
use warpfuse::chunk::{Chunk, Codec, hdf5::Parameters};
use warpfuse::{ArrayView, ArrayViewMut, Bound, Descriptor, Device, Geometry, Memory, StoredType};
use warpfuse_fuzz::{MAX_LEN, seeds};

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::chunk();
    },
    |input: &[u8]| {
        let Some((&n_words, rest)) = input.split_first() else { return };
        let Some((words, frame)) = rest.split_at_checked(4 * usize::from(n_words)) else { return };
        let words = Vec::from_iter(words.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        let codec = read_parameters(&words);
        let values = decode(&[frame, &crc32c::crc32c(frame).to_le_bytes()].concat());
        if let Some((codec, values)) = codec.zip(values) {
            encode(&codec, &values);
        }
    }
);

/// What a chunk holds. Its values are in words, so that they are aligned for any type.
struct Values {
    descriptor: Descriptor,
    geometry: Geometry,
    words: Vec<u64>,
}

/// Requires that they can be written again, also as those of a copy of their dataset.
fn read_parameters(words: &[u32]) -> Option<Codec> {
    let parameters = Parameters::from_words(words).ok()?;
    let copy = parameters.dataset().and_then(|it| parameters.clone().for_dataset(it.clone()).ok());
    for parameters in [&parameters].into_iter().chain(&copy) {
        let again = Parameters::from_words(&parameters.to_words()).unwrap();
        assert_eq!(again.codec().unwrap(), parameters.codec().unwrap());
    }
    parameters.codec().ok()
}

fn decode(stored: &[u8]) -> Option<Values> {
    let chunk = Chunk::open(stored).ok()?;
    let descriptor = chunk.descriptor().clone();
    let geometry = Geometry::new(descriptor.logical_shape().to_vec(), None).ok()?;
    let len = Some(descriptor.raw_len()).filter(|&len| len as u64 <= MAX_LEN)?;
    let mut words = vec![0; len.div_ceil(8)];
    let span = Memory::Host(&mut cast_slice_mut(&mut words)[..len]);
    let view = ArrayViewMut::new(StoredType::of(&descriptor), geometry.clone(), span).ok()?;
    Device::cpu().decompress_view(chunk.frame(), None, view).ok()?;
    Some(Values { descriptor, geometry, words })
}

/// Whatever chunk a codec makes can be read, and is exact if the codec has no bound.
fn encode(codec: &Codec, Values { descriptor, geometry, words }: &Values) {
    let span = Memory::Host(&cast_slice(words)[..descriptor.raw_len()]);
    let view = ArrayView::new(StoredType::of(descriptor), geometry.clone(), span).unwrap();
    let Ok(chunk) = codec.encode(&Device::cpu(), &view, &[0.0]) else { return };
    let again = decode(&chunk).unwrap();
    assert!(codec.bound() != Bound::Lossless || again.words == *words);
}
