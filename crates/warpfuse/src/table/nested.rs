//! The one walk through the fields of a nested column.
//!
//! A *leaf* is a field with no fields inside it. A dictionary is a leaf, whatever its values are.
//! The run ends of a run-end encoded field are part of its structure, and are not visited.

use std::{convert::Infallible, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, FieldRef, SchemaRef};

/// The leaves of `field`, in order.
pub fn leaves(field: &FieldRef) -> Vec<FieldRef> {
    let mut found = Vec::new();
    let Ok(_) = map_fields(field, |field, is_leaf| {
        found.extend(is_leaf.then(|| field.clone()));
        Ok::<_, Infallible>(field)
    });
    found
}

/// Replaces each field, the inner ones first. `change` is also told whether the field is a leaf.
pub fn map_fields<E>(
    field: &FieldRef,
    mut change: impl FnMut(FieldRef, bool) -> Result<FieldRef, E>,
) -> Result<FieldRef, E> {
    let mut visit = |node: Node| Ok((change(node.field, node.children.is_none())?, None));
    Ok(walk(field, None, &mut visit)?.0)
}

/// Replaces the type of each leaf, in order.
pub fn map_leaf_types(field: &FieldRef, mut change: impl FnMut(&DataType) -> DataType) -> FieldRef {
    let Ok(field) = map_fields(field, |field, is_leaf| {
        Ok::<_, Infallible>(if is_leaf {
            with_type(&field, change(field.data_type()))
        } else {
            field
        })
    });
    field
}

/// [Replaces the leaves](map_leaves) of each column in turn, for a batch of `schema`.
pub fn map_batch<E: From<ArrowError>>(
    schema: &SchemaRef,
    batch: &RecordBatch,
    mut change: impl FnMut(&FieldRef, ArrayRef) -> Result<ArrayRef, E>,
) -> Result<RecordBatch, E> {
    let columns = schema.fields().iter().zip(batch.columns());
    let columns = columns.map(|(field, column)| map_leaves(field, column, &mut change));
    Ok(new_batch(schema.clone(), columns.collect::<Result<_, E>>()?, batch.num_rows())?)
}

/// A batch that has `n_rows` even if it has no columns. The columns are checked against `schema`.
pub(crate) fn new_batch(
    schema: SchemaRef,
    columns: Vec<ArrayRef>,
    n_rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(n_rows));
    RecordBatch::try_new_with_options(schema, columns, &options)
}

/// Replaces the array of each leaf, in order, by one of the same length and of any type.
///
/// `array` must be nested as `field` is, but its leaves may have other types. The result has the
/// names and metadata of `field`.
pub fn map_leaves<E: From<ArrowError>>(
    field: &FieldRef,
    array: &ArrayRef,
    mut change: impl FnMut(&FieldRef, ArrayRef) -> Result<ArrayRef, E>,
) -> Result<ArrayRef, E> {
    let misfit = || ArrowError::SchemaError(format!("an array is not nested as {field} is"));
    let mut visit = |Node { field, data, children }| {
        let data = data.ok_or_else(misfit)?;
        let data = match children {
            None => change(&field, make_array(data))?.to_data(),
            Some(children) => with_children(data, field.data_type(), children)?,
        };
        Ok::<_, E>((with_type(&field, data.data_type().clone()), Some(data)))
    };
    Ok(make_array(walk(field, Some(array.to_data()), &mut visit)?.1.ok_or_else(misfit)?))
}

/// A field whose inner fields have been replaced already.
struct Node {
    field: FieldRef,
    /// Its array as it was, if the walk has arrays.
    data: Option<ArrayData>,
    /// The new arrays of its inner fields. It is `None` for a leaf.
    children: Option<Vec<ArrayData>>,
}

type Replaced = (FieldRef, Option<ArrayData>);

fn walk<E>(
    field: &FieldRef,
    data: Option<ArrayData>,
    visit: &mut dyn FnMut(Node) -> Result<Replaced, E>,
) -> Result<Replaced, E> {
    use DataType::*;
    let mut old_children = data.iter().flat_map(ArrayData::child_data).cloned();
    let mut children = Vec::new();
    if let RunEndEncoded(..) = field.data_type() {
        children.extend(old_children.next());
    }
    let mut inner = |field: &FieldRef| {
        let (field, data) = walk(field, old_children.next(), visit)?;
        children.extend(data);
        Ok(field)
    };
    let data_type = match field.data_type() {
        List(item) => List(inner(item)?),
        LargeList(item) => LargeList(inner(item)?),
        ListView(item) => ListView(inner(item)?),
        LargeListView(item) => LargeListView(inner(item)?),
        FixedSizeList(item, len) => FixedSizeList(inner(item)?, *len),
        Map(entries, is_sorted) => Map(inner(entries)?, *is_sorted),
        RunEndEncoded(ends, values) => RunEndEncoded(ends.clone(), inner(values)?),
        Struct(fields) => Struct(fields.iter().map(inner).collect::<Result<_, E>>()?),
        Union(fields, mode) => {
            let fields = fields.iter().map(|(id, field)| Ok((id, inner(field)?)));
            Union(fields.collect::<Result<_, E>>()?, *mode)
        }
        _ => return visit(Node { field: field.clone(), data, children: None }),
    };
    visit(Node { field: with_type(field, data_type), data, children: Some(children) })
}

fn with_type(field: &FieldRef, data_type: DataType) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

fn with_children(
    data: ArrayData,
    data_type: &DataType,
    children: Vec<ArrayData>,
) -> Result<ArrayData, ArrowError> {
    let is_same = |(old, new): (&ArrayData, &ArrayData)| old.ptr_eq(new);
    if data.data_type() == data_type && data.child_data().iter().zip(&children).all(is_same) {
        return Ok(data);
    }
    data.into_builder().data_type(data_type.clone()).child_data(children).build()
}
