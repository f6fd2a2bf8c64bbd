//! "Wide blocks", and how their kind is chosen.

use std::{cmp::Reverse, iter::zip};

use warpfuse_plan::DType::{self, *};

use super::{Blocks, Bytes, put, require, word};
use crate::array::tests::{has_magnitudes, truncate};

/// Gives the bytes of a part from its values, with `None` at padding.
type EncodePart<'a> = &'a dyn Fn(&[Option<u64>]) -> Vec<u8>;
/// Gives a part's values from its bytes, and from which of its positions are not padding.
type DecodePart<'a> = &'a dyn Fn(&[bool], &[u8]) -> Option<Vec<u64>>;

/// `values` has `None` at padding.
pub fn encode(
    blocks: &Blocks,
    dtype: DType,
    values: &[Option<u64>],
    encode_part: EncodePart,
) -> Vec<u8> {
    let (extents, parts) = blocks.wide.as_ref().unwrap();
    let mut raw = Vec::new();
    values.iter().flatten().for_each(|&x| put(&mut raw, dtype.size(), x));
    raw.resize(raw.len().next_multiple_of(4), 0);

    let (mut in_parts, mut sizes) = (Vec::new(), Vec::new());
    for part in parts {
        let values = Vec::from_iter(part.iter().map(|&at| values[at]));
        let bytes = if values[0].is_some() { encode_part(&values) } else { Vec::new() };
        put(&mut sizes, 2, bytes.len() as u64 / 4);
        in_parts.extend(bytes);
    }
    in_parts.extend(if in_parts.is_empty() { Vec::new() } else { sizes });

    let whole: Option<Vec<u64>> = values.iter().copied().collect();
    let best = match whole.and_then(|values| Keys(dtype).encode(*extents, &values)) {
        Some((coded, is_sure)) if is_sure || coded.len() < in_parts.len() => coded,
        _ => in_parts,
    };
    if best.len() < raw.len() { best } else { raw }
}

/// Decodes a block that is not raw.
pub fn decode(
    blocks: &Blocks,
    dtype: DType,
    is_inside: &[bool],
    block: &[u8],
    decode_part: DecodePart,
) -> Option<Vec<u64>> {
    let mut values = vec![0; is_inside.len()];
    let Some(last) = block.last() else { return Some(values) };
    if last >> 7 == 1 {
        return require(is_inside.iter().all(|&it| it)).and_then(|()| Keys(dtype).decode(block));
    }
    let parts = &blocks.wide.as_ref()?.1;
    let (bytes, sizes) = block.split_at(block.len().checked_sub(2 * parts.len())?);
    let (mut bytes, mut sizes) = (Bytes(bytes), Bytes(sizes));
    for part in parts {
        let is_inside = Vec::from_iter(part.iter().map(|&at| is_inside[at]));
        let decoded = decode_part(&is_inside, bytes.take(4 * sizes.size(2)?)?)?;
        zip(part, decoded).for_each(|(&at, value)| values[at] = value);
    }
    bytes.0.is_empty().then_some(values)
}

/// "The entropy code" of a type.
struct Keys(DType);

impl Keys {
    /// N and V.
    fn counts(&self) -> (usize, usize) {
        (8192 / self.0.size(), 16 / self.0.size())
    }

    /// A float's r.
    fn fixed_r(&self) -> Option<usize> {
        match self.0 {
            BF16 => Some(0),
            F16 | F8E5M2 | F8E5M2Fnuz => Some(3),
            dtype => has_magnitudes(dtype).then_some(4),
        }
    }

    /// The key in the top byte, above the rest if there is one.
    fn turn(&self, x: u64) -> usize {
        (match self.0 {
            I8 => x ^ 0x80,
            dtype if has_magnitudes(dtype) => truncate(dtype, x << 1) | x >> (8 * dtype.size() - 1),
            _ => x,
        }) as usize
    }

