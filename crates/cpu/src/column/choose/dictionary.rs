//! Judges from a sample what a dictionary of the whole stream would take.

use foldhash::HashMap;
use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{Dictionary, MAX_DICTIONARY_LEN, Window, hashed_capacity};

use super::Chunks;
use crate::column::encode::dictionary::Lookup;

/// The nodes and the padding that a dictionary adds to a frame.
const BITS_PER_DICTIONARY: f64 = 4096.0;

pub(super) struct Trial {
    pub dictionary: Dictionary,
    /// The sample's codes, in a dictionary of its own values.
    pub codes: Chunks,
    /// What the whole dictionary adds to those: its values, and the wider codes that it needs.
    pub extra_bits_per_row: f64,
}

/// A dictionary for integers of `ty`, unless it plainly cannot beat `rival_bits_per_row`.
pub(super) fn promising(chunks: &Chunks, ty: Type, rival_bits_per_row: f64) -> Option<Trial> {
    let sign = u64::from(ty.is_signed()) << (ty.bits() - 1);
    let (least, greatest) = chunks.least_and_greatest(sign);
    let range = greatest.checked_sub(least).filter(|_| rival_bits_per_row > 0.5)?;
    let (dictionary, seen) = match range < MAX_DICTIONARY_LEN {
        true => (dense(ty, sign, least, range), count_dense(chunks, least ^ sign, range, ty)),
        false => (Dictionary::Hashed, count_hashed(chunks, hashed_capacity(chunks.n_rows) as f64)?),
    };
    let n_values = seen.estimate(chunks).min(range as f64 + 1.0);
    // Values that nearly fill their range are their own codes.
    if 1.2 * n_values > range as f64 {
        return None;
    }
    let bits_per_value =
        (Window::spanning(0, (range as f64 / n_values) as u64).width + 3).min(ty.bits());
    let table_bits = n_values * f64::from(bits_per_value) + BITS_PER_DICTIONARY;
    let extra_bits_per_row = table_bits / chunks.n_rows as f64 + log2(n_values / seen.n_values);

    let (mut lookup, mut codes) = (Lookup::new(dictionary, ty, usize::MAX), chunks.clone());
    chunks.all.iter().for_each(|chunk| lookup.add(chunk));
    lookup.finish();
    codes.all.iter_mut().for_each(|chunk| lookup.make_codes(chunk));
    Some(Trial { dictionary, codes, extra_bits_per_row })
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

/// How many values a sample has, and how many of them are in just one of its chunks, or in just two.
#[derive(Default)]
struct Seen {
    n_values: f64,
    n_rare: [f64; 2],
}

impl Seen {
    /// Takes a bit for each chunk that has a value.
    fn of(masks: impl Iterator<Item = u8>) -> Self {
        let mut counts = [0u32; 9];
        masks.for_each(|mask| counts[mask.count_ones() as usize] += 1);
        Self {
            n_values: counts[1..].iter().sum::<u32>().into(),
            n_rare: [counts[1].into(), counts[2].into()],
        }
    }

    /// The values of the whole stream, by Chao's estimate from the rare ones.
    fn estimate(&self, chunks: &Chunks) -> f64 {
        let ([once, twice], growth) = (self.n_rare, chunks.n_rows as f64 / chunks.len());
        self.n_values + (once * once / (2.0 * twice + 2.0)).min(once * (growth - 1.0))
    }
}

fn count_dense(chunks: &Chunks, first: u64, range: u64, ty: Type) -> Seen {
    let mut masks = vec![0u8; range as usize + 1];
    for (idx, chunk) in chunks.all.iter().enumerate() {
        chunk.for_each_value(|value| {
            masks[(value.wrapping_sub(first) & ty.mask()) as usize] |= 1 << idx
        });
    }
    Seen::of(masks.into_iter())
}

/// `None` as soon as it is clear that the stream has more than the `most` values.
fn count_hashed(chunks: &Chunks, most: f64) -> Option<Seen> {
    let mut masks = HashMap::<u64, u8>::with_capacity_and_hasher(4096, Default::default());
    for (idx, chunk) in chunks.all.iter().enumerate() {
        chunk.for_each_value(|value| *masks.entry(value).or_default() |= 1 << idx);
        // The estimate from a few chunks is rough, and too high.
        let slack = if idx + 1 == chunks.all.len() { 1.0 } else { 8.0 / (idx + 1) as f64 };
        if (idx % 2 == 1 || slack == 1.0)
            && Seen::of(masks.values().copied()).estimate(chunks) > slack * most
        {
            return None;
        }
    }
    Some(Seen::of(masks.into_values()))
}

/// Within a tenth of the logarithm, and the same on every processor.
pub(super) fn log2(number: f64) -> f64 {
    (number.to_bits() as i64 - 1f64.to_bits() as i64) as f64 / (1u64 << 52) as f64
}
