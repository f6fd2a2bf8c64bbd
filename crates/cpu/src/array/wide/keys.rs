//! A value's *key* is the byte that says most about its size. Its high bits are entropy coded, and
//! its low bits are stored as they are, as is the *rest* of a 16-bit value.

use std::iter::zip;

use warpfuse_plan::wide::{BLOCK_BYTES, Keys, N_STREAMS, VECTOR_BYTES};

use crate::{Code, bits::Bits, simd::vectorised};

/// The *steps* in a block. A step has one vector of values for each stream.
pub(super) const N_STEPS: usize = BLOCK_BYTES / (N_STREAMS * VECTOR_BYTES);

/// The bytes that the rests take in a block.
pub(super) const fn rests_len<B>() -> usize {
    if size_of::<B>() == 2 { BLOCK_BYTES / 2 } else { 0 }
}

/// A value's key and its rest. A byte is its own rest.
#[inline(always)]
pub(super) fn split<B: Bits>(kind: Keys, value: B) -> [u8; 2] {
    let bits = value.widen().to_u64() as u16;
    match kind {
        Keys::Exponents(_) if size_of::<B>() == 2 => bits.rotate_left(1).to_be_bytes(),
        Keys::Exponents(_) => [(bits as u8).rotate_left(1); 2],
        Keys::Bytes(flip) => [bits as u8 ^ flip; 2],
    }
}

/// Writes each value's key, and its rest if it has more bits.
pub(super) fn split_all<B: Bits>(kind: Keys, values: &[B], keys: &mut [u8], rests: &mut [u8]) {
    vectorised!(_ => {
        zip(keys, values).for_each(|(key, &value)| *key = split(kind, value)[0]);
        zip(rests, values).for_each(|(rest, &value)| *rest = split(kind, value)[1]);
    });
}

/// The inverse of [`split_all`].
pub(super) fn join_all<B: Bits>(kind: Keys, keys: &[u8], rests: &[u8], values: &mut [B]) {
    let of = |bits: u16| B::low_bits_of(Code::truncate(bits.into()));
    let pairs = zip(values, keys);
    vectorised!(_ => match kind {
        Keys::Exponents(_) if size_of::<B>() == 2 => for ((value, &key), &rest) in zip(pairs, rests) {
            *value = of((u16::from(key) << 8 | u16::from(rest)).rotate_right(1));
        },
        Keys::Exponents(_) => pairs.for_each(|(value, key)| *value = of(key.rotate_right(1).into())),
        Keys::Bytes(flip) => pairs.for_each(|(value, key)| *value = of((key ^ flip).into())),
    });
}

/// Where one step's keys lie in one field. The low bits of the keys are split into *fields* of 4, 2
/// and 1 bits, as many of those as add up to their number. Each byte of a field packs the bits of
/// the keys at the same place in several steps.
#[derive(Clone, Copy)]
struct Row {
    /// Where one step's bytes are, among those of the fields.
    at: usize,
    /// The field's lowest bit in each key, and this step's lowest bit in each byte.
    in_key: u32,
    in_byte: u32,
    mask: u8,
}

/// The row of each field for each step's keys.
fn rows(n_low: u32, n_keys: usize) -> impl Iterator<Item = (usize, Row)> {
    let step_len = n_keys / N_STEPS;
    let widths = [4, 2, 1].into_iter().filter(move |width| n_low & width != 0);
    widths.flat_map(move |width: u32| {
        let (n_joined, n_before) = (8 / width as usize, (n_low & !(2 * width - 1)) as usize);
        (0..N_STEPS).map(move |step| {
            let at = n_before * n_keys / 8 + step / n_joined * step_len;
            let in_byte = width * (step % n_joined) as u32;
            (
                step * step_len,
                Row { at, in_key: n_low & (width - 1), in_byte, mask: (1 << width) - 1 },
            )
        })
    })
}

/// Writes the `n_low` bits of each key.
pub(super) fn write_fields(n_low: u32, keys: &[u8], fields: &mut [u8]) {
    fields.fill(0);
    for (first, Row { at, in_key, in_byte, mask }) in rows(n_low, keys.len()) {
        let keys = &keys[first..][..keys.len() / N_STEPS];
        vectorised!(_ => zip(&mut fields[at..], keys).for_each(|(byte, key)| {
            *byte |= (key >> in_key & mask) << in_byte;
        }));
    }
}

/// Adds those bits to the keys.
pub(super) fn read_fields(n_low: u32, fields: &[u8], keys: &mut [u8]) {
    let step_len = keys.len() / N_STEPS;
    for (first, Row { at, in_key, in_byte, mask }) in rows(n_low, keys.len()) {
        vectorised!(_ => zip(&mut keys[first..][..step_len], &fields[at..]).for_each(|(key, byte)| {
            *key |= (byte >> in_byte & mask) << in_key;
        }));
    }
}
