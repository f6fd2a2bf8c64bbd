//! A column that is not encoded, where it lies in device memory.

use std::ops::Range;

use warpfuse_plan::column::encode::{Source, wire::Input};

use crate::column::{Type, Value};
use crate::cuda::{DeviceSlice, DeviceView};
use crate::{Result, error::invalid};

/// Up to 2³² − 1 numbers or booleans in device memory, and their nulls. It borrows its buffers,
/// which have Arrow's layout.
#[derive(Clone, Copy, Debug)]
pub struct DeviceRows<'a> {
    pub(super) ty: Option<Type>,
    pub(super) input: Input,
    pub(super) values: DeviceView<'a, u8>,
    pub(super) validity: Option<DeviceView<'a, u8>>,
}

/// Each of these fails if there are too many rows, or if a buffer is too short or misaligned.
impl<'a> DeviceRows<'a> {
    /// Numbers with no nulls.
    pub fn new<T: Value>(values: DeviceView<'a, T>) -> Result<Self> {
        Self::numbers(T::TYPE, values.cast()?)
    }

    /// The same from their bytes.
    pub fn numbers(ty: Type, values: DeviceView<'a, u8>) -> Result<Self> {
        Self::strided(ty, ty.size(), values)
    }

    /// The first `len` bits of a bitmap, lowest first.
    pub fn booleans(len: usize, bitmap: DeviceView<'a, u8>) -> Result<Self> {
        check_bitmap(&bitmap, len)?;
        Self::of(None, 0, len, bitmap)
    }

    /// The same rows, null where `bitmap` has a zero.
    pub fn with_validity(self, bitmap: DeviceView<'a, u8>) -> Result<Self> {
        check_bitmap(&bitmap, self.len())?;
        let input = Input { validity: bitmap.device_ptr(), first_valid_bit: 0, ..self.input };
        Ok(Self { input, validity: Some(bitmap), ..self })
    }

    /// Some of the rows, which may start anywhere.
    pub fn slice(self, rows: Range<usize>) -> Result<Self> {
        if rows.start > rows.end || rows.end > self.len() {
            return Err(invalid(format!("there are no rows {rows:?} among {}", self.len())));
        }
        let skip = |address: u64, first_bit: u8| {
            let bit = u64::from(first_bit) + rows.start as u64;
            if address == 0 { (0, 0) } else { (address + bit / 8, (bit % 8) as u8) }
        };
        let (validity, first_valid_bit) = skip(self.input.validity, self.input.first_valid_bit);
        let (values, first_bit) = match self.input.stride {
            0 => skip(self.input.values, self.input.first_bit),
            stride => (self.input.values + rows.start as u64 * u64::from(stride), 0),
        };
        let input = Input {
            values,
            validity,
            n_rows: rows.len() as u32,
            first_bit,
            first_valid_bit,
            ..self.input
        };
        Ok(Self { input, ..self })
    }

    /// Numbers that are `stride` bytes apart, as the low words of wide decimals are.
    pub(crate) fn strided(ty: Type, stride: usize, values: DeviceView<'a, u8>) -> Result<Self> {
        if !values.len().is_multiple_of(stride)
            || !values.device_ptr().is_multiple_of(ty.size() as u64)
        {
            let (len, address) = (values.len(), values.device_ptr());
            return Err(invalid(format!(
                "{len} bytes at {address:#x} are not whole, aligned values of {ty}"
            )));
        }
        Self::of(Some(ty), stride, values.len() / stride, values)
    }

    fn of(ty: Option<Type>, stride: usize, len: usize, values: DeviceView<'a, u8>) -> Result<Self> {
        let too_many =
            |_| invalid(format!("a GPU encodes at most {} rows at a time, not {len}", u32::MAX));
        let (n_rows, stride) = (len.try_into().map_err(too_many)?, stride as u16);
        let input =
            Input { values: values.device_ptr(), n_rows, stride, ..bytemuck::Zeroable::zeroed() };
        Ok(Self { ty, input, values, validity: None })
    }
}

impl DeviceRows<'_> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.input.n_rows as usize
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of its numbers, or `None` for booleans.
    pub fn ty(&self) -> Option<Type> {
        self.ty
    }

    /// The most bytes that its frame can take, whatever the recipe. That is under 128 more than it
    /// takes plain.
    pub fn max_frame_len(&self) -> usize {
        Source::max_frame_len(self.ty, self.input.n_rows.into(), self.validity.is_some()) as usize
    }
}

fn check_bitmap(bitmap: &DeviceView<u8>, len: usize) -> Result<()> {
    if bitmap.len() < len.div_ceil(8) {
        return Err(invalid(format!(
            "a bitmap of {} bytes does not have {len} rows",
            bitmap.len()
        )));
    }
    Ok(())
}
