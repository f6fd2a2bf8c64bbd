//! Turns a query over names and literals into one over positions and stored numbers.

use arrow_schema::{Field, Schema};

use super::{Shown, domain::Domain, position};
use crate::{
    Result,
    error::invalid,
    query::{Aggregate, ColumnId, Comparison, Literal, Query, Scalar, missing},
};

/// The same query with a position for each name, and a [stored number](Literal::Stored) for each
/// literal. Tables in files do this themselves. Call it to query bare row groups in the same way.
///
/// # Errors
/// If a column is missing or ambiguous, or a literal means nothing for its column's type.
pub fn resolve(query: &Query, schema: &Schema) -> Result<Query> {
    let find = |column: &ColumnId| match column {
        ColumnId::Name(name) => position(schema, name),
        ColumnId::Position(idx) => field(schema, *idx).map(|_| *idx),
    };
    warpfuse_plan::query::resolve(query, find, |idx, how, literal| {
        stored(schema.field(idx), how, literal)
    })
}

/// The value of an aggregate as text, with its decimal point or as a date.
///
/// # Errors
/// If the aggregate means nothing for its columns, as the sum of dates does.
#[deny(clippy::wildcard_enum_match_arm)]
pub fn show(schema: &Schema, aggregate: Aggregate, value: Option<Scalar>) -> Result<Shown> {
    let term = |idx| {
        let field = field(schema, idx)?;
        let (name, data_type) = (field.name(), field.data_type());
        let no_sum = || invalid(format!("column {name:?} holds {data_type}, which has no sum"));
        domain(field)?.of_sum().ok_or_else(no_sum)
    };
    let domain = match aggregate {
        Aggregate::Sum(idx) => term(idx)?,
        Aggregate::SumOfProducts(left, right) => term(left)?.times(term(right)?),
        Aggregate::Min(idx) | Aggregate::Max(idx) => domain(field(schema, idx)?)?,
        other => return Err(invalid(format!("{other:?} has no text"))),
    };
    Ok(domain.show(value))
}

fn stored(field: &Field, how: Comparison, literal: &Literal) -> Result<(Comparison, Scalar)> {
    let name = field.name();
    // A number means what the shortest text for it means, wherever that can differ from its value.
    let text = match (Domain::of(field.data_type()), literal) {
        (_, Literal::Text(text)) => text.clone(),
        (Some(Domain::Single | Domain::Double), Literal::Int(whole)) => whole.to_string(),
        (Some(Domain::Single), Literal::Double(float)) => format!("{float:e}"),
        (Some(Domain::Number { scale }), Literal::Double(float)) if scale != 0 => {
            format!("{float:e}")
        }
        (Some(Domain::Number { scale }), Literal::Single(float)) if scale != 0 => {
            format!("{float:e}")
        }
        (Some(Domain::Number { scale }), Literal::Int(whole)) if scale != 0 && *whole != 0 => {
            return Err(invalid(format!(
                "column {name:?} holds decimals, so the integer {whole} is ambiguous; pass \
                 \"{whole}\" for that number, or Literal::Stored for {whole} units of 1e{}",
                -scale
            )));
        }
        (_, number) => return Ok((how, number.number()?)),
    };
    let compared = domain(field)?.comparison(how, &text);
    compared.map_err(|why| invalid(format!("cannot compare {name:?} with {text:?}: {why}")))
}

fn field(schema: &Schema, idx: usize) -> Result<&Field> {
    schema.fields().get(idx).map(AsRef::as_ref).ok_or_else(|| missing(idx, schema.fields().len()))
}

fn domain(field: &Field) -> Result<Domain<'_>> {
    let (name, data_type) = (field.name(), field.data_type());
    let takes = "a query takes numbers of up to 64 bits, booleans, dates and times";
    Domain::of(data_type)
        .ok_or_else(|| invalid(format!("column {name:?} holds {data_type}; {takes}")))
}
