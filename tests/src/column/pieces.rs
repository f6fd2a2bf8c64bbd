//! Leaves to build trees from.

use fastrand::Rng;
use warpfuse_plan::column::{CHUNK_ROWS, LINE_BYTES, Type};

use super::Host;

fn noise(rng: &mut Rng, n_bytes: u64) -> Vec<u8> {
    let mut bytes = vec![0; n_bytes as usize];
    rng.fill(&mut bytes);
    bytes
}

fn bytes_of(ty: Type, values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(ty.size())).collect()
}

/// These values as they are.
pub fn plain(ty: Type, values: &[u64]) -> Host {
    Host::load(ty, values.len() as u64, bytes_of(ty, values)).unwrap()
}

/// These values, in the tree that the encoder picks.
pub fn encoded(ty: Type, values: &[u64]) -> Host {
    warpfuse_cpu::column::encode(ty, &bytes_of(ty, values), None).unwrap().values().clone()
}

/// Random values as they are.
pub fn loaded(rng: &mut Rng, ty: Type, len: u64) -> Host {
    Host::load(ty, len, noise(rng, len * ty.size() as u64)).unwrap()
}

/// Random values of `width` bits.
pub fn packed(rng: &mut Rng, ty: Type, len: u64, width: u8) -> Host {
    let n_lines = len.div_ceil(CHUNK_ROWS) * u64::from(width);
    Host::bit_packed(ty, len, width, noise(rng, n_lines * LINE_BYTES)).unwrap()
}

/// Random values in `n_lines`, which the chunks share as `offsets` say.
pub fn packed_at(rng: &mut Rng, ty: Type, len: u64, offsets: &[u64], n_lines: u64) -> Host {
    let lines = noise(rng, n_lines * LINE_BYTES);
    Host::bit_packed_per_chunk(ty, len, bytes_of(Type::U32, offsets), lines).unwrap()
}

/// Random values, with a random width of at most `max_width` for each chunk.
pub fn packed_per_chunk(rng: &mut Rng, ty: Type, len: u64, max_width: u32) -> Host {
    let (mut offsets, mut end) = (vec![0], 0);
    for _ in 0..len.div_ceil(CHUNK_ROWS) {
        end += rng.u64(..=u64::from(max_width));
        offsets.push(end);
    }
    packed_at(rng, ty, len, &offsets, end)
}

/// Increasing positions under `limit`, which are `mean_gap` apart on average.
pub fn positions(rng: &mut Rng, limit: u64, mean_gap: u64) -> Vec<u64> {
    let first = rng.u64(..mean_gap);
    let all = std::iter::successors(Some(first), |last| Some(last + rng.u64(1..2 * mean_gap)));
    all.take_while(|&position| position < limit).collect()
}

/// `child` with random values at `indices`.
pub fn patched(rng: &mut Rng, child: Host, index_type: Type, indices: &[u64]) -> Host {
    let values = loaded(rng, child.ty(), indices.len() as u64);
    child.patched(plain(index_type, indices), values).unwrap()
}

/// Runs of random values.
pub fn runs(rng: &mut Rng, ty: Type, len: u64, end_type: Type, ends: &[u64]) -> Host {
    Host::run_end(len, plain(end_type, ends), loaded(rng, ty, ends.len() as u64)).unwrap()
}
