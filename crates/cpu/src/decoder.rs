//! One block from untrusted words to values.

use std::{cmp::Ordering, iter::zip};

use warpfuse_plan::{
    Block,
    block::{HEAD_EXCEPTIONS, HEAD_OUTER, HEAD_RESERVED, HEAD_SHARED_EXCEPTION},
};

use crate::{
    coder::Planes,
    exceptions::Exceptions,
    flags::Flags,
    float::Float,
    geometry::{Buffer, Codes},
    simd::Lane,
    stages::Stages,
    words::{Fault, Reader, Word, load, words_in},
};

/// Decodes blocks on one thread.
pub(crate) struct Decoder<'a, F: Float> {
    stages: &'a Stages<F>,
    values: Buffer<F>,
    codes: Codes,
    flags: Flags,
    planes: Planes,
}

impl<'a, F: Float> Decoder<'a, F> {
    pub fn new(stages: &'a Stages<F>) -> Self {
        Self {
            stages,
            values: Buffer::default(),
            codes: Codes::default(),
            flags: Flags::new(),
            planes: Planes::new(),
        }
    }

    /// Decodes the block in the first `n_words` of `words`. Its values are in row-major order, and
    /// those at padding mean nothing.
    pub fn decode(&mut self, block: &Block, words: &[Word], n_words: usize) -> Result<&[F], Fault> {
        let raw_words = block.n_values() * words_in::<F::Code>();
        match n_words.cmp(&raw_words) {
            Ordering::Less if n_words == 0 && !self.stages.predictor.is_external() => {
                self.values[..self.stages.span(block)].fill(F::ZERO);
            }
            Ordering::Less if n_words == 0 => {
                self.decode_coded(block, Reader::new(&[[0; 4]; 3], 1 + words_in::<F::Code>()))?;
            }
            Ordering::Less => self.decode_coded(block, Reader::new(words, n_words))?,
            Ordering::Equal => self.decode_raw(block, &words[..n_words]),
            Ordering::Greater => return Err(Fault::TooLarge { n_words, raw_words }),
        }
        Ok(&*self.values)
    }

    fn decode_coded(&mut self, block: &Block, mut reader: Reader) -> Result<(), Fault> {
        let (geometry, span) = (&self.stages.geometry, self.stages.span(block));
        let head: u32 = reader.read("head")?;
        let has_exceptions = head & HEAD_EXCEPTIONS != 0;
        if head & HEAD_RESERVED != 0 || head & HEAD_SHARED_EXCEPTION != 0 && !has_exceptions {
            return Err(Fault::Head(head));
        }
        let anchor: F::Code = reader.read("anchor")?;
        self.planes.read::<F::Code>(geometry, head, &mut reader)?;

        // A code is the anchor plus at most 1,023 residuals, so these limits keep it below 2³¹.
        let is_narrow =
            self.planes.len() <= 21 && anchor.resize::<u64>().wrapping_add(1 << 30) < 1 << 31;
        let has_outer = head & HEAD_OUTER != 0;
        if is_narrow && self.stages.can_narrow() {
            self.decode_planes::<u32>(span, anchor.resize(), has_outer);
        } else {
            self.decode_planes(span, anchor, has_outer);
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

    fn decode_planes<C: Lane>(&mut self, span: usize, anchor: C, has_outer: bool) {
        let Stages { geometry, quantiser, predictor } = self.stages;
        self.planes.join::<C>(geometry, span, self.codes.of());
        let codes = &mut self.codes.of()[..span];
        codes[0] = anchor;
        predictor.inverse(geometry, codes);
        quantiser.dequantise(codes, has_outer, &mut *self.values);
    }

    fn decode_raw(&mut self, block: &Block, words: &[Word]) {
        let value_words = words_in::<F::Code>();
        let rows = words.chunks_exact(block.extents[2] * value_words);
        for (start, row) in zip(self.stages.geometry.row_starts(block.extents), rows) {
            for (value, words) in zip(&mut self.values[start..], row.chunks_exact(value_words)) {
                *value = F::from_bits(load(words));
            }
        }
    }
}
