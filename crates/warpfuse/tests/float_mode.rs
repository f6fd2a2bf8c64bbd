//! Tables and queries do not depend on the floating-point mode of the threads that work on them.

#![cfg(target_arch = "x86_64")]

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::*;
use warpfuse::query::{Aggregate, Query, Scalar};
use warpfuse::table::Condition;
use warpfuse::{Device, file};

/// Values of MXCSR.
const DEFAULT: u32 = 0x1f80;
const OTHER_MODES: [u32; 3] = [DEFAULT | 0x8040, DEFAULT | 0x4000, DEFAULT | 0x6000];

const N_ROWS: u32 = 6000;

fn in_mode<R: Send>(mode: u32, work: impl FnOnce() -> R + Send) -> R {
    // SAFETY: the threads are this test's own, and do no arithmetic but the library's.
    let set = move |_| unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).start_handler(set);
    pool.build().unwrap().install(work)
}

fn table() -> RecordBatch {
    let prices = || (0..N_ROWS).map(|row| f64::from(row * 79 % 5000) / 100.0);
    let singles = prices().map(|price| price as f32);
    let columns: [(_, ArrayRef); 4] = [
        ("price", Arc::new(Float64Array::from_iter_values(prices()))),
        ("single", Arc::new(Float32Array::from_iter_values(singles))),
        ("tiny", Arc::new(Float32Array::from_iter_values((0..N_ROWS).map(f32::from_bits)))),
        ("tinier", Arc::new(Float64Array::from_iter_values((0..6000).map(f64::from_bits)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

fn write(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = file::Writer::new(Vec::new()).unwrap();
    let batches = RecordBatchIterator::new([Ok(batch.clone())], batch.schema());
    let options = file::TableOptions::new().row_group_rows(3000);
    writer.write_table_with("t", batches, &options).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_table_has_the_same_bytes_and_rows() {
    let batch = table();
    let file = write(&batch);
    for mode in OTHER_MODES {
        assert!(in_mode(mode, || write(&batch)) == file, "{mode:#x}");
        let first = in_mode(mode, || {
            let mut reader = file::Reader::new(Cursor::new(&file)).unwrap();
            reader.table("t").unwrap().read(&Device::cpu(), 0, &[0, 1, 2, 3], 1 << 30).unwrap()
        });
        assert!(first == batch.slice(0, 3000), "{mode:#x}");
    }
}

#[test]
fn a_query_has_the_same_answer() {
    let file = write(&table());
    let bits = |value| match value {
        Some(Scalar::Float(float)) => f64::to_bits(float),
        other => panic!("{other:?}"),
    };
    for (condition, count) in
        [("tiny > 0", 5999), ("tiny < 4e-45", 3), ("tinier > 0", 5999), ("price = 0.79", 2)]
    {
        let answer = || {
            let query = Query::new().matching(condition.parse::<Condition>().unwrap());
            let aggregates = [Aggregate::Sum(0), Aggregate::Sum(3), Aggregate::Max(2)];
            let query = aggregates.into_iter().fold(query, Query::aggregate);
            let mut reader = file::Reader::new(Cursor::new(&file)).unwrap();
            let answer = reader.table("t").unwrap().query(&Device::cpu(), &query, 1 << 30).unwrap();
            (answer.count, Vec::from_iter(answer.values.into_iter().map(bits)))
        };
        let expected = answer();
        assert_eq!(expected.0, count, "{condition}");
        for mode in OTHER_MODES {
            assert_eq!(in_mode(mode, answer), expected, "{condition} in mode {mode:#x}");
        }
    }
}
