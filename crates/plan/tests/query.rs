//! Conditions become the ranges of keys that SQL's comparisons select.

use std::cmp::Ordering;

use half::f16;
use warpfuse_plan::Result;
use warpfuse_plan::column::{Column, Kind, Tree, Type};
use warpfuse_plan::query::Comparison::{self, *};
use warpfuse_plan::query::{Aggregate, Program, Query, Scalar};

type Passes = fn(Ordering) -> bool;

const COMPARISONS: [(Comparison, Passes); 6] = [
    (Eq, Ordering::is_eq),
    (Ne, Ordering::is_ne),
    (Lt, Ordering::is_lt),
    (Le, Ordering::is_le),
    (Gt, Ordering::is_gt),
    (Ge, Ordering::is_ge),
];

fn program(ty: Type, query: &Query) -> Result<Program> {
    Program::new(query, |_| Ok(Kind::Numbers(ty)))
}

/// Requires every comparison with `constant` to treat each value as its ordering says.
fn check(ty: Type, constant: Scalar, values: &[(u64, Ordering)]) {
    for (how, passes) in COMPARISONS {
        let program = program(ty, &Query::new().filter(0, how, constant)).unwrap();
        for &(bits, ordering) in values {
            let found = program.ranges()[0].is_some_and(|range| range.holds(ty, bits));
            assert_eq!(found, passes(ordering), "{ty} {bits:#x} {how:?} {constant:?}");
        }
    }
}

#[test]
fn every_small_value_compares_as_in_sql() {
    let constants = [-f64::NAN, f64::NEG_INFINITY, -128.0, -0.5, -0.0, 1e-9, 60.5, 255.0, 1e9];
    for (ty, constant) in
        [Type::U8, Type::I8, Type::F16].iter().flat_map(|&ty| constants.map(|it| (ty, it)))
    {
        let ordering = |bits: u64| {
            let value = match ty {
                Type::F16 => f16::from_bits(bits as u16).into(),
                _ => ty.widen(bits) as i64 as f64,
            };
            value.partial_cmp(&constant).unwrap_or(value.is_nan().cmp(&constant.is_nan()))
        };
        check(
            ty,
            constant.into(),
            &Vec::from_iter((0..=ty.mask()).map(|bits| (bits, ordering(bits)))),
        );
    }
}

#[test]
fn wide_integers_and_floats_compare_exactly() {
    use Ordering::*;
    let (edge, float) = (1u64 << 53, |value: f64| value.to_bits());
    check(Type::I64, (edge as f64).into(), &[(edge - 1, Less), (edge, Equal), (edge + 1, Greater)]);
    check(Type::U64, (u64::MAX as f64).into(), &[(u64::MAX, Less)]);
    check(Type::U64, (-1).into(), &[(0, Greater), (u64::MAX, Greater)]);
    let around = [(float(edge as f64), Less), (float(edge as f64 + 2.0), Greater)];
    check(Type::F64, (edge + 1).into(), &around);
    check(Type::F64, i128::MAX.into(), &[(float(i128::MAX as f64), Greater), (!0, Greater)]);
    check(Type::F32, 0.1.into(), &[(0.1f32.to_bits().into(), Greater)]);
}

#[test]
fn limits_have_an_accepted_and_a_refused_side() {
    let sums = |n| (0..n).map(Aggregate::Sum).fold(Query::new(), Query::aggregate);
    let conditions = |n| (0..n).fold(Query::new(), |query, n| query.filter(0, Ne, n));
    let accepted = [sums(64), sums(65), conditions(64), conditions(65)]
        .map(|it| program(Type::U8, &it).is_ok());
    assert_eq!(accepted, [true, false, true, false]);

    let program = program(Type::U8, &sums(1)).unwrap();
    let group = |ty, len, n_rows| {
        let column = Column::<Vec<u8>>::from(Tree::constant(ty, len, 0).unwrap());
        program.row_group(n_rows, vec![column]).map(drop).map_err(|error| error.to_string())
    };
    assert_eq!(group(Type::U8, 1 << 40, 1 << 40), Ok(()));
    assert!(group(Type::U8, (1 << 40) + 1, (1 << 40) + 1).unwrap_err().contains("at most"));
    assert_eq!(group(Type::I8, 5, 5).unwrap_err(), "column 0 holds both u8 and i8");
    assert_eq!(group(Type::U8, 5, 6).unwrap_err(), "column 0 has 5 rows in a row group of 6");
}
