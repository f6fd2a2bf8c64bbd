//! Text from a file or an argument is printed as text, and never as a command to the terminal.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch, RecordBatchIterator};
use serde_json::json;
use warpfuse::file::Writer;

use crate::sandbox::{Outcome, RELIEF, Sandbox};

const HOSTILE: &str = "a\x1b[2J\u{9b}\u{202e}\x07\r\nforged";

/// Runs `warpfuse`, with `HOSTILE` for each `@` in `args`. It must show that text, harmlessly.
#[track_caller]
fn shows_escaped(sandbox: &Sandbox, args: &str, status: i32) -> Outcome {
    let mut command = sandbox.command("");
    command.args(args.split(' ').map(|word| word.replace('@', HOSTILE)));
    let outcome = Outcome::of(&mut command, status);
    let printed = String::from_utf8(outcome.stdout.clone()).unwrap() + &outcome.stderr;
    assert!(printed.contains("202e"), "`{args}` does not show the text: {printed:?}");
    assert!(printed.chars().all(|c| matches!(c, ' '..='~' | '\n')), "`{args}`: {printed:?}");
    assert!(!printed.contains("\nforged"), "`{args}`: {printed:?}");
    outcome
}

fn safetensors(dtype: &str, end: usize) -> Vec<u8> {
    let tensor = json!({ "dtype": dtype, "shape": [4], "data_offsets": [0, end] });
    let header = json!({ "__metadata__": { HOSTILE: HOSTILE }, HOSTILE: tensor }).to_string();
    [&(header.len() as u64).to_le_bytes()[..], header.as_bytes(), &[0; 4]].concat()
}

#[test]
fn the_types_names_and_attributes_of_tensors_are_escaped() {
    let sandbox = Sandbox::with("a.safetensors", &safetensors(HOSTILE, 4));
    sandbox.write("short.safetensors", &safetensors(&format!("F8_{HOSTILE}"), 3));
    sandbox.ok("compress a.safetensors -o a.wf");
    shows_escaped(&sandbox, "compress short.safetensors", 1);
    shows_escaped(&sandbox, "compress a.safetensors --dtype f32", 2);
    shows_escaped(&sandbox, "decompress a.wf -o a.raw", 0);
    shows_escaped(&sandbox, "verify a.safetensors a.wf", 0);
    shows_escaped(&sandbox, "info a.wf", 0);
    let info = shows_escaped(&sandbox, "info a.wf --json", 0).json();
    assert_eq!(info["attributes"], json!({ HOSTILE: HOSTILE }));
    assert_eq!(info["entries"][0]["dtype"], HOSTILE.to_lowercase());
}

#[test]
fn the_names_of_columns_are_escaped() {
    let column: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let batch = RecordBatch::try_from_iter([(HOSTILE, column)]).unwrap();
    let (schema, mut writer) = (batch.schema(), Writer::new(Vec::new()).unwrap());
    writer.write_table("", RecordBatchIterator::new([Ok(batch)], schema)).unwrap();
    let sandbox = Sandbox::with("t.wf", &writer.finish().unwrap());
    shows_escaped(&sandbox, "info t.wf", 0);
    shows_escaped(&sandbox, "query t.wf --sum @", 0);
    assert_eq!(shows_escaped(&sandbox, "query t.wf --sum @ --json", 0).json()["sum"][HOSTILE], 3);
    shows_escaped(&sandbox, "decompress t.wf -o t.arrow --column @ --column @", 2);
}

#[test]
fn the_names_of_files_and_other_arguments_are_escaped() {
    let sandbox = Sandbox::with(&format!("{HOSTILE}.npy"), RELIEF);
    shows_escaped(&sandbox, "compress @.npy", 0);
    shows_escaped(&sandbox, "compress @.npy", 1);
    shows_escaped(&sandbox, "compress @.npy --force --json", 0);
    shows_escaped(&sandbox, "info @", 1);
    shows_escaped(&sandbox, "compress a.npy --coder @", 2);
    shows_escaped(&sandbox, "info a.wf @", 2);
}
