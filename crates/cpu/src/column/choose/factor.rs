//! Finds what the integers of a sample are multiples of, such as a unit of time.

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::Factor;

use super::Chunks;

/// The values in a group. This many unrelated values share a factor less than once in 2,000 times.
const GROUP_LEN: usize = 12;

/// A factor that nearly every value has. Each group of values proposes its own, so that a few odd
/// values cannot hide it.
pub(super) fn find(chunks: &Chunks, ty: Type) -> Option<Factor> {
    if ty.size() < 4 {
        return None;
    }
    // Evenly spaced rows can share a factor that the others lack, so sample from two starts.
    let values = [0, 1].into_iter().flat_map(|first| chunks.values_from(first, 128));
    let zero = ty.sign_bit();
    let keys = Vec::from_iter(values.map(|bits| bits ^ zero));
    let mut distinct = keys.clone();
    distinct.sort_unstable();
    distinct.dedup();
    // Fewer values may share a factor by chance, and a dictionary serves them anyway. A sequence
    // has its step for a factor, and takes one node without it.
    if distinct.len() < GROUP_LEN || chunks.all[0].is_sequence(ty) {
        return None;
    }
    // A divisor, and the remainder that it leaves of keys.
    let proposal = |group: &[u64]| {
        let divisor = group.iter().fold(0, |divisor, key| gcd(divisor, key - group[0]));
        (2..=ty.mask() / 2).contains(&divisor).then(|| (divisor, group[0] % divisor))
    };
    let mut proposals = Vec::from_iter(distinct.chunks_exact(GROUP_LEN).filter_map(proposal));
    proposals.sort_by_key(|&(divisor, _)| std::cmp::Reverse(divisor));
    proposals.dedup();
    let (divisor, remainder) = proposals.into_iter().find(|&(divisor, remainder)| {
        // Each exception takes a whole value, which the bits that the factor saves must pay for
        // twice over.
        let saved_bits = divisor.ilog2() as usize * keys.len();
        let too_many = saved_bits.div_ceil(2 * (ty.bits() as usize + 16));
        keys.iter().filter(|&key| key % divisor != remainder).take(too_many).count() < too_many
    })?;
    Some(Factor { divisor, remainder: (remainder + divisor - zero % divisor) % divisor })
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while a > 1 {
        (a, b) = (b % a, a);
    }
    if a == 0 { b } else { 1 }
}
