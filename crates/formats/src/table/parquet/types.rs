//! The Arrow types of a Parquet file's columns.
//!
//! The `parquet` crate chooses most of them, with the Arrow schema in the file as a hint. Leaves
//! for which its choice would lose something are read as another type here.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, ensure};
use arrow_schema::{
    DataType::{self, *},
    FieldRef, Fields, Schema, SchemaRef,
    TimeUnit::{self, Millisecond, Second},
    extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY},
};
use parquet::{
    arrow::{
        ARROW_SCHEMA_META_KEY, FieldLevels, ProjectionMask, encode_arrow_schema,
        parquet_to_arrow_field_levels, parquet_to_arrow_schema,
    },
    basic::{ConvertedType, LogicalType, Type},
    file::metadata::KeyValue,
    schema::types::{SchemaDescriptor, TypePtr},
};
use warpfuse::table::{leaves, map_fields, map_leaf_types};

use super::{
    Footer, has_categories,
    tree::{bare, map_types, with_fields},
};
use crate::table::dictionary::with_type;

/// The canonical extension type of a struct that holds a VARIANT. The `parquet` crate sets it only
/// with an experimental feature, which may break in any release and builds all of Arrow.
pub(super) const VARIANT: &str = "arrow.parquet.variant";

/// How a file's columns are read.
pub(super) struct Types {
    /// The schema of the table.
    pub(super) schema: SchemaRef,
    /// For each column, the position of its first leaf and how the `parquet` crate decodes it.
    pub(super) columns: Vec<(usize, FieldLevels)>,
}

impl Types {
    /// `int96_unit` is given the position of each INT96 leaf and the unit that it claims, and gives
    /// one that holds its values.
    pub(super) fn of(
        footer: &Footer,
        mut int96_unit: impl FnMut(usize, TimeUnit) -> Result<TimeUnit>,
    ) -> Result<Self> {
        let (parquet, natural, declared) = natural_schema(footer)?;
        let n_columns = parquet.root_schema().get_fields().len();
        ensure!(
            natural.fields().len() == n_columns,
            "it has a group of no columns, which Arrow cannot read"
        );
        let variants = variants(&footer.root)?;

        let (mut fields, mut columns, mut n_leaves) = (Vec::new(), Vec::new(), 0);
        for (field, ty) in natural.fields().iter().zip(parquet.root_schema().get_fields()) {
            let first_leaf = n_leaves;
            let decoded = map_fields(field, |field, is_leaf| {
                if !is_leaf {
                    let is_variant = variants.contains(&(n_leaves, field.name().clone()));
                    return anyhow::Ok(if is_variant { as_variant(field) } else { field });
                }
                n_leaves += 1;
                let physical = parquet.column(n_leaves - 1).physical_type();
                let data_type = match (held_type(field.data_type(), physical), physical) {
                    (Timestamp(unit, zone), Type::INT96) => {
                        Timestamp(int96_unit(n_leaves - 1, unit)?, zone)
                    }
                    (held, _) => held,
                };
                Ok(with_type(&field, &data_type))
            })?;
            let mut declared = declared.iter().skip(first_leaf);
            fields.push(map_leaf_types(&decoded, |leaf| restored(leaf, declared.next())));

            // The crate refuses a dictionary that uses every value of its key type. So it decodes
            // with 32-bit keys, and the reader then converts them to the declared type.
            let hint = map_leaf_types(&decoded, |leaf| match leaf {
                Dictionary(_, values) => Dictionary(Int32.into(), values.clone()),
                other => other.clone(),
            });
            let alone = SchemaDescriptor::new(with_fields(&footer.root, vec![ty.clone()]));
            let hint = Fields::from([hint]);
            columns.push((
                first_leaf,
                parquet_to_arrow_field_levels(&alone, ProjectionMask::all(), Some(&hint))?,
            ));
        }
        Ok(Self {
            schema: Arc::new(Schema::new_with_metadata(fields, natural.metadata().clone())),
            columns,
        })
    }
}

