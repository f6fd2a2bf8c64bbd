//! From the decoded buffers of a layout to an array in host memory.

use std::sync::Arc;

use arrow_array::{cast::AsArray, *};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};

use super::layout::Layout;

type Built = Result<ArrayRef, ArrowError>;

impl<B> Layout<'_, B> {
    /// Takes a buffer for each of [its trees](Self::trees), with rows of the size given there.
    pub fn assemble(&self, decoded: &mut dyn Iterator<Item = Buffer>) -> Built {
        use DataType::*;
        let mut buffers: Vec<_> = decoded.take(self.buffers.len()).collect();
        let validity = self.validity.as_ref().and_then(|_| decoded.next());
        let nulls = validity.map(|bits| NullBuffer::new(BooleanBuffer::new(bits, 0, self.len)));
        let children = self.children.iter().map(|child| child.assemble(decoded));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        match (self.data_type, &children[..]) {
            (Utf8, _) => return Ok(Arc::new(strings::<i32>(buffers, nulls)?)),
            (LargeUtf8, _) => return Ok(Arc::new(strings::<i64>(buffers, nulls)?)),
            (Utf8View | BinaryView, [values]) => {
                let keys = UInt32Array::try_new(buffers.remove(0).into(), nulls)?;
                return arrow_select::take::take(values, &keys, None);
            }
            (Utf8View, _) => {
                return Ok(Arc::new(StringViewArray::from(&strings::<i64>(buffers, nulls)?)));
            }
            (BinaryView, _) => {
                let large = build(&LargeBinary, self.len, buffers, nulls, &[])?;
                return Ok(Arc::new(BinaryViewArray::from(large.as_binary::<i64>())));
            }
            (Decimal128(..), _) if buffers.len() == 2 => buffers = vec![joined(&buffers).collect()],
            (Decimal256(..), _) if buffers.len() == 2 => {
                buffers = vec![joined(&buffers).map(i256::from_i128).collect()];
            }
            _ => {}
        }
        build(self.data_type, self.len, buffers, nulls, &children)
    }
}

fn build(
    data_type: &DataType,
    len: usize,
    buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
    children: &[ArrayRef],
) -> Built {
    let builder = ArrayData::builder(data_type.clone()).len(len).buffers(buffers).nulls(nulls);
    let children = children.iter().map(|child| child.to_data()).collect();
    builder.child_data(children).align_buffers(true).build().map(make_array)
}

/// The buffers are the rows of an `offsets` node, and as many bytes as its total.
fn strings<O: OffsetSizeTrait>(
    mut buffers: Vec<Buffer>,
    nulls: Option<NullBuffer>,
) -> Result<GenericStringArray<O>, ArrowError> {
    let (offsets, bytes) = (ScalarBuffer::from(buffers.remove(0)), buffers.remove(0));
    // SAFETY: whatever its buffers hold, such a node has at least one row, and rises from 0 to its
    // total.
    let offsets = unsafe { OffsetBuffer::new_unchecked(offsets) };
    if !bytes.is_ascii() {
        return GenericStringArray::try_new(offsets, bytes, nulls);
    }
    // SAFETY: the offsets lie in the bytes, ASCII is UTF-8 wherever it is cut, and a column's
    // validity has a bit for each of its rows.
    Ok(unsafe { GenericStringArray::new_unchecked(offsets, bytes, nulls) })
}

fn joined(halves: &[Buffer]) -> impl Iterator<Item = i128> {
    let pairs = halves[0].typed_data::<i64>().iter().zip(halves[1].typed_data::<i64>());
    pairs.map(|(&low, &high)| (i128::from(high) << 64).wrapping_add(low.into()))
}
