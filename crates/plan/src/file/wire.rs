//! The fields that a directory is made of. Numbers are LEB128, so small files stay small.

use super::{Result, check_limit, damaged};

/// Entries and attributes take far more memory than their bytes, so their number is limited.
const MAX_RECORDS: u64 = 1 << 20;

/// Appends fields.
#[derive(Default)]
pub(super) struct Encoder(pub(super) Vec<u8>);

impl Encoder {
    pub(super) fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub(super) fn size(&mut self, size: usize) {
        self.number(size as u64);
    }

    pub(super) fn fixed(&mut self, bits: u64) {
        self.0.extend(bits.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.size(bytes.len());
        self.0.extend(bytes);
    }
}

/// Takes fields off the front of a directory.
pub(super) struct Decoder<'a> {
    rest: &'a [u8],
    n_records: u64,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, n_records: 0 }
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| damaged!("its directory ends inside a field"))
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        self.take(1).map(|field| field[0])
    }

    pub(super) fn number(&mut self) -> Result<u64> {
        let mut number = 0u128;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u128::from(byte & 0x7f) << shift;
            if let (..0x80, Ok(number)) = (byte, number.try_into()) {
                return Ok(number);
            }
        }
        Err(damaged!("a number in its directory has more than 64 bits"))
    }

    pub(super) fn size(&mut self) -> Result<usize> {
        let size = self.number()?;
        usize::try_from(size).map_err(|_| damaged!("the size {size} cannot be addressed"))
    }

    /// The length of a list of entries or attributes.
    pub(super) fn n_records(&mut self) -> Result<u64> {
        let n_records = self.number()?;
        self.n_records = self.n_records.saturating_add(n_records);
        check_limit("entries and attributes", self.n_records, MAX_RECORDS)?;
        Ok(n_records)
    }

    pub(super) fn fixed(&mut self) -> Result<u64> {
        self.take(8).map(|field| u64::from_le_bytes(std::array::from_fn(|i| field[i])))
    }

    pub(super) fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.take(len)
    }

    pub(super) fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| damaged!("a name in its directory is not UTF-8"))
    }

    pub(super) fn finish(self) -> Result<()> {
        match self.rest.len() {
            0 => Ok(()),
            n_left => Err(damaged!("its directory has {n_left} bytes left over")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_up_to_64_bits() {
        for (number, len) in [(0, 1), (127, 1), (128, 2), (1 << 32, 5), (u64::MAX, 10)] {
            let mut encoder = Encoder::default();
            encoder.number(number);
            assert_eq!((Decoder::new(&encoder.0).number(), encoder.0.len()), (Ok(number), len));
        }
        let too_wide = [[0xff; 9].as_slice(), &[2]].concat();
        assert!(Decoder::new(&too_wide).number().is_err());
        assert!(Decoder::new(&[0x80; 11]).number().is_err());
    }
}
