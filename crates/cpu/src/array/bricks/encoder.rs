//! One block from values to words.

use warpfuse_plan::{Block, block::HEAD_OUTER};

use super::{
    coder::Coder,
    exceptions::Exceptions,
    flags::Flags,
    geometry::{Buffer, Codes, LANES},
    grid::{CodeOf, Grid},
    lending::lend_codes,
    quantiser::Findings,
    stages::Stages,
};
use crate::{
    Code,
    array::{
        codec::BlockEncoder,
        view::View,
        words::{Word, Writer, raw_words, store_values, words_in},
    },
    simd::{Lane, vectorised},
};

/// Encodes blocks on one thread.
pub(crate) struct Encoder<'a, G: Grid> {
    stages: &'a Stages<G>,
    values: Buffer<G::Bits>,
    codes: Codes,
    flags: Flags,
    coder: Coder,
    /// What the latest block held. The next is likely to be like it.
    found: Findings,
}

impl<G: Grid> BlockEncoder<G::Bits> for Encoder<'_, G> {
    fn encode(&mut self, view: &View<G::Bits>, block: &Block, out: &mut [Word]) -> usize {
        let coded = if self.quantise_plain(view, block) || self.quantise(view, block) {
            self.encode_codes::<u32>(block, out)
        } else {
            self.encode_codes::<CodeOf<G>>(block, out)
        };
        coded.unwrap_or_else(|| self.encode_raw(view, block, out))
    }
}

impl<'a, G: Grid> Encoder<'a, G> {
    pub fn new(stages: &'a Stages<G>) -> Self {
        let (values, codes, found) = Default::default();
        Self {
            stages,
            values,
            codes,
            flags: Flags::new(),
            coder: Coder::new(stages.packing),
            found,
        }
    }

    /// Tries to make narrow codes straight from the buffer, which pays if its rows are long.
    fn quantise_plain(&mut self, view: &View<G::Bits>, block: &Block) -> bool {
        let Stages { quantiser, predictor, .. } = *self.stages;
        let has_long_rows = view.map.has_plain_rows() && block.extents[2] >= LANES;
        if !has_long_rows || !quantiser.may_be_plain(self.found) || predictor.is_external() {
            return false;
        }
        let mut is_plain = true;
        let (codes, so_far) = (self.codes.of::<u32>(), &mut is_plain);
        view.for_each_run(
            block,
            #[inline(always)]
            move |at, run| *so_far &= quantiser.quantise_plain(run, &mut codes[at..][..run.len()]),
        );
        let geometry = &self.stages.geometry;
        geometry
            .clear_padding(&mut self.codes.of::<u32>()[..self.stages.span(block)], block.extents);
        is_plain
    }

    /// Makes the codes of any block, and returns whether they are narrow.
    fn quantise(&mut self, view: &View<G::Bits>, block: &Block) -> bool {
        self.load(view, block);
        let Stages { geometry, quantiser, .. } = self.stages;
        let span = self.stages.span(block);
        let (values, flags) = (&self.values[..span], &mut self.flags.words[..span]);
        let narrow = (self.stages.can_narrow())
            .then(|| quantiser.quantise_narrow(values, self.codes.of(), flags, self.found))
            .flatten();
        if let Some(found) = narrow {
            self.found = found;
            geometry.clear_padding(&mut self.codes.of::<u32>()[..span], block.extents);
        } else {
            let codes = &mut self.codes.of::<CodeOf<G>>()[..span];
            self.found = quantiser.quantise(values, codes, flags);
            geometry.clear_padding(codes, block.extents);
        }
        if self.found.has_exceptions {
            geometry.clear_padding(flags, block.extents);
        }
        narrow.is_some()
    }

    /// Padding repeats the block's first value, so that the quantiser finds nothing more in it.
    fn load(&mut self, view: &View<G::Bits>, block: &Block) {
        let values = &mut self.values[..self.stages.span(block)];
        if block.n_values() < values.len() {
            view.load(&Block { extents: [1; 3], ..*block }, values);
            values.fill(values[0]);
        }
        view.load(block, values);
    }

    /// Writes nothing and returns `None` if the block must be raw.
    fn encode_codes<C: Lane>(&mut self, block: &Block, out: &mut [Word]) -> Option<usize> {
        if self.found.has_unsound {
            return None;
        }
        let Stages { geometry, predictor, .. } = self.stages;
        let span = self.stages.span(block);
        let (values, codes) = (&self.values[..span], self.codes.of::<C>());
        let mut head = if self.found.has_outer { HEAD_OUTER } else { 0 };
        let mut n_words = 1 + words_in::<CodeOf<G>>();
        let mut exceptions = None;
        if self.found.has_exceptions {
            let exceptions = exceptions.insert(Exceptions::find(geometry, values, &mut self.flags));
            let first = exceptions.first_other(geometry, block.extents);
            let last_resort = first.map_or(C::ZERO, |at| codes[at]);
            lend_codes(geometry, block.extents, &self.flags.words, last_resort, codes);
            head |= exceptions.head();
            n_words += exceptions.n_words::<CodeOf<G>>();
        } else if !predictor.is_external() && vectorised!(_ => is_zero(&codes[..span])) {
            return Some(0);
        }

        let n_given = if exceptions.is_some() { geometry.len() } else { span };
        let (predictor_head, anchor) = predictor.forward(geometry, span, n_given, codes);
        geometry.clear_padding(&mut codes[..span], block.extents);
        let coded = self.coder.code(geometry, &codes[..span]);
        head |= coded.head;
        n_words += coded.n_words;

        if head == 0 && anchor == C::ZERO {
            return Some(0);
        }
        if n_words >= raw_words::<G::Bits>(block.n_values()) {
            return None;
        }
        let mut writer = Writer(out);
        writer.write(head | predictor_head);
        writer.write(anchor.resize::<CodeOf<G>>());
        self.coder.write(geometry, coded, &mut writer);
        if let Some(exceptions) = exceptions {
            exceptions.write(geometry, values, &mut writer);
        }
        Some(n_words)
    }

    fn encode_raw(&mut self, view: &View<G::Bits>, block: &Block, out: &mut [Word]) -> usize {
        self.load(view, block);
        let Stages { geometry, quantiser, .. } = self.stages;
        quantiser.snap(&mut self.values[..self.stages.span(block)], &mut *self.flags.words);
        let (row_len, n_words) = (block.extents[2], raw_words::<G::Bits>(block.n_values()));
        out[n_words - 1] = [0; _];
        let rows = out.as_flattened_mut().chunks_exact_mut(row_len * size_of::<G::Bits>());
        for (start, row) in geometry.row_starts(block.extents).zip(rows) {
            store_values(&self.values[start..][..row_len], row);
        }
        n_words
    }
}

/// Whether a whole number of 16 codes are all zero. Most blocks are told from their first few.
#[inline(always)]
fn is_zero<C: Code>(codes: &[C]) -> bool {
    codes.as_chunks::<16>().0.iter().all(|codes| *codes == [C::ZERO; 16])
}
