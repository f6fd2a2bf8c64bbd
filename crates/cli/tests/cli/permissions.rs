//! An output is open to nobody who could not read the data before.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
};

use crate::{
    checkpoints::model_file,
    file_system::FileSystem,
    sandbox::{FLIGHTS, Outcome, RELIEF, Sandbox},
};

fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
}

fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().mode() & 0o7777
}

#[test]
fn every_kind_of_output_has_the_mode_of_its_input() {
    for expected in [0o600, 0o640, 0o664, 0o444] {
        let sandbox = Sandbox::new();
        let model = model_file();
        for (name, bytes) in [("a.npy", RELIEF), ("t.parquet", FLIGHTS), ("m.safetensors", &model)]
        {
            sandbox.write(name, bytes);
            set_mode(&sandbox, name, expected);
        }
        for args in [
            "compress a.npy -o a.wf",
            "compress m.safetensors -o m.wf",
            "compress t.parquet -o t.wf",
            "decompress a.wf -o b.raw",
            "decompress m.wf -o n.safetensors",
            "decompress t.wf --column day -o u.parquet",
            "decompress t.wf --column day -o u.arrow",
            "query t.wf --bitmap rows.bits",
            "verify a.npy a.wf --slice :16,:16 --plot a.png",
        ] {
            sandbox.ok(args);
            assert_eq!(mode(&sandbox, args.rsplit(' ').next().unwrap()), expected, "{args}");
        }
    }
}

#[test]
fn an_output_has_only_what_all_inputs_and_the_old_file_allow() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("a.wf", b"old");
    for (input, old, new) in [(0o600, 0o644, 0o600), (0o644, 0o600, 0o600), (0o4755, 0o666, 0o644)]
    {
        set_mode(&sandbox, "a.npy", input);
        set_mode(&sandbox, "a.wf", old);
        sandbox.ok("compress a.npy -o a.wf --force");
        assert_eq!(mode(&sandbox, "a.wf"), new);
    }
    set_mode(&sandbox, "a.npy", 0o600);
    sandbox.ok("verify a.npy a.wf --slice :16,:16 --plot a.png");
    assert_eq!(mode(&sandbox, "a.png"), 0o600);
}

#[test]
fn a_temporary_name_is_private_from_the_start() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    set_mode(&sandbox, "a.npy", 0o600);
    let paused = FileSystem::new(false).pause(sandbox.command("compress a.npy -o a.wf"));
    let temporary = mode(&sandbox, &sandbox.names()[0]);
    assert!(paused.resume().status.success());
    assert_eq!([temporary, mode(&sandbox, "a.wf")], [0o600; 2]);
}

#[test]
fn the_group_goes_with_the_mode() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    // Root may use any group, and another user the last of their own.
    let groups = Outcome::of(sandbox.program("id").arg("-G"), 0).stdout;
    let own = str::from_utf8(&groups).unwrap().split_whitespace().last().unwrap().parse().unwrap();
    let is_allowed = |&group: &u32| chown(sandbox.path("a.npy"), None, Some(group)).is_ok();
    let group = [4321, own].into_iter().find(is_allowed).unwrap();
    set_mode(&sandbox, "a.npy", 0o640);
    for _ in ["new", "replaced"] {
        sandbox.ok("compress a.npy -o a.wf --force");
        let found = sandbox.path("a.wf").metadata().unwrap().gid();
        assert_eq!((found, mode(&sandbox, "a.wf")), (group, 0o640));
    }
}