/// The Parquet schema to decode by, the crate's Arrow schema for it, and the type that the file's
/// Arrow schema declares for each leaf. As in other readers, an Arrow schema that does not fit the
/// Parquet one is ignored.
fn natural_schema(footer: &Footer) -> Result<(SchemaDescriptor, Schema, Vec<DataType>)> {
    let convert = |hint: Option<&Schema>| {
        let declared = hint.iter().flat_map(|hint| hint.fields()).flat_map(leaves);
        let declared: Vec<_> = declared.map(|leaf| values_of(leaf.data_type()).clone()).collect();
        // An interval has months, days and milliseconds, and the crate reads only some of them.
        // That loses nothing if Arrow wrote the file. Any other is read as its 12 bytes.
        let root =
            map_types(&footer.root, |ty, n_leaves| match ty.get_basic_info().converted_type() {
                ConvertedType::INTERVAL
                    if !matches!(declared.get(n_leaves - 1), Some(Interval(_))) =>
                {
                    bare(&ty, Type::FIXED_LEN_BYTE_ARRAY, 12)
                }
                _ => Ok(ty),
            })?;
        let mut metadata = footer.metadata.clone();
        metadata.retain(|pair| pair.key != ARROW_SCHEMA_META_KEY);
        metadata.extend(
            hint.map(|it| KeyValue::new(ARROW_SCHEMA_META_KEY.into(), encode_arrow_schema(it))),
        );
        let parquet = SchemaDescriptor::new(root);
        let schema = parquet_to_arrow_schema(&parquet, Some(&metadata))?;
        anyhow::Ok((parquet, schema, declared))
    };
    match footer.arrow_schema()?.map(|embedded| embedded.to_schema()).transpose()? {
        Some(hint) => convert(Some(&hint)).or_else(|_| convert(None)),
        None => convert(None),
    }
}

/// The type to read a leaf as. Only a dictionary of text or binary data has its categories in the
/// file, so any other dictionary is read as plain values.
fn held_type(natural: &DataType, physical: Type) -> DataType {
    match natural {
        Dictionary(_, values) if physical == Type::BYTE_ARRAY && has_categories(values) => {
            natural.clone()
        }
        other => values_of(other).clone(),
    }
}

/// Puts back the unit or the zone that the file's Arrow schema declares. Arrow's C++ library stores
/// seconds as milliseconds, and may coarsen a unit. The crate then ignores the declared unit, and
/// the zone with it.
fn restored(decoded: &DataType, declared: Option<&DataType>) -> DataType {
    match (decoded, declared) {
        (Timestamp(Millisecond, _), Some(declared @ Timestamp(Second, _)))
        | (Time32(Millisecond), Some(declared @ Time32(Second))) => declared.clone(),
        (Timestamp(unit, Some(_)), Some(Timestamp(_, zone @ Some(_)))) => {
            Timestamp(*unit, zone.clone())
        }
        _ => decoded.clone(),
    }
}

fn values_of(data_type: &DataType) -> &DataType {
    if let Dictionary(_, values) = data_type { values } else { data_type }
}

/// Each VARIANT group, as the number of leaves up to its end and its name.
fn variants(root: &TypePtr) -> Result<HashSet<(usize, String)>> {
    let mut found = HashSet::new();
    map_types(root, |ty, n_leaves| {
        if let Some(LogicalType::Variant(_)) = ty.get_basic_info().logical_type_ref() {
            found.insert((n_leaves, ty.name().to_owned()));
        }
        Ok(ty)
    })?;
    Ok(found)
}

fn as_variant(field: FieldRef) -> FieldRef {
    let has_metadata =
        matches!(field.data_type(), Struct(fields) if fields.find("metadata").is_some());
    if !has_metadata || field.extension_type_name().is_some() {
        return field;
    }
    let metadata = field.metadata().clone().with(EXTENSION_TYPE_NAME_KEY, VARIANT);
    Arc::new(field.as_ref().clone().with_metadata(metadata.with(EXTENSION_TYPE_METADATA_KEY, "")))
}
