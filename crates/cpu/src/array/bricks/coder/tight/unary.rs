//! Quotients in unary: that many zeros and a one, from each word's highest bit down.

use std::iter::zip;

use super::modes::{ALL_GROUPS, GROUP_LEN, Modes};
use crate::{
    array::{
        bricks::geometry::{LANES, MAX_LEN, Matrix, Row, set_bits},
        words::{Fault, Word, Writer},
    },
    simd::{Aligned, vectorised},
};

/// The most words that a brick's codes fill, and a block's.
const BRICK_WORDS: usize = 3;
pub(super) const MAX_WORDS: usize = BRICK_WORDS * LANES;
const MAX_QUOTIENT: u32 = 31;

/// The codes of each brick, before they are put end to end.
#[derive(Default)]
pub(super) struct Unary {
    words: [Row; BRICK_WORDS],
    n_bits: Row,
}

impl Unary {
    /// Returns the words that [`Unary::write`] writes.
    pub fn code(&mut self, modes: &Modes, quotients: &Matrix) -> usize {
        vectorised!(_ => {
            let (mut words, mut n_bits) = ([[0; LANES]; BRICK_WORDS], [0u32; LANES]);
            for (slot_idx, row) in quotients.iter().enumerate() {
                for brick_idx in 0..LANES {
                    // A slot that is not coded has the quotient 0.
                    let is_coded = modes.groups[brick_idx] >> (slot_idx / GROUP_LEN) & 1;
                    let at = n_bits[brick_idx] + row[brick_idx];
                    for (word_at, words) in zip([0, 32, 64], &mut words) {
                        words[brick_idx] |= (is_coded << 31).unbounded_shr(at.wrapping_sub(word_at));
                    }
                    n_bits[brick_idx] = at + is_coded;
                }
            }
            *self = Self { words, n_bits };
            self.n_words()
        })
    }

    pub fn write(&self, writer: &mut Writer) {
        let mut stream = [[0; 4]; MAX_WORDS + BRICK_WORDS + 1];
        vectorised!(_ => {
            // The word that is being filled, and how many bits came before the brick.
            let (mut open, mut at) = (0, 0);
            for brick_idx in 0..LANES {
                let mut words = [open, 0, 0, 0];
                for (i, row) in self.words.iter().enumerate() {
                    let shifted = u64::from(row[brick_idx]) << 32 >> (at % 32);
                    words[i] |= (shifted >> 32) as u32;
                    words[i + 1] = shifted as u32;
                }
                for (to, word) in zip(&mut stream[at / 32..][..words.len()], words) {
                    *to = word.to_le_bytes();
                }
                at += self.n_bits[brick_idx] as usize;
                open = u32::from_le_bytes(stream[at / 32]);
            }
        });
        writer.take(self.n_words()).copy_from_slice(&stream[..self.n_words()]);
    }

    #[inline(always)]
    fn n_words(&self) -> usize {
        self.n_bits.iter().sum::<u32>().div_ceil(32) as usize
    }
}

/// For each byte, how many bits lead up to and include each of its ones.
static ENDS_IN_BYTE: [[u16; 8]; 256] = {
    let (mut table, mut i) = ([[0; 8]; 256], 0);
    while i < 256 * 8 {
        let (byte, bit) = (i / 8, i % 8);
        if byte << bit & 0x80 != 0 {
            table[byte][(byte >> (8 - bit)).count_ones() as usize] = bit as u16 + 1;
        }
        i += 1;
    }
    table
};

/// The quotients that were read, and the room to read them in.
pub(super) struct Quotients {
    bricks: Aligned<[[u16; LANES]; LANES]>,
    /// 0, and then the bit at which each code ends.
    ends: [u16; 1 + MAX_LEN + 8],
}

impl Quotients {
    pub fn new() -> Self {
        Self { bricks: Aligned([[0; _]; _]), ends: [0; _] }
    }

    #[inline(always)]
    pub fn of(&self, brick_idx: usize) -> &[u16; LANES] {
        &self.bricks[brick_idx]
    }

    /// Reads at most [`MAX_WORDS`], and returns the bits that any quotient has.
    pub fn read(&mut self, modes: &Modes, words: &[Word]) -> Result<u32, Fault> {
        vectorised!(_ => {
            let n_groups: u32 = modes.groups.iter().map(|groups| groups.count_ones()).sum();
            let n_ones: u32 = words.iter().map(|&word| u32::from_le_bytes(word).count_ones()).sum();
            if n_ones != n_groups * GROUP_LEN as u32 {
                return Err(Fault::Unary("the wrong number of ones"));
            }
            find_ends(words, &mut self.ends[1..]);

            let (mut ends, mut longest) = (&self.ends[..], 0);
            for (brick, groups) in zip(&mut *self.bricks, modes.groups) {
                let start = ends[0];
                if groups == ALL_GROUPS {
                    *brick = take_quotients(&mut ends);
                } else {
                    *brick = [0; _];
                    for group_idx in set_bits(groups) {
                        brick.as_chunks_mut::<GROUP_LEN>().0[group_idx] = take_quotients(&mut ends);
                    }
                }
                longest = longest.max(ends[0] - start);
            }
            let used_bits = self.bricks.as_flattened().iter().fold(0, |bits, q| bits | q).into();
            if used_bits > MAX_QUOTIENT {
                Err(Fault::Unary("a quotient over 31"))
            } else if usize::from(longest) > 32 * BRICK_WORDS {
                Err(Fault::Unary("a brick of over 96 bits"))
            } else {
                Ok(used_bits)
            }
        })
    }
}

/// Writes the bit at which each code ends, and after them up to eight numbers with no meaning.
#[inline(always)]
fn find_ends(words: &[Word], ends: &mut [u16]) {
    let (mut n_ends, mut n_bits) = (0, 0);
    for word in words {
        for &byte in word.iter().rev() {
            let mut in_byte = ENDS_IN_BYTE[usize::from(byte)];
            in_byte.iter_mut().for_each(|end| *end = end.wrapping_add(n_bits));
            ends[n_ends..][..8].copy_from_slice(&in_byte);
            n_ends += byte.count_ones() as usize;
            n_bits += 8;
        }
    }
}

/// The quotients of the N codes that follow the one which ends at `ends[0]`.
#[inline(always)]
fn take_quotients<const N: usize>(ends: &mut &[u16]) -> [u16; N] {
    let (mut quotients, these) = ([0; N], &ends[..=N]);
    for (i, quotient) in quotients.iter_mut().enumerate() {
        *quotient = these[i + 1].wrapping_sub(these[i]).wrapping_sub(1);
    }
    *ends = &ends[N..];
    quotients
}
