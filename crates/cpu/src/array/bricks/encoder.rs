//! One block from values to words.

mod lossless;

use warpfuse_plan::{
    Block,
    block::{HEAD_FORM, HEAD_GAP, HEAD_OUTER},
};

use super::{
    coder::{Coded, Coder},
    exceptions::Exceptions,
    flags::Flags,
    geometry::{Buffer, Codes, LANES},
    grid::{CodeOf, Grid},
    lending::lend_codes,
    predictor::Reach,
    quantiser::Findings,
    stages::Stages,
};
use crate::{
    Code,
    array::{
        codec::BlockEncoder,
        view::View,
        words::{Word, Writer, raw_words, store_raw, words_in},
    },
    simd::{Lane, vectorised},
};

/// Encodes blocks on one thread.
pub(crate) struct Encoder<'a, G: Grid> {
    stages: &'a Stages<G>,
    values: Buffer<G::Bits>,
    codes: Codes,
    /// A lossless block's codes before prediction, in case it is packed.
    unpacked: Codes,
    flags: Flags,
    coder: Coder,
    /// What the latest block held. The next is likely to be like it.
    found: Findings,
}

/// A block that has been predicted and coded, but not written.
struct Draft<C> {
    head: u32,
    anchor: C,
    form: u32,
    gap: C,
    coded: Coded,
    /// Its size, with its exceptions. It is 0 for an empty block.
    n_words: usize,
}

impl<G: Grid> BlockEncoder<G::Bits> for Encoder<'_, G> {
    fn encode(&mut self, view: &View<G::Bits>, block: &Block, out: &mut [Word]) -> usize {
        let coded = if self.quantise_plain(view, block) || self.quantise(view, block) {
            self.encode_codes::<u32>(view, block, out)
        } else {
            self.encode_codes::<CodeOf<G>>(view, block, out)
        };
        coded.unwrap_or_else(|| self.encode_raw(view, block, out))
    }
}

impl<'a, G: Grid> Encoder<'a, G> {
    pub fn new(stages: &'a Stages<G>) -> Self {
        let (values, codes, unpacked, found) = Default::default();
        Self {
            stages,
            values,
            codes,
            unpacked,
            flags: Flags::new(),
            coder: Coder::new(stages.packing),
            found,
        }
    }

