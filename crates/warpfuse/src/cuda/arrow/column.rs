//! Columns in device memory, laid out as Arrow lays them out.

use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use arrow_schema::{DECIMAL64_MAX_PRECISION, DataType, Field};

use crate::column::{Column, arrow::layout::Layout};
use crate::cuda::{AsStream, ColumnDecoder, DeviceBuffer, DeviceSlice, DeviceView};
use crate::table::map_fields;
use crate::{Error, Result, error::invalid};

/// Arrow recommends this padding, and some kernels read a bitmap in whole words.
const PADDING: u64 = 64;

/// A decoded column in device memory, with the buffers and the children that Arrow gives its type.
#[derive(Debug)]
pub struct DeviceColumn {
    pub(super) data_type: DataType,
    pub(super) len: usize,
    pub(super) buffers: Vec<DeviceBuffer<u8>>,
    pub(super) children: Vec<Self>,
    pub(super) validity: Option<DeviceBuffer<u8>>,
    pub(super) null_count: Option<usize>,
}

impl DeviceColumn {
    /// A column of `len` rows in buffers that you have filled, or have queued the filling of.
    ///
    /// # Errors
    /// If the type has no fixed width, or a buffer is too short.
    pub fn new(
        data_type: DataType,
        len: usize,
        values: DeviceBuffer<u8>,
        validity: Option<DeviceBuffer<u8>>,
    ) -> Result<Self> {
        check_sizes(&data_type, len, values.len(), validity.as_ref().map(DeviceSlice::len))?;
        let null_count = validity.is_none().then_some(0);
        Ok(Self {
            data_type,
            len,
            buffers: vec![values],
            children: Vec::new(),
            validity,
            null_count,
        })
    }

    /// The type of its rows.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.len
    }

    /// Its values, and any padding after them. Those of text are its bytes, and those of a
    /// dictionary its keys. A list has only its offsets, and a struct has nothing.
    pub fn values(&self) -> DeviceView<'_, u8> {
        // SAFETY: an empty view reaches no memory.
        self.buffers().last().unwrap_or(unsafe { DeviceView::from_raw(0, 0) })
    }

    /// Its buffers in Arrow's order, without the validity. Text has its offsets and then its bytes.
    pub fn buffers(&self) -> impl ExactSizeIterator<Item = DeviceView<'_, u8>> {
        self.buffers.iter().map(DeviceSlice::view)
    }

    /// The items of a list, the fields of a struct, or the values of a dictionary.
    pub fn children(&self) -> &[Self] {
        &self.children
    }

    /// The bitmap of the rows that are not null, if any may be.
    pub fn validity(&self) -> Option<DeviceView<'_, u8>> {
        self.validity.as_ref().map(DeviceSlice::view)
    }

    /// Counts the nulls, so that an export gives their number and not Arrow's -1 for unknown. If
    /// there is a bitmap, the first call downloads it and waits for the stream.
    ///
    /// # Errors
    /// If the device fails.
    pub fn count_nulls(&mut self, stream: &(impl AsStream + ?Sized)) -> Result<usize> {
        if let (None, Some(validity)) = (self.null_count, &self.validity) {
            let bits = stream.as_stream()?.download_vec(validity)?;
            let n_valid = UnalignedBitChunk::new(&bits, 0, self.len).count_ones();
            self.null_count = Some(self.len - n_valid);
        }
        Ok(self.null_count.unwrap_or(0))
    }
}

