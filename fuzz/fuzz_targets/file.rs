//! `.wf` files, with their checksums made right so that mutations reach what lies behind them.

#![no_main]

use std::io::{self, Cursor, Read};

use warpfuse::file::{self, ArrayInfo, Content, Entry, Order, Statistics, TableInfo, Wanted};
use warpfuse::query::{Aggregate, Comparison, Expr, Query};
use warpfuse::table::show;
use warpfuse::table::{Reading, Selection, Source};
use warpfuse::{Device, Element};
use warpfuse_formats::table::{Format, write};
use warpfuse_fuzz::{MAX_LEN, region, seeds};
use warpfuse_plan::file::{Checksums, Directory, Footer, SIGNATURE, TableSegments, new_entry};
use warpfuse_plan::with_element;

type Reader = file::Reader<Cursor<Vec<u8>>>;

/// How an Arrow IPC stream starts.
const ARROW_MAGIC: [u8; 4] = [0xff; 4];
/// The most columns and row groups of a table that are read.
const MAX_PARTS: usize = 32;

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::file();
    },
    |input: &[u8]| {
        let _ = file::Reader::new(Cursor::new(input));
        let file = if input.starts_with(&ARROW_MAGIC) { table_of(input) } else { resealed(input) };
        let Some(Ok(mut reader)) = file.map(Cursor::new).map(Reader::new) else { return };
        for Entry { name, content, .. } in reader.entries().to_vec() {
            if let Content::Array(array) = content {
                with_element!(array.dtype(), T => read_array::<T>(&mut reader, &name, &array, input));
            } else {
                let _ = read_table(&mut reader, &name, input);
            }
        }
    }
);

/// The same file with new checksums. Its content is as long as the input's length implies.
fn resealed(input: &[u8]) -> Option<Vec<u8>> {
    let (sealed, footer) = input.split_last_chunk::<{ Footer::LEN as usize }>()?;
    let content_len = sealed.len().checked_sub(4 * sealed.len().div_ceil((16 << 10) + 4))?;
    seal(sealed[..content_len].to_vec(), u64::from_le_bytes(*footer.first_chunk()?))
}

/// A table of one column that holds `stream`, which mutations could not reach through zstd.
fn table_of(stream: &[u8]) -> Option<Vec<u8>> {
    let schema_len = u32::from_le_bytes(*stream.get(4..)?.first_chunk()?) as usize;
    let mut table = TableInfo::new(stream.get(..8 + schema_len)?.to_vec(), 1);
    table.push_row_group(1, [(0, Statistics::default())].into_iter());
    let content = [&SIGNATURE[..], &zstd::bulk::compress(stream, -5).unwrap()].concat();
    let mut entry = new_entry("", Content::Table(table));
    entry.segments.push(SIGNATURE.len() as u64..content.len() as u64);
    let directory = Directory { entries: vec![entry], ..Directory::default() };
    seal([&content[..], &directory.to_bytes()].concat(), content.len() as u64)
}

fn seal(mut content: Vec<u8>, directory_at: u64) -> Option<Vec<u8>> {
    let mut checksums = Checksums::default();
    checksums.update(&content);
    content.extend(checksums.finish(directory_at).ok()?);
    Some(content)
}

fn read_array<T: Element>(reader: &mut Reader, name: &str, array: &ArrayInfo, input: &[u8]) {
    let _ = (reader.spec(name), reader.layout(name), array.fills());
    let (device, mut ranges) = (Device::cpu(), region::pick(array.shape(), input));
    let whole = reader.read_array::<T>(&device, name, MAX_LEN);
    if array.raw_len() > MAX_LEN {
        return assert!(whole.is_err());
    }
    let part = reader.read_region::<T>(&device, name, &ranges);
    let streamed = stream(reader, name);
    if let Ok(whole) = whole {
        assert!(streamed.is_none_or(|bytes| bytes == bytemuck::cast_slice::<T, u8>(&whole)));
        if array.order() == Order::ColumnMajor {
            ranges.reverse();
        }
        let shape = array.order().slowest_first(array.shape());
        assert_eq!(whole.len(), array.n_values());
        region::check(&part.unwrap(), &ranges, &whole, &shape);
    }
}

/// The bytes of an array, as the command line reads them. They then stand for its original.
fn stream(reader: &mut Reader, name: &str) -> Option<Vec<u8>> {
    let (device, mut bytes) = (Device::cpu(), Vec::new());
    let keep = |_, at: usize, run: &[u8]| {
        bytes.resize(bytes.len().max(at + run.len()), 0);
        bytes[at..][..run.len()].copy_from_slice(run);
        Ok(())
    };
    reader.read_bytes_with(&device, &[Wanted { name, region: None }], keep).ok()?;
    let original = |at: usize, run: &mut [u8]| (&bytes[at..]).read_exact(run);
    let _ = reader.verify(&device, name, original, |_, _| ());
    Some(bytes)
}

fn read_table(reader: &mut Reader, name: &str, input: &[u8]) -> warpfuse::Result<()> {
    let table = reader.table(name)?;
    let columns: Vec<_> = (0..table.info().n_columns().min(MAX_PARTS)).collect();
    for &column_idx in &columns {
        let _ = table.inspect(column_idx);
        for aggregate in [Aggregate::Sum(column_idx), Aggregate::Max(column_idx)] {
            let query = Query::new().aggregate(aggregate);
            if let Ok(answer) = table.query(&Device::cpu(), &query, MAX_LEN) {
                let _ = show(table.schema(), aggregate, answer.values[0]);
            }
        }
        let text = Expr::compare(column_idx, Comparison::Gt, "1");
        for condition in [text, !Expr::is_null(column_idx)] {
            select(
                &table,
                Selection::new().columns([column_idx]).rows(3..2000).matching(condition),
            );
        }
    }
    let n_rows = table.n_rows();
    select(&table, Selection::new().columns(columns.clone()).indices([n_rows / 2, 0, 0]));
    // This reads what the attributes say of the table's original.
    let format = [Format::Parquet, Format::Arrow, Format::ArrowStream][input.len() % 3];
    let some =
        if n_rows < 100 { Selection::new() } else { Selection::new().columns([0]).rows(..9) };
    let reading = Reading { device: &Device::cpu(), max_len: MAX_LEN };
    let _ = write(format, io::sink(), &table, &some, reading);
    for (group_idx, n_rows) in (0..MAX_PARTS).zip(table.info().row_groups().to_vec()) {
        assert_eq!(table.read(&Device::cpu(), group_idx, &columns, MAX_LEN)?.num_rows(), n_rows);
    }
    Ok(())
}

fn select(table: &impl Source, selection: Selection) {
    let batches = table.select(&selection, Reading { device: &Device::cpu(), max_len: MAX_LEN });
    for batch in batches.into_iter().flatten().take(MAX_PARTS).flatten() {
        batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
}
