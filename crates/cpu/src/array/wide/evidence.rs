//! What 1,024 samples of a whole wide block say about it, before anything is coded.

use std::{array, iter::zip};

use warpfuse_plan::wide::{Keys, MAX_SURE_ZEROS, N_STREAMS};

use super::keys::N_STEPS;
use crate::simd::vectorised;

/// The samples are each vector's first four values, in every other step.
const N_VECTORS: usize = N_STEPS / 2 * N_STREAMS;
type Samples = [[u8; 4]; N_VECTORS];

pub(super) struct Evidence {
    /// Neighbours are so alike that prediction is sure to be better than an entropy code.
    pub is_ordered: bool,
    /// Neighbours are no more alike than distant values, few values are zero, and the bits that an
    /// entropy code stores as they are do vary. So coding the block as parts would gain nothing.
    pub is_noise: bool,
}

impl Evidence {
    pub fn of(kind: Keys, [nz, ny, nx]: [usize; 3], keys: &[u8], rests: &[u8]) -> Self {
        let vector_len = keys.len() / (N_STEPS * N_STREAMS);
        let samples_of = |bytes: &[u8]| -> Samples {
            array::from_fn(|idx| {
                let at = (idx / N_STREAMS * 2 * N_STREAMS + idx % N_STREAMS) * vector_len;
                *bytes[at..].first_chunk().expect("a vector has at least eight values")
            })
        };
        let (keys, rests) = (samples_of(keys), samples_of(rests));
        let distance_to = |flip: usize| distance(&keys, &array::from_fn(|idx| keys[idx ^ flip]));

        let along_x = distance(&keys, &keys.map(|[a, b, c, d]| [b, a, d, c]));
        let along_y = (ny > 1).then(|| distance_to(nx / vector_len));
        let along_z = (nz > 1).then(|| distance_to(N_STREAMS));
        let near = along_y.into_iter().chain(along_z).fold(along_x, u32::min);
        let far = distance_to(N_VECTORS - 1);

        // The noisy bits are the lowest of the value, and a float's sign.
        let (zero, zero_bits, noisy_bits) = match kind {
            Keys::Exponents(n_low) => (0, u8::MAX << n_low, 3),
            Keys::Bytes(flip) => (flip, u8::MAX, 1),
        };
        let (n_zeros, varied) = vectorised!(_ => {
            let zeros = keys.as_flattened().iter().map(|key| u16::from(key & zero_bits == zero));
            let rests = rests.as_flattened();
            (zeros.sum::<u16>(), rests.iter().fold(0, |varied, rest| varied | rest ^ rests[0]))
        });
        let has_few_zeros = u32::from(n_zeros) <= MAX_SURE_ZEROS;
        Self {
            is_ordered: 2 * near <= far,
            is_noise: 4 * near >= 3 * far && has_few_zeros && varied & noisy_bits == noisy_bits,
        }
    }
}

fn distance(these: &Samples, those: &Samples) -> u32 {
    let pairs = zip(these.as_flattened(), those.as_flattened());
    vectorised!(_ => pairs.map(|(&a, &b)| u32::from(a.abs_diff(b))).sum())
}
