//! The bits of a coded block. They fill each byte from its lowest up.

use warpfuse_plan::transform::MAX_CODED_WORDS;

use crate::array::words::{Fault, Word};

/// Room for the largest block and one more round of a list, since the reader and the writer check
/// their position only after each round. It is a power of two, so that a mask keeps every access
/// inside.
const ROOM: usize = 16 * MAX_CODED_WORDS;

/// The bytes of one block.
pub(super) struct Bytes([u8; ROOM + 8]);

impl Default for Bytes {
    fn default() -> Self {
        Self([0; _])
    }
}

/// Appends bits.
pub(super) struct Sink<'a> {
    bytes: &'a mut Bytes,
    /// The bits so far.
    pub len: usize,
    /// Those of the last byte, which is not yet full.
    held: u64,
}

impl<'a> Sink<'a> {
    pub fn new(bytes: &'a mut Bytes) -> Self {
        Self { bytes, len: 0, held: 0 }
    }

    /// Appends a field of up to 56 bits, which `bits` must fit.
    #[inline(always)]
    pub fn put(&mut self, bits: u64, n_bits: u32) {
        let n_held = (self.len % 8) as u32;
        self.held |= bits << n_held;
        self.bytes.0[self.len / 8 % ROOM..][..8].copy_from_slice(&self.held.to_le_bytes());
        self.held >>= (n_held + n_bits) & 56;
        self.len += n_bits as usize;
    }

    /// Appends 32 fields, four at a time, if they are all short enough for that. Returns whether
    /// they were.
    #[inline(always)]
    pub fn put_all(&mut self, fields: &[u32; 32], lens: &[u32; 32]) -> bool {
        let (mut joined, mut joined_lens) = (*fields, *lens);
        for n in [16, 8] {
            let (fields, lens) = (joined, joined_lens);
            for i in 0..n {
                joined[i] = fields[2 * i] | fields[2 * i + 1].wrapping_shl(lens[2 * i]);
                joined_lens[i] = lens[2 * i] + lens[2 * i + 1];
            }
        }
        let fits = joined_lens[..8].iter().fold(true, |fits, &len| fits & (len < 32));
        if fits {
            for (&bits, &len) in joined[..8].iter().zip(&joined_lens) {
                self.put(bits.into(), len);
            }
        }
        fits
    }

    /// Appends a field of up to 64 bits.
    pub fn put_wide(&mut self, bits: u64, n_bits: u32) {
        self.put(bits & 0xffff_ffff, n_bits.min(32));
        self.put(bits >> 32, n_bits.saturating_sub(32));
    }

    /// Appends `quotient` zeros and a one.
    #[inline(always)]
    pub fn put_unary(&mut self, mut quotient: u32) {
        while quotient >= 56 {
            self.put(0, 56);
            quotient -= 56;
        }
        self.put(1 << quotient, quotient + 1);
    }

    /// Appends a number's width in `width_bits`, and then all its bits but the highest.
    pub fn put_number(&mut self, number: u64, width_bits: u32) {
        let width = u64::BITS - number.leading_zeros();
        self.put(width.into(), width_bits);
        self.put_wide(number & !(!0 << width.saturating_sub(1)), width.saturating_sub(1));
    }

    /// Pads the bits with zeros to a word, or to `min_words`.
    pub fn finish(mut self, min_words: usize) -> &'a [Word] {
        let n_words = self.len.div_ceil(32).max(min_words);
        while self.len < 32 * n_words {
            self.put(0, 32);
        }
        &self.bytes.0.as_chunks().0[..n_words]
    }
}

/// Reads bits that are not trusted. Those past the block's end mean nothing, so a reader must
/// [`check`](Self::check) that it has not taken any.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    bytes: &'a Bytes,
    /// The bits that have been taken.
    pub at: usize,
    len: usize,
}

impl<'a> Source<'a> {
    /// There must be no more words than a coded block can have.
    pub fn new(words: &[Word], bytes: &'a mut Bytes) -> Self {
        bytes.0[..size_of_val(words)].copy_from_slice(words.as_flattened());
        Self { bytes, at: 0, len: 32 * words.len() }
    }

    /// At least the next 56 bits.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let bytes = self.bytes.0[self.at / 8 % ROOM..].first_chunk().expect("there are eight more");
        u64::from_le_bytes(*bytes) >> (self.at % 8)
    }

    /// Takes a field of up to 32 bits.
    #[inline(always)]
    pub fn take(&mut self, n_bits: u32) -> u32 {
        let bits = self.peek() & !(!0 << n_bits);
        self.at += n_bits as usize;
        bits as u32
    }

    /// Takes a field of up to 64 bits.
    pub fn take_wide(&mut self, n_bits: u32) -> u64 {
        u64::from(self.take(n_bits.min(32))) | u64::from(self.take(n_bits.saturating_sub(32))) << 32
    }

    /// The inverse of [`Sink::put_number`].
    pub fn take_number(&mut self, width_bits: u32) -> u64 {
        match self.take(width_bits) {
            0 => 0,
            width => 1 << (width - 1) | self.take_wide(width - 1),
        }
    }

    /// Fails if bits past the end have been taken.
    #[inline(always)]
    pub fn check(&self, part: &'static str) -> Result<(), Fault> {
        if self.at <= self.len { Ok(()) } else { Err(Fault::EndsIn(part)) }
    }
}
