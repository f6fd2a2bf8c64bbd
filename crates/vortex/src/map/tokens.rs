//! Text that is stored as the codes of tokens, beside the length of each row.

use vortex_array::{ArrayRef, ArrayView};
use vortex_fsst::{FSST, FSSTArraySlotsExt};
use vortex_onpair::{OnPair, OnPairArraySlotsExt};
use warpfuse::column::{Column, Type};
use warpfuse_cpu::column::derive;

use super::{Attempt, Bytes, Host, Mapper, Rows, Stop, bytes_tree, cast, load};

/// The code of FSST that makes the next one a byte of the text.
const ESCAPE: u8 = 255;

/// The token of the byte 0. Our table of tokens has FSST's symbols, then empty tokens up to this
/// one, and then a token for each of the 256 bytes.
const FIRST_LITERAL: u16 = 256;

impl Mapper {
    pub(super) fn on_pair(&mut self, array: ArrayView<'_, OnPair>) -> Attempt<Rows> {
        // A slice keeps all the codes, so its offsets say which are its own.
        let own = self.span(array.codes_offsets(), array.codes().len())?;
        let codes = self.numbers(&array.codes().slice(own)?)?;
        let bytes = bytes_tree(self.reuse(array.data().dict_bytes()))?;
        let table = [self.numbers(array.dict_offsets())?, bytes];
        self.tokens(array.uncompressed_lengths(), codes, table)
    }

    pub(super) fn fsst(&mut self, array: ArrayView<'_, FSST>) -> Attempt<Rows> {
        let data = array.data();
        let own = self.span(array.codes_offsets(), data.codes_bytes().len())?;
        let codes = unescaped(self.reuse(&data.codes_bytes().slice_unaligned(own)))?;

        // Vortex pads each symbol to 8 bytes, while the tokens of a tree follow each other.
        let (mut offsets, mut bytes) = (vec![0], Vec::new());
        let symbols = data.symbols().iter().zip(data.symbol_lengths()).take(ESCAPE.into());
        for (symbol, &length) in symbols {
            bytes.extend(symbol.to_u64().to_le_bytes().into_iter().take(length.into()));
            offsets.push(bytes.len() as u16);
        }
        offsets.resize(usize::from(FIRST_LITERAL) + 1, bytes.len() as u16);
        for literal in 0..=u8::MAX {
            bytes.push(literal);
            offsets.push(bytes.len() as u16);
        }
        self.tokens(array.uncompressed_lengths(), codes, [load(offsets)?, load(bytes)?])
    }

    /// There is no mapping unless the lengths add up to the bytes of the tokens.
    fn tokens(&mut self, lengths: &ArrayRef, codes: Host, table: [Host; 2]) -> Attempt<Rows> {
        let lengths = self.numbers(lengths)?;
        let lengths = if lengths.ty().size() > 4 { cast(lengths, Type::U32)? } else { lengths };
        Ok(Column::text(derive::offsets(lengths)?, derive::tokens(codes, table)?)?)
    }
}

/// The codes of FSST, where each byte after an escape is patched to be the token for that byte. The
/// escape itself stays, and names an empty token.
fn unescaped(codes: Bytes) -> Attempt {
    let (mut indices, mut literals) = (Vec::new(), Vec::new());
    let mut rest = codes.as_ref().iter().zip(0u64..);
    while rest.any(|(&code, _)| code == ESCAPE) {
        let (&literal, index) = rest.next().ok_or(Stop::Unmapped)?;
        indices.push(index);
        literals.push(FIRST_LITERAL + u16::from(literal));
    }
    let codes = bytes_tree(codes)?;
    if indices.is_empty() {
        return Ok(codes);
    }
    Ok(codes.cast(Type::U16)?.patched(load(indices)?, load(literals)?)?)
}