impl ColumnDecoder {
    /// Decodes each column, as the Arrow type beside it, into new buffers from the pool. It waits
    /// for the stream as [`bind`](Self::bind) does, but not for the decoding.
    ///
    /// At any depth, a `Decimal128` or `Decimal256` becomes a `Decimal64`, and views become `Utf8`
    /// or `Binary`. Whatever the buffers hold, offsets and keys come out in range. Text is not
    /// checked to be UTF-8.
    ///
    /// # Errors
    /// As for [`decode`](Self::decode). Also if [`from_arrow`](crate::column::from_arrow) would not
    /// give such a column for its type, or a decimal type has more than 18 digits.
    pub fn decode_arrow<'a, B: DeviceSlice<u8> + 'a>(
        &self,
        columns: impl IntoIterator<Item = (&'a Column<B>, &'a DataType)>,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<Vec<DeviceColumn>> {
        let typed = columns.into_iter().map(|(column, data_type)| {
            let views = column.try_map(&mut |buffer| Ok::<_, Error>(buffer.view()))?;
            Ok((views, decoded_type(data_type)?))
        });
        let typed = typed.collect::<Result<Vec<_>>>()?;
        let layouts = typed.iter().map(|(column, data_type)| Layout::new(column, data_type));
        let layouts = layouts.collect::<Result<Vec<_>>>()?;
        let trees = Vec::from_iter(layouts.iter().flat_map(Layout::trees).map(|(tree, _)| tree));
        let mut buffers = self.enqueue_new(&trees, PADDING, &stream.as_stream()?)?.into_iter();
        Ok(layouts.iter().map(|layout| assemble(layout, &mut buffers)).collect())
    }
}

/// Takes a buffer for each of the layout's trees.
fn assemble<B>(
    layout: &Layout<B>,
    decoded: &mut dyn Iterator<Item = DeviceBuffer<u8>>,
) -> DeviceColumn {
    let buffers = decoded.take(layout.buffers.len()).collect();
    let validity = layout.validity.as_ref().and_then(|_| decoded.next());
    let children = layout.children.iter().map(|child| assemble(child, decoded)).collect();
    let (data_type, null_count) = (layout.data_type.clone(), validity.is_none().then_some(0));
    DeviceColumn { data_type, len: layout.len, buffers, children, validity, null_count }
}

/// The type whose buffers the trees of a column of `data_type` decode to.
pub(super) fn decoded_type(data_type: &DataType) -> Result<DataType> {
    let decoded = map_fields(&Field::new("", data_type.clone(), true).into(), |field, _| {
        Ok::<_, Error>(Field::clone(&field).with_data_type(decoded_leaf(field.data_type())?).into())
    });
    Ok(decoded?.data_type().clone())
}

fn decoded_leaf(data_type: &DataType) -> Result<DataType> {
    use DataType::*;
    Ok(match *data_type {
        Decimal128(precision, scale) | Decimal256(precision, scale) => {
            if precision > DECIMAL64_MAX_PRECISION {
                let narrow = Decimal64(DECIMAL64_MAX_PRECISION, scale);
                return Err(invalid(format!(
                    "a GPU decodes decimals to 64 bits, too few for {data_type}; \
                     ask for {narrow} if the values fit it"
                )));
            }
            Decimal64(precision, scale)
        }
        Utf8View => Utf8,
        BinaryView => Binary,
        Dictionary(ref keys, ref values) => Dictionary(keys.clone(), decoded_leaf(values)?.into()),
        _ => data_type.clone(),
    })
}

fn check_sizes(
    data_type: &DataType,
    len: usize,
    values_len: usize,
    validity_len: Option<usize>,
) -> Result<()> {
    let bitmap_len = len.div_ceil(8);
    let needed = match data_type.primitive_width() {
        Some(width) => len.saturating_mul(width),
        None if *data_type == DataType::Boolean => bitmap_len,
        None => return Err(invalid(format!("a device column cannot hold {data_type}"))),
    };
    let holds = |name, found, needed| match found >= needed {
        true => Ok(()),
        false => Err(invalid(format!("{len} rows need {needed} bytes of {name}, not {found}"))),
    };
    holds("values", values_len, needed)?;
    validity_len.map_or(Ok(()), |found| holds("validity", found, bitmap_len))
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::*;

    use super::*;

    #[test]
    fn buffers_must_hold_their_rows() {
        let error = |data_type, values_len, validity_len| {
            check_sizes(&data_type, 9, values_len, validity_len).err().map(|e| e.to_string())
        };
        assert_eq!([error(Date32, 36, Some(2)), error(Boolean, 2, None)], [None, None]);
        assert_eq!(error(Date32, 35, None).unwrap(), "9 rows need 36 bytes of values, not 35");
        assert_eq!(error(Boolean, 1, None).unwrap(), "9 rows need 2 bytes of values, not 1");
        assert_eq!(error(Int8, 9, Some(1)).unwrap(), "9 rows need 2 bytes of validity, not 1");
        assert_eq!(error(Utf8, 99, None).unwrap(), "a device column cannot hold Utf8");
    }

    #[test]
    fn decimals_of_up_to_18_digits_are_narrowed() {
        assert_eq!(decoded_type(&Decimal256(18, 2)).unwrap(), Decimal64(18, 2));
        let error = decoded_type(&Decimal128(19, 2)).unwrap_err().to_string();
        assert!(error.contains("ask for Decimal64(18, 2)"), "{error}");
    }
}
