//! One block from untrusted words to values.

use std::{cmp::Ordering, iter::zip};

use warpfuse_plan::{
    Block,
    block::{HEAD_EXCEPTIONS, HEAD_OUTER, HEAD_RESERVED, HEAD_SHARED_EXCEPTION},
};

use super::{
    coder::Coder,
    exceptions::Exceptions,
    flags::Flags,
    geometry::{Buffer, Codes},
    grid::{CodeOf, Grid},
    predictor::Choice,
    stages::Stages,
};
use crate::{
    Code,
    array::codec::BlockDecoder,
    array::words::{Fault, Reader, Word, load_values, raw_words, words_in},
    simd::Lane,
};

/// Decodes blocks on one thread.
pub(crate) struct Decoder<'a, G: Grid> {
    stages: &'a Stages<G>,
    values: Buffer<G::Bits>,
    codes: Codes,
    flags: Flags,
    coder: Coder,
}

impl<G: Grid> BlockDecoder<G::Bits> for Decoder<'_, G> {
    fn decode(
        &mut self,
        block: &Block,
        words: &[Word],
        n_words: usize,
    ) -> Result<&[G::Bits], Fault> {
        let raw_words = raw_words::<G::Bits>(block.n_values());
        match n_words.cmp(&raw_words) {
            Ordering::Less if n_words == 0 && !self.stages.predictor.is_external() => {
                self.values[..self.stages.span(block)].fill(self.stages.quantiser.zero());
            }
            Ordering::Less if n_words == 0 => {
                self.decode_coded(block, Reader::new(&[[0; 4]; 3], 1 + words_in::<CodeOf<G>>()))?;
            }
            Ordering::Less => self.decode_coded(block, Reader::new(words, n_words))?,
            Ordering::Equal => self.decode_raw(block, &words[..n_words]),
            Ordering::Greater => return Err(Fault::TooLarge { n_words, raw_words }),
        }
        Ok(&*self.values)
    }
}

impl<'a, G: Grid> Decoder<'a, G> {
    pub fn new(stages: &'a Stages<G>) -> Self {
        Self {
            stages,
            values: Buffer::default(),
            codes: Codes::default(),
            flags: Flags::new(),
            coder: Coder::new(stages.packing),
        }
    }

    fn decode_coded(&mut self, block: &Block, mut reader: Reader) -> Result<(), Fault> {
        let (geometry, span) = (&self.stages.geometry, self.stages.span(block));
        let head: u32 = reader.read("head")?;
        let has_exceptions = head & HEAD_EXCEPTIONS != 0;
        if head & HEAD_RESERVED != 0 || head & HEAD_SHARED_EXCEPTION != 0 && !has_exceptions {
            return Err(Fault::Head(head));
        }
        let choice = self.stages.predictor.choice(geometry, head).ok_or(Fault::Head(head))?;
        let anchor: CodeOf<G> = reader.read("anchor")?;
        let n_bits = self.coder.read(geometry, head, CodeOf::<G>::BITS, &mut reader)?;

        // The anchor and the rest of a code are each below 2³⁰, so the code fits 32 bits.
        let is_narrow = n_bits + choice.growth_bits() <= 31
            && anchor.resize::<u64>().wrapping_add(1 << 30) < 1 << 31;
        let has_outer = head & HEAD_OUTER != 0;
        if is_narrow && self.stages.can_narrow() {
            self.decode_codes::<u32>(span, choice, anchor.resize(), has_outer);
        } else {
            self.decode_codes(span, choice, anchor, has_outer);
        }
        if has_exceptions {
            Exceptions::patch(
                geometry,
                head,
                &mut reader,
                &mut self.flags,
                &mut self.values[..span],
            )?;
        }
        reader.finish()
    }

    fn decode_codes<C: Lane>(&mut self, span: usize, choice: Choice, anchor: C, has_outer: bool) {
        let Stages { geometry, quantiser, predictor, .. } = self.stages;
        self.coder.decode::<C>(geometry, span, self.codes.of());
        let codes = &mut self.codes.of()[..span];
        predictor.inverse(geometry, choice, anchor, codes);
        quantiser.dequantise(codes, has_outer, &mut *self.values);
    }

    fn decode_raw(&mut self, block: &Block, words: &[Word]) {
        let row_len = block.extents[2];
        let rows = words.as_flattened().chunks_exact(row_len * size_of::<G::Bits>());
        for (start, row) in zip(self.stages.geometry.row_starts(block.extents), rows) {
            load_values(row, &mut self.values[start..][..row_len]);
        }
    }
}
