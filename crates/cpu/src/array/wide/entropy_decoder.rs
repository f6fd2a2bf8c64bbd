//! Decodes the entropy code of an untrusted wide block, whose layout the encoder shows.

use std::{array, iter::zip};

use warpfuse_plan::wide::{
    BLOCK_BYTES, Keys, MAX_CODE_BITS, N_STREAMS, TAIL_LEAST_SHIFT, TAIL_LOW_BITS_SHIFT,
    TAIL_RESERVED, TAIL_WIDTH_SHIFT, VECTOR_BYTES,
};

use super::{
    code::{N_PATTERNS, PrefixCode},
    keys::{N_STEPS, join_all, read_fields, rests_len},
};
use crate::{
    Code,
    array::words::{Fault, Reader, Word},
    bits::Bits,
    simd::vectorised,
};

/// The streams that are decoded side by side, to hide each one's waits for the table.
const N_AT_ONCE: usize = 8;

pub(super) struct EntropyDecoder {
    /// The table's entry for each value.
    entries: Vec<u16>,
    keys: Vec<u8>,
    /// The streams as big-endian bytes, with room for a damaged one to run on.
    streams: Vec<u8>,
}

/// An entry for each pattern. Its high byte is the key, without its low bits, of the code word that
/// starts the pattern. Its low byte is the length of that word.
type Table = [u16; N_PATTERNS];

impl EntropyDecoder {
    pub fn new(n_values: usize) -> Self {
        Self {
            entries: vec![0; n_values],
            keys: vec![0; n_values],
            streams: vec![0; BLOCK_BYTES + n_values / N_STREAMS + 8],
        }
    }

    /// There must be some `words`, but fewer than in a raw block.
    pub fn decode<B: Bits>(
        &mut self,
        kind: Keys,
        words: &[Word],
        values: &mut [B],
    ) -> Result<(), Fault> {
        let tail = u32::from_le_bytes(words[words.len() - 1]);
        let (base, n_low) = (tail & 0xff, tail >> TAIL_LOW_BITS_SHIFT & 7);
        let is_allowed =
            if let Keys::Exponents(fixed) = kind { n_low == fixed } else { n_low <= 4 };
        if tail & TAIL_RESERVED != 0 || !is_allowed || base + 16 > 256 >> n_low {
            return Err(Fault::Entropy("a tail that is not allowed"));
        }
        let width = (tail >> TAIL_WIDTH_SHIFT & 15) as usize;
        let lengths_at = words.len().checked_sub(width + 3).ok_or(Fault::EndsIn("lengths"))?;
        let mut reader = Reader::new(&words[lengths_at..], width + 2);
        let mut lengths = [(tail >> TAIL_LEAST_SHIFT & 0xfff) as usize; N_STREAMS];
        for plane in 0..width {
            let mask: u32 = reader.read("lengths")?;
            zip(0.., &mut lengths)
                .for_each(|(idx, length)| *length += (mask as usize >> idx & 1) << plane);
        }
        let code = PrefixCode::of_lengths(reader.read("lengths")?)
            .ok_or(Fault::Entropy("lengths that make no prefix code"))?;

        let mut reader = Reader::new(words, lengths_at);
        let rests = reader.take(rests_len::<B>() / 4, "rests")?.as_flattened();
        let fields = reader.take(n_low as usize * values.len() / 32, "low bits")?.as_flattened();
        let streams = reader.take(lengths.iter().sum::<usize>().div_ceil(32), "streams")?;
        let table = table_of(&code, base, n_low);
        if !vectorised!(_ => self.read_streams::<B>(streams, &lengths, &table)) {
            return Err(Fault::Entropy("a stream that does not end where it should"));
        }
        read_fields(n_low, fields, &mut self.keys);
        join_all(kind, &self.keys, rests, values);

        while let Ok(patch) = reader.read::<u32>("patches") {
            let value =
                values.get_mut(patch as usize & 0xffff).ok_or(Fault::Entropy("a stray patch"))?;
            *value = B::low_bits_of(Code::truncate((patch >> 16).into()));
        }
        Ok(())
    }

    /// Decodes the streams into `self.keys`. Returns whether each one ended exactly at its stated
    /// length.
    #[inline(always)]
    fn read_streams<B>(
        &mut self,
        words: &[Word],
        lengths: &[usize; N_STREAMS],
        table: &Table,
    ) -> bool {
        for (bytes, &word) in zip(self.streams.as_chunks_mut().0, words) {
            *bytes = u32::from_le_bytes(word).to_be_bytes();
        }
        let (groups, n_in_vector) =
            (self.entries.as_chunks_mut::<8>().0, VECTOR_BYTES / size_of::<B>() / 8);
        let (mut end, mut is_valid) = (0, true);
        for (first, lengths) in zip((0..).step_by(N_AT_ONCE), lengths.as_chunks::<N_AT_ONCE>().0) {
            let mut bits = lengths.map(|length| {
                end += length;
                end - length
            });
            let ends: [usize; N_AT_ONCE] = array::from_fn(|idx| bits[idx] + lengths[idx]);
            for step in 0..N_STEPS {
                let groups = &mut groups[(step * N_STREAMS + first) * n_in_vector..]
                    [..N_AT_ONCE * n_in_vector];
                for in_vector in 0..n_in_vector {
                    // Eight symbols take at most 56 bits, so the lowest bit is free to be a marker.
                    // How far it has moved afterwards is the number of bits that they took.
                    let mut windows = bits.map(|bit| {
                        let bytes =
                            self.streams[bit / 8..].first_chunk().copied().unwrap_or_default();
                        u64::from_be_bytes(bytes) << (bit % 8) | 1
                    });
                    #[expect(
                        clippy::needless_range_loop,
                        reason = "it indexes each stream's group"
                    )]
                    for in_group in 0..8 {
                        for (idx, window) in windows.iter_mut().enumerate() {
                            let entry = table[(*window >> (64 - MAX_CODE_BITS)) as usize];
                            groups[idx * n_in_vector + in_vector][in_group] = entry;
                            *window = window.wrapping_shl(entry.into());
                        }
                    }
                    zip(&mut bits, windows)
                        .for_each(|(bit, window)| *bit += window.trailing_zeros() as usize);
                }
            }
            is_valid &= bits == ends;
        }
        zip(&mut self.keys, &self.entries).for_each(|(key, entry)| *key = (entry >> 8) as u8);
        is_valid
    }
}

fn table_of(code: &PrefixCode, base: u32, n_low: u32) -> Table {
    let mut table = [0; _];
    for (symbol, (patterns, n_bits)) in zip(0u32.., zip(code.patterns(), code.0)) {
        let key = (base + symbol.wrapping_sub(base) % 16) << n_low;
        table[patterns].fill((key << 8 | n_bits) as u16);
    }
    table
}
