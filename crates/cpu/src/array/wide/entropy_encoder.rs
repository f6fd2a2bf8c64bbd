//! Makes the entropy code of a whole wide block.
//!
//! ```text
//! | rests | fields of low bits | 32 streams | patches | their lengths | code lengths: 2 words | tail |
//! ```
//!
//! A value's *symbol* is the four bits of its key above the low ones. The bits above those follow
//! from the block's *base*, but for the few floats that are far below its peak, which are
//! *patched*.

use std::{array, iter::zip};

use warpfuse_plan::wide::{
    BLOCK_BYTES, Keys, MAX_CODE_BITS, MAX_PATCHED_VECTORS, MAX_SURE_PATCHES, N_STREAMS, N_SYMBOLS,
    TAIL_CODED, TAIL_LEAST_SHIFT, TAIL_LOW_BITS_SHIFT, TAIL_WIDTH_SHIFT, VECTOR_BYTES,
};

use super::{
    Wide,
    code::PrefixCode,
    evidence::Evidence,
    keys::{N_STEPS, rests_len, split_all, write_fields},
};
use crate::{
    Code,
    array::words::{Word, Writer},
    bits::Bits,
    code::bit_width,
    simd::vectorised,
};

pub(super) struct EntropyEncoder {
    keys: Vec<u8>,
    /// The symbols, two to a byte.
    pairs: Vec<u8>,
    /// The streams as big-endian bytes, with room for a last whole store.
    streams: Vec<u8>,
    patches: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Coded {
    /// The block's size. It was written only if that is less than a raw block's.
    pub n_words: usize,
    /// Whether there is no need to try the parts as well.
    pub is_sure: bool,
}

impl EntropyEncoder {
    pub fn new(n_values: usize) -> Self {
        let (keys, pairs, streams) =
            (vec![0; n_values], vec![0; n_values / 2], vec![0; n_values + 8]);
        Self { keys, pairs, streams, patches: Vec::new() }
    }

    /// It gives `None` for a block that has no entropy code, or is sure not to need one.
    pub fn encode<B: Bits>(
        &mut self,
        wide: &Wide<B>,
        values: &[B],
        out: &mut [Word],
    ) -> Option<Coded> {
        let rests = &mut out.as_flattened_mut()[..rests_len::<B>()];
        split_all(wide.keys, values, &mut self.keys, rests);
        let rests = if rests.is_empty() { &self.keys } else { &*rests };
        let evidence = Evidence::of(wide.keys, wide.whole, &self.keys, rests);
        if evidence.is_ordered {
            return None;
        }
        let (n_low, base) = self.choose_window(wide.keys, values)?;
        let code = PrefixCode::for_counts(&self.take_symbols(n_low))?;
        let lengths = vectorised!(_ => self.write_streams::<B>(&code));

        let least = lengths.into_iter().fold(usize::MAX, usize::min);
        let width =
            bit_width(lengths.into_iter().fold(0, |bits, length| bits | (length - least)) as u32);
        let field_words = n_low as usize * values.len() / 32;
        let stream_words = lengths.iter().sum::<usize>().div_ceil(32);
        let n_words =
            rests_len::<B>() / 4 + field_words + stream_words + self.patches.len() + width + 3;
        if n_words < BLOCK_BYTES / 4 {
            let mut writer = Writer(&mut out[rests_len::<B>() / 4..]);
            write_fields(n_low, &self.keys, writer.take(field_words).as_flattened_mut());
            let words = zip(writer.take(stream_words), self.streams.as_chunks().0);
            vectorised!(_ => for (word, &bytes) in words {
                *word = u32::from_be_bytes(bytes).to_le_bytes();
            });
            self.patches.iter().for_each(|&patch| writer.write(patch));
            for plane in 0..width {
                let bits = lengths.iter().map(|length| ((length - least) >> plane) as u32 & 1);
                writer.write(bits.rfold(0, |mask, bit| mask << 1 | bit));
            }
            writer.write(code.lengths());
            let sizes = (least as u32) << TAIL_LEAST_SHIFT | (width as u32) << TAIL_WIDTH_SHIFT;
            writer.write(TAIL_CODED | sizes | n_low << TAIL_LOW_BITS_SHIFT | u32::from(base));
        }
        // A code word of one bit means a symbol so common that the parts may take less than that
        // for it.
        let is_plain = self.patches.len() <= MAX_SURE_PATCHES as usize && !code.0.contains(&1);
        Some(Coded { n_words, is_sure: evidence.is_noise && is_plain })
    }

