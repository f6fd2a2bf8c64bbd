//! One block from values to words.

use std::{iter::zip, mem};

use warpfuse_plan::{Block, block::HEAD_OUTER};

use crate::{
    coder::Planes,
    exceptions::Exceptions,
    flags::Flags,
    float::Float,
    geometry::{Buffer, Codes},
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
        let quantiser = &self.stages.quantiser;
        let values = &mut self.values[..self.stages.span(block)];
        if block.n_values() < values.len() {
            // Padding is +0.0, which has code 0 and is never an exception.
            values.fill(F::ZERO);
        }
        view.load(block, values);

        let flags = &mut *self.flags.words;
        if self.stages.can_narrow()
            && let Some(found) =
                quantiser.quantise_narrow(values, self.codes.of(), flags, self.found)
        {
            self.found = found;
            self.encode_codes::<u32>(block, out)
        } else {
            self.found = quantiser.quantise(values, self.codes.of::<F::Code>(), flags);
            self.encode_codes::<F::Code>(block, out)
        }
    }

    fn encode_codes<C: Lane>(&mut self, block: &Block, out: &mut [Word]) -> usize {
        if self.found.has_unsound {
            return self.encode_raw(block, out);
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
            return 0;
        }
        if n_words >= block.n_values() * words_in::<F::Code>() {
            return self.encode_raw(block, out);
        }
        let mut writer = Writer(out);
        writer.write(head);
        writer.write(anchor);
        self.planes.write(&mut writer);
        if let Some(exceptions) = exceptions {
            exceptions.write(geometry, values, &mut writer);
        }
        n_words
    }

    fn encode_raw(&mut self, block: &Block, out: &mut [Word]) -> usize {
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
