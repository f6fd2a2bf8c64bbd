//! One wide block from untrusted words to values.

use std::iter::zip;

use warpfuse_plan::{Block, wide::TAIL_CODED};

use super::{Wide, entropy_decoder::EntropyDecoder};
use crate::{
    array::{
        codec::BlockDecoder,
        words::{Fault, Word, load_raw, raw_words, row_starts},
    },
    bits::Bits,
};

/// Decodes blocks on one thread.
pub(super) struct Decoder<'a, B> {
    wide: &'a Wide<B>,
    values: Vec<B>,
    entropy: EntropyDecoder,
    parts: Box<dyn BlockDecoder<B> + 'a>,
}

impl<B: Bits> BlockDecoder<B> for Decoder<'_, B> {
    fn decode(&mut self, block: &Block, words: &[Word], n_words: usize) -> Result<&[B], Fault> {
        let raw_words = raw_words::<B>(block.n_values());
        match words[..n_words].last().map(|&tail| u32::from_le_bytes(tail)) {
            None => self.values.fill(B::default()),
            Some(_) if n_words > raw_words => return Err(Fault::TooLarge { n_words, raw_words }),
            Some(_) if n_words == raw_words => {
                load_raw(words, self.wide.whole, block, &mut self.values)
            }
            Some(tail) if tail & TAIL_CODED == 0 => self.decode_parts(block, words, n_words)?,
            Some(_) if block.n_values() < self.values.len() => {
                return Err(Fault::Entropy("padding"));
            }
            Some(_) => self.entropy.decode(self.wide.keys, &words[..n_words], &mut self.values)?,
        }
        Ok(&self.values)
    }
}

impl<'a, B: Bits> Decoder<'a, B> {
    pub fn new(wide: &'a Wide<B>) -> Self {
        let (values, entropy) = (vec![B::default(); wide.len()], EntropyDecoder::new(wide.len()));
        Self { wide, values, entropy, parts: wide.parts.decoder() }
    }

    fn decode_parts(
        &mut self,
        block: &Block,
        mut words: &[Word],
        n_words: usize,
    ) -> Result<(), Fault> {
        let Wide { whole, part: part_extents, .. } = *self.wide;
        let sizes_at =
            n_words.checked_sub(self.wide.n_parts() / 2).ok_or(Fault::EndsIn("sizes"))?;
        let sizes = words[sizes_at..n_words].as_flattened().as_chunks().0;
        let sizes = sizes.iter().map(|&size| usize::from(u16::from_le_bytes(size)));
        if sizes.clone().sum::<usize>() != sizes_at {
            return Err(Fault::PartSizes);
        }
        for (size, part) in zip(sizes, self.wide.parts_of(block)) {
            let Some((first, part)) = part else {
                if size != 0 {
                    return Err(Fault::PartSizes);
                }
                continue;
            };
            let (values, row_len) = (self.parts.decode(&part, words, size)?, part.extents[2]);
            for (from, to) in
                zip(row_starts(part_extents, part.extents), row_starts(whole, part.extents))
            {
                self.values[first + to..][..row_len].copy_from_slice(&values[from..][..row_len]);
            }
            words = &words[size..];
        }
        Ok(())
    }
}
