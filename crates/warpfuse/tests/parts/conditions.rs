//! Seeded conditions over small row groups, against plain loops. Statistics rule out many of the groups,
//! and must never rule out a row that matches.

use std::cmp::Ordering;

use arrow_array::{cast::AsArray, types::*, *};
use arrow_select::take::take;
use fastrand::Rng;
use warpfuse::query::{Comparison, Comparison::*, Expr, Literal};
use warpfuse::table::Selection;

use crate::samples::{array, batch_of};
use crate::{matching, read, table_of};

const N_ROWS: usize = 90;

/// A column whose rows are taken from a few values. It knows the rank of each, which ties may share.
struct Ranked {
    rows: ArrayRef,
    picks: Vec<Option<usize>>,
    /// Values that are in no row may be among them.
    values: Vec<(Literal, usize)>,
    /// Columns of one family have the same values, and can be compared.
    family: Option<u8>,
}

fn texts() -> Vec<Vec<u8>> {
    let long = |len: usize, end: &[u8]| [&vec![b'm'; len], end].concat();
    let mut texts = vec![vec![], vec![0], b"a".into(), b"a\0".into(), b"ab".into(), b"z".into()];
    texts.extend([long(31, b""), long(31, b"n"), long(32, b""), long(32, b"a"), long(40, b"z")]);
    texts.extend([vec![0xff; 32], vec![0xff; 33], vec![0xff; 50]]);
    texts.sort();
    texts
}

fn columns(rng: &mut Rng) -> Vec<Ranked> {
    let mut column = |values: ArrayRef, literals: &[(Literal, usize)], is_keyed: bool, family| {
        let mut picks = Vec::new();
        while picks.len() < N_ROWS {
            let (first, n_choices) = (rng.usize(..=literals.len()), rng.usize(1..4));
            let pick =
                |_| (first + rng.usize(..n_choices)).checked_sub(1).map(|it| it % literals.len());
            picks.extend((0..6).map(pick));
        }
        let keys = Int8Array::from_iter(picks.iter().map(|pick| pick.map(|it| it as i8)));
        let rows = match is_keyed {
            false => take(&values, &keys, None).unwrap(),
            // A null row is by turns a null key and a key to a null value.
            true => {
                let key = |(row, key): (usize, Option<i8>)| {
                    key.or((row % 2 == 0).then_some(values.len() as i8))
                };
                let null = new_null_array(values.data_type(), 1);
                let padded = arrow_select::concat::concat(&[&values, &null]).unwrap();
                array(DictionaryArray::new(
                    Int8Array::from_iter(keys.iter().enumerate().map(key)),
                    padded,
                ))
            }
        };
        Ranked { rows, picks, values: literals.to_vec(), family }
    };
    let ranked = |literals: Vec<Literal>| Vec::from_iter(literals.into_iter().zip(0..));
    let floats = [f64::NEG_INFINITY, -1.5, -0.0, 0.0, 2.0, f64::INFINITY, f64::NAN, -f64::NAN];
    let of_floats =
        Vec::from_iter(floats.map(Literal::from).into_iter().zip([0, 1, 2, 2, 3, 4, 5, 5]));
    let ints = [i64::MIN, -1, 0, 1, 2, i64::MAX];
    let of_ints = ranked(ints.map(Literal::from).into());
    let huge = [0, 1, 1 << 63, u64::MAX];
    let wide = [
        -(10i128.pow(37)),
        -(1 << 64),
        -(1 << 63) - 1,
        -(1 << 63),
        -1,
        0,
        (1 << 63) - 1,
        1 << 63,
        1 << 64,
        1 << 100,
    ];
    let of_wide = ranked(wide.map(|it| Literal::Stored(it.into())).into());
    let of_texts = ranked(texts().into_iter().map(Literal::from).collect());
    let kinds = [
        (array(Float64Array::from(floats.to_vec())), of_floats.clone(), Some(0)),
        (array(Float32Array::from_iter_values(floats.map(|it| it as f32))), of_floats, Some(0)),
        (array(Int64Array::from(ints.to_vec())), of_ints, Some(1)),
        (array(UInt64Array::from(huge.to_vec())), ranked(huge.map(Literal::from).into()), Some(2)),
        (
            array(BooleanArray::from(vec![false, true])),
            ranked(vec![false.into(), true.into()]),
            Some(3),
        ),
        (array(Decimal128Array::from(wide.to_vec())), of_wide, None),
        (array(BinaryArray::from_iter_values(texts())), of_texts.clone(), Some(4)),
        (array(BinaryViewArray::from_iter_values(texts())), of_texts, Some(4)),
    ];
    let both = kinds.iter().flat_map(|kind| [(kind, false), (kind, true)]);
    both.map(|((values, literals, family), is_keyed)| {
        column(values.clone(), literals, is_keyed, *family)
    })
    .collect()
}

