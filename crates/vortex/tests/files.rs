//! Files that `samples/write.py` made with Vortex's Python package, against Vortex's own reader.

use std::{fs, path::PathBuf};

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, TimestampMicrosecondType};
use warpfuse::query::{Aggregate, Comparison, Query, Scalar};
use warpfuse::{CodecError, Device};
use warpfuse_vortex::{Coverage, File};

const SAMPLES: [&str; 5] = ["flights", "kinds", "long", "compact", "text"];
const MAX_LEN: u64 = 1 << 30;

fn path(sample: &str) -> PathBuf {
    format!("{}/tests/samples/{sample}.vortex", env!("CARGO_MANIFEST_DIR")).into()
}

fn all_columns(file: &File) -> Vec<usize> {
    (0..file.schema().fields().len()).collect()
}

/// Reads each row group, rows that start inside a chunk and a byte, and rows that span row groups.
fn check_samples(device: &Device) -> Result<()> {
    for sample in SAMPLES {
        let file = File::open(path(sample))?;
        let (columns, n_rows) = (all_columns(&file), file.n_rows());
        let others = [0..0, 1029..2999, 1024..1025, 8..n_rows];
        for rows in file.row_groups(&columns)?.chain(others) {
            let (found, _) = file.read(device, rows.clone(), &columns, MAX_LEN)?;
            let expected = file.read_by_vortex(rows.clone(), &columns)?;
            for (idx, field) in file.schema().fields().iter().enumerate() {
                assert!(found.column(idx) == expected.column(idx), "{sample}: {field}, {rows:?}");
            }
        }
    }
    Ok(())
}

/// Its columns are cut in different places.
fn check_query(device: &Device) -> Result<()> {
    let file = File::open(path("long"))?;
    let query = Query::new().filter(0, Comparison::Ge, 10).aggregate(Aggregate::Sum(1));
    let (answer, coverage) = file.query(device, &query, MAX_LEN)?;

    let rows = file.read_by_vortex(0..file.n_rows(), &[0, 1])?;
    let days = rows.column(0).as_primitive::<Int8Type>().values();
    let times = rows.column(1).as_primitive::<TimestampMicrosecondType>().values();
    let kept = || days.iter().zip(times).filter(|(day, _)| **day >= 10);
    let sum = Scalar::Int(kept().map(|(_, &time)| i128::from(time)).sum());
    assert_eq!((answer.count, answer.values[0]), (kept().count() as u64, Some(sum)));
    assert!(coverage.unmapped.is_empty() && coverage.mapped_bytes > 0, "{coverage:?}");
    Ok(())
}

/// The outline of a column's first row group, and the coverage of that.
fn mapping(sample: &str, name: &str) -> Result<(Option<String>, Coverage)> {
    let file = File::open(path(sample))?;
    let idx = file.schema().index_of(name)?;
    let mapped = file.map(file.row_groups(&[idx])?.next().unwrap(), idx)?;
    Ok((mapped.column.map(|column| column.outline()), mapped.coverage))
}

