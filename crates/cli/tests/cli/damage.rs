//! Damaged archives give an error, and no output.

use crate::sandbox::{RELIEF, Sandbox, npy, waves};

/// An archive with one coded block, which is small enough to damage in every way.
fn small_archive() -> (Sandbox, Vec<u8>) {
    let sandbox = Sandbox::with("a.npy", &npy(&[32], &waves(32)));
    sandbox.ok("compress a.npy -o a.wf --rel 0.01");
    let archive = sandbox.read("a.wf");
    (sandbox, archive)
}

#[test]
fn cut_at_every_length() {
    let (sandbox, archive) = small_archive();
    for len in 0..archive.len() {
        sandbox.write("a.wf", &archive[..len]);
        for args in ["decompress a.wf -o back.npy", "info a.wf", "verify a.npy a.wf"] {
            sandbox.fails(args, 1, "cut short");
        }
    }
}

#[test]
fn each_bit_flipped() {
    let (sandbox, archive) = small_archive();
    for bit in 0..8 * archive.len() {
        let mut damaged = archive.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        sandbox.write("a.wf", &damaged);
        let cause = if bit < 32 { "not a .wf file" } else { "damaged" };
        sandbox.fails("decompress a.wf -o back.npy", 1, cause);
    }
}

#[test]
fn damage_that_shows_only_while_writing_keeps_the_old_output() {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.ok("compress a.npy -o a.wf --rel 1e-3");
    let mut archive = sandbox.read("a.wf");
    archive[50_000] ^= 0x10;
    sandbox.write("a.wf", &archive);
    sandbox.write("back.npy", b"old");
    for args in ["decompress a.wf -o back.npy --force", "verify a.npy a.wf"] {
        sandbox.fails(args, 1, "bytes 49152 to 65536 fail their checksum");
    }
    assert_eq!(sandbox.read("back.npy"), b"old");
}
