//! Small Parquet and Arrow files, and notes of them, that declare too much. Each is refused in one
//! CPU second and 1 GiB of memory.

use std::sync::Arc;

use arrow_array::{Int8Array, RecordBatch, RecordBatchIterator};
use arrow_schema::{DataType, Field, Schema};
use warpfuse::file::Writer;

use crate::limits::{check_refused, numbers};
use crate::sandbox::{Sandbox, arrow_footer};
use crate::tables::arrow_file;

/// A value in Thrift's compact protocol, and its type.
#[derive(Clone)]
struct Thrift(u8, Vec<u8>);

fn int(number: i64) -> Thrift {
    Thrift(5, numbers(&[(number << 1 ^ number >> 63) as u64]))
}

fn text(text: &str) -> Thrift {
    Thrift(8, [numbers(&[text.len() as u64]), text.into()].concat())
}

fn list(items: impl IntoIterator<Item = Thrift>) -> Thrift {
    let items = Vec::from_iter(items);
    let mut bytes = [vec![0xf0 | items[0].0], numbers(&[items.len() as u64])].concat();
    items.iter().for_each(|item| bytes.extend(&item.1));
    Thrift(9, bytes)
}

fn record(fields: impl IntoIterator<Item = (u8, Thrift)>) -> Thrift {
    let field = |(id, Thrift(kind, value))| [vec![kind, 2 * id], value].concat();
    Thrift(12, fields.into_iter().flat_map(field).chain([0]).collect())
}

const INT32: i64 = 1;
const BYTE_ARRAY: i64 = 6;
const REQUIRED: i64 = 0;
const REPEATED: i64 = 2;
const PLAIN: i64 = 0;
const DELTA_LENGTHS: i64 = 6;
const DELTA_PREFIXES: i64 = 7;
const SNAPPY: i64 = 1;

fn group(name: &str, n_children: usize) -> Thrift {
    record([(3, int(REQUIRED)), (4, text(name)), (5, int(n_children as i64))])
}

fn leaf(ty: i64, repetition: i64) -> Thrift {
    record([(1, int(ty)), (2, int(i32::MAX.into())), (3, int(repetition)), (4, text("a"))])
}

/// The footer of a file that has no rows.
fn footer(nodes: impl IntoIterator<Item = Thrift>) -> Vec<u8> {
    record([(1, int(1)), (2, list(nodes)), (3, int(0)), (4, Thrift(9, vec![12]))]).1
}

fn nested(depth: usize) -> Vec<u8> {
    footer(vec![group("g", 1); depth].into_iter().chain([leaf(INT32, REQUIRED)]))
}

fn parquet(pages: &[u8], footer: &[u8]) -> Sandbox {
    let len = (footer.len() as u32).to_le_bytes();
    Sandbox::with("a.parquet", &[b"PAR1", pages, footer, &len, b"PAR1"].concat())
}

/// A file of one leaf, whose footer says that `page` has one value and 100 bytes.
fn one_page(ty: i64, repetition: i64, codec: i64, page: &[u8]) -> Sandbox {
    let chunk = record([
        (1, int(ty)),
        (2, list([int(PLAIN)])),
        (4, int(codec)),
        (5, int(1)),
        (6, int(100)),
        (7, int(page.len() as i64)),
        (9, int(4)),
    ]);
    let chunks = list([record([(2, int(4)), (3, chunk)])]);
    let row_groups = list([record([(1, chunks), (2, int(100)), (3, int(1))])]);
    let schema = list([group("root", 1), leaf(ty, repetition)]);
    parquet(page, &record([(1, int(1)), (2, schema), (3, int(1)), (4, row_groups)]).1)
}

/// A page whose header gives `lens` as its sizes, expanded and stored.
fn page(lens: [i64; 2], n_values: i64, encoding: i64, body: &[u8]) -> Vec<u8> {
    let data = record([(1, int(n_values)), (2, int(encoding)), (3, int(3)), (4, int(3))]);
    let header = record([(1, int(0)), (2, int(lens[0])), (3, int(lens[1])), (5, data)]);
    [&header.1, body].concat()
}

fn plain_page(n_values: i64, encoding: i64, body: &[u8]) -> Vec<u8> {
    page([body.len() as i64; 2], n_values, encoding, body)
}