    /// For each of a key's low bits, from the lowest, the bit of the fields that holds it.
    fn low_bits(&self, r: usize, i: usize) -> Vec<usize> {
        let (n, v) = self.counts();
        let (step, place) = (i / (32 * v), i % (32 * v));
        let of_field = |w: usize| {
            let before =
                [4, 2].into_iter().filter(|&wider| wider > w && r & wider != 0).sum::<usize>();
            (0..w).map(move |bit| {
                before * n + 8 * (step / (8 / w) * 32 * v + place) + w * (step % (8 / w)) + bit
            })
        };
        [1, 2, 4].into_iter().filter(|w| r & w != 0).flat_map(of_field).collect()
    }

    fn stream(&self, j: usize) -> impl Iterator<Item = usize> {
        let (n, v) = self.counts();
        (0..n).filter(move |i| i / v % 32 == j)
    }

    /// The block, and whether it is sure.
    fn encode(&self, [nz, ny, nx]: [usize; 3], values: &[u64]) -> Option<(Vec<u8>, bool)> {
        let ((n, v), size) = (self.counts(), self.0.size());
        let keys = Vec::from_iter(values.iter().map(|&x| self.turn(x) >> (8 * size - 8)));
        let samples = || (0..n).filter(|i| i % v < 4 && (i / (32 * v)).is_multiple_of(2));
        let distance =
            |flip: usize| samples().map(|i| keys[i].abs_diff(keys[i ^ flip])).sum::<usize>();
        let flips = [Some(1), (ny > 1).then_some(nx), (nz > 1).then_some(ny * nx)];
        let (near, far) =
            (flips.into_iter().flatten().map(distance).min()?, distance((14 * 32 + 31) * v));
        require(2 * near > far)?;

        let (least, greatest) = (*keys.iter().min()?, *keys.iter().max()?);
        let r = self.fixed_r().or((0..=4).find(|r| (greatest >> r) - (least >> r) < 16))?;
        let base = (greatest >> r).saturating_sub(15);
        let patches = Vec::from_iter((0..n).filter(|&i| keys[i] >> r < base));
        require(patches.chunk_by(|a, b| a / v == b / v).count() <= 64)?;
        let symbol = |i: usize| (keys[i] >> r) % 16;
        let lengths =
            lengths_for(std::array::from_fn(|s| (0..n).filter(|&i| symbol(i) == s).count()))?;
        let words = code_words(lengths)?;
        let streams: Vec<Vec<bool>> = (0..32)
            .map(|j| self.stream(j).flat_map(|i| words[symbol(i)].clone()).collect())
            .collect();

        let mut block =
            Vec::from_iter(values.iter().filter(|_| size == 2).map(|&x| self.turn(x) as u8));
        let mut fields = vec![false; r * n];
        for (i, key) in keys.iter().enumerate() {
            zip(0.., self.low_bits(r, i)).for_each(|(bit, at)| fields[at] = key >> bit & 1 == 1);
        }
        let shortest = streams.iter().map(Vec::len).min()?;
        let width =
            (0..).find(|w| streams.iter().all(|stream| (stream.len() - shortest) >> w == 0))?;
        let mut rest = Vec::from_iter(fields.chunks(32).map(|bits| word(bits.iter().copied())));
        rest.extend(
            streams.concat().chunks(32).map(|bits| word(bits.iter().copied()).reverse_bits()),
        );
        rest.extend(patches.iter().map(|&i| (values[i] << 16) as u32 | i as u32));
        rest.extend(
            (0..width).map(|p| word(streams.iter().map(|it| (it.len() - shortest) >> p & 1 == 1))),
        );
        rest.extend(
            lengths
                .chunks(8)
                .map(|lengths| lengths.iter().rfold(0, |sum, &it| sum << 4 | it as u32)),
        );
        rest.push((1 << 31 | shortest << 15 | width << 11 | r << 8 | base) as u32);
        block.extend(rest.into_iter().flat_map(u32::to_le_bytes));

        let is_zero = |&i: &usize| self.fixed_r().map_or(values[i] == 0, |r| keys[i] >> r == 0);
        let varies = |bit: usize| samples().any(|i| (values[i] ^ values[0]) >> bit & 1 == 1);
        let is_noise = 4 * near >= 3 * far && samples().filter(is_zero).count() <= 128;
        let bits_vary = varies(0) && (self.fixed_r().is_none() || varies(8 * size - 1));
        Some((block, is_noise && bits_vary && patches.len() <= 32 && !lengths.contains(&1)))
    }

