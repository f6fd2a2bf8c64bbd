//! The Parquet schema and metadata that a table is written with.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use arrow_schema::{
    DataType::*,
    FieldRef, Schema,
    TimeUnit::{Millisecond, Second},
};
use parquet::{
    arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata},
    basic::{ConvertedType, LogicalType, Repetition},
    file::{metadata::KeyValue, properties::WriterProperties},
    schema::types::{Type, TypePtr},
};
use warpfuse::table::{map_fields, map_leaf_types};

use super::{
    Footer, has_categories,
    tree::{map_types, relabel, with_fields},
    types::VARIANT,
};
use crate::table::notes::Notes;

/// The footer of a file that has `columns` of a table.
///
/// # Errors
/// If Parquet cannot hold a type or some metadata.
pub(super) fn footer_for(schema: &Schema, columns: &[usize], notes: &Notes) -> Result<Footer> {
    let Some(original) = &notes.parquet else { return nearest(&schema.project(columns)?, notes) };
    let n_columns = original.root.get_fields().len();
    ensure!(
        n_columns == schema.fields().len(),
        "it is damaged: its Parquet schema has {n_columns} columns"
    );
    let Footer { root, metadata } = original.project(columns)?;
    Ok(Footer { root: map_types(&root, |ty, _| with_required_key(ty))?, metadata })
}

/// Checks that a table would be written with each logical type of `original` that an Arrow type
/// does not imply.
pub fn check_types_kept(original: &Footer, schema: &Schema, notes: &Notes) -> Result<()> {
    let kept = notes.parquet.as_ref().map(|footer| footer.root.get_fields());
    for (idx, (ty, field)) in original.root.get_fields().iter().zip(schema.fields()).enumerate() {
        let expected = own_types(ty)?;
        let found = match kept.and_then(|kept| kept.get(idx)) {
            Some(kept) => own_types(kept)?,
            None if expected.is_empty() => continue,
            None => own_types(&nearest_column(field)?)?,
        };
        ensure!(
            found == expected,
            "column {:?} has the Parquet types {found:?}, but the original has {expected:?}",
            field.name()
        );
    }
    Ok(())
}

/// The logical types in a column that an Arrow type does not imply.
fn own_types(column: &TypePtr) -> Result<Vec<String>> {
    use LogicalType::*;
    let mut found = Vec::new();
    map_types(column, |ty, _| {
        let info = ty.get_basic_info();
        found.extend(match (info.logical_type_ref(), info.converted_type()) {
            (
                _,
                it @ (ConvertedType::INTERVAL
                | ConvertedType::ENUM
                | ConvertedType::JSON
                | ConvertedType::BSON),
            ) => Some(it.to_string()),
            (Some(it @ (Uuid | Geometry(_) | Geography(_))), _) => Some(format!("{it:?}")),
            (Some(Variant(_)), _) => Some("VARIANT".into()),
            (Some(Time(time)), _) if time.is_adjusted_to_u_t_c => Some("TIME in UTC".into()),
            _ => None,
        });
        Ok(ty)
    })?;
    Ok(found)
}

/// Some writers mark the keys of a map as optional. Neither Parquet nor Arrow allows a null key, so
/// this marks them as required.
fn with_required_key(ty: TypePtr) -> Result<TypePtr> {
    let is_map = matches!(
        ty.get_basic_info().converted_type(),
        ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE
    );
    if is_map
        && let [entries] = ty.get_fields()
        && entries.is_group()
        && let [key, value] = entries.get_fields()
        && key.is_optional()
    {
        let key =
            relabel(key, Repetition::REQUIRED, key.get_basic_info().logical_type_ref().cloned())?;
        return Ok(with_fields(&ty, vec![with_fields(entries, vec![key, value.clone()])]));
    }
    Ok(ty)
}

/// The footer of a table that did not come from Parquet.
fn nearest(schema: &Schema, notes: &Notes) -> Result<Footer> {
    ensure!(
        !notes.arrow.has_batch_metadata(),
        "Parquet has no place for the metadata of its batches; use .arrow"
    );
    let columns = schema.fields().iter().map(nearest_column).collect::<Result<_>>()?;
    let root = Type::group_type_builder("arrow_schema").with_fields(columns).build()?;

    // Readers that know nothing of Arrow look for the metadata here.
    let mut metadata = schema.metadata().clone();
    for (key, value) in &notes.arrow.footer {
        let is_one = metadata.insert(key, value).is_none_or(|other| other == *value);
        ensure!(
            is_one,
            "its schema and its footer give {key:?} different values, and Parquet has one; use .arrow"
        );
    }
    let metadata = metadata.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    let mut properties =
        WriterProperties::builder().set_key_value_metadata(Some(metadata.collect())).build();
    add_encoded_arrow_schema_to_metadata(schema, &mut properties);
    Ok(Footer {
        root: Arc::new(root),
        metadata: properties.key_value_metadata().cloned().unwrap_or_default(),
    })
}

fn nearest_column(field: &FieldRef) -> Result<TypePtr> {
    let convert = || {
        map_fields(field, check_held)?;
        // The crate would write these as plain integers.
        let stored = map_leaf_types(field, |leaf| match leaf {
            Timestamp(Second, zone) => Timestamp(Millisecond, zone.clone()),
            Time32(Second) => Time32(Millisecond),
            Date64 => Date32,
            other => other.clone(),
        });
        let converted = ArrowSchemaConverter::new().convert(&Schema::new([stored.clone()]))?;
        with_variants(&converted.root_schema().get_fields()[0], &stored)
    };
    convert()
        .with_context(|| format!("Parquet cannot hold column {:?}, so use .arrow", field.name()))
}

/// Refuses the types that Parquet lacks, and those that its readers would give back as others.
fn check_held(field: FieldRef, _is_leaf: bool) -> Result<FieldRef> {
    let is_held = match field.data_type() {
        Dictionary(_, values) if !has_categories(values) => {
            bail!("its readers keep only categories that are text, not {values}")
        }
        Union(..) | RunEndEncoded(..) | FixedSizeBinary(0) | Interval(_) => false,
        Struct(fields) => !fields.is_empty(),
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => u8::try_from(*scale).is_ok_and(|scale| scale <= *digits),
        _ => true,
    };
    ensure!(is_held, "it has no type for {}", field.data_type());
    Ok(field)
}

/// Marks the group of each struct that has the extension type of a VARIANT.
fn with_variants(column: &TypePtr, field: &FieldRef) -> Result<TypePtr> {
    let (mut variants, mut n_leaves) = (HashSet::new(), 0);
    map_fields(field, |field, is_leaf| {
        n_leaves += usize::from(is_leaf);
        if !is_leaf && field.extension_type_name() == Some(VARIANT) {
            variants.insert((n_leaves, field.name().clone()));
        }
        anyhow::Ok(field)
    })?;
    map_types(column, |ty, n_leaves| {
        let has_metadata =
            ty.is_group() && ty.get_fields().iter().any(|it| it.name() == "metadata");
        if has_metadata && variants.contains(&(n_leaves, ty.name().to_owned())) {
            return relabel(
                &ty,
                ty.get_basic_info().repetition(),
                Some(LogicalType::variant(Some(1))),
            );
        }
        Ok(ty)
    })
}
