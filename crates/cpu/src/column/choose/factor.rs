//! Finds what the integers of a sample are multiples of, such as a unit of time.

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::Factor;

use super::Chunks;
use crate::column::encode::chunk::Chunk;

/// The values in a group. So many that are unrelated share a factor less than once in 2,000 times.
const GROUP_LEN: usize = 12;

/// A factor that nearly every value has. Groups propose one each, so that a few odd values do not hide it.
pub(super) fn find(chunks: &Chunks, ty: Type) -> Option<Factor> {
    let number =
        |bits: u64| if ty.is_signed() { i128::from(ty.widen(bits) as i64) } else { bits.into() };
    // Rows that are a fixed number apart can share a factor that their neighbours do not.
    let values = Vec::from_iter(
        [0, 1].into_iter().flat_map(|first| chunks.values_from(first, 128)).map(number),
    );
    let mut distinct = values.clone();
    distinct.sort_unstable();
    distinct.dedup();
    // Fewer values may share a factor by chance, and a dictionary serves them anyway.
    if ty.size() < 4 || distinct.len() < GROUP_LEN || is_sequence(&chunks.all[0], ty) {
        return None;
    }
    let proposal = |group: &[i128]| {
        let first = group[0];
        let divisor =
            group.iter().fold(0, |divisor, value| gcd(divisor, value.abs_diff(first) as u64));
        (2..=ty.mask() / 2)
            .contains(&divisor)
            .then(|| Factor { divisor, remainder: first.rem_euclid(divisor.into()) as u64 })
    };
    let mut proposals = Vec::from_iter(distinct.chunks_exact(GROUP_LEN).filter_map(proposal));
    proposals.sort_by_key(|factor| std::cmp::Reverse(factor.divisor));
    proposals.dedup();
    proposals.into_iter().find(|factor| {
        let is_odd =
            |value: &&i128| value.rem_euclid(factor.divisor.into()) != factor.remainder.into();
        // Each exception takes a whole value, which the bits that the factor saves must pay for twice over.
        let saved_bits = factor.divisor.ilog2() as usize * values.len();
        2 * values.iter().filter(is_odd).count() * (ty.bits() as usize + 16) < saved_bits
    })
}

/// A sequence has its step for a factor, and takes one node without it.
fn is_sequence(chunk: &Chunk, ty: Type) -> bool {
    let step = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) & ty.mask();
    let values = &chunk.values[..chunk.len];
    values.windows(2).all(|pair| step(pair) == step(values) && step(pair) != 0)
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while a > 1 {
        (a, b) = (b % a, a);
    }
    if a == 0 { b } else { 1 }
}
