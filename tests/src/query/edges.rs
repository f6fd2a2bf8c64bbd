//! Queries that sit on an edge, with answers that were worked out without the query.

use fastrand::Rng;
use warpfuse::column::{self, Column, Type, Value};
use warpfuse::query::Aggregate::{self, *};
use warpfuse::query::Comparison::*;
use warpfuse::query::{Query, Scalar};

use super::{Case, Found, Outcome};
use crate::column::{Host, pieces};

/// Cases, each with the outcome that it must have.
pub fn known() -> Vec<(Case, Outcome)> {
    [exact_sums(), float_sums(), nulls_and_nans(), wide_ranges()].concat()
}

/// Every width that is unpacked in its own way, beside each width that is not.
pub fn widths() -> Vec<Case> {
    let rng = &mut Rng::with_seed(1);
    let case = |ty: Type| {
        let group = |width| vec![pieces::packed(rng, ty, 1500, width).into()];
        let query = Query::new().filter(0, Ne, 1).aggregate(Sum(0)).aggregate(Max(0));
        Case::new(query, (0..=ty.bits() as u8).map(group).collect())
    };
    [Type::U16, Type::I32, Type::I64].map(case).into()
}

/// A test and every aggregate for each type, and for booleans.
pub fn every_kind() -> Vec<Case> {
    let rng = &mut Rng::with_seed(4);
    let booleans = Column::booleans(40, pieces::loaded(rng, Type::U8, 5)).unwrap();
    let numbers = Type::ALL.iter().map(|&ty| pieces::loaded(rng, ty, 40).into());
    let columns: Vec<_> = numbers.chain([booleans]).collect();
    let case = |three: &[Column<Vec<u8>>]| {
        let add = |query: Query, idx| {
            let all = [Sum(idx), SumOfProducts(idx, (idx + 1) % 3), Min(idx), Max(idx)];
            all.into_iter().fold(query.filter(idx, Ge, -100), Query::aggregate)
        };
        Case::new((0..3).fold(Query::new().with_selection(), add), vec![three.into()])
    };
    columns.chunks(3).map(case).collect()
}

/// Columns that together have more tables and slots than fit a CTA.
pub fn crowded() -> Case {
    let rng = &mut Rng::with_seed(2);
    let column = |_| {
        let codes = pieces::packed(rng, Type::U16, 3000, 12);
        let codes = (0..5).fold(codes, |tree, at| pieces::patched(rng, tree, Type::U32, &[at, 99]));
        codes.dict(pieces::packed(rng, Type::U32, 3000, 20)).unwrap().into()
    };
    let query = (0..4).map(Sum).fold(Query::new(), Query::aggregate);
    Case::new(query, vec![(0..4).map(column).collect()])
}

/// Floats of many sizes and both signs, whose sums change with the order of addition.
pub fn rounding(n_rows: usize) -> Case {
    let rng = &mut Rng::with_seed(3);
    let mut noisy = |_| (rng.f64() - 0.5) * 2f64.powi(rng.i32(-20..20));
    let doubles: Vec<_> = (0..n_rows).map(&mut noisy).collect();
    let singles: Vec<_> = (0..n_rows).map(|row| noisy(row) as f32).collect();
    let counts: Vec<_> = (0..n_rows as i64).map(|row| (row - 99) << 40 | 1).collect();
    let query = [Sum(0), Sum(1), SumOfProducts(0, 1), SumOfProducts(2, 0)];
    let query = query.into_iter().fold(Query::new().filter(1, Lt, 100), Query::aggregate);
    Case::new(query, vec![vec![encoded(&doubles), encoded(&singles), encoded(&counts)]])
}

fn exact_sums() -> Vec<(Case, Outcome)> {
    let repeated =
        |ty, value: i128, len| Column::from(Host::constant(ty, len, value as u64).unwrap());
    let product = |(a_type, a), (b_type, b), len| {
        let expected = i128::checked_mul(a, b).and_then(|term| term.checked_mul(len as i128));
        let columns = vec![repeated(a_type, a, len), repeated(b_type, b, len)];
        let values = expected.map(|sum| [a * len as i128, sum].map(|sum| Some(sum.into())).into());
        aggregates(&[Sum(0), SumOfProducts(0, 1)], columns, values.ok_or(1))
    };
    let (signed, unsigned) = (|value| (Type::I64, value), |value| (Type::U64, value));
    let (min, max, top) = (i64::MIN.into(), i64::MAX.into(), u64::MAX.into());
    let mut all = vec![
        product(signed(min), signed(min), 1),
        product(signed(min), signed(min), 2),
        product(signed(min), signed(max), 2),
        product(signed(min), signed(max), 3),
        product(signed(min), signed(1 << 53), 2048),
        product(signed(min), signed(1 << 53), 2049),
        product(signed(min), unsigned(top), 1),
        product(signed(-1), unsigned(top), 5000),
        product(unsigned(top), unsigned(1 << 63), 1),
        product(unsigned(top), unsigned(top), 1),
        product(signed((1 << 29) - 1), signed((1 << 29) - 1), 5000),
        product(signed((1 << 32) - 1), signed((1 << 32) - 1), 5000),
        product((Type::I8, -128), (Type::U32, u32::MAX.into()), 5000),
    ];
    // Partial sums pass 128 bits, and come back.
    let signs: Vec<_> =
        (0..4001).map(|row| if row < 2000 { i64::MAX } else { -i64::MAX }).collect();
    let columns = vec![encoded(&signs), repeated(Type::I64, max, 4001)];
    all.push(aggregates(&[SumOfProducts(0, 1)], columns, Ok(vec![Some((-max * max).into())])));
    all
}

