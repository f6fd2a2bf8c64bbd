//! A query that has been checked against the schema of a table.

use arrow_schema::{DECIMAL64_MAX_PRECISION, DataType, IntervalUnit, SchemaRef};
use warpfuse_plan::column::Kind;
use warpfuse_plan::query::{self, Program};

use super::{Bytes, RowGroup, Source, Stored, resolve};
use crate::column::arrow::kind_for;
use crate::query::Query;
use crate::{CodecError, Result, in_default_float_mode};

#[derive(Debug)]
pub(super) struct TableQuery {
    schema: SchemaRef,
    resolved: Query,
    pub program: Program,
}

impl TableQuery {
    pub fn new(query: &Query, schema: &SchemaRef) -> Result<Self> {
        let resolved = resolve(query, schema)?;
        let kind_of = |idx| Ok::<_, CodecError>(kind_of(schema.field(idx).data_type()));
        let program = in_default_float_mode(|| Program::new(&resolved, kind_of))?;
        Ok(Self { program, resolved, schema: schema.clone() })
    }

    pub fn may_match(&self, table: &(impl Source + ?Sized), group: &RowGroup) -> bool {
        let statistics_of = |idx| table.statistics(group, idx);
        in_default_float_mode(|| query::may_match(&self.resolved, group.n_rows(), &statistics_of))
    }

    /// The program's row group, given each of its columns.
    pub fn row_group(
        &self,
        n_rows: u64,
        stored: &[Stored],
        max_len: u64,
    ) -> Result<query::RowGroup<Bytes>> {
        let columns = stored.iter().zip(self.program.columns()).map(|(stored, &idx)| {
            let field = &self.schema.fields()[idx];
            if !stored.is_queried_as_it_is() {
                CodecError::check_limit(stored.decoding_len, max_len)?;
            }
            stored.for_query(field, kind_of(field.data_type()))
        });
        Ok(self.program.row_group(n_rows, columns.collect::<Result<_>>()?)?)
    }
}

/// The type of a column's values, which for a dictionary is not its own.
pub(super) fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// The kind that a query treats a column as. Any column that can only be tested for nulls counts as
/// a struct.
pub(super) fn kind_of(data_type: &DataType) -> Kind {
    match *value_type(data_type) {
        DataType::Decimal128(digits, _) | DataType::Decimal256(digits, _)
            if digits > DECIMAL64_MAX_PRECISION =>
        {
            Kind::Wide
        }
        // Its days and milliseconds do not sort or add as one integer.
        DataType::Interval(IntervalUnit::DayTime) => Kind::Struct,
        ref other => kind_for(other).unwrap_or(Kind::Struct),
    }
}
