//! What the encoder does only for a lossless spec.

use warpfuse_plan::Block;

use super::Encoder;
use crate::{
    array::{
        bricks::{
            exceptions::Exceptions, geometry::MAX_LEN, grid::Grid, holes::Holes, marker,
            predictor::Reach, stages::Stages,
        },
        view::View,
        words::{Word, raw_words},
    },
    code::mask_if,
    simd::{Lane, vectorised},
};

impl<G: Grid> Encoder<'_, G> {
    /// Flags each occurrence of a lossless block's marker as an exception, and returns whether it
    /// has a marker.
    pub(super) fn flag_marker<C: Lane>(&mut self, view: &View<G::Bits>, block: &Block) -> bool {
        let codes = &self.codes.of::<C>()[..self.stages.span(block)];
        let found =
            self.stages.forms.mantissa_bits().and_then(|n_bits| marker::find(codes, n_bits));
        let Some(marker) = found else { return false };
        self.flags
            .words
            .iter_mut()
            .zip(codes)
            .for_each(|(flag, &code)| *flag = (code == marker).into());
        self.load(view, block);
        true
    }

    /// Returns the block's size, and writes it if that is less than a raw block's.
    ///
    /// The block may be packed, which leaves out its holes. Those are its zeros, or its exceptions
    /// if they all have one value. A [thorough](crate::array::bricks::coder::Coder::is_thorough)
    /// coder may try the block both packed and unpacked.
    pub(super) fn encode_lossless<C: Lane>(
        &mut self,
        block: &Block,
        exceptions: Option<&Exceptions>,
        out: &mut [Word],
    ) -> usize {
        let Stages { geometry, forms, .. } = self.stages;
        let (codes, is_thorough) =
            (&mut self.codes.of::<C>()[..geometry.len()], self.coder.is_thorough());
        // Fill the padding with the first code, so that it changes neither the form nor the range.
        if block.extents != geometry.extents {
            let first = codes[0];
            codes.iter_mut().for_each(|code| *code ^= first);
            geometry.clear_padding(codes, block.extents);
            codes.iter_mut().for_each(|code| *code ^= first);
        }
        let holes = match exceptions {
            None => Holes::of_zeros(
                geometry,
                block.extents,
                (codes, forms.has_magnitudes),
                &mut self.flags,
            ),
            Some(exceptions) => {
                let value = exceptions.shared(geometry, &*self.values).filter(|_| is_thorough);
                value.map(|value| Holes::new(geometry, block.extents, exceptions.mask.slots, value))
            }
        };
        let reach = Reach::lossless(geometry, &geometry.slots_inside(block.extents));
        let Some(holes) = holes else {
            return self.encode_unpacked::<C>(block, exceptions, reach, out);
        };

        let are_costly = exceptions.is_none() && holes.are_costly(geometry, forms.precision(codes));
        self.unpacked.of::<C>()[..codes.len()].copy_from_slice(codes);
        let raw_words = raw_words::<G::Bits>(block.n_values());
        let mut n_words = raw_words;
        if is_thorough || !are_costly {
            n_words = self.encode_unpacked::<C>(block, exceptions, reach, out);
        }
        if are_costly || is_thorough && holes.may_pay(geometry, n_words) {
            n_words =
                self.encode_packed::<C>(&holes, n_words.min(raw_words), out).unwrap_or(n_words);
        }
        n_words
    }

    /// Writes the block packed, if it then has fewer words than `to_beat`.
    fn encode_packed<C: Lane>(
        &mut self,
        holes: &Holes<G::Bits>,
        to_beat: usize,
        out: &mut [Word],
    ) -> Option<usize> {
        let geometry = &self.stages.geometry;
        let filled = holes.pack::<C>(geometry, self.unpacked.of(), self.codes.of());
        self.flags.set_masks(geometry, &filled);
        let is_filled: [u32; MAX_LEN] = *self.flags.words;
        let draft = self.draft(
            (holes.head(), holes.n_words()),
            Reach::lossless(geometry, &filled),
            |residuals: &mut [C]| {
                let pairs = residuals.iter_mut().zip(&is_filled);
                vectorised!(_ => pairs.for_each(|(it, &flag)| *it &= mask_if::<C>(flag != 0)));
            },
        );
        (draft.n_words < to_beat).then(|| {
            holes.write(&mut self.write(&draft, out));
            draft.n_words
        })
    }
}
