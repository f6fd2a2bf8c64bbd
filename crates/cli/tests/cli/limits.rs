//! Small files that declare too much. Each is refused in one CPU second and 1 GiB of memory.

use std::{fs::File, os::unix::fs::FileExt, sync::Arc};

use arrow_array::{Int64Array, RecordBatch};
use arrow_ipc::writer::StreamWriter;
use crc32c::crc32c;
use warpfuse::column::{Column, Tree, Type};

use crate::sandbox::{Outcome, Sandbox, arrow_footer, npy_with};

const PAGE_LEN: usize = 16 << 10;
const SIGNATURE: &[u8] = b"WFUS\x01\0\0\0";
const TO_ARRAY: &str = "decompress a.wf -o out.npy";
const TO_TABLE: &str = "decompress a.wf -o out.arrow";

#[track_caller]
pub fn check_refused(sandbox: &Sandbox, args: &str, cause: &str) {
    let mut command = sandbox.program("sh");
    command.args(["-c", r#"ulimit -t 1 && ulimit -v 1048576 && exec "$@""#, "sh"]);
    command.arg(env!("CARGO_BIN_EXE_warpfuse")).args(args.split_whitespace());
    // Each thread's stack and heap count toward the cap, used or not.
    command.args(["--device", "cpu"]).env("RAYON_NUM_THREADS", "2").env("RUST_BACKTRACE", "0");
    let stderr = Outcome::of(&mut command, 1).stderr;
    assert!(stderr.contains(cause), "`{args}` should say {cause:?}, but says: {stderr}");
}

/// The numbers as a directory has them, and as Thrift does.
pub fn numbers(numbers: &[u64]) -> Vec<u8> {
    let bytes = |&number: &u64| {
        let len = (number | 1).ilog2() / 7 + 1;
        (0..len).map(move |i| (number >> (7 * i)) as u8 & 0x7f | u8::from(i + 1 < len) << 7)
    };
    numbers.iter().flat_map(bytes).collect()
}

fn footer(directory_at: usize, content_len: usize) -> Vec<u8> {
    let places = [directory_at, content_len].map(|at| (at as u64).to_le_bytes()).concat();
    [&places[..], &crc32c(&places).to_le_bytes(), b"WFND"].concat()
}

fn archive(segments: &[u8], directory: &[u8]) -> Sandbox {
    let content = [SIGNATURE, segments, directory].concat();
    let checksums = content.chunks(PAGE_LEN).flat_map(|page| crc32c(page).to_le_bytes());
    let footer = footer(content.len() - directory.len(), content.len());
    Sandbox::with("a.wf", &[content.clone(), checksums.collect(), footer].concat())
}

/// A file of one entry with no name. `fields` start with its kind.
fn one_entry(fields: &[u8], segments: &[Vec<u8>]) -> Sandbox {
    let list: Vec<_> = segments.iter().flat_map(|segment| [0, segment.len() as u64]).collect();
    let list = [numbers(&[segments.len() as u64]), numbers(&list)].concat();
    archive(&segments.concat(), &[&[0, 1, 0, 0], fields, &list].concat())
}

/// A line of f32 whose segments have four bytes each.
fn line(n_values: u64, segment_values: u64) -> Sandbox {
    let fields = numbers(&[0, 0, 0, 1, n_values, 1, 1, n_values, 1, 1, segment_values]);
    let segments = vec![vec![0; 4]; n_values.div_ceil(segment_values) as usize];
    one_entry(&[fields, vec![0; 8]].concat(), &segments)
}

/// A table of one row group, each of whose i64 columns is `segment`.
fn table(n_columns: usize, n_rows: u64, segment: Vec<u8>) -> Sandbox {
    let column = |idx| (format!("{idx}"), Arc::new(Int64Array::from(vec![0])) as _);
    let schema = RecordBatch::try_from_iter((0..n_columns).map(column)).unwrap().schema();
    let schema = &StreamWriter::try_new(Vec::new(), &schema).unwrap().into_inner().unwrap()[..];

    let fields = [
        &numbers(&[1, 0, schema.len() as u64]),
        schema,
        &numbers(&[n_columns as u64]),
        &vec![0; n_columns],
        &numbers(&[1, n_rows]),
    ];
    one_entry(&fields.concat(), &vec![segment; n_columns])
}

fn zeros(n_rows: u64) -> Tree<Vec<u8>> {
    Tree::constant(Type::I64, n_rows, 0).unwrap()
}

fn frame(tree: Tree<Vec<u8>>) -> Vec<u8> {
    Column::from(tree).to_frame().unwrap()
}

/// The frame of one row under casts, which has `n_nodes` however many that is.
fn chain(n_nodes: usize) -> Vec<u8> {
    let short = frame(zeros(1).cast(Type::I64).unwrap());
    let mut long = [&short[..32], &short[32..64].repeat(n_nodes - 1), &short[64..]].concat();
    long[6..8].copy_from_slice(&(n_nodes as u16).to_le_bytes());
    long[8..16].copy_from_slice(&(32 + 32 * n_nodes as u64).to_le_bytes());
    long
}

#[test]
fn a_directory_past_a_limit() {
    let past = |limit: u64| limit + 1;
    let directories: [(&[u64], _); _] = [
        (&[0, past(1 << 20)], "1048577 entries and attributes"),
        (&[0, 0, past(1 << 24)], "16777217 segments"),
        (&[0, 1, 0, 0, 0, 0, 0, past(32)], "33 axes"),
        (&[0, 1, 0, 0, 1, 0, 0, past(1 << 18)], "262145 columns"),
        (&[0, 1, 0, 0, 1, 0, 0, 0, past(1 << 24)], "16777217 row groups"),
        (&[0, 1, 0, 0, 1, 0, 0, 0, 1, past(1 << 25)], "33554433 rows in a row group"),
        (&[0, 1, 0, 0, 1, 1, 0, 0, 0, past(1 << 24)], "16777217 parts of dictionaries"),
        // Counts that are allowed, with nothing behind them.
        (&[0, 1 << 20], "ends inside a field"),
        (&[0, 1, 1 << 40], "ends inside a field"),
    ];
    for (directory, cause) in directories {
        check_refused(&archive(&[], &numbers(directory)), "info a.wf", cause);
    }

    // Statistics for each of 4,096 columns in 4,097 row groups.
    let too_many = [&[0, 1, 0, 0, 1, 2, 0, 4096][..], &[0; 4096], &[4097], &[1; 4097]].concat();
    check_refused(&archive(&[], &numbers(&too_many)), "info a.wf", "16781312 segments");

    let (sandbox, content_len) = (Sandbox::with("a.wf", SIGNATURE), 2 << 30);
    let file = File::options().write(true).open(sandbox.path("a.wf")).unwrap();
    let footer_at = content_len + 4 * content_len / PAGE_LEN;
    file.write_all_at(&footer(SIGNATURE.len(), content_len), footer_at as u64).unwrap();
    check_refused(&sandbox, "info a.wf", "2147483640 bytes of directory");
}

#[test]
fn an_array_that_is_larger_than_its_bytes() {
    check_refused(&line((64 << 20) + 1, (64 << 20) + 1), TO_ARRAY, "bytes of values in a segment");
    check_refused(&line(1 << 40, 64 << 20), TO_ARRAY, "cannot hold an array of 1099511627776");
}

#[test]
fn a_tree_past_a_limit() {
    table(1, 1, chain(24)).ok(TO_TABLE);
    check_refused(&table(1, 1, chain(25)), TO_TABLE, "at most 24 nodes deep");
    check_refused(&table(1, 1, chain(256)), TO_TABLE, "256 nodes");

    // As many nodes as a frame can have, each a struct of one row whose one field is the next.
    let mut structs = chain(u16::MAX.into());
    structs[5] = 4;
    structs[32..].as_chunks_mut().0.fill(bytemuck::cast::<[u64; 4], [u8; 32]>([134, 1, 1, 0]));
    check_refused(&table(1, 1, structs), TO_TABLE, "nested over 24 deep");
}

#[test]
fn a_row_group_that_decodes_to_too_much() {
    let wide = table(64, 1 << 25, frame(zeros(1 << 25)));
    check_refused(&wide, TO_TABLE, "takes 17179869184 bytes; the limit is 4294967296");
    let args = format!("{TO_TABLE} --max-memory 16GiB");
    check_refused(&wide, &args, "cannot allocate 17179869184 bytes");

    let dictionary = frame(zeros(1).dict(zeros(1 << 40)).unwrap());
    check_refused(&table(1, 1, dictionary), TO_TABLE, "takes 8796093022216 bytes");

    let zstd =
        |len: u64| [&b"\x28\xb5\x2f\xfd\xc0\x00"[..], &len.to_le_bytes(), &[1, 0, 0]].concat();
    check_refused(&table(1, 1, zstd(1 << 40)), TO_TABLE, "takes 1099511627776 bytes");
    check_refused(&table(1, 1, zstd(3 << 30)), TO_TABLE, "Arrow data cannot be read");
}

#[test]
fn the_memory_limit_can_be_set() {
    let sandbox = table(2, 128, frame(zeros(128)));
    sandbox.fails(&format!("{TO_TABLE} --max-memory 2047"), 1, "--max-memory raises");
    sandbox.fails(&format!("{TO_TABLE} --max-memory 2kittens"), 2, "such as 512MiB");
    sandbox.ok(&format!("{TO_TABLE} --max-memory 2KiB"));
    sandbox.fails("verify out.arrow a.wf --max-memory 1KiB", 1, "takes 2048 bytes");
}

#[test]
fn an_input_whose_header_claims_too_much() {
    let npy = |shape: &str| {
        npy_with(
            &format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}"),
            &[0f32],
        )
    };
    let safetensors =
        |header: &str| [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[0; 4]].concat();
    let tensor = |shape: &str| {
        safetensors(&format!(r#"{{"w":{{"dtype":"F32","shape":[{shape}],"data_offsets":[0,4]}}}}"#))
    };
    for (name, bytes, cause) in [
        ("a.npy", npy("1099511627776,"), "takes 4398046511104 bytes, but the file holds 4"),
        ("a.npy", npy(&"1,".repeat(33)), "33 axes"),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "the limit is 1 MiB"),
        ("a.safetensors", tensor("1099511627776"), "but its offsets span 4"),
        ("a.safetensors", tensor(&["1"; 33].join(",")), "33 axes"),
        ("a.safetensors", (1u64 << 40).to_le_bytes().into(), "over 32 MiB"),
        (
            "a.safetensors",
            safetensors(&format!(r#"{{"w":[{}"#, "0,".repeat(15 << 20))),
            "malformed",
        ),
        ("a.arrow", b"ARROW1\0\0\xff\xff\xff\x7fARROW1".into(), "claims 2147483647 bytes"),
    ] {
        check_refused(&Sandbox::with(name, &bytes), &format!("compress {name}"), cause);
    }
}

#[test]
fn an_arrow_file_whose_batch_lies_outside_it() {
    let sandbox = table(1, 128, frame(zeros(128)));
    sandbox.ok(TO_TABLE);
    let intact = sandbox.read("out.arrow");
    let block = arrow_footer(&intact).recordBatches().unwrap().get(0);
    let block_at = intact.windows(block.0.len()).rposition(|bytes| bytes == block.0).unwrap();
    for len in [-1, 3i64 << 30] {
        let mut damaged = intact.clone();
        damaged[block_at + 16..][..8].copy_from_slice(&len.to_le_bytes());
        sandbox.write("out.arrow", &damaged);
        check_refused(&sandbox, "compress out.arrow", &format!("a batch has {len} bytes"));
    }
}
