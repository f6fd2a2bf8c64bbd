//! Numbers that have no mapping. Vortex decodes them, and a tree loads the result.

use vortex_array::ArrayRef;
use vortex_array::arrays::extension::ExtensionArrayExt;
use vortex_array::arrays::{DecimalArray, ExtensionArray, PrimitiveArray};
use vortex_array::dtype::{BigCast, DType, DecimalType, NativeDecimalType, i256};
use vortex_buffer::Buffer;
use warpfuse::column::Type;

use super::{Attempt, Bytes, Host, Mapper, Stop, cast, tree_type};

impl Mapper {
    pub(super) fn decoded(&mut self, array: &ArrayRef) -> Attempt {
        self.leave_to_vortex(array);
        self.load(array.clone())
    }

    pub(super) fn load(&mut self, array: ArrayRef) -> Attempt {
        let (ty, len) = (tree_type(array.dtype())?, array.len() as u64);
        let (ty_held, values) = match array.dtype() {
            DType::Extension(_) => {
                let extension = array.execute::<ExtensionArray>(&mut self.context)?;
                return self.load(extension.storage_array().clone());
            }
            DType::Decimal(..) => {
                let decimals = array.execute::<DecimalArray>(&mut self.context)?;
                match decimals.values_type() {
                    DecimalType::I128 => (ty, self.narrow::<i128>(&decimals)?),
                    DecimalType::I256 => (ty, self.narrow::<i256>(&decimals)?),
                    held => {
                        (decimal_type(held)?, Bytes::new(decimals.buffer_handle().to_host_sync()))
                    }
                }
            }
            _ => {
                let numbers = array.execute::<PrimitiveArray>(&mut self.context)?;
                (ty, Bytes::new(numbers.buffer_handle().to_host_sync()))
            }
        };
        cast(Host::load(ty_held, len, values)?, ty)
    }

    /// Wide decimals as `i64`, if all that are not null fit.
    fn narrow<T: NativeDecimalType>(&mut self, decimals: &DecimalArray) -> Attempt<Bytes> {
        let valid =
            decimals.as_ref().validity()?.execute_mask(decimals.len(), &mut self.context)?;
        let values = decimals.buffer::<T>();
        let narrowed = values.iter().enumerate().map(|(row, &value)| {
            <i64 as BigCast>::from(value).or_else(|| (!valid.value(row)).then_some(0))
        });
        let narrowed = narrowed.collect::<Option<Buffer<i64>>>().ok_or(Stop::Unmapped)?;
        Ok(Bytes::new(narrowed.into_byte_buffer()))
    }
}

/// The type of the integers that hold some decimals, if a tree has it.
pub(super) fn decimal_type(held: DecimalType) -> Attempt<Type> {
    match held {
        DecimalType::I8 => Ok(Type::I8),
        DecimalType::I16 => Ok(Type::I16),
        DecimalType::I32 => Ok(Type::I32),
        DecimalType::I64 => Ok(Type::I64),
        DecimalType::I128 | DecimalType::I256 => Err(Stop::Unmapped),
    }
}
