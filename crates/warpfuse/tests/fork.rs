//! A forked child can compress. This is a program of its own, so that nothing else has run in it.

#![cfg(target_os = "linux")]

use rayon::prelude::*;
use warpfuse::{Options, Result};

#[test]
fn a_child_works_after_the_program_has_started_rayon_itself() {
    let values: Vec<i32> = (0..1 << 22).into_par_iter().collect();
    assert_in_child(|| array_comes_back(&values));
    #[cfg(feature = "arrow")]
    assert_in_child(|| table_comes_back(&values[..1000]));
}

fn array_comes_back(values: &[i32]) -> Result<bool> {
    let frame = warpfuse::compress(values, &[values.len()], &Options::default())?;
    Ok(warpfuse::decompress::<i32>(&frame)?.values == values)
}

#[cfg(feature = "arrow")]
fn table_comes_back(values: &[i32]) -> Result<bool> {
    use std::{io::Cursor, sync::Arc};
    use warpfuse::arrow_array::{ArrayRef, Int32Array, RecordBatch, RecordBatchIterator};
    use warpfuse::file::{Reader, Writer};

    // Rayon does a single item on the calling thread, so there are two columns.
    let column: ArrayRef = Arc::new(Int32Array::from(values.to_vec()));
    let batch = RecordBatch::try_from_iter([("a", column.clone()), ("b", column)]).unwrap();
    let mut writer = Writer::new(Vec::new())?;
    writer.write_table("t", RecordBatchIterator::new([Ok(batch.clone())], batch.schema()))?;
    let mut reader = Reader::new(Cursor::new(writer.finish()?))?;
    Ok(reader.table("t")?.read(&warpfuse::Device::cpu(), 0, &[0, 1], u64::MAX)? == batch)
}

fn assert_in_child(round_trip: impl FnOnce() -> Result<bool>) {
    let mut status = -1;
    // SAFETY: the child makes only the calls under test, and exits without unwinding.
    unsafe {
        match libc::fork() {
            0 => {
                libc::alarm(120);
                libc::_exit(i32::from(!matches!(round_trip(), Ok(true))))
            }
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
}