    /// Tries to make narrow codes straight from the buffer, which pays if its rows are long.
    fn quantise_plain(&mut self, view: &View<G::Bits>, block: &Block) -> bool {
        let Stages { quantiser, predictor, .. } = *self.stages;
        let has_long_rows = view.map.has_plain_rows() && block.extents[2] >= LANES;
        let may_narrow = self.stages.can_narrow() && !predictor.is_external();
        if !has_long_rows || !may_narrow || !quantiser.may_be_plain(self.found) {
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

    /// Copies the block into `self.values`. Padding is filled with the block's first value, so that
    /// it adds nothing to what the quantiser finds.
    fn load(&mut self, view: &View<G::Bits>, block: &Block) {
        let values = &mut self.values[..self.stages.span(block)];
        if block.n_values() < values.len() {
            view.load(&Block { extents: [1; 3], ..*block }, values);
            values.fill(values[0]);
        }
        view.load(block, values);
    }

    /// Predicts, codes and writes the block's codes. Returns its size, or `None` if it must be
    /// stored raw.
    fn encode_codes<C: Lane>(
        &mut self,
        view: &View<G::Bits>,
        block: &Block,
        out: &mut [Word],
    ) -> Option<usize> {
        if self.found.has_unsound {
            return None;
        }
        let Stages { geometry, predictor, .. } = self.stages;
        let has_exceptions = self.found.has_exceptions
            || predictor.is_lossless() && self.flag_marker::<C>(view, block);
        let span = self.stages.span(block);
        let (values, codes) = (&self.values[..span], self.codes.of::<C>());
        let mut exceptions = None;
        if has_exceptions {
            let exceptions = exceptions.insert(Exceptions::find(geometry, values, &mut self.flags));
            let first = exceptions.first_other(geometry, block.extents);
            let last_resort = first.map_or(C::ZERO, |at| codes[at]);
            lend_codes(geometry, block.extents, &self.flags.words, last_resort, codes);
        } else if !predictor.is_external() && vectorised!(_ => is_zero(&codes[..span])) {
            return Some(0);
        }

        let n_words = if predictor.is_lossless() {
            self.encode_lossless::<C>(block, exceptions.as_ref(), out)
        } else {
            if exceptions.is_none() && G::IS_POINTWISE {
                // The choice of an origin samples every brick.
                codes[span..geometry.len()].fill(C::ZERO);
            }
            let is_full = exceptions.is_some() || G::IS_POINTWISE;
            let n_given = if is_full { geometry.len() } else { span };
            let reach = Reach { span, n_given, counted: geometry.all_bricks() };
            self.encode_unpacked::<C>(block, exceptions.as_ref(), reach, out)
        };
        (n_words < raw_words::<G::Bits>(block.n_values())).then_some(n_words)
    }

    /// Returns the block's size, and writes it if that is less than a raw block's.
    fn encode_unpacked<C: Lane>(
        &mut self,
        block: &Block,
        exceptions: Option<&Exceptions>,
        reach: Reach,
        out: &mut [Word],
    ) -> usize {
        let geometry = &self.stages.geometry;
        let (head, n_words) =
            exceptions.map_or((0, 0), |it| (it.head(), it.n_words::<CodeOf<G>>()));
        let head = head | if self.found.has_outer { HEAD_OUTER } else { 0 };
        let clear_padding = |residuals: &mut [C]| geometry.clear_padding(residuals, block.extents);
        let draft = self.draft((head, n_words), reach, clear_padding);
        if (1..raw_words::<G::Bits>(block.n_values())).contains(&draft.n_words) {
            let mut writer = self.write(&draft, out);
            exceptions.inspect(|it| it.write(geometry, &*self.values, &mut writer));
        }
        draft.n_words
    }

    /// Predicts and codes a block without writing it. `head` and `n_words` are the head bits and
    /// the size of its exceptions. `clear_unused` zeroes the residuals that are not stored.
    fn draft<C: Lane>(
        &mut self,
        (head, n_words): (u32, usize),
        reach @ Reach { span, n_given, .. }: Reach,
        clear_unused: impl FnOnce(&mut [C]),
    ) -> Draft<C> {
        let Stages { geometry, quantiser, predictor, forms, .. } = self.stages;
        let codes = self.codes.of::<C>();
        let gap = quantiser.close_gap(&mut codes[..n_given]);
        let form = if predictor.is_lossless() { forms.take(&mut codes[..span]) } else { 0 };
        let (predictor_head, anchor) = predictor.forward(geometry, reach, codes);
        clear_unused(&mut codes[..span]);
        let coded = self.coder.code(geometry, &codes[..span]);

        let (has_form, has_gap) = (u32::from(form != 0), u32::from(gap != C::ZERO));
        let head = head | coded.head | (has_form * HEAD_FORM) | (has_gap * HEAD_GAP);
        let n_before = 1 + has_form as usize + (1 + has_gap as usize) * words_in::<CodeOf<G>>();
        let n_words = match head == 0 && anchor == C::ZERO {
            true => 0,
            false => n_before + coded.n_words + n_words,
        };
        Draft { head: head | predictor_head, anchor, form, gap, coded, n_words }
    }

    /// Writes all of the latest draft but its exceptions.
    fn write<'o, C: Lane>(&mut self, draft: &Draft<C>, out: &'o mut [Word]) -> Writer<'o> {
        let mut writer = Writer(out);
        writer.write(draft.head);
        writer.write(draft.anchor.resize::<CodeOf<G>>());
        if draft.form != 0 {
            writer.write(draft.form);
        }
        if draft.gap != C::ZERO {
            writer.write(draft.gap.resize::<CodeOf<G>>());
        }
        self.coder.write(&self.stages.geometry, draft.coded, &mut writer);
        writer
    }

    fn encode_raw(&mut self, view: &View<G::Bits>, block: &Block, out: &mut [Word]) -> usize {
        self.load(view, block);
        let Stages { geometry, quantiser, .. } = self.stages;
        quantiser.snap(&mut self.values[..self.stages.span(block)], &mut *self.flags.words);
        store_raw(&*self.values, geometry.extents, block, out)
    }
}

/// Whether all the codes are zero. Their number must be a multiple of 16. Most blocks fail within
/// their first few.
#[inline(always)]
fn is_zero<C: Code>(codes: &[C]) -> bool {
    codes.as_chunks::<16>().0.iter().all(|codes| *codes == [C::ZERO; 16])
}
