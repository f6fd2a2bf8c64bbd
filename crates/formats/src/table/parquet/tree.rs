//! Edits to the tree of types that is a Parquet schema.

use std::sync::Arc;

use anyhow::Result;
use parquet::{
    basic::{self, LogicalType, Repetition},
    schema::types::{Type, TypePtr},
};

/// Replaces each node of a tree, the inner ones first. `change` is also given the number of leaves
/// up to the end of the node.
pub(super) fn map_types(
    root: &TypePtr,
    mut change: impl FnMut(TypePtr, usize) -> Result<TypePtr>,
) -> Result<TypePtr> {
    fn walk(
        ty: &TypePtr,
        n_leaves: &mut usize,
        change: &mut dyn FnMut(TypePtr, usize) -> Result<TypePtr>,
    ) -> Result<TypePtr> {
        if ty.is_primitive() {
            *n_leaves += 1;
            return change(ty.clone(), *n_leaves);
        }
        let fields = ty.get_fields().iter().map(|field| walk(field, n_leaves, change));
        let group = with_fields(ty, fields.collect::<Result<_>>()?);
        change(group, *n_leaves)
    }
    walk(root, &mut 0, &mut change)
}

pub(super) fn with_fields(group: &Type, fields: Vec<TypePtr>) -> TypePtr {
    Arc::new(Type::GroupType { basic_info: group.get_basic_info().clone(), fields })
}

/// A leaf in the place of `leaf`, with no logical type. `len` counts only for bytes of fixed
/// length.
pub(super) fn bare(leaf: &Type, physical: basic::Type, len: i32) -> Result<TypePtr> {
    let builder = Type::primitive_type_builder(leaf.name(), physical).with_length(len);
    Ok(Arc::new(
        builder.with_repetition(leaf.get_basic_info().repetition()).with_id(id(leaf)).build()?,
    ))
}

/// The same node with another repetition and logical type.
pub(super) fn relabel(
    ty: &Type,
    repetition: Repetition,
    logical: Option<LogicalType>,
) -> Result<TypePtr> {
    let converted = ty.get_basic_info().converted_type();
    Ok(Arc::new(match ty {
        Type::GroupType { fields, .. } => Type::group_type_builder(ty.name())
            .with_fields(fields.clone())
            .with_repetition(repetition)
            .with_converted_type(converted)
            .with_logical_type(logical)
            .with_id(id(ty))
            .build()?,
        &Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
            Type::primitive_type_builder(ty.name(), physical_type)
                .with_length(type_length)
                .with_scale(scale)
                .with_precision(precision)
                .with_repetition(repetition)
                .with_converted_type(converted)
                .with_logical_type(logical)
                .with_id(id(ty))
                .build()?
        }
    }))
}

fn id(ty: &Type) -> Option<i32> {
    let info = ty.get_basic_info();
    info.has_id().then(|| info.id())
}
