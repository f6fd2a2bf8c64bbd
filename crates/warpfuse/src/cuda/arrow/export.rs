//! From device columns to the C structs.
//!
//! The interface does not tell a producer which streams read an array. So exported memory leaves
//! the pool, which would reuse it behind our own streams only, and a release gives it to the
//! driver.

use arrow_schema::{ArrowError, DataType, Field, Schema};

use super::abi::Parts;
use super::column::decoded_type;
use super::{ArrowDeviceArray, DeviceColumn, FFI_ArrowSchema};
use crate::Result;
use crate::cuda::{AsStream, DeviceSlice, Event, StreamRef};
use crate::error::invalid;

impl DeviceColumn {
    /// Exports the column. Its event comes after the work that is queued on `stream`, and after
    /// every use of its buffers that came from a pool. Does not wait.
    ///
    /// # Errors
    /// If the stream is capturing or belongs to another context, or the device fails.
    pub fn export(
        self,
        stream: &(impl AsStream + ?Sized),
    ) -> Result<(ArrowDeviceArray, FFI_ArrowSchema)> {
        let stream = stream.as_stream()?;
        let schema = to_ffi(Field::new("", self.data_type.clone(), true))?;
        Ok((with_event(&stream, || self.into_parts(&stream))?, schema))
    }

    fn into_parts(self, stream: &StreamRef<'_>) -> Result<Parts> {
        let validity = self.validity.map(|bitmap| bitmap.into_unpooled(stream)).transpose()?;
        let buffers = self.buffers.into_iter().map(|buffer| Ok(buffer.into_unpooled(stream)?));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let children = self.children.into_iter().map(|child| child.into_parts(stream));
        let mut children = children.collect::<Result<Vec<_>>>()?;
        let is_dictionary = matches!(self.data_type, DataType::Dictionary(..));
        let all = [validity.as_ref()].into_iter().chain(buffers.iter().map(Some));
        Ok(Parts {
            len: self.len,
            null_count: self.null_count,
            buffers: all.map(|buffer| buffer.map_or(0, DeviceSlice::device_ptr)).collect(),
            dictionary: children.pop_if(|_| is_dictionary).map(Box::new),
            children,
            owner: Box::new((buffers, validity)),
        })
    }
}

/// [Exports](DeviceColumn::export) columns as one record batch, which is a struct array.
///
/// Names and metadata come from `schema`. A column that has a bitmap, in a field that is not
/// nullable, has its nulls [counted](DeviceColumn::count_nulls).
///
/// # Errors
/// As for one column. Also if the columns differ in length, or do not fit the schema.
pub fn export_batch(
    schema: &Schema,
    mut columns: Vec<DeviceColumn>,
    stream: &(impl AsStream + ?Sized),
) -> Result<(ArrowDeviceArray, FFI_ArrowSchema)> {
    let (stream, n_fields, n_columns) = (stream.as_stream()?, schema.fields().len(), columns.len());
    if n_fields != n_columns {
        return Err(invalid(format!("there are {n_columns} columns for {n_fields} fields")));
    }
    let len = columns.first().map_or(0, DeviceColumn::n_rows);
    let mut fields = Vec::new();
    for (field, column) in schema.fields().iter().zip(&mut columns) {
        let name = field.name();
        if column.len != len {
            return Err(invalid(format!("{name:?} has {} rows, not {len}", column.len)));
        }
        if !field.is_nullable() && column.count_nulls(&stream)? > 0 {
            return Err(invalid(format!("{name:?} has nulls, but its field is not nullable")));
        }
        fields.push(field_for(field, &column.data_type)?);
    }
    let schema = to_ffi(Schema::new_with_metadata(fields, schema.metadata().clone()))?;
    let array = with_event(&stream, || {
        let children = columns.into_iter().map(|column| column.into_parts(&stream));
        let children = children.collect::<Result<_>>()?;
        let (buffers, owner) = (vec![0], Box::new(()));
        Ok(Parts { len, null_count: Some(0), buffers, children, dictionary: None, owner })
    })?;
    Ok((array, schema))
}

/// `field` with the type of its column, which may be the narrow form of its own.
fn field_for(field: &Field, found: &DataType) -> Result<Field> {
    let (name, declared) = (field.name(), field.data_type());
    if declared != found && !decoded_type(declared).is_ok_and(|decoded| decoded == *found) {
        return Err(invalid(format!("{name:?} holds {found}, but its field is {declared}")));
    }
    Ok(field.clone().with_data_type(found.clone()))
}

/// Records the event once `parts` has made the stream wait for its buffers.
fn with_event(
    stream: &StreamRef<'_>,
    parts: impl FnOnce() -> Result<Parts>,
) -> Result<ArrowDeviceArray> {
    if stream.is_capturing()? {
        return Err(invalid("an array cannot be exported while its stream is capturing".into()));
    }
    let (mut root, event) = (parts()?, Event::new(stream.context())?);
    event.record(stream)?;
    let raw_event = event.as_raw();
    root.owner = Box::new((root.owner, event));
    Ok(ArrowDeviceArray::new(root, stream.context().ordinal(), raw_event))
}

fn to_ffi(described: impl TryInto<FFI_ArrowSchema, Error = ArrowError>) -> Result<FFI_ArrowSchema> {
    described.try_into().map_err(|error| invalid(error.to_string()))
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType::*;

    use super::*;

    #[test]
    fn a_field_takes_only_its_own_type_or_the_narrow_form() {
        let exported = |declared, found| {
            let field = field_for(&Field::new("price", declared, false), &found);
            field.map(|field| field.data_type().clone()).map_err(|error| error.to_string())
        };
        assert_eq!(exported(Decimal128(30, 2), Decimal128(30, 2)), Ok(Decimal128(30, 2)));
        assert_eq!(exported(Decimal128(15, 2), Decimal64(15, 2)), Ok(Decimal64(15, 2)));
        assert!(exported(Decimal128(15, 2), Decimal64(15, 3)).is_err());
        let error = "\"price\" holds Int32, but its field is Date32";
        assert_eq!(exported(Date32, Int32), Err(error.into()));
    }
}
