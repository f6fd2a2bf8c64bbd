//! INT96 timestamps, which Spark, Hive and Impala write: nanoseconds in a day, and a Julian day.
//! The `parquet` crate reads them into 64 bits with no check, and does not write them.

use anyhow::{Context, Result};
use arrow_schema::TimeUnit::{self, *};
use parquet::{
    column::reader::ColumnReaderImpl,
    data_type::{Int96, Int96Type},
    file::reader::ChunkReader,
};

use super::chunks::Chunks;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOS_PER_DAY: i128 = 86_400_000_000_000;
const BATCH_ROWS: usize = 1 << 16;

/// Reads all the values of a leaf, and gives the first of `wanted`, nanoseconds and microseconds in
/// which each of them is a whole number that fits 64 bits.
pub(super) fn choose_unit(
    chunks: &Chunks<impl ChunkReader + 'static>,
    leaf_idx: usize,
    wanted: TimeUnit,
) -> Result<TimeUnit> {
    let leaf = chunks.metadata.file_metadata().schema_descr().column(leaf_idx);
    let mut units = vec![wanted, Nanosecond, Microsecond];
    let groups = chunks.metadata.row_groups().iter().enumerate();
    for (group_idx, _) in groups.filter(|(_, group)| group.num_rows() > 0) {
        chunks.measure(group_idx, leaf_idx)?;
        let pages = chunks.pages(group_idx, leaf_idx)?;
        let mut reader = ColumnReaderImpl::<Int96Type>::new(leaf.clone(), Box::new(pages));
        loop {
            let (mut defs, mut reps, mut values) = (Vec::new(), Vec::new(), Vec::new());
            let (.., n_levels) =
                reader.read_records(BATCH_ROWS, Some(&mut defs), Some(&mut reps), &mut values)?;
            if n_levels == 0 {
                break;
            }
            let holds =
                |step, nanos: i128| nanos % step == 0 && i64::try_from(nanos / step).is_ok();
            units.retain(|&unit| {
                values.iter().all(|time| holds(nanos_in(unit), nanos_since_1970(time)))
            });
        }
    }
    let name = leaf.path();
    units.first().copied().with_context(|| {
        format!(
            "the INT96 timestamps of {name} fit neither nanoseconds nor microseconds in 64 bits"
        )
    })
}

/// The bytes of a time, unless its day is out of range.
pub(super) fn to_bytes(time: i64, unit: TimeUnit) -> Option<Vec<u8>> {
    let nanos = i128::from(time) * nanos_in(unit);
    let day = i32::try_from(nanos.div_euclid(NANOS_PER_DAY) + JULIAN_DAY_OF_1970).ok()?;
    Some([&(nanos.rem_euclid(NANOS_PER_DAY) as i64).to_le_bytes()[..], &day.to_le_bytes()].concat())
}

fn nanos_since_1970(time: &Int96) -> i128 {
    let words = time.data();
    let (nanos, day) = (i64::from(words[1]) << 32 | i64::from(words[0]), words[2].cast_signed());
    (i128::from(day) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + i128::from(nanos)
}

fn nanos_in(unit: TimeUnit) -> i128 {
    match unit {
        Second => 1_000_000_000,
        Millisecond => 1_000_000,
        Microsecond => 1000,
        Nanosecond => 1,
    }
}
