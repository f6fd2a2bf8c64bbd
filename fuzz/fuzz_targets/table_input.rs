//! Parquet and Arrow files, which are stored, compared and written again as the command line does.

#![no_main]

use std::path::Path;

use warpfuse::Device;
use warpfuse::file::{TableOptions, Writer};
use warpfuse::table::{Reading, Selection};
use warpfuse_formats::table::{Format, Input, compare, write};
use warpfuse_fuzz::{MAX_LEN, file_of, seeds, tables};

/// A few bytes can hold any number of rows, and storing takes time for each.
const MAX_ROWS: usize = 2000;
/// The limit for what the target has written itself.
const ROOMY: u64 = 64 * MAX_LEN;

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::table_input();
    },
    |input: &[u8]| {
        let format = if input.ends_with(b"PAR1") { Format::Parquet } else { Format::Arrow };
        round_trip(format, input);
    }
);

/// Whatever is stored equals its original, and so does whatever is written from that.
fn round_trip(format: Format, input: &[u8]) -> Option<()> {
    let open = || Input::open(format, Path::new(""), file_of(input), MAX_LEN).ok();
    let mut n_rows = 0usize;
    for batch in open()? {
        let batch = batch.ok()?;
        n_rows = Some(n_rows.saturating_add(batch.num_rows())).filter(|&it| it <= MAX_ROWS)?;
    }
    let mut writer = Writer::new(Vec::new()).unwrap();
    open()?.store(&mut writer, "", &TableOptions::new()).ok()?;
    let table = tables::open(writer.finish().unwrap()).unwrap();
    let reading = Reading { device: &Device::cpu(), max_len: ROOMY };
    let check = |original| assert_eq!(compare(original, &table, reading).unwrap().count, 0);
    check(open()?);

    let format = [Format::Parquet, Format::Arrow, Format::ArrowStream][input.len() % 3];
    let mut output = Vec::new();
    write(format, &mut output, &table, &Selection::new(), reading).ok()?;
    let again = Input::open(format, Path::new(""), file_of(&output), ROOMY).unwrap();
    assert_eq!(again.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), n_rows);
    Some(())
}
