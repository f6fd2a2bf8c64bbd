//! One block from values to words.

use std::iter::zip;

use warpfuse_plan::Block;
use warpfuse_plan::transform::*;

use super::geometry::{Geometry, geometry_of};
use super::{
    list::ListWriter,
    passes::Numbers,
    scale::{Decoding, Scale, Value, middle},
    spectrum::Spectrum,
    stream::{Bytes, Sink},
};
use crate::array::words::{Word, Writer, raw_words, store_raw};
use crate::array::{codec::BlockEncoder, view::View};
use crate::simd::{Aligned, WIDTH, non_zeros, set_bits, vectorised};
use crate::{Code, bits::Bits, float::Float};

/// Encodes blocks on one thread.
pub(super) struct Encoder<T: Value> {
    scale: Scale<T>,
    shape: Transform,
    values: Aligned<[T::Bits; BLOCK_LEN]>,
    /// The same values, with NaN for padding and for the exceptions, which must keep their bits.
    reals: Aligned<[T::Real; BLOCK_LEN]>,
    spectrum: Spectrum,
    list: ListWriter,
    bytes: Bytes,
}

/// What a block holds.
#[derive(Clone, Copy)]
struct Contents<R> {
    /// The least and the greatest value that is not an exception.
    range: Option<[R; 2]>,
    has_exceptions: bool,
}

impl<T: Value> BlockEncoder<T::Bits> for Encoder<T> {
    fn encode(&mut self, view: &View<T::Bits>, block: &Block, out: &mut [Word]) -> usize {
        let geometry = geometry_of(self.shape, block.extents);
        if block.n_values() < BLOCK_LEN {
            self.values.fill(T::Bits::low_bits_of(!<T::Bits as Bits>::Code::ZERO));
        }
        view.load(block, &mut *self.values);
        let (contents, raw_words) =
            (self.classify(block.n_values()), raw_words::<T::Bits>(block.n_values()));
        let n_words = match self.one_value(&geometry, contents) {
            Some(bits) if bits == T::narrow(self.scale.zero()) => Some(0),
            Some(bits) => {
                Writer(out).write(bits.widen());
                Some(size_of::<<T::Bits as Bits>::Code>() / 4)
            }
            None => self.encode_coded(&geometry, contents).map(|words| {
                let len = words.len().min(raw_words);
                out[..len].copy_from_slice(&words[..len]);
                len
            }),
        };
        n_words
            .filter(|&n_words| n_words < raw_words)
            .unwrap_or_else(|| store_raw(&*self.values, geometry.whole_extents(), block, out))
    }
}

impl<T: Value> Encoder<T> {
    pub fn new(scale: Scale<T>, shape: Transform) -> Self {
        let (values, reals, spectrum, bytes) = Default::default();
        Self { scale, shape, values, reals, spectrum, list: ListWriter::new(), bytes }
    }

    /// Fills in `self.reals` from `self.values`, and says what the block holds.
    fn classify(&mut self, n_values: usize) -> Contents<T::Real> {
        vectorised!(_ => {
            let (scale, nan) = (self.scale, T::Real::from_f32(f32::NAN));
            let [low, high] = scale.ordinary();
            for (real, &bits) in zip(&mut *self.reals, &*self.values) {
                let value = T::widen(bits);
                *real = if (low <= value) & (value <= high) { value } else { nan };
            }
            let padding = scale.is_padded.then_some(T::Real::ZERO);
            for exact in scale.fills[..scale.n_fills].iter().copied().chain(padding) {
                self.reals.iter_mut().for_each(|real| *real = if *real == exact { nan } else { *real });
            }
            let (mut least, mut greatest) = ([T::Real::INFINITY; 4 * WIDTH], [-T::Real::INFINITY; 4 * WIDTH]);
            for reals in self.reals.as_chunks::<{ 4 * WIDTH }>().0 {
                for lane in 0..4 * WIDTH {
                    least[lane] = reals[lane].lesser(least[lane]);
                    greatest[lane] = reals[lane].greater(greatest[lane]);
                }
            }
            let n_known: u32 = self.reals.iter().map(|&real| u32::from(real <= high)).sum();
            let least = least.into_iter().fold(T::Real::INFINITY, Float::lesser);
            let greatest = greatest.into_iter().fold(-T::Real::INFINITY, Float::greater);
            let range = (n_known > 0).then_some([least + T::Real::ZERO, greatest + T::Real::ZERO]);
            Contents { range, has_exceptions: (n_known as usize) < n_values }
        })
    }

