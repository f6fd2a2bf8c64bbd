//! What the statistics of row groups say, and how little they let a reader read.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow_array::*;
use fastrand::Rng;
use warpfuse::file::{Extremes, Reader, Statistics, TableOptions};
use warpfuse::query::{Comparison, Expr};
use warpfuse::table::{Selection, Source};

use crate::samples::{array, batch_of, list};
use crate::{file_of, matching, read, table_of};

#[test]
fn statistics_have_each_groups_nulls_and_extremes() {
    use Extremes::*;
    let (long, nan) = ("x".repeat(40), f64::NAN);
    let words = array(StringArray::from(vec![Some("unused"), None, Some("b"), Some("a")]));
    let keys = Int8Array::from(vec![Some(2), Some(1), Some(3), None, Some(1), None]);
    let ints = array(Int16Array::from(vec![Some(3), None, Some(-7), None, None, None]));
    let text = |least: &str, greatest: &str| Some(Text([least.into(), greatest.into()]));
    let cases = [
        (ints.clone(), [(1, Some(Integers([-7, 3]))), (3, None)]),
        (
            array(Float64Array::from(vec![1.0, -nan, -2.0, 0.0, -0.0, 0.0])),
            [(0, Some(Floats([-2.0, nan]))), (0, Some(Floats([-0.0, 0.0])))],
        ),
        (
            array(BooleanArray::from(vec![true, true, true, false, true, false])),
            [(0, Some(Integers([1, 1]))), (0, Some(Integers([0, 1])))],
        ),
        (
            array(Decimal128Array::from(vec![1 << 100, -1, 0, 5, 5, 6])),
            [(0, Some(Integers([-1, 1 << 100]))), (0, Some(Integers([5, 6])))],
        ),
        (
            array(StringArray::from(vec![
                Some("m"),
                Some(&long),
                None,
                Some("é"),
                Some(""),
                Some("z"),
            ])),
            [(1, text("m", &long[..32])), (0, text("", "é"))],
        ),
        (array(DictionaryArray::new(keys, words)), [(1, text("a", "b")), (3, None)]),
        (list::<i32>(ints), [(1, None), (0, None)]),
    ];
    for (column, groups) in cases {
        let table = table_of(&batch_of(vec![column]), 3);
        for (group_idx, (null_count, extremes)) in groups.into_iter().enumerate() {
            assert_eq!(
                table.info().statistics(group_idx, 0),
                Some(&Statistics { null_count, extremes })
            );
        }
        assert!(table.info().statistics(2, 0).or(table.info().statistics(0, 1)).is_none());
    }
}

struct Counting<'a>(Cursor<Vec<u8>>, &'a AtomicU64);

impl Read for Counting<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.fetch_add(len as u64, Relaxed);
        Ok(len)
    }
}

impl Seek for Counting<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn an_equality_on_a_sorted_key_reads_a_twentieth_of_its_column() {
    // As in TPC-H's lineitem, the first 8 of each 32 keys are used, by 1 to 7 rows each.
    let mut rng = Rng::with_seed(5);
    let orders = (1i64..).filter(|key| key % 32 < 8);
    let keys = orders.flat_map(|key| std::iter::repeat_n(key, rng.usize(1..=7)));
    let keys = Vec::from_iter(keys.take(6_000_000));
    let others = Int16Array::from_iter_values(keys.iter().map(|_| rng.i16(..)));
    let batch = batch_of(vec![array(Int64Array::from(keys.clone())), array(others)]);
    let (file, n_read) = (file_of(&[batch], &TableOptions::new()), AtomicU64::new(0));
    let table = Reader::new(Counting(Cursor::new(file), &n_read)).unwrap().into_table("t").unwrap();
    let column_len = table.inspect(0).unwrap().stored_len;

    let rows =
        keys.partition_point(|&key| key < 1_000_003)..keys.partition_point(|&key| key <= 1_000_003);
    let key = Expr::compare(0, Comparison::Eq, 1_000_003);
    n_read.store(0, Relaxed);
    assert_eq!(matching(&table, key.clone()).unwrap(), Vec::from_iter(rows.clone()));
    let by_query = n_read.swap(0, Relaxed);
    assert_eq!(read(&table, &Selection::new().columns([0]).matching(key)).num_rows(), rows.len());
    for len in [by_query, n_read.swap(0, Relaxed)] {
        assert!(len > 0 && 20 * len <= column_len, "{len} of {column_len} bytes");
    }
    read(&table, &Selection::new().matching(Expr::is_null(1).or(Expr::is_in(0, [-1, 1 << 30]))));
    assert_eq!(n_read.load(Relaxed), 0);
}
