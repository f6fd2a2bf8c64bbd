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

#[cfg(unix)]
mod unix {
    use std::{
        fs::{self, File, Permissions},
        os::unix::{
            fs::{PermissionsExt, symlink},
            process::ExitStatusExt,
        },
        thread,
    };

    use crate::sandbox::{Outcome, RELIEF, Sandbox};

    #[test]
    fn running_out_of_room_keeps_the_old_file() {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        sandbox.write("a.wf", b"old");
        let script = r#"ulimit -f 16 && exec "$0" compress a.npy -o a.wf --force"#;
        let mut shell = sandbox.program("sh");
        let outcome = Outcome::of(shell.args(["-c", script, env!("CARGO_BIN_EXE_warpfuse")]), 1);
        assert!(outcome.stderr.contains("File too large"), "{}", outcome.stderr);
        assert_eq!(sandbox.names(), ["a.npy", "a.wf"]);
        assert_eq!(sandbox.read("a.wf"), b"old");
    }

    #[test]
    fn an_interrupt_keeps_the_old_file() {
        let sandbox = Sandbox::with("a.wf", b"old");
        // A sparse file, which takes no room and far longer to read than the test lets it.
        File::create(sandbox.path("a.raw")).unwrap().set_len(1 << 38).unwrap();
        let args = format!("compress a.raw -o a.wf --force --dtype f32 --shape {}", 1u64 << 36);
        for signal in [2, 15] {
            let mut child = sandbox.command(&args).spawn().unwrap();
            while sandbox.names().len() < 3 {
                assert_eq!(child.try_wait().unwrap(), None);
                thread::yield_now();
            }
            let kill = format!("kill -{signal} {}", child.id());
            Outcome::of(sandbox.program("sh").args(["-c", &kill]), 0);
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!(sandbox.names(), ["a.raw", "a.wf"]);
            assert_eq!(sandbox.read("a.wf"), b"old");
        }
    }

    #[test]
    fn replacing_a_file_keeps_its_links_and_permissions() {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        sandbox.write("private.wf", b"old");
        fs::set_permissions(sandbox.path("private.wf"), Permissions::from_mode(0o600)).unwrap();
        symlink("private.wf", sandbox.path("link.wf")).unwrap();
        sandbox.ok("compress a.npy -o link.wf --force");
        sandbox.ok("verify a.npy private.wf");
        assert!(sandbox.path("link.wf").is_symlink());
        assert_eq!(
            sandbox.path("private.wf").metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    #[test]
    fn output_can_go_to_a_pipe() {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        sandbox.write("a.wf", &sandbox.ok("compress a.npy -o /dev/stdout --force").stdout);
        assert!(sandbox.ok("decompress a.wf -o /dev/stdout --force").stdout == RELIEF[128..]);
    }
}