    /// A value that can stand for all of the block's, if there is one.
    fn one_value(&self, geometry: &Geometry, contents: Contents<T::Real>) -> Option<T::Bits> {
        let Some([least, greatest]) = contents.range else {
            let first = self.values[0];
            return geometry
                .rows()
                .all(|at| self.values[at].iter().all(|&bits| bits == first))
                .then_some(first);
        };
        let extreme = [least, greatest].into_iter().find(|&end| self.scale.is_extreme(end));
        let candidates = [self.scale.zero(), extreme.unwrap_or(middle([least, greatest]))];
        let serves = |&bits: &T::Bits| {
            [least, greatest].iter().all(|&end| self.scale.allows(end, T::widen(bits)))
        };
        candidates.map(T::narrow).into_iter().find(serves).filter(|_| !contents.has_exceptions)
    }

    /// The words of the block as a coded one, or `None` if it must be stored raw.
    fn encode_coded(
        &mut self,
        geometry: &Geometry,
        contents: Contents<T::Real>,
    ) -> Option<&[Word]> {
        let Self { scale, values, reals, spectrum, list, bytes, .. } = self;
        let range = contents.range.unwrap_or([T::Real::ZERO; 2]);
        let (step, offset) =
            spectrum.analyse(scale, geometry, reals, range, contents.has_exceptions)?;
        let head = step | scale.flags(range);

        let value_words = raw_words::<T::Bits>(1);
        let (mut sink, max_bits) = (Sink::new(bytes), 32 * MAX_CODED_WORDS * value_words);
        sink.put(head.into(), HEAD_BITS);
        sink.put_number((offset << 1 ^ offset >> 63) as u64, OFFSET_WIDTH_BITS);
        spectrum.list(geometry, &mut list.integers);
        list.write(&geometry.coefficients, &mut sink, max_bits)?;

        let (results, decoding) = (spectrum.synthesise(geometry), scale.decoding(head, offset));
        let holds = find_corrections(
            scale,
            decoding,
            reals,
            results,
            &geometry.values.positions,
            &mut list.integers,
        );
        list.write(&geometry.values, &mut sink, max_bits).filter(|()| holds)?;

        let is_exception = |at: usize| reals[at].partial_cmp(&reals[at]).is_none();
        let places = || geometry.values.places.iter().map(|&place| usize::from(place));
        let mut masks: Vec<T::Bits> = Vec::new();
        if contents.has_exceptions {
            masks.extend(places().filter(|&at| is_exception(at)).map(|at| values[at]));
            masks.sort_unstable();
            masks.dedup();
        }
        if masks.len() > MAX_MASKS as usize {
            return None;
        }
        for bits in masks {
            let mut integers = zip(places(), &mut list.integers);
            for &len in &geometry.values.group_lens {
                let mut was_masked = false;
                for (at, flip) in integers.by_ref().take(len.into()) {
                    *flip = (was_masked != (values[at] == bits)).into();
                    was_masked = values[at] == bits;
                }
            }
            sink.put(1, 1);
            sink.put_wide(bits.widen().to_u64(), 32 * value_words as u32);
            list.write(&geometry.values, &mut sink, max_bits)?;
        }
        sink.put(0, 1);
        (sink.len <= max_bits).then(|| sink.finish(value_words + 1))
    }
}

/// Puts a correction in `integers` for each value that decodes out of bound or to a fill. Returns
/// whether every corrected value is then allowed.
fn find_corrections<T: Value>(
    scale: &Scale<T>,
    decoding: Decoding<T>,
    reals: &[T::Real; BLOCK_LEN],
    results: &Numbers,
    positions: &[u16],
    integers: &mut [i32; BLOCK_LEN],
) -> bool {
    vectorised!(simd => {
        let (scale, mut all_hold) = (*scale, true);
        let parts = zip(reals.as_chunks::<64>().0, results.as_chunks::<64>().0);
        for (part_idx, (reals, results)) in parts.enumerate() {
            let mut flags = [0u32; 64];
            for i in 0..64 {
                flags[i] = scale.strays(reals[i], T::widen(decoding.value(results[i]))).into();
            }
            for &fill in &scale.fills[..scale.n_fills] {
                for i in 0..64 {
                    let is_known = reals[i] < T::Real::INFINITY;
                    flags[i] |= u32::from(is_known & (T::widen(decoding.value(results[i])) == fill));
                }
            }
            for i in set_bits(non_zeros(simd, &flags)) {
                let (real, value) = (reals[i], decoding.value(results[i]));
                // An extreme is overshot, so that clamping makes it exact.
                let correction = decoding.correction(real - T::widen(value), scale.is_extreme(real));
                all_hold &= scale.allows(real, T::widen(decoding.correct(value, correction)));
                integers[usize::from(positions[64 * part_idx + i])] = correction;
            }
        }
        all_hold
    })
}
