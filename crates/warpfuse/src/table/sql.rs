//! From the text of an SQL condition to an expression over names and literals.

use arrow_schema::Schema;
use sqlparser::ast::{self, BinaryOperator, DataType, Expr as Sql, UnaryOperator, Value};
use warpfuse_plan::{column::Kind, query::Term};

use super::{position, query::kind_of};
use crate::query::{Comparison, Expr, Literal};
use crate::{Error, Result, error::invalid};

const GRAMMAR: &str = "a condition compares a column with a value or another column by \
    = != < <= > >=, BETWEEN, IN, LIKE 'prefix%', starts_with or IS NULL, \
    and joins those with AND, OR and NOT";

/// Parses a condition. Without a schema only the syntax is checked, and not the columns' names or
/// types.
pub(super) fn parse(text: &str, schema: Option<&Schema>) -> Result<Expr> {
    let unreadable = |why: String| {
        invalid(format!("cannot read the condition: {}; {GRAMMAR}", why.escape_debug()))
    };
    Translator { schema }.condition(&super::syntax::parse(text).map_err(unreadable)?)
}

struct Translator<'a> {
    schema: Option<&'a Schema>,
}

/// One side of a comparison.
enum Operand<'a> {
    Column(&'a str),
    Number(String),
    Other(Literal),
    Null,
}

impl Translator<'_> {
    fn condition(&self, sql: &Sql) -> Result<Expr> {
        let unless = |is_negated: &bool, expr: Expr| if *is_negated { !expr } else { expr };
        Ok(match sql {
            Sql::Nested(inner) => self.condition(inner)?,
            Sql::UnaryOp { op: UnaryOperator::Not, expr } => !self.condition(expr)?,
            Sql::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                let parts = chain(sql, op).into_iter().map(|part| self.condition(part));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                if *op == BinaryOperator::And { Expr::all(parts) } else { Expr::any(parts) }
            }
            Sql::BinaryOp { left, op, right } => self.compare(left, comparison(op)?, right)?,
            Sql::Between { expr, negated, low, high } => {
                let above = self.compare(expr, Comparison::Ge, low)?;
                unless(negated, above.and(self.compare(expr, Comparison::Le, high)?))
            }
            Sql::In { expr, target: ast::InTarget::List(list), negated, global: false } => {
                unless(negated, self.is_in(expr, list)?)
            }
            Sql::IsNull(expr) => Expr::is_null(column(expr)?),
            Sql::IsNotNull(expr) => !Expr::is_null(column(expr)?),
            Sql::Like { negated, any: false, expr, pattern, escape_char: None } => {
                unless(negated, self.like(column(expr)?, pattern)?)
            }
            Sql::Function(call) => match starts_with_arguments(call) {
                Some([text, prefix]) => {
                    self.with_value(column(text)?, operand(prefix)?, Expr::starts_with)?
                }
                None => return Err(unsupported("that function")),
            },
            Sql::Identifier(ast::Ident { value: name, .. }) => match self.kind(name)? {
                None | Some(Kind::Booleans) => Expr::compare(name, Comparison::Eq, "true"),
                Some(_) => {
                    return Err(invalid(format!(
                        "column {name:?} is not true or false; {GRAMMAR}"
                    )));
                }
            },
            Sql::Value(value) => match value.value {
                Value::Boolean(is_true) => unless(&!is_true, Expr::default()),
                Value::Null => Term::Unknown.into(),
                _ => return Err(unsupported("a value on its own")),
            },
            _ => return Err(unsupported("that kind of expression")),
        })
    }

    fn compare(&self, left: &Sql, how: Comparison, right: &Sql) -> Result<Expr> {
        let (name, how, value) = match (operand(left)?, operand(right)?) {
            (Operand::Column(left), Operand::Column(right)) => {
                return Ok(Expr::compare_columns(left, how, right));
            }
            (Operand::Column(name), value) => (name, how, value),
            (value, Operand::Column(name)) => (name, how.mirrored(), value),
            _ => {
                return Err(invalid(
                    "the condition compares two values, but one side must be a column; \
                     for every row, write true"
                        .into(),
                ));
            }
        };
        self.with_value(name, value, |name, value| Expr::compare(name, how, value))
    }

    fn is_in(&self, tested: &Sql, list: &[Sql]) -> Result<Expr> {
        let (name, mut values, mut others) = (column(tested)?, Vec::new(), Vec::new());
        let kind = self.kind(name)?;
        for item in list {
            match operand(item)? {
                Operand::Column(_) | Operand::Null => {
                    others.push(self.compare(tested, Comparison::Eq, item)?)
                }
                value => values.extend(literal(name, kind, value)?),
            }
        }
        Ok(Expr::any([Expr::is_in(name, values)].into_iter().chain(others)))
    }

    fn like(&self, name: &str, pattern: &Sql) -> Result<Expr> {
        let Operand::Other(Literal::Text(pattern)) = operand(pattern)? else {
            return Err(unsupported("a pattern that is not text"));
        };
        match pattern.trim_end_matches('%') {
            prefix if prefix.contains(['%', '_']) => Err(invalid(
                "LIKE takes only a prefix and then %; \
                 for a prefix that has % or _, use starts_with"
                    .into(),
            )),
            whole if whole == pattern => Ok(Expr::compare(name, Comparison::Eq, whole)),
            prefix => Ok(Expr::starts_with(name, prefix)),
        }
    }

    /// The condition that `make` builds from a column and a value. If the value is null, the
    /// condition is unknown instead.
    fn with_value<'a>(
        &self,
        name: &'a str,
        value: Operand,
        make: impl FnOnce(&'a str, Literal) -> Expr,
    ) -> Result<Expr> {
        let literal = literal(name, self.kind(name)?, value)?;
        Ok(literal.map_or_else(|| Term::Unknown.into(), |it| make(name, it)))
    }

    /// Fails if the schema has no such column.
    fn kind(&self, name: &str) -> Result<Option<Kind>> {
        let of = |schema: &Schema| Ok(kind_of(schema.field(position(schema, name)?).data_type()));
        self.schema.map(of).transpose()
    }
}

