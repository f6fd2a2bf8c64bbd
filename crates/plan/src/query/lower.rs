//! From a query's condition and aggregates to the inputs, tests and constants of its program.

use std::ops::Range;

use super::expression::{Node, Term};
use super::keys::{KeyRange, matching};
use super::program::{Origin, Program, View};
use super::{Aggregate, ColumnId, Comparison, Fold, Input, Literal, Scalar, Set, Test};
use crate::column::{Kind, Type};
use crate::{Result, error::invalid};

/// The most constants of a test. They are a kernel's arguments, of which there can be 4 KiB.
const MAX_CONSTANTS: usize = 120;

/// A test whose inputs and constants have no numbers yet, so that it can be merged with another.
enum Draft {
    All(Vec<Draft>),
    Any(Vec<Draft>),
    Null {
        column: usize,
        is_null: bool,
    },
    /// The keys may run on past the last one, and wrap round to the first.
    Range(Origin, Range<u128>),
    Set(Origin, Set<u64>),
    Text(usize, Set<Vec<u8>>),
    Pair([usize; 2], Comparison, [u64; 2]),
}

impl Program {
    pub(super) fn lower(&mut self, condition: &Node) -> Result<()> {
        self.form.test = self.number(self.draft(condition)?);
        let n_constants = self.ranges.len() + self.sets.len() + self.factors.len();
        if n_constants > MAX_CONSTANTS {
            return Err(invalid!("the conditions make {n_constants} tests, over {MAX_CONSTANTS}"));
        }
        Ok(())
    }

    pub(super) fn add_aggregate(&mut self, aggregate: Aggregate<ColumnId>) -> Result<()> {
        let aggregate = aggregate.try_map(|column| self.column(&column))?;
        if let Aggregate::Sum(column) = aggregate
            && self.kinds[column] == Kind::Wide
        {
            for (view, fold) in [(View::Low, Fold::ExactSum), (View::High, Fold::HighSum)] {
                let operand = self.input(Origin { column, view });
                self.form.accumulate(fold, vec![operand]);
            }
            return Ok(());
        }
        let operands = aggregate.columns().into_iter().map(|column| self.values(column));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let operands: Vec<_> = operands.into_iter().map(|origin| self.input(origin)).collect();
        let has_floats = operands.iter().any(|&idx| self.form.inputs[idx].ty().is_float());
        let fold = match aggregate {
            Aggregate::Min(_) => Fold::Min,
            Aggregate::Max(_) => Fold::Max,
            Aggregate::Sum(_) | Aggregate::SumOfProducts(..) if has_floats => Fold::FloatSum,
            Aggregate::Sum(_) | Aggregate::SumOfProducts(..) => Fold::ExactSum,
        };
        self.form.accumulate(fold, operands);
        Ok(())
    }

    fn draft(&self, node: &Node) -> Result<Draft> {
        let each = |parts: &[Node]| parts.iter().map(|it| self.draft(it)).collect::<Result<_>>();
        match node {
            Node::All(parts) => Ok(Draft::All(self.merged(each(parts)?, true))),
            Node::Any(parts) => Ok(Draft::Any(self.merged(each(parts)?, false))),
            Node::Term { term, is_negated } => self.term(term, *is_negated),
        }
    }

    /// Joins the tests of one text into one, and if all must hold, the ranges of one input.
    fn merged(&self, parts: Vec<Draft>, is_all: bool) -> Vec<Draft> {
        let mut merged = Vec::new();
        for part in parts {
            let is_absorbed = merged.iter_mut().any(|known| match (known, &part) {
                (Draft::Text(a, known), Draft::Text(b, more)) if a == b => {
                    *known = if is_all { known.and(more) } else { known.or(more) };
                    true
                }
                (Draft::Range(a, known), Draft::Range(b, more)) if is_all && a == b => {
                    let wraps = known.end.max(more.end) > 1 << self.kind(a).ty().bits();
                    if !wraps {
                        *known = known.start.max(more.start)..known.end.min(more.end);
                    }
                    !wraps
                }
                _ => false,
            });
            merged.extend((!is_absorbed).then_some(part));
        }
        merged
    }

