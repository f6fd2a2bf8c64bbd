//! Judges from a sample what a dictionary of the whole stream would take.

use foldhash::HashMap;
use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Dictionary, MAX_DICTIONARY_LEN, Window, hashed_capacity};

use super::Chunks;
use crate::column::encode::chunk::{Chunk, ones};
use crate::column::word::CHUNK;

/// The nodes and the padding that a dictionary adds to a frame.
const BITS_PER_DICTIONARY: f64 = 4096.0;
/// With more values than this, trying a hashed dictionary takes most of the time of a choice.
const MANY_VALUES: f64 = 2048.0;

pub(super) struct Trial {
    pub dictionary: Dictionary,
    /// The sample's codes, in a dictionary of its own values.
    pub codes: Chunks,
    /// What the whole dictionary adds to those: its values, and the wider codes that it needs.
    pub extra_bits_per_row: f64,
}

/// A dictionary for the integers of `ty` in filled chunks, unless it plainly cannot take under
/// `most_bits` a row.
pub(super) fn promising(mut chunks: Chunks, ty: Type, most_bits: f64) -> Option<Trial> {
    let sign = ty.sign_bit();
    let (least, greatest) = chunks.least_and_greatest(sign);
    let (range, capacity) = (greatest.checked_sub(least)?, hashed_capacity(chunks.n_rows) as f64);
    let (dictionary, census) = if range < MAX_DICTIONARY_LEN {
        (dense(ty, sign, least, range), Census::dense(&mut chunks, sign, least, range))
    } else {
        // Among many values, codes seldom come in runs or in order, so each takes its full width.
        // That must save a fifth, to pay for the table and the time.
        let guess = Census::guess(&chunks, capacity);
        if guess > MANY_VALUES && (guess > 1.5 * capacity || log2(guess) > 0.8 * most_bits) {
            return None;
        }
        (Dictionary::Hashed, Census::hashed(&mut chunks, sign))
    };
    let seen = census.seen();
    let (n_seen, n_values) = estimate(seen.iter().map(|&id| census.masks[id]), &chunks);
    if dictionary == Dictionary::Hashed && n_values > capacity {
        return None;
    }
    let n_values = n_values.min(range as f64 + 1.0);
    // Values that nearly fill their range are their own codes.
    if 1.2 * n_values > range as f64 {
        return None;
    }
    let bits_per_value =
        (Window::spanning(0, (range as f64 / n_values) as u64).width + 3).min(ty.bits());
    let table_bits = n_values * f64::from(bits_per_value) + BITS_PER_DICTIONARY;
    let extra_bits_per_row = table_bits / chunks.n_rows as f64 + log2(n_values / n_seen);

    let codes = census.codes(seen);
    let ids = chunks.all.iter_mut().flat_map(|chunk| &mut chunk.values);
    ids.for_each(|id| *id = codes[*id as usize].into());
    Some(Trial { dictionary, codes: chunks, extra_bits_per_row })
}

/// A dense dictionary with room on both sides of some keys.
fn dense(ty: Type, sign: u64, least: u64, range: u64) -> Dictionary {
    let span = (4 * range + 1)
        .next_multiple_of(256)
        .min(MAX_DICTIONARY_LEN)
        .min(ty.mask().saturating_add(1));
    let first = least.saturating_sub((span - 1 - range) / 2).min(ty.mask() - (span - 1));
    Dictionary::Dense { first: first ^ sign, span: span as u32, known: (least - first) as u32 }
}

/// The distinct values of a sample. Taking a census replaces each value in the chunks with a small
/// *id*.
struct Census {
    /// For each id, a bit for each chunk that has it.
    masks: Vec<u8>,
    /// The key of each id, unless the ids are in the order of their keys.
    keys: Option<Vec<u64>>,
}

impl Census {
    /// An id is a key's distance from the least.
    fn dense(chunks: &mut Chunks, sign: u64, least: u64, range: u64) -> Self {
        let mut masks = vec![0; range as usize + 1];
        for (idx, chunk) in chunks.all.iter_mut().enumerate() {
            Self::add(chunk, |value| {
                let id = (value ^ sign) - least;
                masks[id as usize] |= 1 << idx;
                id
            });
        }
        Self { masks, keys: None }
    }

