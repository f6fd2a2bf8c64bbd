//! One wide block from values to words.

use warpfuse_plan::{Block, wide::BLOCK_BYTES};

use super::{Wide, entropy_encoder::EntropyEncoder};
use crate::{
    array::{
        codec::BlockEncoder,
        view::View,
        words::{Word, Writer, raw_words, store_raw},
    },
    bits::Bits,
};

/// Encodes blocks on one thread.
pub(super) struct Encoder<'a, B> {
    wide: &'a Wide<B>,
    values: Vec<B>,
    entropy: EntropyEncoder,
    parts: Box<dyn BlockEncoder<B> + 'a>,
    /// The parts and their sizes, which can take more than the block has room for.
    words: Vec<Word>,
}

impl<B: Bits> BlockEncoder<B> for Encoder<'_, B> {
    fn encode(&mut self, view: &View<B>, block: &Block, out: &mut [Word]) -> usize {
        view.load(block, &mut self.values);
        let raw_words = raw_words::<B>(block.n_values());
        let is_whole = block.n_values() == self.values.len();
        let coded = is_whole.then(|| self.entropy.encode(self.wide, &self.values, out)).flatten();
        let mut n_words = coded.map_or(raw_words, |coded| coded.n_words.min(raw_words));
        if !coded.is_some_and(|coded| coded.is_sure) {
            let parts = self.encode_parts(view, block);
            if parts.len() <= n_words {
                n_words = parts.len();
                out[..n_words].copy_from_slice(parts);
            }
        }
        if n_words == raw_words {
            store_raw(&self.values, self.wide.whole, block, out);
        }
        n_words
    }
}

impl<'a, B: Bits> Encoder<'a, B> {
    pub fn new(wide: &'a Wide<B>) -> Self {
        Self {
            wide,
            values: vec![B::default(); wide.len()],
            entropy: EntropyEncoder::new(wide.len()),
            parts: wide.parts.encoder(),
            words: vec![[0; _]; BLOCK_BYTES / 4 + wide.n_parts() / 2 + Writer::SLACK],
        }
    }

    fn encode_parts(&mut self, view: &View<B>, block: &Block) -> &[Word] {
        let view = view.with_blocks_of(self.wide.part);
        let (mut sizes, mut end) = ([[0; 2]; 8], 0);
        for (size, part) in sizes.iter_mut().zip(self.wide.parts_of(block)) {
            let Some((_, part)) = part else { continue };
            let n_words = self.parts.encode(&view, &part, &mut self.words[end..]);
            *size = (n_words as u16).to_le_bytes();
            end += n_words;
        }
        let sizes = sizes[..self.wide.n_parts()].as_flattened().as_chunks().0;
        self.words[end..][..sizes.len()].copy_from_slice(sizes);
        &self.words[..if end == 0 { 0 } else { end + sizes.len() }]
    }
}