    fn term(&self, term: &Term, is_negated: bool) -> Result<Draft> {
        let signed = |how: Comparison| if is_negated { !how } else { how };
        let text = |column, set: Set<_>| Draft::Text(column, if is_negated { !set } else { set });
        Ok(match term {
            Term::Compare(column, how, constant) => {
                let column = self.column(column)?;
                match self.kinds[column] {
                    Kind::Text => text(column, Set::comparing(*how, constant.text()?)),
                    Kind::Wide => compare_wide(column, signed(*how), constant.number()?),
                    Kind::Numbers(_) | Kind::Booleans | Kind::List | Kind::Struct => {
                        let origin = self.values(column)?;
                        let keys =
                            matching(self.kind(&origin).ty(), signed(*how), constant.number()?);
                        Draft::Range(origin, keys)
                    }
                }
            }
            Term::In(column, constants) => {
                let column = self.column(column)?;
                if self.kinds[column] == Kind::Text {
                    let strings = constants.iter().map(Literal::text);
                    return Ok(text(column, Set::just(strings.collect::<Result<Vec<_>>>()?)));
                }
                let numbers = constants.iter().map(Literal::number).collect::<Result<Vec<_>>>()?;
                if self.kinds[column] == Kind::Wide {
                    return Ok(wide_in(column, &numbers, is_negated));
                }
                let origin = self.values(column)?;
                let set = keys_of(self.kind(&origin).ty(), &numbers, is_negated);
                Draft::Set(origin, set)
            }
            Term::StartsWith(column, prefix) => {
                let column = self.column(column)?;
                if self.kinds[column] != Kind::Text {
                    return Err(self.unsuited(column, "have no prefix"));
                }
                text(column, Set::starting_with(prefix.text()?))
            }
            Term::Columns { columns: [left, right], how, factors } => {
                let columns = [self.column(left)?, self.column(right)?];
                if columns.iter().any(|&column| self.kinds[column] != Kind::Text) {
                    columns.iter().try_for_each(|&column| self.values(column).map(drop))?;
                }
                Draft::Pair(columns, signed(*how), *factors)
            }
            Term::IsNull(column) => {
                Draft::Null { column: self.column(column)?, is_null: !is_negated }
            }
            Term::Unknown => Draft::Any(Vec::new()),
            Term::Written(text) => {
                return Err(invalid!("only a table takes a condition as text, such as {text:?}"));
            }
        })
    }

    /// Gives each input and constant its number.
    fn number(&mut self, draft: Draft) -> Test {
        let mut each = |parts: Vec<Draft>| parts.into_iter().map(|it| self.number(it)).collect();
        match draft {
            Draft::All(parts) => Test::All(each(parts)),
            Draft::Any(parts) => Test::Any(each(parts)),
            Draft::Null { column, is_null } => {
                let input = self.input(Origin { column, view: View::Nulls });
                if is_null { Test::Null(input) } else { Test::Valid(input) }
            }
            Draft::Range(origin, keys) => {
                self.ranges.push(KeyRange::new(keys));
                Test::Range { input: self.input(origin), idx: self.ranges.len() - 1 }
            }
            Draft::Set(origin, set) => {
                self.sets.push(set);
                Test::Set { input: self.input(origin), idx: self.sets.len() - 1 }
            }
            Draft::Text(column, set) => {
                Test::Verdict(self.input(Origin { column, view: View::InSet(set) }))
            }
            Draft::Pair([column, other], how, _) if self.kinds[column] == Kind::Text => {
                let verdict = self.input(Origin { column, view: View::Against(how, other) });
                let nulls = self.input(Origin { column: other, view: View::Nulls });
                Test::All(vec![Test::Verdict(verdict), Test::Valid(nulls)])
            }
            Draft::Pair(columns, how, factors) => {
                let idx = (factors != [1, 1]).then_some(self.factors.len());
                self.factors.extend(idx.map(|_| factors));
                let inputs =
                    columns.map(|column| self.input(Origin { column, view: View::Values }));
                Test::Pair { inputs, how, factors: idx }
            }
        }
    }

    fn input(&mut self, origin: Origin) -> usize {
        self.origins.iter().position(|known| *known == origin).unwrap_or_else(|| {
            self.form.inputs.push(self.kind(&origin));
            self.origins.push(origin);
            self.origins.len() - 1
        })
    }