fn holds(how: Comparison, order: Ordering) -> bool {
    match order {
        Ordering::Less => [Lt, Le, Ne].contains(&how),
        Ordering::Equal => [Eq, Le, Ge].contains(&how),
        Ordering::Greater => [Gt, Ge, Ne].contains(&how),
    }
}

/// A condition, and SQL's verdict on each row, where `None` is unknown.
type Judged = (Expr, Vec<Option<bool>>);

fn term(rng: &mut Rng, columns: &[Ranked]) -> Judged {
    let (idx, how) = (rng.usize(..columns.len()), rng.choice([Eq, Ne, Lt, Le, Gt, Ge]).unwrap());
    let Ranked { picks, values, family, .. } = &columns[idx];
    let each = |test: &dyn Fn(&(Literal, usize)) -> bool| {
        picks.iter().map(|pick| pick.map(|it| test(&values[it]))).collect()
    };
    let (literal, rank) = rng.choice(values).unwrap();
    match (rng.u8(..8), literal) {
        (0, _) => (Expr::is_null(idx), picks.iter().map(|pick| Some(pick.is_none())).collect()),
        (1, _) => {
            let listed = Vec::from_iter((0..rng.u8(..4)).map(|_| rng.choice(values).unwrap()));
            let verdicts = each(&|value| listed.iter().any(|it| it.1 == value.1));
            (Expr::is_in(idx, listed.iter().map(|it| it.0.clone())), verdicts)
        }
        (2, _) if family.is_some() => {
            let kin =
                Vec::from_iter((0..columns.len()).filter(|&it| columns[it].family == *family));
            let other = rng.choice(kin).unwrap();
            let pairs = picks.iter().zip(&columns[other].picks);
            let verdicts = pairs.map(|(&a, &b)| Some(holds(how, values[a?].1.cmp(&values[b?].1))));
            (Expr::compare_columns(idx, how, other), verdicts.collect())
        }
        (3 | 4, Literal::Bytes(prefix)) => {
            let verdicts = each(&|value| value.0.text().unwrap().starts_with(prefix));
            (Expr::starts_with(idx, prefix.clone()), verdicts)
        }
        _ => {
            (Expr::compare(idx, how, literal.clone()), each(&|value| holds(how, value.1.cmp(rank))))
        }
    }
}

fn condition(rng: &mut Rng, columns: &[Ranked], depth: u8) -> Judged {
    let (expr, verdicts) = if depth == 0 {
        term(rng, columns)
    } else {
        let [(a, of_a), (b, of_b)] =
            [0, 1].map(|less| condition(rng, columns, (depth - 1).saturating_sub(less)));
        let is_or = rng.bool();
        let joined = |(a, b): (Option<bool>, Option<bool>)| match [a, b].contains(&Some(is_or)) {
            true => Some(is_or),
            false => a.and(b),
        };
        (if is_or { a.or(b) } else { a.and(b) }, of_a.into_iter().zip(of_b).map(joined).collect())
    };
    match rng.bool() {
        true => (!expr, verdicts.into_iter().map(|it| it.map(|it| !it)).collect()),
        false => (expr, verdicts),
    }
}

#[test]
fn random_conditions_select_what_sql_would() {
    for (seed, group_rows) in [(1, 6), (2, 3), (3, 12), (4, N_ROWS)] {
        let rng = &mut Rng::with_seed(seed);
        let columns = columns(rng);
        let ids = array(UInt32Array::from_iter_values(0..N_ROWS as u32));
        let batch = batch_of(columns.iter().map(|it| it.rows.clone()).chain([ids]).collect());
        let table = table_of(&batch, group_rows);
        for depth in [0, 0, 1, 3].repeat(120) {
            let (expr, verdicts) = condition(rng, &columns, depth);
            let expected = Vec::from_iter((0..N_ROWS).filter(|&row| verdicts[row] == Some(true)));
            assert_eq!(matching(&table, expr.clone()).unwrap(), expected, "{seed}: {expr:?}");
            let found = read(&table, &Selection::new().columns([columns.len()]).matching(expr));
            let found = found.column(0).as_primitive::<UInt32Type>().values();
            assert!(found.iter().map(|&row| row as usize).eq(expected));
        }
    }
}
