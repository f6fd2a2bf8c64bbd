//! The fields of a coded block, and their bits.

use super::{
    super::{require, word},
    list::{List, Sink, Source, unzigzag, zigzag},
};

#[derive(Clone, Default)]
pub struct Coded {
    pub number_of_t: usize,
    pub floor: bool,
    pub clamp: bool,
    pub fine: bool,
    pub offset: i64,
    pub coefficients: List,
    pub corrections: List,
    /// Each one's value and flips.
    pub masks: Vec<(u64, List)>,
}

impl Coded {
    /// The block, with its padding, where a code has `w` words.
    pub fn write(&self, w: usize) -> Vec<u8> {
        let mut bits = Sink::default();
        bits.field(3, self.number_of_t as u64);
        bits.0.extend([self.floor, self.clamp, self.fine]);
        bits.number(6, zigzag(self.offset.into()));
        self.coefficients.write(512, &mut bits);
        self.corrections.write(128, &mut bits);
        for (value, flips) in &self.masks {
            bits.0.push(true);
            bits.field(32 * w as u32, *value);
            flips.write(128, &mut bits);
        }
        bits.0.push(false);
        let mut words = Vec::from_iter(bits.0.chunks(32).map(|bits| word(bits.iter().copied())));
        words.resize(words.len().max(w + 1), 0);
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    pub fn read(bytes: &[u8], w: usize) -> Option<Self> {
        let bits = &mut Source { bytes, at: 0 };
        let number_of_t = bits.field(3)? as usize;
        let (floor, clamp, fine) = (bits.bit()?, bits.bit()?, bits.bit()?);
        let offset = i128::from(bits.number(6)?);
        require(offset >> (32 * w) == 0)?;
        let (coefficients, corrections) = (List::read(512, bits)?, List::read(128, bits)?);
        let mut masks = Vec::new();
        while bits.bit()? {
            masks.push((bits.field(32 * w as u32)?, List::read(128, bits)?));
        }
        require(bits.at.div_ceil(32).max(w + 1) == bytes.len() / 4)?;
        let offset = unzigzag(offset);
        Some(Self { number_of_t, floor, clamp, fine, offset, coefficients, corrections, masks })
    }
}