/// Footers with what is wrong with each.
fn forged_footers() -> [(Vec<u8>, &'static str); 4] {
    let long_paths = [group("root", 1), group(&"g".repeat(1 << 20), 9999)];
    let long_paths = footer(long_paths.into_iter().chain(vec![leaf(INT32, REQUIRED); 9999]));
    // The `parquet` crate would read the schema all the same.
    let mut disguised = nested(50_000);
    disguised[3] = 8;
    [
        (nested(129), "nested over 128 deep"),
        (nested(50_000), "nested over 128 deep"),
        (long_paths, "over 512 MiB"),
        (disguised, "wrong type"),
    ]
}

#[test]
fn a_parquet_schema_that_is_too_deep_or_too_large() {
    parquet(&[], &nested(60)).ok("compress a.parquet");
    check_refused(&parquet(&[], &nested(128)), "compress a.parquet", "too deep");
    for (footer, cause) in forged_footers() {
        check_refused(&parquet(&[], &footer), "compress a.parquet", cause);
    }
}

#[test]
fn a_parquet_page_that_claims_too_much() {
    let most = i64::from(i32::MAX);
    let honest = plain_page(1, PLAIN, &[0; 4]);
    one_page(INT32, REQUIRED, 0, &honest).ok("compress a.parquet");

    let expanding = one_page(INT32, REQUIRED, SNAPPY, &page([most, 4], 1, PLAIN, &[0; 4]));
    check_refused(&expanding, "compress a.parquet", "cannot allocate 2147483647 bytes");
    check_refused(&expanding, "compress a.parquet --max-memory 1MiB", "--max-memory raises");

    let dictionary = record([(1, int(most)), (2, int(PLAIN))]);
    let dictionary = record([(1, int(2)), (2, int(0)), (3, int(0)), (7, dictionary)]).1;
    // One run of levels that starts a list, and one that goes on with it.
    let levels = [&[8, 0, 0, 0, 2, 0][..], &numbers(&[2 * most as u64]), &[1]].concat();
    // Blocks of 128 in 4 parts, the count, and a first value of 0.
    let deltas = |count: u64| numbers(&[128, 4, count, 0]);
    let strings = |encoding, body: &[u8]| (BYTE_ARRAY, REQUIRED, plain_page(1, encoding, body));
    for ((ty, repetition, page), cause) in [
        ((INT32, REQUIRED, page([4, most], 1, PLAIN, &[0; 4])), "no whole page at byte 4"),
        ((INT32, REQUIRED, [dictionary, honest.clone()].concat()), "cannot have 2147483647 values"),
        ((INT32, REPEATED, plain_page(most, PLAIN, &levels.repeat(2))), "cannot have 2147483647"),
        (strings(DELTA_LENGTHS, &deltas(1 << 40)), "1099511627776 in a page of 1"),
        (strings(DELTA_PREFIXES, &[deltas(1), deltas(1 << 40)].concat()), "in a page of 1"),
        ((BYTE_ARRAY, REQUIRED, plain_page(most, DELTA_LENGTHS, &deltas(1 << 30))), "allocate"),
        // Values of a fixed length, which every leaf here gives as 2 GiB.
        ((7, REQUIRED, honest), "cannot allocate"),
    ] {
        check_refused(&one_page(ty, repetition, 0, &page), "compress a.parquet", cause);
    }
}

fn one_row() -> RecordBatch {
    RecordBatch::try_from_iter([("a", Arc::new(Int8Array::from(vec![1])) as _)]).unwrap()
}

/// A file whose table has a note of its original. Each block of the note's zstd frame is raw bytes,
/// or one byte and how often it repeats.
fn noted(key: &str, raw: &[u8], n_spaces: usize) -> Sandbox {
    let head = |len: usize, kind: usize| (len << 3 | kind << 1).to_le_bytes()[..3].to_vec();
    let mut frame = b"\x28\xb5\x2f\xfd\x00\x50".to_vec();
    raw.chunks(1 << 17).for_each(|block| frame.extend([&head(block.len(), 0), block].concat()));
    frame.extend([head(1 << 17, 1), vec![b' ']].concat().repeat(n_spaces >> 17));
    frame.extend([1, 0, 0]);

    let (mut writer, rows) = (Writer::new(Vec::new()).unwrap(), one_row());
    let batches = RecordBatchIterator::new([Ok(rows.clone())], rows.schema());
    writer.write_table("", batches).unwrap().insert(key.into(), frame);
    Sandbox::with("a.wf", &writer.finish().unwrap())
}

#[test]
fn notes_of_an_original_that_take_too_much() {
    let (args, json) = ("decompress a.wf -o b.arrow", br#"{"footer":{},"batches":[]}"#);
    for (footer, cause) in forged_footers() {
        check_refused(&noted("warpfuse.parquet", &footer, 0), args, cause);
    }
    let mut row_groups = nested(1);
    row_groups.splice(row_groups.len() - 2.., [0x1c, 0, 0]);
    check_refused(&noted("warpfuse.parquet", &row_groups, 0), args, "row groups are out of place");

    let limited = &format!("{args} --max-memory 1KiB");
    noted("warpfuse.arrow", json, 1 << 20).ok(limited);
    check_refused(&noted("warpfuse.arrow", json, 1 << 32), limited, "--max-memory raises");
    let batches = format!(r#"{{"footer":{{}},"batches":[{}"#, r#"[0,{"":""}],"#.repeat(50_000));
    check_refused(&noted("warpfuse.arrow", batches.as_bytes(), 0), limited, "--max-memory raises");
}

#[test]
fn an_arrow_schema_whose_columns_share_a_long_name() {
    let field = |name: String| Field::new(name, DataType::Null, true);
    let fields = ["n".repeat(1 << 20)].into_iter().chain(vec![String::new(); 1500]).map(field);
    let schema = Schema::new(Vec::from_iter(fields));
    let mut file = arrow_file(&[RecordBatch::new_empty(schema.into())]);
    // Each item of a list is the distance from its own place to a field.
    let list = arrow_footer(&file).schema().unwrap().fields().unwrap().bytes();
    let at = list.as_ptr().addr() - file.as_ptr().addr();
    let first = u32::from_le_bytes(*list.first_chunk().unwrap());
    let distances = Vec::from_iter((0..1501).flat_map(|idx| (first - 4 * idx).to_le_bytes()));
    file[at..][..distances.len()].copy_from_slice(&distances);
    check_refused(&Sandbox::with("a.arrow", &file), "compress a.arrow", "takes over 128 MiB");
}
