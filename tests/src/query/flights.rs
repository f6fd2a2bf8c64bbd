//! Seeded queries over the sample table, and what Arrow's compute kernels make of them.

use std::fs::File;
use std::io::Cursor;
use std::ops::Range;

use arrow_arith::{aggregate, boolean, numeric};
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, RecordBatchIterator};
use arrow_ord::cmp;
use arrow_schema::DataType;
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use warpfuse::query::{Aggregate, Comparison, Query, Scalar};
use warpfuse::{column, file};

use super::random::{self, COMPARISONS};
use super::{Case, Found, Group};

/// The sample table.
pub struct Flights {
    batch: RecordBatch,
    /// Each column, widened so that its sums fit.
    wide: Vec<Int64Array>,
}

impl Flights {
    /// Reads it from the folder that tests run in.
    pub fn read() -> Self {
        let file = File::open("samples/flights_january.parquet").unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let batch = reader.with_batch_size(1 << 20).build().unwrap().next().unwrap().unwrap();
        Self { wide: batch.columns().iter().map(widen).collect(), batch }
    }

    /// A query for each seed over row groups of odd sizes, with Arrow's answer.
    pub fn cases(&self, seeds: Range<u64>) -> Vec<(Case, Found)> {
        let group = |rows: Range<usize>| -> Group {
            let encode =
                |array: &ArrayRef| column::from_arrow(&array.slice(rows.start, rows.len()));
            self.batch.columns().iter().map(|array| encode(array).unwrap().unwrap()).collect()
        };
        let groups = [0..701, 701..9000, 9000..self.batch.num_rows()].map(group);
        let case = |(query, found)| (Case::new(query, groups.to_vec()), found);
        seeds.map(|seed| case(self.query(&mut Rng::with_seed(seed)))).collect()
    }

    /// A file that holds it as the table `flights`.
    pub fn file(&self) -> file::Reader<Cursor<Vec<u8>>> {
        let mut writer = file::Writer::new(Vec::new()).unwrap();
        let batches = RecordBatchIterator::new([Ok(self.batch.clone())], self.batch.schema());
        writer.write_table("flights", batches).unwrap();
        file::Reader::new(Cursor::new(writer.finish().unwrap())).unwrap()
    }

    fn query(&self, rng: &mut Rng) -> (Query, Found) {
        let mut query = Query::new().with_selection();
        let mut mask = BooleanArray::from(vec![true; self.batch.num_rows()]);
        for _ in 0..rng.u8(..4) {
            let (idx, how) = (rng.usize(..self.wide.len()), COMPARISONS[rng.usize(..6)]);
            let column = &self.wide[idx];
            let constant = column.value(rng.usize(..column.len())) + rng.i64(-3..=3) / 3;
            let compare = match how {
                Comparison::Eq => cmp::eq,
                Comparison::Ne => cmp::neq,
                Comparison::Lt => cmp::lt,
                Comparison::Le => cmp::lt_eq,
                Comparison::Gt => cmp::gt,
                _ => cmp::gt_eq,
            };
            let passes = compare(column, &Int64Array::new_scalar(constant)).unwrap();
            mask = boolean::and_kleene(&mask, &passes).unwrap();
            query = query.filter(idx, how, constant);
        }
        let mut values = Vec::new();
        for _ in 0..rng.u8(1..4) {
            // The last column is a time, whose sums would overflow Arrow's.
            let aggregate = random::aggregate(rng, |rng| rng.usize(..self.wide.len() - 1));
            values.push(self.value(aggregate, &mask).map(Scalar::from));
            query = query.aggregate(aggregate);
        }
        let rows = (0..).zip(&mask).filter_map(|(row, is)| (is == Some(true)).then_some(row));
        (query, Found { count: mask.true_count() as u64, values, rows: rows.collect() })
    }

    fn value(&self, aggregate: Aggregate, mask: &BooleanArray) -> Option<i64> {
        let kept = |idx: usize| arrow_select::filter::filter(&self.wide[idx], mask).unwrap();
        let sum = |array: ArrayRef| aggregate::sum_checked(array.as_primitive::<Int64Type>());
        match aggregate {
            Aggregate::Sum(idx) => sum(kept(idx)).unwrap(),
            Aggregate::SumOfProducts(a, b) => {
                sum(numeric::mul(&kept(a), &kept(b)).unwrap()).unwrap()
            }
            Aggregate::Min(idx) => aggregate::min(kept(idx).as_primitive::<Int64Type>()),
            Aggregate::Max(idx) => aggregate::max(kept(idx).as_primitive::<Int64Type>()),
            other => unreachable!("{other:?} is never picked"),
        }
    }
}

fn widen(array: &ArrayRef) -> Int64Array {
    match array.data_type() {
        DataType::Int32 => array.as_primitive::<Int32Type>().unary(i64::from),
        _ => array.to_data().into_builder().data_type(DataType::Int64).build().unwrap().into(),
    }
}