/// `value` as a constant for the column `name`, which is of `kind`. It is `None` for a null.
fn literal(name: &str, kind: Option<Kind>, value: Operand) -> Result<Option<Literal>> {
    match value {
        Operand::Number(digits) if kind == Some(Kind::Text) => Err(invalid(format!(
            "column {name:?} holds text, so write '{digits}' in single quotes"
        ))),
        Operand::Number(digits) => Ok(Some(digits.into())),
        Operand::Other(literal) => Ok(Some(literal)),
        Operand::Null => Ok(None),
        Operand::Column(_) => Err(unsupported("a column in place of that value")),
    }
}

/// The operands of `a op b op c`, which is a tree as deep as it is long.
fn chain<'a>(mut sql: &'a Sql, joined_by: &BinaryOperator) -> Vec<&'a Sql> {
    let mut parts = Vec::new();
    while let Sql::BinaryOp { left, op, right } = sql
        && op == joined_by
    {
        parts.push(&**right);
        sql = left;
    }
    parts.push(sql);
    parts.reverse();
    parts
}

fn comparison(op: &BinaryOperator) -> Result<Comparison> {
    Ok(match op {
        BinaryOperator::Eq => Comparison::Eq,
        BinaryOperator::NotEq => Comparison::Ne,
        BinaryOperator::Lt => Comparison::Lt,
        BinaryOperator::LtEq => Comparison::Le,
        BinaryOperator::Gt => Comparison::Gt,
        BinaryOperator::GtEq => Comparison::Ge,
        _ => return Err(unsupported("that operator")),
    })
}

