//! Booleans and nulls. A tree's rows are a bitmap's bytes, while Vortex encodes its bits, so only a
//! plain or a constant bitmap has a mapping.

use vortex_array::ArrayRef;
use vortex_array::arrays::bool::BoolArrayExt;
use vortex_array::arrays::{Bool, BoolArray, Constant};
use vortex_array::validity::Validity;
use vortex_buffer::{BitBuffer, Buffer, ByteBuffer};
use warpfuse::column::Type;

use super::slices::encoding_under;
use super::{Attempt, Bytes, Host, Mapper};
use crate::coverage::Use;

impl Mapper {
    /// The values of an array of booleans.
    pub(super) fn booleans(&mut self, array: &ArrayRef) -> Attempt {
        self.bitmap(array, encoding_under(array))
    }

    /// The bitmap of an array's rows that are not null, if any may be.
    pub(super) fn validity(&mut self, array: &ArrayRef) -> Attempt<Option<Host>> {
        match array.validity()? {
            Validity::NonNullable | Validity::AllValid => Ok(None),
            Validity::AllInvalid => filled(array.len(), false).map(Some),
            Validity::Array(bits) => {
                self.bitmap(&bits, format!("nulls of {}", encoding_under(array))).map(Some)
            }
        }
    }

    fn bitmap(&mut self, array: &ArrayRef, description: String) -> Attempt {
        let n_bytes = array.len().div_ceil(8) as u64;
        let stored = array.as_opt::<Bool>().and_then(|plain| whole_bytes(plain.to_bit_buffer()));
        let bytes = if let Some(bytes) = stored {
            self.reuse(&bytes)
        } else if let Some(constant) = array.as_opt::<Constant>() {
            return filled(array.len(), constant.scalar().as_bool().value() == Some(true));
        } else {
            self.uses.push(Use::Unmapped(array.clone(), description));
            let bits = array.clone().execute::<BoolArray>(&mut self.context)?.into_bit_buffer();
            Bytes::new(bits.chunks().iter_padded().collect::<Buffer<u64>>().into_byte_buffer())
        };
        Ok(Host::load(Type::U8, n_bytes, bytes)?)
    }
}

fn filled(n_bits: usize, bit: bool) -> Attempt {
    Ok(Host::constant(Type::U8, n_bits.div_ceil(8) as u64, if bit { 0xff } else { 0 })?)
}

/// The bytes of `bits`, unless they start inside one.
fn whole_bytes(bits: BitBuffer) -> Option<ByteBuffer> {
    let (offset, len, bytes) = bits.into_inner();
    (offset % 8 == 0).then(|| bytes.slice_unaligned(offset / 8..(offset + len).div_ceil(8)))
}
