//! A condition as text.

use std::str::FromStr;

use arrow_schema::Schema;
use warpfuse_plan::column::Kind;
use warpfuse_plan::query::Term;

use super::resolve::resolve_condition;
use super::{position, query::kind_of, short_form, sql};
use crate::query::Expr;
use crate::{Error, Result};

/// A condition that is parsed from text: SQL's, as it stands after `WHERE`, or one comparison in a
/// short form that needs no quotes. Only a table's schema says what its names and values mean.
///
/// ```
/// use warpfuse::{query::Query, table::Condition};
///
/// let sql: Condition = "carrier in ('AA', 'UA') and (dep_delay > 60 or tailnum is null)".parse()?;
/// let short: Condition = "time_hour >= 2013-01-31 17:30".parse()?;
/// let query = Query::new().matching(sql).matching(short);
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Condition(String);

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if short_form::parse(text).is_none() {
            drop(sql::parse(text, None)?);
        }
        Ok(Self(text.to_owned()))
    }
}

impl From<Condition> for Expr {
    fn from(Condition(text): Condition) -> Self {
        Term::Written(text).into()
    }
}

/// What `text` means in a table. It is read as the short form if it can be, and otherwise as SQL.
/// The short form is not for columns of text, where a bare word would be both a name and a value.
pub(super) fn resolve(text: &str, schema: &Schema) -> Result<Expr> {
    let is_text = |name: &str| {
        position(schema, name).is_ok_and(|idx| kind_of(schema.field(idx).data_type()) == Kind::Text)
    };
    let as_sql = || resolve_condition(&sql::parse(text, Some(schema))?, schema);
    let Some(short) = short_form::parse(text).filter(|short| !is_text(&short.column)) else {
        return as_sql();
    };
    resolve_condition(&short.to_expr(), schema).or_else(|short_error| {
        let has = |name: &str| schema.fields().iter().any(|field| field.name() == name);
        let is_meant_as_sql = match has(&short.column) {
            true => short.values().any(|value| has(value.trim_matches('"'))),
            false => looks_like_sql(&short.column) || sql::parse(text, None).is_ok(),
        };
        as_sql().map_err(|error| if is_meant_as_sql { error } else { short_error })
    })
}

/// Whether a name that no column has is more likely the start of some SQL than a mistaken name.
fn looks_like_sql(name: &str) -> bool {
    let is_logic = |word: &str| ["and", "or", "not"].iter().any(|it| word.eq_ignore_ascii_case(it));
    let is_value = name.starts_with('\'') || name.parse::<f64>().is_ok_and(f64::is_finite);
    is_value || name.contains(['(', '+', '*']) || name.split_whitespace().any(is_logic)
}
