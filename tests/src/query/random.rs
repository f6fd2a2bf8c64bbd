//! Seeded queries over random trees, which differ from one row group to the next.

use std::ops::Range;

use fastrand::Rng;
use warpfuse::column::{Column, Type};
use warpfuse::f16;
use warpfuse::query::{Aggregate, Comparison, Query, Scalar};

use super::Case;
use crate::column::random::tree;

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

fn case(rng: &mut Rng) -> Case {
    // `None` is a column of booleans.
    let mut kind = || Type::ALL.get(rng.usize(..=Type::ALL.len())).copied();
    let kinds = [kind(), kind(), kind()];
    let group = |rng: &mut Rng, len| kinds.iter().map(|&kind| column(rng, kind, len)).collect();
    let lens = [rng.u64(1..6000), [0, 1, 7, 128, 1023, 1024, 1025][rng.usize(..7)]];
    let groups: Vec<Vec<_>> = lens[..rng.usize(1..=2)].iter().map(|&len| group(rng, len)).collect();

    let mut query = Query::new();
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

fn column(rng: &mut Rng, kind: Option<Type>, len: u64) -> Column<Vec<u8>> {
    let bitmap = |rng: &mut Rng| tree(rng, Type::U8, len.div_ceil(8));
    let column = match kind {
        Some(ty) => tree(rng, ty, len).into(),
        None => Column::booleans(len, bitmap(rng)).unwrap(),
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