    fn kind(&self, origin: &Origin) -> Input {
        match (&origin.view, self.kinds[origin.column]) {
            (View::Values, Kind::Numbers(ty)) => Input::Numbers(ty),
            (View::Values, Kind::Booleans) => Input::Booleans,
            (View::Values | View::Low | View::High, _) => Input::Numbers(Type::I64),
            (View::InSet(_) | View::Against(..), _) => Input::Numbers(Type::U8),
            (View::Nulls, _) => Input::Nulls,
        }
    }

    /// The rows of a column as numbers of up to 64 bits.
    fn values(&self, column: usize) -> Result<Origin> {
        match self.kinds[column] {
            Kind::Numbers(_) | Kind::Booleans | Kind::Wide => {
                Ok(Origin { column, view: View::Values })
            }
            Kind::Text | Kind::List | Kind::Struct => Err(self.unsuited(column, "are not numbers")),
        }
    }

    fn column(&self, column: &ColumnId) -> Result<usize> {
        let position = column.position()?;
        Ok(self.columns.iter().position(|&it| it == position).expect("each column was listed"))
    }

    fn unsuited(&self, column: usize, why: &str) -> crate::Error {
        invalid!("column {} holds {}, whose rows {why}", self.columns[column], self.kinds[column])
    }
}

/// The keys that equal one of `numbers`, or all the others.
fn keys_of(ty: Type, numbers: &[Scalar], is_negated: bool) -> Set<u64> {
    let ranges = numbers.iter().map(|&number| matching(ty, Comparison::Eq, number));
    let ranges = ranges.filter(|keys| !keys.is_empty());
    let edge = |key: u128| u64::try_from(key).ok().filter(|&key| key <= ty.mask());
    let set = Set::of(ranges.map(|keys| (keys.start as u64, edge(keys.end))));
    if is_negated { !set } else { set }
}

/// Compares a column of 128-bit integers with a constant: by the high halves, and by the low halves
/// where those are equal.
fn compare_wide(column: usize, how: Comparison, constant: Scalar) -> Draft {
    use Comparison::*;
    let (how, whole) = match constant {
        Scalar::Int(whole) => (how, whole),
        Scalar::Float(float) if float.fract() == 0.0 || float.is_infinite() => (how, float as i128),
        // No row equals this float, so it becomes `i128::MAX`, which no column can hold because its
        // high half would overflow.
        Scalar::Float(float) if float.is_nan() || matches!(how, Eq | Ne) => (how, i128::MAX),
        Scalar::Float(float) => {
            (if matches!(how, Lt | Le) { Le } else { Gt }, float.floor() as i128)
        }
    };
    let (low, high) = (whole as i64, (whole >> 64) + i128::from((whole as i64) < 0));
    let half = |view, how, number: i128| {
        Draft::Range(Origin { column, view }, matching(Type::I64, how, number.into()))
    };
    let (by_high, by_low) = (|how| half(View::High, how, high), half(View::Low, how, low.into()));
    match how {
        Eq => Draft::All(vec![by_high(Eq), by_low]),
        Ne => Draft::Any(vec![by_high(Ne), by_low]),
        Lt | Le => Draft::Any(vec![by_high(Lt), Draft::All(vec![by_high(Eq), by_low])]),
        Gt | Ge => Draft::Any(vec![by_high(Gt), Draft::All(vec![by_high(Eq), by_low])]),
    }
}

/// Tests whether a column of 128-bit integers is among `numbers`. Those that fit 64 bits share one
/// set, and each of the others gets a test of its own.
fn wide_in(column: usize, numbers: &[Scalar], is_negated: bool) -> Draft {
    let how = if is_negated { Comparison::Ne } else { Comparison::Eq };
    let is_narrow = |number: &Scalar| {
        number.compare(i64::MIN.into()).is_ge() && number.compare(i64::MAX.into()).is_le()
            || number.compare(f64::NAN.into()).is_eq()
    };
    let (narrow, wide): (Vec<_>, Vec<_>) = numbers.iter().copied().partition(is_narrow);
    let halves = vec![
        Draft::Range(Origin { column, view: View::High }, matching(Type::I64, how, 0.into())),
        Draft::Set(Origin { column, view: View::Low }, keys_of(Type::I64, &narrow, is_negated)),
    ];
    let others = wide.into_iter().map(|number| compare_wide(column, how, number));
    match is_negated {
        true => Draft::All(others.chain([Draft::Any(halves)]).collect()),
        false => Draft::Any(others.chain([Draft::All(halves)]).collect()),
    }
}