    /// The number of low bits and the base. It finds the patches, and gives `None` if there are too
    /// many.
    fn choose_window<B: Bits>(&mut self, kind: Keys, values: &[B]) -> Option<(u32, u8)> {
        let (least, greatest) = vectorised!(_ => {
            self.keys.iter().fold((u8::MAX, 0), |(low, high), &key| (low.min(key), high.max(key)))
        });
        let n_low = match kind {
            Keys::Exponents(n_low) => n_low,
            Keys::Bytes(_) => (0..4).find(|n| (greatest >> n) - (least >> n) < 16).unwrap_or(4),
        };
        let base = (greatest >> n_low).saturating_sub(15);
        self.patches.clear();
        let (floor, mut n_vectors, mut latest) = (base << n_low, 0, None);
        let runs = self.keys.as_chunks::<64>().0.iter().enumerate().take_while(|_| least < floor);
        for (run_idx, keys) in
            runs.filter(|(_, keys)| keys.iter().fold(u8::MAX, |a, &b| a.min(b)) < floor)
        {
            for (idx, _) in zip(64 * run_idx.., keys).filter(|&(_, &key)| key < floor) {
                self.patches.push((values[idx].widen().to_u64() << 16) as u32 | idx as u32);
                let vector = Some(idx * size_of::<B>() / VECTOR_BYTES);
                n_vectors += u32::from(std::mem::replace(&mut latest, vector) != vector);
            }
            if n_vectors > MAX_PATCHED_VECTORS {
                return None;
            }
        }
        Some((n_low, base))
    }

    /// Pairs the symbols, and counts them.
    fn take_symbols(&mut self, n_low: u32) -> [u32; N_SYMBOLS] {
        vectorised!(_ => for (pair, &keys) in zip(&mut self.pairs, self.keys.as_chunks().0) {
            let symbols = u16::from_be_bytes(keys) >> n_low;
            *pair = (symbols >> 4 & 0xf0 | symbols & 0xf) as u8;
        });
        let mut of_pairs = [[0u32; N_SYMBOLS]; N_SYMBOLS];
        for pairs in self.pairs.as_chunks::<8>().0 {
            pairs.iter().for_each(|&pair| of_pairs.as_flattened_mut()[usize::from(pair)] += 1);
        }
        let mut counts = of_pairs.map(|row| row.iter().sum::<u32>());
        of_pairs.iter().for_each(|row| zip(&mut counts, row).for_each(|(count, n)| *count += n));
        counts
    }

    /// Returns the bits in each stream.
    #[inline(always)]
    fn write_streams<B>(&mut self, code: &PrefixCode) -> [usize; N_STREAMS] {
        let patterns = code.patterns();
        let words: [u32; N_SYMBOLS] = array::from_fn(|symbol| {
            patterns[symbol].start as u32 >> (MAX_CODE_BITS - code.0[symbol])
        });
        // For each pair of symbols: their two code words from bit 8 up, and their total length in
        // the low byte.
        let mut table = [0u32; 256];
        for (row, (first, n_first)) in zip(table.as_chunks_mut::<N_SYMBOLS>().0, zip(words, code.0))
        {
            for (entry, (second, n_second)) in zip(row, zip(words, code.0)) {
                *entry = (first << n_second | second) << 8 | (n_first + n_second);
            }
        }

        // Eight symbols and the bits of an unfinished byte fit `latest`.
        let (groups, n_in_vector) =
            (self.pairs.as_chunks::<4>().0, VECTOR_BYTES / size_of::<B>() / 8);
        let (mut lengths, mut end, mut latest) = ([0; N_STREAMS], 0, 0u64);
        for (stream_idx, length) in lengths.iter_mut().enumerate() {
            let start = end;
            for step in 0..N_STEPS {
                for group in &groups[(step * N_STREAMS + stream_idx) * n_in_vector..][..n_in_vector]
                {
                    let (byte_idx, mut n_held) = (end / 8, end as u32 % 8);
                    for entry in group.map(|pair| table[usize::from(pair)]) {
                        latest = latest.wrapping_shl(entry) | u64::from(entry >> 8);
                        n_held += entry;
                    }
                    let bytes = latest.wrapping_shl(n_held.wrapping_neg()).to_be_bytes();
                    self.streams[byte_idx..][..8].copy_from_slice(&bytes);
                    end = 8 * byte_idx + n_held as usize % 64;
                }
            }
            *length = end - start;
        }
        self.streams[end.div_ceil(8)..][..4].fill(0);
        lengths
    }
}
