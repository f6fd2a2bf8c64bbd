//! An output appears whole or not at all, and replaces nothing unasked.

use std::fs;

use crate::sandbox::{RELIEF, Sandbox};

#[test]
fn an_existing_file_needs_force_and_the_input_is_never_replaced() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("a.wf", b"old");
    sandbox.fails("compress a.npy -o a.wf", 1, "it exists; --force replaces it");
    assert_eq!(sandbox.read("a.wf"), b"old");
    sandbox.ok("compress a.npy -o a.wf --force");
    sandbox.fails("decompress a.wf -o a.npy", 1, "it exists");
    assert_eq!(sandbox.names(), ["a.npy", "a.wf"]);

    sandbox.write("a.raw", &[0; 8]);
    sandbox.fails("compress a.raw --dtype f64 --shape 1 -o ./a.raw --force", 1, "it is the input");
    assert_eq!(sandbox.read("a.raw"), [0; 8]);
}

#[test]
fn an_impossible_place_is_named() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    fs::create_dir(sandbox.path("folder")).unwrap();
    sandbox.fails("compress a.npy -o folder --force", 1, "cannot write folder: it is a folder");
    sandbox.fails("compress a.npy -o missing/a.wf", 1, "cannot write missing/a.wf");
}
