//! Columns in device memory, laid out as Arrow lays them out.

use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use arrow_schema::{DECIMAL64_MAX_PRECISION, DataType};

use crate::Result;
use crate::column::{Column, Tree, arrow::check_type};
use crate::cuda::{AsStream, ColumnDecoder, DeviceBuffer, DeviceSlice, DeviceView};
use crate::error::invalid;

/// Arrow recommends this padding, and some kernels read a bitmap in whole words.
const PADDING: u64 = 64;

/// A decoded column in device memory: values of one width or booleans, and any nulls.
#[derive(Debug)]
pub struct DeviceColumn {
    pub(super) data_type: DataType,
    pub(super) len: usize,
    pub(super) values: DeviceBuffer<u8>,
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
        Ok(Self { data_type, len, values, validity, null_count })
    }

    /// The type of its rows.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.len
    }

    /// Its values, and any padding after them.
    pub fn values(&self) -> DeviceView<'_, u8> {
        self.values.view()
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
    /// Trees hold every decimal in 64 bits, so a `Decimal128` or `Decimal256` becomes a `Decimal64`.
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
            check_type(column, data_type)?;
            Ok((column, decoded_type(data_type)?))
        });
        let typed = typed.collect::<Result<Vec<_>>>()?;
        let trees: Vec<&Tree<B>> = typed.iter().flat_map(|(column, _)| column.trees()).collect();
        let mut buffers = self.enqueue_new(&trees, PADDING, &stream.as_stream()?)?.into_iter();
        let columns = typed.into_iter().map(|(column, data_type)| {
            let values = buffers.next().expect("each tree has a buffer");
            let validity = column.validity().and_then(|_| buffers.next());
            DeviceColumn::new(data_type, column.len() as usize, values, validity)
        });
        columns.collect()
    }
}

/// The type that the trees of a column of `data_type` decode to.
pub(super) fn decoded_type(data_type: &DataType) -> Result<DataType> {
    use DataType::{Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal128(precision, scale) | Decimal256(precision, scale) => {
            if precision > DECIMAL64_MAX_PRECISION {
                let narrow = Decimal64(DECIMAL64_MAX_PRECISION, scale);
                return Err(invalid(format!(
                    "a GPU decodes decimals to 64 bits, too few for {data_type}; \
                     ask for {narrow} if the values fit it"
                )));
            }
            Ok(Decimal64(precision, scale))
        }
        _ => Ok(data_type.clone()),
    }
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
