//! Turns a query over names and literals into one over positions and stored numbers.

use arrow_schema::{Field, Schema};
use warpfuse_plan::column::Kind;
use warpfuse_plan::query::{Term, map_terms};

use super::query::{kind_of, value_type};
use super::{Shown, condition, domain::Domain, position, units::common_unit};
use crate::{
    Result,
    error::invalid,
    in_default_float_mode,
    query::{Aggregate, ColumnId, Comparison, Expr, Literal, Query, Scalar, missing},
};

/// The same query with a position for each name, and a [stored number](Literal::Stored) for each
/// literal. Tables in files do this themselves. Call it to query bare row groups in the same way.
///
/// # Errors
/// If a column is missing or ambiguous, or a literal means nothing for its column's type.
pub fn resolve(query: &Query, schema: &Schema) -> Result<Query> {
    let of_numbers = |column: &ColumnId| {
        let idx = find(column, schema)?;
        match kind_of(schema.field(idx).data_type()) {
            Kind::Numbers(_) | Kind::Booleans | Kind::Wide => Ok(idx),
            Kind::Text | Kind::List | Kind::Struct => {
                Err(unsuited(schema.field(idx), "is not a number"))
            }
        }
    };
    warpfuse_plan::query::resolve(query, |term| resolve_term(term, schema), of_numbers)
}

pub(super) fn resolve_condition(condition: &Expr, schema: &Schema) -> Result<Expr> {
    map_terms(condition, &mut |term| resolve_term(term, schema))
}

fn resolve_term(term: &Term, schema: &Schema) -> Result<Expr> {
    let with_field = |column| find(column, schema).map(|idx| (idx, schema.field(idx)));
    Ok(match term {
        Term::Compare(column, how, literal) => {
            let (idx, field) = with_field(column)?;
            let (how, constant) = constant(field, *how, literal)?;
            Expr::compare(idx, how, constant)
        }
        Term::In(column, literals) => {
            let (idx, field) = with_field(column)?;
            let constants = literals.iter().map(|it| Ok(constant(field, Comparison::Eq, it)?.1));
            Expr::is_in(idx, constants.collect::<Result<Vec<_>>>()?)
        }
        Term::StartsWith(column, prefix) => match with_field(column)? {
            (idx, field) if is_text(field) => {
                Expr::starts_with(idx, constant(field, Comparison::Eq, prefix)?.1)
            }
            (_, field) => return Err(unsuited(field, "has no prefix")),
        },
        // Only resolving gives a term factors other than 1, so this one is resolved already.
        Term::Columns { factors, .. } if *factors != [1, 1] => term.clone().into(),
        Term::Columns { columns: [left, right], how, .. } => {
            let (left, a) = with_field(left)?;
            let (right, b) = with_field(right).map_err(|error| match is_text(a) {
                true => invalid(format!("{error}; text goes in single quotes")),
                false => error,
            })?;
            let factors = if is_text(a) && is_text(b) { [1, 1] } else { common_unit(a, b)? };
            Term::Columns { columns: [left.into(), right.into()], how: *how, factors }.into()
        }
        Term::IsNull(column) => Expr::is_null(find(column, schema)?),
        Term::Unknown => Term::Unknown.into(),
        Term::Written(text) => condition::resolve(text, schema)?,
    })
}

fn find(column: &ColumnId, schema: &Schema) -> Result<usize> {
    match column {
        ColumnId::Name(name) => position(schema, name),
        ColumnId::Position(idx) => field(schema, *idx).map(|_| *idx),
    }
}

/// The comparison with what the column stores that means the same as one with `literal`.
fn constant(field: &Field, how: Comparison, literal: &Literal) -> Result<(Comparison, Literal)> {
    match kind_of(field.data_type()) {
        Kind::Text if literal.text().is_err() => Err(unsuited(field, "is not a number")),
        Kind::Text => Ok((how, literal.clone())),
        Kind::List | Kind::Struct => {
            Err(unsuited(field, "is not a number, and can only be tested for nulls"))
        }
        Kind::Numbers(_) | Kind::Booleans | Kind::Wide => {
            let (how, number) = in_default_float_mode(|| stored(field, how, literal))?;
            Ok((how, Literal::Stored(number)))
        }
    }
}

fn is_text(field: &Field) -> bool {
    kind_of(field.data_type()) == Kind::Text
}

fn unsuited(field: &Field, why: &str) -> crate::Error {
    invalid(format!("column {:?} holds {}, which {why}", field.name(), field.data_type()))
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
    Ok(in_default_float_mode(|| domain.show(value)))
}

fn stored(field: &Field, how: Comparison, literal: &Literal) -> Result<(Comparison, Scalar)> {
    let name = field.name();
    // Where it could matter, a number is read from its shortest text. So 0.07 means seven
    // hundredths for a column of decimals, and not the float that is nearest to that.
    let text = match (Domain::of(value_type(field.data_type())), literal) {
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
    Domain::of(value_type(field.data_type()))
        .ok_or_else(|| unsuited(field, "is not a number, a boolean, a date or a time"))
}
