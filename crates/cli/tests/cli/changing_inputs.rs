//! An input that is written to while it is read gives an error, and no output.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
};

use crate::{
    checkpoints::model_file,
    file_system::FileSystem,
    sandbox::{FLIGHTS, RELIEF, Sandbox},
};

fn open(sandbox: &Sandbox, name: &str) -> File {
    File::options().read(true).write(true).open(sandbox.path(name)).unwrap()
}

fn flip_a_bit(file: &File) {
    let (at, mut byte) = (file.metadata().unwrap().len() / 2, [0]);
    file.read_exact_at(&mut byte, at).unwrap();
    file.write_all_at(&[byte[0] ^ 1], at).unwrap();
}

#[test]
fn every_kind_of_input_is_watched() {
    let (sandbox, system) = (Sandbox::with("a.npy", RELIEF), FileSystem::new(true));
    sandbox.write("a.raw", &RELIEF[128..]);
    sandbox.write("m.safetensors", &model_file());
    sandbox.write("t.parquet", FLIGHTS);
    sandbox.ok("compress a.npy -o a.wf");
    sandbox.ok("compress t.parquet -o t.wf");
    sandbox.ok("decompress t.wf --column day -o t.arrow");
    sandbox.ok("decompress t.wf --column day -o t.arrows");
    let names = sandbox.names();
    for args in [
        "compress a.npy",
        "compress a.raw --dtype f32 --shape 270x540 --rel 1e-3",
        "compress m.safetensors",
        "compress t.parquet",
        "compress t.arrow",
        "compress t.arrows",
        "decompress a.wf -o b.npy",
        "verify a.npy a.wf --slice :16,:16 --plot a.png",
        "query t.wf --bitmap rows.bits",
    ] {
        let input = args.split(' ').nth(1).unwrap();
        let paused = system.pause(sandbox.command(args));
        flip_a_bit(&open(&sandbox, input));
        paused.fails(&format!("{input} changed while it was being read"));
        assert_eq!(sandbox.names(), names);
        flip_a_bit(&open(&sandbox, input));
    }
}

#[test]
fn every_kind_of_change_is_seen() {
    let changes: [fn(&File); 3] = [
        |file| file.set_len(1000).unwrap(),
        |file| file.write_all_at(b"more", RELIEF.len() as u64).unwrap(),
        |file| {
            let modified = file.metadata().unwrap().modified().unwrap();
            flip_a_bit(file);
            file.set_modified(modified).unwrap();
        },
    ];
    let system = FileSystem::new(true);
    for change in changes {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        let paused = system.pause(sandbox.command("compress a.npy"));
        change(&open(&sandbox, "a.npy"));
        paused.fails("a.npy changed while it was being read");
        assert_eq!(sandbox.names(), ["a.npy"]);
    }
}

#[test]
fn a_write_through_a_mapping_is_seen_though_it_moves_no_time() {
    let (sandbox, system) = (Sandbox::with("a.npy", RELIEF), FileSystem::new(true));
    // SAFETY: nothing but this mapping writes to the file, which keeps its length.
    let mut mapping = unsafe { memmap2::MmapMut::map_mut(&open(&sandbox, "a.npy")) }.unwrap();
    // Only the first write to a page is noticed by the system.
    mapping[5000] ^= 1;
    sandbox.ok("compress a.npy -o idle.wf");
    let paused = system.pause(sandbox.command("compress a.npy"));
    mapping[5000] ^= 1;
    paused.fails("a.npy changed while it was being read");
}

#[test]
fn an_input_that_is_renamed_over_is_still_read_whole() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("next.npy", b"another");
    let paused = FileSystem::new(true).pause(sandbox.command("compress a.npy -o a.wf"));
    fs::rename(sandbox.path("next.npy"), sandbox.path("a.npy")).unwrap();
    assert!(paused.resume().status.success());
    sandbox.ok("decompress a.wf -o b.npy");
    assert!(sandbox.read("b.npy") == RELIEF);
}

#[test]
fn an_input_may_be_renamed() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    let paused = FileSystem::new(true).pause(sandbox.command("compress a.npy -o a.wf"));
    fs::rename(sandbox.path("a.npy"), sandbox.path("b.npy")).unwrap();
    assert!(paused.resume().status.success());
    sandbox.ok("verify b.npy a.wf");
}