fn operand(sql: &Sql) -> Result<Operand<'_>> {
    use BinaryOperator::{Divide, Minus, Multiply, Plus};
    match sql {
        Sql::Nested(inner) => operand(inner),
        Sql::Identifier(name) => Ok(Operand::Column(&name.value)),
        Sql::Value(value) => constant(&value.value),
        Sql::TypedString(typed) => time(&typed.data_type, &typed.value.value),
        Sql::Cast { expr, data_type, .. } => match &**expr {
            Sql::Value(value) => time(data_type, &value.value),
            _ => Err(unsupported("that cast")),
        },
        Sql::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            match operand(expr)? {
                Operand::Number(digits) => Ok(Operand::Number(format!("{op}{digits}"))),
                _ => Err(arithmetic()),
            }
        }
        Sql::BinaryOp { .. } if is_bare_date(sql) => {
            Err(invalid("a date needs single quotes there, as in '2020-01-02'".into()))
        }
        Sql::BinaryOp { op: Plus | Minus | Multiply | Divide, .. } => Err(arithmetic()),
        _ => Err(unsupported("that kind of value")),
    }
}

/// SQL reads `2020-01-02` as two subtractions.
fn is_bare_date(sql: &Sql) -> bool {
    let parts = chain(sql, &BinaryOperator::Minus);
    parts.len() == 3 && parts.iter().all(|part| matches!(part, Sql::Value(_)))
}

/// A date or a time that is given with its type. Nothing is rounded, so a type that would is
/// refused.
fn time(ty: &DataType, value: &Value) -> Result<Operand<'static>> {
    use DataType::*;
    match (ty, value) {
        (Date, Value::SingleQuotedString(text)) if text.contains(':') => {
            Err(unsupported("a date that has a time"))
        }
        (
            Date | Time(None, _) | Timestamp(None, _) | Datetime(None),
            Value::SingleQuotedString(_) | Value::Null,
        ) => constant(value),
        _ => Err(unsupported("that cast")),
    }
}

fn constant(value: &Value) -> Result<Operand<'static>> {
    Ok(match value {
        Value::Number(digits, _) => Operand::Number(digits.clone()),
        Value::SingleQuotedString(text) => Operand::Other(text.into()),
        Value::Boolean(is_true) => Operand::Other(is_true.to_string().into()),
        Value::Null => Operand::Null,
        Value::HexStringLiteral(digits) => {
            let byte = |pair: &[u8]| {
                u8::from_str_radix(str::from_utf8(pair).ok().filter(|it| it.len() == 2)?, 16).ok()
            };
            let bytes = digits.as_bytes().chunks(2).map(byte).collect::<Option<Vec<_>>>();
            Operand::Other(
                bytes.ok_or_else(|| unsupported("bytes that are not pairs of hex digits"))?.into(),
            )
        }
        _ => return Err(unsupported("that kind of value")),
    })
}

fn column(sql: &Sql) -> Result<&str> {
    match operand(sql)? {
        Operand::Column(name) => Ok(name),
        _ => Err(unsupported("a value in place of a column")),
    }
}

fn starts_with_arguments(call: &ast::Function) -> Option<[&Sql; 2]> {
    let ast::FunctionArguments::List(list) = &call.args else { return None };
    let [text, prefix] = list.args.as_array()?.each_ref().map(|argument| match argument {
        ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(sql)) => Some(sql),
        _ => None,
    });
    let is_plain = call.filter.is_none() && call.over.is_none() && list.clauses.is_empty();
    (is_plain && call.name.to_string().eq_ignore_ascii_case("starts_with"))
        .then_some([text?, prefix?])
}

fn arithmetic() -> Error {
    let advice = "compare the column itself with a value, as in a = 1 for a + 1 = 2";
    invalid(format!("a condition cannot have arithmetic; {advice}"))
}

fn unsupported(what: &str) -> Error {
    invalid(format!("a condition cannot have {what}; {GRAMMAR}"))
}