#[test]
fn the_cpu_agrees_with_vortex() -> Result<()> {
    check_samples(&Device::cpu())?;
    check_query(&Device::cpu())
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_agrees_with_vortex() -> Result<()> {
    let device = Device::cuda(0)?;
    check_samples(&device)?;
    check_query(&device)
}

#[test]
fn all_values_of_the_flights_are_mapped() -> Result<()> {
    let file = File::open(path("flights"))?;
    let (batch, coverage) = file.read(&Device::cpu(), 0..27_004, &all_columns(&file), MAX_LEN)?;
    assert_eq!((batch.num_columns(), batch["dep_delay"].null_count()), (18, 521));
    assert!(coverage.share() > 0.999, "{coverage:?}");
    assert_eq!(Vec::from_iter(coverage.unmapped), ["nulls of vortex.dict"]);
    // The rest is the footer, statistics and the arrays' metadata.
    let file_len = fs::metadata(path("flights"))?.len();
    assert!((file_len * 95 / 100..file_len).contains(&coverage.mapped_bytes));
    Ok(())
}

#[test]
fn trees_mirror_the_stored_encodings() -> Result<()> {
    for (sample, name, start) in [
        ("flights", "sched_dep_time", "for(bitpacked)"),
        ("flights", "day", "dict(runend(load, sequence), sequence)"),
        ("flights", "time_hour", "weighted(runend("),
        ("kinds", "hours", "alp(patched(bitpacked, load, load))"),
        ("kinds", "speed", "alprd(patched(dict(bitpacked, load), load, constant), bitpacked)"),
        ("kinds", "fare", "cast(patched(bitpacked"),
        ("kinds", "date", "runend(load, for("),
        ("kinds", "is_late", "load"),
        ("kinds", "flight", "keyed(tokens(bitpacked, load, offsets(for(bitpacked), load), tokens("),
        ("text", "carrier", "keyed(tokens(bitpacked, load, offsets(load, load), tokens(patched("),
        ("text", "times", "list(offsets(load, load), bitpacked)"),
        ("text", "leg", "struct(dict(bitpacked, load), keyed("),
        ("text", "route", "keyed(tokens(bitpacked, "),
    ] {
        let (outline, coverage) = mapping(sample, name)?;
        assert!(outline.as_ref().unwrap().starts_with(start), "{name}: {outline:?}");
        assert!(coverage.unmapped.is_empty() && coverage.mapped_bytes > 0, "{name}: {coverage:?}");
    }
    Ok(())
}

#[test]
fn the_caller_is_told_what_vortex_decodes() -> Result<()> {
    for (sample, name, expected, encoding) in [
        ("compact", "values", Some("load"), "vortex.pco"),
        ("kinds", "atoms", Some("wide(load, load)"), "vortex.decimal"),
    ] {
        let (outline, coverage) = mapping(sample, name)?;
        assert_eq!((outline.as_deref(), coverage.share()), (expected, 0.0), "{name}");
        assert_eq!(Vec::from_iter(coverage.unmapped), [encoding]);
    }
    Ok(())
}

#[test]
fn sparse_text_is_mapped_above_values_that_are_not() -> Result<()> {
    let (outline, coverage) = mapping("text", "incident")?;
    assert_eq!(outline.unwrap(), "text(offsets(patched(constant, load, load), load), load)");
    // There are 40 patches, with indices of 16 bits.
    assert!(coverage.mapped_bytes == 80 && coverage.unmapped_bytes > 0, "{coverage:?}");
    assert_eq!(Vec::from_iter(coverage.unmapped), ["nulls of vortex.sparse", "vortex.varbinview"]);
    Ok(())
}

#[test]
fn row_groups_are_cut_wherever_a_chosen_column_is() -> Result<()> {
    let file = File::open(path("long"))?;
    let ends = |columns| anyhow::Ok(Vec::from_iter(file.row_groups(columns)?.map(|rows| rows.end)));
    assert_eq!([ends(&[])?, ends(&[0])?], [[324_048]; 2]);
    assert_eq!(ends(&[0, 1])?, [131_072, 262_144, 324_048]);
    for rows in file.row_groups(&[0, 1])? {
        assert!(file.read(&Device::cpu(), rows, &[0, 1], MAX_LEN)?.1.unmapped.is_empty());
    }
    Ok(())
}

#[test]
fn bad_arguments_are_refused() -> Result<()> {
    let file = File::open(path("flights"))?;
    let error = |rows, column, max_len| {
        file.read(&Device::cpu(), rows, &[column], max_len).unwrap_err().to_string()
    };
    assert_eq!(error(0..27_005, 0, MAX_LEN), "there are no rows 0..27005 among 27004");
    assert_eq!(error(0..10, 18, MAX_LEN), "there is no column 18 among 18");
    assert_eq!(error(0..10, 0, 39), CodecError::OverLimit { needed: 40, limit: 39 }.to_string());
    Ok(())
}

#[test]
fn a_damaged_file_gives_an_error_or_rows() -> Result<()> {
    check_damage("long", 23)?;
    check_damage("text", 101)
}

/// The file is valid but for two bytes. Byte 952 gives its packed buffer a byte of padding, and
/// byte 954 asks for no alignment.
#[test]
fn packed_bits_that_are_not_aligned_are_refused() -> Result<()> {
    let file = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/damaged/misaligned.vortex"))?;
    let columns = all_columns(&file);
    let by_trees = file.read(&Device::cpu(), 0..10, &columns, MAX_LEN).unwrap_err();
    for error in [by_trees, file.read_by_vortex(0..10, &columns).unwrap_err()] {
        assert_eq!(error.to_string(), "a buffer of packed bits is not aligned");
    }
    Ok(())
}

/// Cuts the sample short, and flips a bit in every `step`-th byte in turn.
fn check_damage(sample: &str, step: usize) -> Result<()> {
    let (whole, damaged) = (fs::read(path(sample))?, tempfile::NamedTempFile::new()?);
    let read = |bytes: &[u8]| {
        fs::write(&damaged, bytes)?;
        let file = File::open(&damaged)?;
        anyhow::Ok(file.read(&Device::cpu(), 100..3000, &all_columns(&file), MAX_LEN)?)
    };
    read(&whole)?;
    for len in [0, 7, whole.len() / 2, whole.len() - 1] {
        assert!(read(&whole[..len]).is_err(), "{len} bytes");
    }
    // The format has no checksums, so many changes go unseen. None may panic.
    let flipped = (0..whole.len()).step_by(step).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1 << (at % 8);
        read(&bytes)
    });
    assert!(flipped.filter(Result::is_err).count() > 20);
    Ok(())
}
