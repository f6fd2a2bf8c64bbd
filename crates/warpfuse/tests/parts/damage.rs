//! Damage to text, nested and wide columns gives an error or some rows, and never a panic.

use arrow_array::{Array, ArrayRef};
use warpfuse::column::{Column, from_arrow, to_arrow};
use warpfuse::file::TableOptions;
use warpfuse::query::{Aggregate, Comparison, Expr, Query};
use warpfuse::table::{Reading, Selection, Source};
use warpfuse::{Device, Result};
use warpfuse_cpu::column::derive::slice;
use warpfuse_plan::file::Checksums;

use crate::samples::{self, batch_of, list, structure};
use crate::{file_of, open};

const MAX_LEN: u64 = 1 << 20;

/// Keyed and plain text, views, a dictionary, bytes of one size, wide decimals, and some of them nested.
fn columns(n_rows: usize) -> Vec<ArrayRef> {
    let text = samples::text(n_rows);
    let mut columns = [0, 9, 2, 6, 8].map(|idx| text[idx].clone()).to_vec();
    columns.push(samples::wide(n_rows).remove(0));
    columns.push(list::<i32>(structure(vec![text[36].clone(), columns[5].clone()])));
    columns
}

fn conditions() -> [Expr; 4] {
    [
        Expr::compare(0, Comparison::Gt, "a"),
        Expr::compare_columns(0, Comparison::Le, 0),
        Expr::compare(0, Comparison::Lt, 0),
        Expr::is_null(0),
    ]
}

fn use_frame(frame: &[u8], array: &ArrayRef) -> Result<()> {
    let column = Column::from_frame(frame)?.try_map(&mut |it| Result::<_>::Ok(it.to_vec()))?;
    if column.decoding_bytes() > MAX_LEN {
        return Ok(());
    }
    for condition in conditions() {
        let _ = Device::cpu().query(&Query::new().matching(condition), &[[column.clone()]]);
    }
    let _ = Device::cpu().query(&Query::new().aggregate(Aggregate::Sum(0)), &[[column.clone()]]);
    let part = slice(&column, column.len() / 3..column.len());
    for column in part.into_iter().chain([column]) {
        if let Ok(rows) = to_arrow(&column, array.data_type()) {
            assert_eq!(rows.len() as u64, column.len());
            rows.to_data().validate_full().unwrap();
        }
    }
    Ok(())
}

#[test]
fn a_damaged_frame_never_panics() {
    for array in columns(1100) {
        let frame = from_arrow(&array).unwrap().unwrap().to_frame().unwrap();
        assert!((0..frame.len()).all(|len| use_frame(&frame[..len], &array).is_err()));
        // Every byte of the head is changed, and a sample of those of the buffers.
        let head_len = 32 + 32 * usize::from(frame[6]);
        let places = (0..head_len).chain((head_len..frame.len()).step_by(1 + frame.len() / 500));
        for (at, flipped) in places.flat_map(|at| [(at, 1 << (at / 8 % 3)), (at, 0xff)]) {
            let mut changed = frame.clone();
            changed[at] ^= flipped;
            let _ = use_frame(&changed, &array);
        }
    }
}

fn use_file(file: Vec<u8>) -> Result<()> {
    let (table, cpu) = (open(file)?, Device::cpu());
    let tested = conditions().map(|condition| Selection::new().matching(condition));
    for selection in tested.iter().chain([&Selection::new().indices([17, 2, 30])]) {
        let batches = table.select(selection, Reading { device: &cpu, max_len: MAX_LEN });
        for batch in batches.into_iter().flatten().flatten() {
            batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        }
    }
    Ok(())
}

/// This reaches the schema and the statistics too.
#[test]
fn damage_under_valid_checksums_never_panics() {
    for column in columns(80).into_iter().skip(2) {
        let file = file_of(&[batch_of(vec![column])], &TableOptions::new());
        let words = file[file.len() - 24..].as_chunks().0;
        let [directory_at, content_len] = [words[0], words[1]].map(u64::from_le_bytes);
        for at in 0..content_len as usize {
            let (mut content, mut checksums) =
                (file[..content_len as usize].to_vec(), Checksums::default());
            content[at] ^= 1 << (at / 8 % 8);
            checksums.update(&content);
            content.extend(checksums.finish(directory_at).unwrap());
            let _ = use_file(content);
        }
    }
}
