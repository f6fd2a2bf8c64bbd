//! Whether the statistics of a row group rule out every row.

use super::expression::{Node, Term};
use super::{ColumnId, Comparison, Literal, Query, Scalar, Set};
use crate::file::{Extremes, Statistics};

/// Whether any of `n_rows` may meet the condition of a query that has positions and stored
/// constants. `statistics_of` gives what is known of a column.
pub fn may_match<'a>(
    query: &Query,
    n_rows: u64,
    statistics_of: &dyn Fn(usize) -> Option<&'a Statistics>,
) -> bool {
    let statistics_of = &|column: &ColumnId| statistics_of(column.position().ok()?);
    Group { n_rows, statistics_of }.may_meet(&query.condition.0)
}

struct Group<'a, 'b> {
    n_rows: u64,
    statistics_of: &'b dyn Fn(&ColumnId) -> Option<&'a Statistics>,
}

impl Group<'_, '_> {
    fn may_meet(&self, node: &Node) -> bool {
        match node {
            Node::All(parts) => parts.iter().all(|part| self.may_meet(part)),
            Node::Any(parts) => parts.iter().any(|part| self.may_meet(part)),
            Node::Term { term, is_negated } => self.may_hold(term, *is_negated).unwrap_or(true),
        }
    }

    /// `None` if nothing is known.
    fn may_hold(&self, term: &Term, is_negated: bool) -> Option<bool> {
        let signed = |how: Comparison| if is_negated { !how } else { how };
        let null_count = |column| Some((self.statistics_of)(column)?.null_count);
        if let Term::IsNull(column) = term {
            return Some(null_count(column)? != if is_negated { self.n_rows } else { 0 });
        }
        if term.columns().iter().any(|column| null_count(column) == Some(self.n_rows)) {
            return Some(false);
        }
        let extremes = |column| (self.statistics_of)(column)?.extremes.as_ref();
        let in_text = |extremes: &Extremes, set: Set<Vec<u8>>| {
            text_meets(extremes, if is_negated { !set } else { set })
        };
        let against = |extremes: &Extremes, how, constant: &Literal| {
            Some(may_compare(extremes.numbers()?, how, [constant.number().ok()?; 2]))
        };
        match term {
            Term::Compare(column, how, constant) => match (extremes(column)?, constant.text()) {
                (extremes, Ok(text)) => in_text(extremes, Set::comparing(*how, text)),
                (extremes, Err(_)) => against(extremes, signed(*how), constant),
            },
            Term::In(column, constants) => {
                let extremes = extremes(column)?;
                if let Ok(strings) =
                    constants.iter().map(Literal::text).collect::<Result<Vec<_>, _>>()
                {
                    return in_text(extremes, Set::just(strings));
                }
                let each = constants.iter().map(|it| against(extremes, signed(Comparison::Eq), it));
                let each = each.collect::<Option<Vec<_>>>()?;
                Some(if is_negated { !each.contains(&false) } else { each.contains(&true) })
            }
            Term::StartsWith(column, prefix) => {
                in_text(extremes(column)?, Set::starting_with(prefix.text().ok()?))
            }
            Term::Columns { columns: [left, right], how, factors: [1, 1] } => {
                // An integer is rounded before it meets a float, so their extremes prove nothing.
                let (left, right) = (extremes(left)?, extremes(right)?);
                let are_alike = std::mem::discriminant(left) == std::mem::discriminant(right);
                are_alike.then_some(may_compare(left.numbers()?, signed(*how), right.numbers()?))
            }
            Term::Unknown => Some(false),
            Term::Columns { .. } | Term::IsNull(_) | Term::Written(_) => None,
        }
    }
}

/// Whether the comparison can hold between some number in the first range and some number in the
/// second.
fn may_compare([least, greatest]: [Scalar; 2], how: Comparison, [low, high]: [Scalar; 2]) -> bool {
    let (upward, downward) = (least.compare(high), greatest.compare(low));
    match how {
        Comparison::Lt | Comparison::Le => how.holds(upward),
        Comparison::Gt | Comparison::Ge => how.holds(downward),
        Comparison::Eq => upward.is_le() && downward.is_ge(),
        Comparison::Ne => upward.is_ne() || downward.is_ne(),
    }
}

fn text_meets(extremes: &Extremes, set: Set<Vec<u8>>) -> Option<bool> {
    let Extremes::Text([least, greatest]) = extremes else { return None };
    let may_be_cut = greatest.len() >= Extremes::MAX_TEXT_LEN;
    let has_longer = || !set.and(&Set::starting_with(greatest)).edges().is_empty();
    Some(set.meets(least, greatest) || may_be_cut && has_longer())
}
