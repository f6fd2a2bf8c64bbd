//! One block from values to words.

use std::{iter::zip, mem};

use warpfuse_plan::{Block, block::HEAD_OUTER};

use crate::{
    Code,
    coder::Planes,
    exceptions::Exceptions,
    float::Float,
    geometry::{Buffer, Geometry},
    predictor::Predictor,
    quantiser::Quantiser,
    view::View,
    words::{Word, Writer, store, words_in},
};

/// The stages of a frame, which are the same for all its blocks.
pub(crate) struct Stages<F: Float> {
    pub geometry: Geometry,
    pub quantiser: Quantiser<F>,
    pub predictor: Predictor<F::Code>,
}

/// Encodes blocks on one thread.
pub(crate) struct Encoder<'a, F: Float> {
    stages: &'a Stages<F>,
    values: Buffer<F>,
    codes: Buffer<F::Code>,
    flags: Buffer<u32>,
    planes: Planes,
}

impl<'a, F: Float> Encoder<'a, F> {
    pub fn new(stages: &'a Stages<F>) -> Self {
        let (values, codes, flags) = Default::default();
        Self { stages, values, codes, flags, planes: Planes::new() }
    }

    /// Writes a block at the start of `out`, and returns its size. There must be room for it raw,
    /// and for [`Writer::SLACK`].
    pub fn encode(&mut self, view: &View<F>, block: &Block, out: &mut [Word]) -> usize {
        let Stages { geometry, quantiser, predictor } = self.stages;
        let len = geometry.len();
        let values = &mut self.values[..len];
        // Padding is +0.0, which has code 0 and is never an exception.
        geometry.clear_padding(values, block.extents);
        view.load(block, values);

        let found = quantiser.quantise(values, &mut self.codes[..len], &mut self.flags[..len]);
        if found.has_unsound {
            return self.encode_raw(block, out);
        }
        let mut head = if found.has_outer { HEAD_OUTER } else { 0 };
        let mut n_words = 1 + words_in::<F::Code>();
        let mut exceptions = None;
        if found.has_exceptions {
            let exceptions = exceptions.insert(Exceptions::find(geometry, values, &self.flags));
            exceptions.lend_codes(geometry, block.extents, &self.flags, &mut self.codes);
            head |= exceptions.head();
            n_words += exceptions.n_words::<F::Code>();
        }

        let residuals = &mut self.codes[..len];
        predictor.forward(geometry, residuals);
        geometry.clear_padding(residuals, block.extents);
        let anchor = mem::take(&mut residuals[0]);
        self.planes.split(geometry, residuals);
        head |= self.planes.head();
        n_words += self.planes.n_words();

        if head == 0 && anchor == F::Code::ZERO {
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
        quantiser.snap(&mut self.values[..geometry.len()]);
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
