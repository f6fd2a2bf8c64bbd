//! One block from untrusted words to values.

use std::cmp::Ordering;

use warpfuse_plan::{
    Block,
    block::{
        FORM_GAP_SHIFT, HEAD_COMMON, HEAD_EXCEPTIONS, HEAD_FORM, HEAD_GAP, HEAD_LOSSLESS,
        HEAD_OUTER, HEAD_PACKED, HEAD_SECOND_MASK, HEAD_SHARED_EXCEPTION,
    },
};

use super::{
    coder::Coder,
    exceptions::Exceptions,
    flags::Flags,
    geometry::{Buffer, Codes},
    grid::{CodeOf, Grid},
    holes::{HEAD_HOLES, Holes},
    predictor::Choice,
    stages::Stages,
};
use crate::{
    Code,
    array::codec::BlockDecoder,
    array::words::{Fault, Reader, Word, load_raw, raw_words, words_in},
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
            Ordering::Equal => {
                load_raw(words, self.stages.geometry.extents, block, &mut *self.values)
            }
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
        let Stages { geometry, predictor, forms, .. } = self.stages;
        let head: u32 = reader.read("head")?;
        if !self.allows(head) {
            return Err(Fault::Head(head));
        }
        let choice = predictor.choice(geometry, head).ok_or(Fault::Head(head))?;
        let anchor: CodeOf<G> = reader.read("anchor")?;
        let form = if head & HEAD_FORM != 0 { reader.read("form")? } else { 0 };
        if !forms.allows::<CodeOf<G>>(form) {
            return Err(Fault::Form(form));
        }
        let gap: CodeOf<G> = if head & HEAD_GAP != 0 { reader.read("gap")? } else { Code::ZERO };
        if gap.signed_lt(Code::ZERO) {
            return Err(Fault::Gap(gap.to_u64()));
        }
        let n_bits = self.coder.read(geometry, head, CodeOf::<G>::BITS, &mut reader)?;

        // If the anchor and a code's distance from it are each below 2³⁰, the code fits 32 bits.
        let is_narrow = n_bits + choice.growth_bits() <= 31
            && anchor.resize::<u64>().wrapping_add(1 << 30) < 1 << 31;
        let span = if head & HEAD_PACKED != 0 { geometry.len() } else { self.stages.span(block) };
        if is_narrow && form == 0 && self.stages.can_narrow() {
            self.decode_codes::<u32>(span, (head, form, gap), choice, anchor.resize());
        } else {
            self.decode_codes(span, (head, form, gap), choice, anchor);
        }
        if head & HEAD_PACKED != 0 {
            Holes::read(geometry, head, &mut reader)?.unpack(
                geometry,
                &mut self.flags,
                &mut self.values,
            );
        } else if head & HEAD_EXCEPTIONS != 0 {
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

    /// Whether a head sets only flags that its spec allows, and sets every flag that those require.
    fn allows(&self, head: u32) -> bool {
        let lossless = if self.stages.predictor.is_lossless() { HEAD_LOSSLESS } else { 0 };
        let pointwise = if G::IS_POINTWISE { HEAD_GAP } else { 0 };
        let implies = |any: u32, all: u32| head & any == 0 || head & all == all;
        head & !(HEAD_COMMON | self.coder.head_bits() | lossless | pointwise) == 0
            && implies(HEAD_SHARED_EXCEPTION, HEAD_EXCEPTIONS)
            && implies(HEAD_PACKED | HEAD_SECOND_MASK, HEAD_HOLES)
    }

    fn decode_codes<C: Lane>(
        &mut self,
        span: usize,
        (head, form, gap): (u32, u32, CodeOf<G>),
        choice: Choice,
        anchor: C,
    ) {
        let Stages { geometry, quantiser, predictor, forms, .. } = self.stages;
        self.coder.decode::<C>(geometry, span, self.codes.of());
        let codes = &mut self.codes.of()[..span];
        predictor.inverse(geometry, choice, anchor, codes);
        if form != 0 {
            forms.undo(form, codes);
        }
        quantiser.dequantise(codes, (head & HEAD_OUTER != 0, gap), &mut *self.values);
        if form >> FORM_GAP_SHIFT != 0 {
            forms.open_gap(form, &mut self.values[..span]);
        }
    }
}