    fn decode(&self, block: &[u8]) -> Option<Vec<u64>> {
        let ((n, _), size) = (self.counts(), self.0.size());
        let tail = Bytes(&block[block.len() - 4..]).size(4)?;
        let (base, r, width, shortest) =
            (tail & 255, tail >> 8 & 7, tail >> 11 & 15, tail >> 15 & 4095);
        require(
            tail >> 27 == 16
                && r <= 4
                && r == self.fixed_r().unwrap_or(r)
                && (base + 16) << r <= 256,
        )?;
        let (front, back) = block.split_at(block.len().checked_sub(4 * (width + 3))?);
        let (mut front, mut back, mut sizes) = (Bytes(front), Bytes(back), [shortest; 32]);
        for p in 0..width {
            back.set(32)?.into_iter().for_each(|j| sizes[j] += 1 << p);
        }
        let nibbles = back.size(8)?;
        let words = code_words(std::array::from_fn(|s| nibbles >> (4 * s) & 15))?;

        let (rests, fields) = (front.take(n * (size - 1))?, front.take(r * n / 8)?);
        let streams: Vec<u64> = (0..sizes.iter().sum::<usize>().div_ceil(32))
            .map(|_| front.number(4))
            .collect::<Option<_>>()?;
        let bits = Vec::from_iter(
            streams.iter().flat_map(|word| (0..32).rev().map(move |i| word >> i & 1 == 1)),
        );
        let (mut bits, mut values) = (&bits[..], vec![0; n]);
        for (j, n_bits) in sizes.into_iter().enumerate() {
            let mut stream = bits.split_off(..n_bits)?;
            for i in self.stream(j) {
                let symbol =
                    words.iter().position(|word| !word.is_empty() && stream.starts_with(word))?;
                stream = &stream[words[symbol].len()..];
                let low =
                    self.low_bits(r, i).into_iter().map(|at| fields[at / 8] >> (at % 8) & 1 == 1);
                let key =
                    ((base..).find(|high| high % 16 == symbol)? << r) as u64 | u64::from(word(low));
                let turned = rests.get(i).map_or(key, |&rest| key << 8 | u64::from(rest));
                values[i] = match self.0 {
                    dtype if has_magnitudes(dtype) => turned >> 1 | (turned & 1) << (8 * size - 1),
                    _ => self.turn(turned) as u64,
                };
            }
            require(stream.is_empty())?;
        }
        while let Some(i) = front.size(2) {
            *values.get_mut(i)? = truncate(self.0, front.number(2)?);
        }
        Some(values)
    }
}

fn n_patterns(length: usize) -> usize {
    if length == 0 { 0 } else { 128 >> length }
}

fn lengths_for(counts: [usize; 16]) -> Option<[usize; 16]> {
    require(counts.iter().filter(|&&count| count > 0).count() > 1)?;
    let n: usize = counts.iter().sum();
    let first =
        |count: usize| (1..7).find(|&length| n_patterns(length) * n <= 112 * count).unwrap_or(7);
    let mut lengths = counts.map(|count| if count == 0 { 0 } else { first(count) });
    loop {
        let n_left = 128 - lengths.map(n_patterns).iter().sum::<usize>();
        let can_grow = (0..16).filter(|&s| lengths[s] > 1 && n_patterns(lengths[s]) <= n_left);
        match can_grow.min_by_key(|&s| Reverse(counts[s] << lengths[s])) {
            Some(s) => lengths[s] -= 1,
            None => return Some(lengths),
        }
    }
}

/// The bits of each symbol's code word, or `None` if the lengths are not allowed.
fn code_words(lengths: [usize; 16]) -> Option<[Vec<bool>; 16]> {
    require(
        lengths.iter().all(|&it| it <= 7) && lengths.map(n_patterns).iter().sum::<usize>() == 128,
    )?;
    Some(std::array::from_fn(|s| {
        let earlier = (0..16).filter(|&t| (lengths[t], t) < (lengths[s], s));
        let first: usize = earlier.map(|t| n_patterns(lengths[t])).sum();
        (0..lengths[s]).map(|bit| first >> (6 - bit) & 1 == 1).collect()
    }))
}
