//! Tables, queries and checks of accuracy do not depend on the threads' floating-point mode.

#![cfg(target_arch = "x86_64")]

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::*;
use warpfuse::query::{Aggregate, Query, Scalar};
use warpfuse::table::Condition;
use warpfuse::{
    Accuracy, ArrayView, Bound, DType, Device, Geometry, Memory, Options, Result, file,
};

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

#[test]
fn subnormal_values_are_held_to_their_bound() -> Result<()> {
    let values = Vec::from_iter((0..200_000).map(|i| 4e-308 * (f64::from(i) / 300.0).sin()));
    let (options, cpu) = (Options::new(Bound::Relative(1e-2)).with_fill(0.0), &Device::cpu());
    let (geometry, bytes) =
        (Geometry::new(vec![values.len()], None)?, bytemuck::cast_slice(&values));
    let view = ArrayView::new(DType::F64.into(), geometry, Memory::Host(bytes))?;
    let mut writer = file::Writer::new(Vec::new())?;
    writer
        .write_arrays(cpu, &[file::NewArray::of_view("a", &view, options.clone())?], |_| Ok(()))?;
    let file = writer.finish()?;

    let findings = || -> Result<_> {
        let mut reader = file::Reader::new(Cursor::new(&file))?;
        let decoded = reader.read_array::<f64>(cpu, "a", u64::MAX)?;
        let original = |at: usize, to: &mut [u8]| {
            to.copy_from_slice(&bytes[at..][..to.len()]);
            Ok(())
        };
        let verified = reader.verify(cpu, "a", original, |_, _| {})?;
        let both = [verified, Accuracy::of(&values, &decoded, &options)?];
        Ok(both.map(|it| (it.n_violations(), it.bound().to_bits(), it.max_error().to_bits())))
    };
    let expected = findings()?;
    assert!(expected.iter().all(|&(n_violations, _, error)| n_violations == 0 && error > 0));
    for mode in OTHER_MODES {
        assert_eq!(in_mode(mode, findings)?, expected, "{mode:#x}");
    }
    Ok(())
}
