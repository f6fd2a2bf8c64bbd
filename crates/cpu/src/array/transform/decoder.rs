//! One block from untrusted words to values.

use std::iter::zip;

use warpfuse_plan::Block;
use warpfuse_plan::transform::{
    BLOCK_LEN, HEAD_BITS, MAX_CODED_WORDS, OFFSET_WIDTH_BITS, Transform,
};

use super::geometry::{Geometry, geometry_of};
use super::{
    list::read_list,
    passes::{self, Numbers},
    scale::{Scale, Value},
    stream::{Bytes, Source},
};
use crate::array::codec::BlockDecoder;
use crate::array::words::{Fault, Reader, Word, load_raw, raw_words};
use crate::{
    Code,
    bits::Bits,
    simd::{Aligned, vectorised},
};

/// Decodes blocks on one thread.
pub(super) struct Decoder<T: Value> {
    scale: Scale<T>,
    shape: Transform,
    bytes: Bytes,
    coefficients: Numbers,
    results: Numbers,
    values: Aligned<[T::Bits; BLOCK_LEN]>,
}

impl<T: Value> BlockDecoder<T::Bits> for Decoder<T> {
    fn decode(
        &mut self,
        block: &Block,
        words: &[Word],
        n_words: usize,
    ) -> Result<&[T::Bits], Fault> {
        let (raw_words, value_words) =
            (raw_words::<T::Bits>(block.n_values()), raw_words::<T::Bits>(1));
        let (words, geometry) = (&words[..n_words], geometry_of(self.shape, block.extents));
        if n_words > raw_words {
            return Err(Fault::TooLarge { n_words, raw_words });
        } else if n_words == raw_words {
            load_raw(words, geometry.whole_extents(), block, &mut *self.values);
        } else if n_words == 0 {
            self.values.fill(T::narrow(self.scale.zero()));
        } else if n_words <= value_words {
            self.values.fill(T::Bits::low_bits_of(Reader::new(words, n_words).read("value")?));
        } else if n_words <= MAX_CODED_WORDS * value_words {
            let n_bits = self.decode_coded(&geometry, words)?;
            if let n_words @ 1.. = n_words - n_bits.div_ceil(32).max(value_words + 1) {
                return Err(Fault::Leftover { n_words });
            }
        } else {
            return Err(Fault::Excess("coded words"));
        }
        Ok(&*self.values)
    }
}

impl<T: Value> Decoder<T> {
    pub fn new(scale: Scale<T>, shape: Transform) -> Self {
        let (bytes, coefficients, results, values) = Default::default();
        Self { scale, shape, bytes, coefficients, results, values }
    }

    /// Returns how many of the bits it took.
    fn decode_coded(&mut self, geometry: &Geometry, words: &[Word]) -> Result<usize, Fault> {
        let Self { scale, bytes, coefficients, results, values, .. } = self;
        let (source, value_bits) =
            (&mut Source::new(words, bytes), 32 * raw_words::<T::Bits>(1) as u32);
        let (head, offset) = (source.take(HEAD_BITS), source.take_number(OFFSET_WIDTH_BITS));
        if offset.unbounded_shr(value_bits) != 0 {
            return Err(Fault::Excess("bits in its offset"));
        }
        let decoding = scale.decoding(head, (offset >> 1 ^ (offset & 1).wrapping_neg()) as i64);

        coefficients.fill(0.0);
        let order = &geometry.coefficients;
        vectorised!(_ => read_list(source, order, |at, integer| coefficients[at] = integer as f32))?;
        passes::inverse(geometry, coefficients, results);
        let order = &geometry.values;
        vectorised!(_ => {
            let own = decoding;
            zip(&mut **values, &**results).for_each(|(value, &result)| *value = own.value(result));
            read_list(source, order, #[inline(always)] |at, correction| {
                if correction != 0 {
                    values[at] = own.correct(values[at], correction);
                }
            })
        })?;

        while source.take(1) == 1 {
            let bits = T::Bits::low_bits_of(Code::truncate(source.take_wide(value_bits)));
            let mut flips = [false; BLOCK_LEN];
            read_list(source, order, |at, integer| flips[at] = integer != 0)?;
            let mut places = order.places.iter().map(|&place| usize::from(place));
            for &len in &order.group_lens {
                let mut is_masked = false;
                for at in places.by_ref().take(len.into()) {
                    is_masked ^= flips[at];
                    values[at] = if is_masked { bits } else { values[at] };
                }
            }
        }
        source.check("masks").map(|()| source.at)
    }
}