    /// Ids count the values as they come.
    fn hashed(chunks: &mut Chunks, sign: u64) -> Self {
        let (mut ids, mut masks, mut keys) = (HashMap::default(), Vec::new(), Vec::new());
        for (idx, chunk) in chunks.all.iter_mut().enumerate() {
            Self::add(chunk, |value| {
                let id = *ids.entry(value).or_insert_with(|| {
                    keys.push(value ^ sign);
                    masks.push(0);
                    keys.len() - 1
                });
                masks[id] |= 1 << idx;
                id as u64
            });
        }
        Self { masks, keys: Some(keys) }
    }

    /// A quick estimate of the number of distinct values in the whole stream, from the eighth of
    /// the sample's values that a hash picks.
    ///
    /// It stops once the first chunks suggest far more than `capacity`. In a column that repeats
    /// itself, later chunks may be copies of those, and would make the values look few.
    fn guess(chunks: &Chunks, capacity: f64) -> f64 {
        let mut masks = HashMap::<u64, u8>::with_capacity_and_hasher(CHUNK, Default::default());
        let (mut kept, mut guess) = ([0; CHUNK], 0.0);
        for (idx, chunk) in chunks.all.iter().enumerate() {
            let mut n_kept = 0;
            for &value in &chunk.values {
                kept[n_kept] = value;
                n_kept += usize::from(value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61 == 7);
            }
            kept[..n_kept].iter().for_each(|&value| *masks.entry(value).or_default() |= 1 << idx);
            if idx % 2 == 1 || idx + 1 == chunks.all.len() {
                guess = 8.0 * estimate(masks.values().copied(), chunks).1;
                if guess > 3.0 * capacity {
                    break;
                }
            }
        }
        guess
    }

    fn add(chunk: &mut Chunk, mut id_of: impl FnMut(u64) -> u64) {
        chunk.values.iter_mut().for_each(|value| *value = id_of(*value));
    }

    /// The ids that the sample has, rising. Those of a dense census may lie far apart.
    fn seen(&self) -> Vec<usize> {
        let word = |masks: &[u8]| match masks.iter().fold(0, |any, mask| any | mask) {
            0 => 0,
            _ => masks.iter().rfold(0, |high, &mask| high << 1 | u64::from(mask != 0)),
        };
        ones(&Vec::from_iter(self.masks.chunks(64).map(word))).collect()
    }

    /// The code of each id, given those that are seen.
    fn codes(&self, mut ids: Vec<usize>) -> Vec<u16> {
        let mut codes = vec![0; self.masks.len()];
        if let Some(keys) = &self.keys {
            ids.sort_unstable_by_key(|&id| keys[id]);
        }
        ids.into_iter().zip(0..).for_each(|(id, code)| codes[id] = code);
        codes
    }
}

/// Returns the number of distinct values in the sample, and an estimate of that in the whole
/// stream. `masks` has, for each value, a bit for each chunk that holds it. The estimate is Chao's,
/// which goes by how many values are in exactly one chunk and in exactly two.
fn estimate(masks: impl Iterator<Item = u8>, chunks: &Chunks) -> (f64, f64) {
    let counts = masks.fold([0u32; 3], |[any, once, twice], mask| {
        let rest = mask & (mask - 1);
        [any + 1, once + u32::from(rest == 0), twice + u32::from(rest.is_power_of_two())]
    });
    let ([any, once, twice], growth) = (counts.map(f64::from), chunks.n_rows as f64 / chunks.len());
    (any, any + (once * once / (2.0 * twice + 2.0)).min(once * (growth - 1.0)))
}

/// The base-2 logarithm, to within 0.1. Unlike `f64::log2`, it is the same on every processor.
pub(super) fn log2(number: f64) -> f64 {
    (number.to_bits() as i64 - 1f64.to_bits() as i64) as f64 / (1u64 << 52) as f64
}
