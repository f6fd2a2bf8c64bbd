//! Seeded queries over random trees, which differ from one row group to the next.

use std::ops::Range;

use fastrand::Rng;
use warpfuse::column::{Column, Type};
use warpfuse::f16;
use warpfuse::query::{Aggregate, Comparison, Expr, Literal, Query, Scalar};
use warpfuse_plan::{column::Kind, query::Term};

use super::{Case, Group};
use crate::column::{pieces, random::tree, text};

/// Every comparison.
pub const COMPARISONS: [Comparison; 6] = {
    use Comparison::*;
    [Eq, Ne, Lt, Le, Gt, Ge]
};

/// One case for each seed.
pub fn cases(seeds: Range<u64>) -> Vec<Case> {
    seeds.map(|seed| case(&mut Rng::with_seed(seed))).collect()
}

/// Any aggregate of columns that `column` picks.
pub fn aggregate(rng: &mut Rng, mut column: impl FnMut(&mut Rng) -> usize) -> Aggregate {
    let (a, b) = (column(rng), column(rng));
    [Aggregate::Sum(a), Aggregate::SumOfProducts(a, b), Aggregate::Min(a), Aggregate::Max(a)]
        [rng.usize(..4)]
}

/// One case for each seed, with any kind of condition on any kind of column.
pub fn expressions(seeds: Range<u64>) -> Vec<Case> {
    let case = |seed| {
        let rng = &mut Rng::with_seed(seed);
        let kinds = [number_kind(rng), number_kind(rng), Kind::Text, Kind::Text, Kind::Wide];
        let groups = groups(rng, &kinds);
        let query = Query::new().matching(expression(rng, &groups[0], 3)).with_selection();
        Case::new(query.aggregate(Aggregate::Sum([0, 4][rng.usize(..2)])), groups)
    };
    seeds.map(case).collect()
}

fn case(rng: &mut Rng) -> Case {
    let kinds = [(); 3].map(|()| number_kind(rng));
    let (groups, mut query) = (groups(rng, &kinds), Query::new());
    for _ in 0..rng.u8(..4) {
        let idx = rng.usize(..kinds.len());
        query = query.filter(idx, COMPARISONS[rng.usize(..6)], any_value(rng, &groups[0][idx]));
    }
    for _ in 0..rng.u8(..5) {
        query = query.aggregate(aggregate(rng, |rng| rng.usize(..kinds.len())));
    }
    let query = if rng.bool() { query.with_selection() } else { query };
    Case { query, groups, buffer_offset: [0, 0, 0, 8, 1][rng.usize(..5)] }
}

/// A condition on two columns of numbers, two of text and one that is wide.
fn expression(rng: &mut Rng, columns: &Group, depth: u32) -> Expr {
    let (idx, how) = (rng.usize(..columns.len()), COMPARISONS[rng.usize(..6)]);
    let constant = |rng: &mut Rng| match idx {
        0 | 1 => Literal::from(any_value(rng, &columns[idx])),
        2 | 3 => text::strings(rng, 1, 1, 3).remove(0).into(),
        _ => (i128::from(rng.i8(-2..=2)) << 64 | i128::from(rng.u8(..4))).into(),
    };
    let expr = match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => Expr::is_null(idx),
        1 if idx < 4 => Expr::is_in(
            idx,
            Vec::from_iter((0..[0, 2, 5, 40][rng.usize(..4)]).map(|_| constant(rng))),
        ),
        2 if idx < 2 => {
            let factors = [[1, 1], [1, 1], [100, 1], [3, i64::MAX as u64]][rng.usize(..4)];
            Term::Columns { columns: [idx.into(), rng.usize(..2).into()], how, factors }.into()
        }
        2 if idx < 4 => Expr::compare_columns(idx, how, 5 - idx),
        3 if (2..4).contains(&idx) => Expr::starts_with(idx, constant(rng)),
        1..6 => Expr::compare(idx, how, constant(rng)),
        6..9 => expression(rng, columns, depth - 1).and(expression(rng, columns, depth - 1)),
        _ => expression(rng, columns, depth - 1).or(expression(rng, columns, depth - 1)),
    };
    if rng.u8(..3) == 0 { !expr } else { expr }
}

fn number_kind(rng: &mut Rng) -> Kind {
    Type::ALL.get(rng.usize(..=Type::ALL.len())).copied().map_or(Kind::Booleans, Kind::Numbers)
}

fn groups(rng: &mut Rng, kinds: &[Kind]) -> Vec<Group> {
    let group = |rng: &mut Rng, len| kinds.iter().map(|&kind| column(rng, kind, len)).collect();
    let lens = [rng.u64(1..6000), [0, 1, 7, 128, 1023, 1024, 1025][rng.usize(..7)]];
    lens[..rng.usize(1..=2)].iter().map(|&len| group(rng, len)).collect()
}

fn column(rng: &mut Rng, kind: Kind, len: u64) -> Column<Vec<u8>> {
    let bitmap = |rng: &mut Rng| tree(rng, Type::U8, len.div_ceil(8));
    let column = match kind {
        Kind::Numbers(ty) => tree(rng, ty, len).into(),
        Kind::Text => {
            let n_values = [3, 200, 20_000][rng.usize(..3)];
            text::column(&text::strings(rng, len as usize, n_values, 12))
        }
        Kind::Wide => {
            let low = pieces::packed(rng, Type::I64, len, 2);
            let high = pieces::packed(rng, Type::I64, len, 2).offset_by(-2i64 as u64).unwrap();
            if rng.u8(..3) == 0 { low.into() } else { Column::wide(low, high).unwrap() }
        }
        _ => Column::booleans(len, bitmap(rng)).unwrap(),
    };
    if rng.u8(..3) == 0 { column.with_validity(bitmap(rng)).unwrap() } else { column }
}

fn any_value(rng: &mut Rng, column: &Column<Vec<u8>>) -> Scalar {
    if column.is_boolean() {
        return rng.bool().into();
    }
    let (ty, rows) = (column.values().ty(), warpfuse_cpu::column::decode_bytes(column.values()));
    let mut bytes = [0; 8];
    let at = ty.size() * rng.usize(..column.len() as usize);
    bytes[..ty.size()].copy_from_slice(&rows.unwrap()[at..][..ty.size()]);
    let bits = u64::from_le_bytes(bytes);
    match ty {
        Type::F16 => f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F64 => f64::from_bits(bits).into(),
        _ if ty.is_signed() => ty.widen(bits).cast_signed().into(),
        _ => bits.into(),
    }
}