/// Each term has a chunk of its own, so each sum is the float nearest to the exact one.
fn float_sums() -> Vec<(Case, Outcome)> {
    let (tiny, huge, inf) = (f64::from_bits(1), f64::MAX, f64::INFINITY);
    let half_ulp = f64::EPSILON / 2.0;
    let sums: [(&[f64], f64); 12] = [
        (&[1e300, 1.5, -1e300], 1.5),
        (&[huge, huge, -huge], huge),
        (&[-huge, -huge], -inf),
        (&[tiny, tiny, -f64::MIN_POSITIVE], 2.0 * tiny - f64::MIN_POSITIVE),
        (&[1.0, half_ulp], 1.0),
        (&[1.0, half_ulp, tiny], 1.0 + f64::EPSILON),
        (&[1.0 + f64::EPSILON, half_ulp], 1.0 + 2.0 * f64::EPSILON),
        (&[2.0 - f64::EPSILON, half_ulp], 2.0),
        (&[-0.0], 0.0),
        (&[inf, 1.0], inf),
        (&[inf, -inf], f64::NAN),
        (&[1.0, -f64::NAN], f64::NAN),
    ];
    let case = |(terms, sum): (&[f64], f64)| {
        let rows = terms.iter().flat_map(|term| [term.to_bits()].into_iter().chain([0; 1023]));
        let column = pieces::plain(Type::F64, &rows.collect::<Vec<_>>());
        aggregates(&[Sum(0)], vec![column.into()], Ok(vec![Some(sum.into())]))
    };
    sums.map(case).into()
}

fn nulls_and_nans() -> Vec<(Case, Outcome)> {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let floats = [-nan, -inf, -1.0, -0.0, 0.0, 0.5, inf, nan, 7.0].map(|value| value as f32);
    let floats = column::encode(&floats, Some(&[0xff, 0])).unwrap();
    let integers = column::encode(&[1i8, 2, 3, -128, 5, 6, 127, 8, 9], Some(&[0b0111_1000, 1]));
    let group = vec![floats, integers.unwrap()];
    let float = |value: f64| Some(Scalar::from(value));
    let case = |query: Query, rows: &[u64], values: [Option<Scalar>; 3]| {
        let query = [Min(0), Max(0), Sum(1)].into_iter().fold(query, Query::aggregate);
        let found = Found { count: rows.len() as u64, values: values.into(), rows: rows.into() };
        (Case::new(query.with_selection(), vec![group.clone()]), Ok(found))
    };
    let (only, int) =
        (|how, value: f64| Query::new().filter(0, how, value), |n: i8| Some(n.into()));
    let whole = |how, value: Scalar| Query::new().filter(1, how, value);
    vec![
        case(only(Eq, nan), &[0, 7], [float(nan), float(nan), None]),
        case(only(Gt, 0.5), &[0, 6, 7], [float(inf), float(nan), int(127)]),
        case(only(Lt, nan), &[1, 2, 3, 4, 5, 6], [float(-inf), float(inf), int(10)]),
        case(only(Eq, 0.0), &[3, 4], [float(-0.0), float(0.0), int(-123)]),
        case(only(Lt, 0.0), &[1, 2], [float(-inf), float(-1.0), None]),
        case(only(Ne, -0.0), &[0, 1, 2, 5, 6, 7], [float(-inf), float(nan), Some(133.into())]),
        case(only(Gt, nan), &[], [None; 3]),
        case(whole(Gt, 5.5.into()), &[5, 6, 8], [float(0.5), float(inf), Some(142.into())]),
        case(whole(Eq, 9.into()), &[8], [None, None, int(9)]),
        case(whole(Lt, (-128).into()), &[], [None; 3]),
        case(whole(Ne, 300.into()), &[3, 4, 5, 6, 8], [float(-0.0), float(inf), int(19)]),
    ]
}

/// Ranges that start and end around 2^32, over small values, large ones, and a dictionary of both.
fn wide_ranges() -> Vec<(Case, Outcome)> {
    let ends = [i64::MIN, -1, 0, 1, (1 << 32) - 1, 1 << 32, i64::MAX];
    let rows: Vec<_> = [&ends[2..5], &ends, &ends].concat();
    let plain = |values: &[i64]| pieces::plain(Type::I64, bytemuck::cast_slice(values));
    let dictionary = Host::sequence(Type::U8, 7, 0, 1).unwrap().dict(plain(&ends)).unwrap();
    let groups = [plain(&ends[2..5]), plain(&ends), dictionary].map(|tree| vec![tree.into()]);
    let case = |query: Query, passes: &dyn Fn(i64) -> bool| {
        let rows: Vec<_> =
            (0..rows.len() as u64).filter(|&row| passes(rows[row as usize])).collect();
        let found = Found { count: rows.len() as u64, values: vec![], rows };
        (Case::new(query.with_selection(), groups.to_vec()), Ok(found))
    };
    let mut all = Vec::new();
    for low in ends {
        all.push(case(Query::new().filter(0, Ne, low), &|value| value != low));
        let between =
            |high| case(Query::new().between(0, low, high), &|it| (low..=high).contains(&it));
        all.extend(ends.map(between));
    }
    all
}

fn aggregates(
    aggregates: &[Aggregate],
    columns: Vec<Column<Vec<u8>>>,
    values: Result<Vec<Option<Scalar>>, usize>,
) -> (Case, Outcome) {
    let outcome = values.map(|values| Found { count: columns[0].len(), values, rows: vec![] });
    let query = aggregates.iter().copied().fold(Query::new(), Query::aggregate);
    (Case::new(query, vec![columns]), outcome)
}

fn encoded<T: Value>(values: &[T]) -> Column<Vec<u8>> {
    column::encode(values, None).unwrap()
}
