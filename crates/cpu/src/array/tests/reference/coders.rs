//! "Coders", and what "Blocks" says of them. Mapped residuals are by brick and then by slot.

use std::iter::zip;

use super::{Bytes, require, word};

pub type Mapped = Vec<[u128; 32]>;

/// Gives the coder's bits of the head, and its words.
type Encode = fn(&Mapped) -> (usize, Vec<u32>);
type Decode = fn(usize, usize, usize, &mut Bytes) -> Option<Mapped>;

/// The id of the one coder that has no bricks.
pub const MAX: u8 = 2;

pub fn by_id(id: u8) -> (Encode, Decode) {
    match id {
        0 => (encode_fast, decode_fast),
        1 => (encode_tight, decode_tight),
        _ => panic!("the coder {id} has no reference"),
    }
}

fn encode_fast(z: &Mapped) -> (usize, Vec<u32>) {
    let n_planes = z.iter().map(width).max().unwrap();
    let planes: Vec<Vec<u32>> =
        (0..n_planes).map(|p| z.iter().map(|brick| plane_word(brick, p)).collect()).collect();
    let d = planes.iter().take_while(|plane| !plane.contains(&0)).count();
    let masks = planes[d..].iter().map(|plane| word(plane.iter().map(|&word| word != 0)));
    let stored = planes.iter().flatten().copied().filter(|&word| word != 0);
    (n_planes | d << 8, masks.chain(stored).collect())
}

fn decode_fast(head: usize, e: usize, w: usize, block: &mut Bytes) -> Option<Mapped> {
    let (p, d) = (head & 255, head >> 8 & 255);
    require(p <= 32 * w && d <= p)?;
    let mut masks = vec![Vec::from_iter(0..e); d];
    for _ in d..p {
        masks.push(block.set(e)?);
    }
    read_planes(masks, e, block)
}

fn encode_tight(z: &Mapped) -> (usize, Vec<u32>) {
    let (rice, (head, planes)) = (encode_rice(z), encode_fast(z));
    if planes.len() < rice.1.len() { (head | 1 << 31, planes) } else { rice }
}

fn decode_tight(head: usize, e: usize, w: usize, block: &mut Bytes) -> Option<Mapped> {
    if head >> 31 == 1 { decode_fast(head, e, w, block) } else { decode_rice(head, e, w, block) }
}

fn encode_rice(z: &Mapped) -> (usize, Vec<u32>) {
    let groups = |brick: &[u128; 32]| word(brick.chunks(4).map(|group| group != [0; 4]));
    let mode = |brick: &[u128; 32]| {
        let (w, j) = (width(brick), width(brick).saturating_sub(27));
        let t: u128 = brick.iter().map(|z| z >> j).sum();
        match (w.saturating_sub(5)..).find(|k| t >> (k - j) <= 64).unwrap() {
            _ if w == 0 => 0,
            0 if groups(brick).count_ones() <= 5 => 1,
            k => 2 + k,
        }
    };
    let modes: Vec<usize> = z.iter().map(mode).collect();
    let base = modes.iter().copied().fold(63, usize::min);
    let n = (0..).find(|n| modes.iter().all(|mode| (mode - base) >> n == 0)).unwrap();
    let bricks = || zip(z, modes.iter().copied());

    let mut words: Vec<u32> =
        (0..n).map(|n| word(modes.iter().map(|mode| (mode - base) >> n & 1 == 1))).collect();
    let bytes: Vec<u32> = bricks().filter(|(_, mode)| *mode == 1).map(|(z, _)| groups(z)).collect();
    words.extend(bytes.chunks(4).map(|bytes| bytes.iter().rfold(0, |sum, byte| sum << 8 | byte)));
    for p in 0..64 {
        words.extend(bricks().filter(|&(_, mode)| k(mode) > p).map(|(z, _)| plane_word(z, p)));
    }
    let mut bits = Vec::new();
    for (brick, mode) in bricks() {
        for slot in coded_slots(mode, groups(brick) as usize) {
            bits.extend((0..brick[slot] >> k(mode)).map(|_| false).chain([true]));
        }
    }
    words.extend(bits.chunks(32).map(|bits| word(bits.iter().copied()).reverse_bits()));
    (base | n << 6 | bits.len().div_ceil(32) << 9, words)
}

fn decode_rice(head: usize, e: usize, w: usize, block: &mut Bytes) -> Option<Mapped> {
    let (base, n, u) = (head & 63, head >> 6 & 7, head >> 9 & 127);
    let mut modes = vec![base; e];
    for n in 0..n {
        block
            .set(32)?
            .into_iter()
            .filter(|&brick| brick < e)
            .for_each(|brick| modes[brick] += 1 << n);
    }
    require(u <= 96 && modes.iter().all(|&mode| mode <= 32 * w + 1))?;
    let n_bytes = modes.iter().filter(|&&mode| mode == 1).count();
    let mut bytes = Bytes(block.take(n_bytes.next_multiple_of(4))?);
    let masks = (0..64).map(|p| (0..e).filter(|&brick| k(modes[brick]) > p).collect());
    let mut z = read_planes(masks.collect(), e, block)?;

    let words: Vec<u64> = (0..u).map(|_| block.number(4)).collect::<Option<_>>()?;
    let mut bits = words.iter().flat_map(|word| (0..32).rev().map(move |i| word >> i & 1 == 1));
    for (brick, mode) in zip(&mut z, modes) {
        let mut n_bits = 0;
        for slot in coded_slots(mode, if mode == 1 { bytes.size(1)? } else { 0 }) {
            let q = bits.position(|bit| bit)?;
            n_bits += q + 1;
            require(q <= 31 && n_bits <= 96)?;
            brick[slot] |= ((q as u128) << k(mode)) % (1 << (32 * w));
        }
    }
    bits.all(|bit| !bit).then_some(z)
}

fn k(mode: usize) -> usize {
    mode.saturating_sub(2)
}

fn coded_slots(mode: usize, groups: usize) -> impl Iterator<Item = usize> {
    (0..32).filter(move |slot| mode >= 2 || mode == 1 && groups >> (slot / 4) & 1 == 1)
}

fn width(brick: &[u128; 32]) -> usize {
    128 - brick.iter().max().unwrap().leading_zeros() as usize
}

fn plane_word(brick: &[u128; 32], p: usize) -> u32 {
    word(brick.iter().map(|z| z >> p & 1 == 1))
}

/// Reads, for each plane, the words of these bricks.
fn read_planes(planes: Vec<Vec<usize>>, e: usize, block: &mut Bytes) -> Option<Mapped> {
    let mut z = vec![[0; 32]; e];
    for (p, bricks) in planes.into_iter().enumerate() {
        for brick in bricks {
            block.set(32)?.into_iter().for_each(|slot| z[brick][slot] |= 1 << p);
        }
    }
    Some(z)
}
