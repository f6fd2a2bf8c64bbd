//! One block from values to words.

use std::{iter::zip, mem};

use warpfuse_plan::{Block, block::HEAD_OUTER};

use crate::{
    coder::Planes,
    exceptions::Exceptions,
    flags::Flags,
    float::Float,
    geometry::{Buffer, Codes, LANES},
    quantiser::Findings,
    simd::Lane,
    stages::Stages,
    view::View,
    words::{Word, Writer, store, words_in},
};

/// Encodes blocks on one thread.
pub(crate) struct Encoder<'a, F: Float> {
    stages: &'a Stages<F>,
    values: Buffer<F>,
    codes: Codes,
    flags: Flags,
    planes: Planes,
    /// What the latest block held. The next is likely to be like it.
    found: Findings,
}

impl<'a, F: Float> Encoder<'a, F> {
    pub fn new(stages: &'a Stages<F>) -> Self {
        let (values, codes, found) = Default::default();
        Self { stages, values, codes, flags: Flags::new(), planes: Planes::new(), found }
    }

    /// Writes a block at the start of `out`, and returns its size. There must be room for it raw,
    /// and for [`Writer::SLACK`].
    pub fn encode(&mut self, view: &View<F>, block: &Block, out: &mut [Word]) -> usize {
        let coded = if self.quantise_plain(view, block) || self.quantise(view, block) {
            self.encode_codes::<u32>(block, out)
        } else {
            self.encode_codes::<F::Code>(block, out)
        };
        coded.unwrap_or_else(|| self.encode_raw(view, block, out))
    }

    /// Tries to make narrow codes straight from the buffer, which pays if its rows are long. The
    /// codes at padding stay as they were, and reach only residuals that are cleared.
    fn quantise_plain(&mut self, view: &View<F>, block: &Block) -> bool {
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
        is_plain
    }

    /// Makes the codes of any block, and returns whether they are narrow.
    fn quantise(&mut self, view: &View<F>, block: &Block) -> bool {
        self.load(view, block);
        let (values, flags) = (&self.values[..self.stages.span(block)], &mut *self.flags.words);
        let quantiser = &self.stages.quantiser;
        if self.stages.can_narrow()
            && let Some(found) =
                quantiser.quantise_narrow(values, self.codes.of(), flags, self.found)
        {
            self.found = found;
            return true;
        }
        self.found = quantiser.quantise(values, self.codes.of::<F::Code>(), flags);
        false
    }

    fn load(&mut self, view: &View<F>, block: &Block) {
        let values = &mut self.values[..self.stages.span(block)];
        if block.n_values() < values.len() {
            // Padding is +0.0, which has code 0 and is never an exception.
            values.fill(F::ZERO);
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
        let mut n_words = 1 + words_in::<F::Code>();
        let mut exceptions = None;
        if self.found.has_exceptions {
            let exceptions = exceptions.insert(Exceptions::find(geometry, values, &mut self.flags));
            exceptions.lend_codes(geometry, block.extents, &self.flags, codes);
            head |= exceptions.head();
            n_words += exceptions.n_words::<F::Code>();
        }

        let residuals = &mut codes[..span];
        predictor.forward(geometry, residuals);
        geometry.clear_padding(residuals, block.extents);
        let anchor: F::Code = mem::take(&mut residuals[0]).resize();
        self.planes.split(geometry, residuals);
        head |= self.planes.head();
        n_words += self.planes.n_words();

        if head == 0 && anchor == F::Code::default() {
            return Some(0);
        }
        if n_words >= block.n_values() * words_in::<F::Code>() {
            return None;
        }
        let mut writer = Writer(out);
        writer.write(head);
        writer.write(anchor);
        self.planes.write(&mut writer);
        if let Some(exceptions) = exceptions {
            exceptions.write(geometry, values, &mut writer);
        }
        Some(n_words)
    }

    fn encode_raw(&mut self, view: &View<F>, block: &Block, out: &mut [Word]) -> usize {
        self.load(view, block);
        let Stages { geometry, quantiser, .. } = self.stages;
        quantiser.snap(&mut self.values[..self.stages.span(block)]);
        let (row_len, value_words) = (block.extents[2], words_in::<F::Code>());
        let mut writer = Writer(out);
        for start in geometry.row_starts(block.extents) {
            let row = writer.take(row_len * value_words).chunks_exact_mut(value_words);
            for (words, value) in zip(row, &self.values[start..]) {
                store(value.bits(), words);
            }
        }
        block.n_values() * value_words
    }
}
