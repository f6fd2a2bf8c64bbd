//! An output survives a crash once it is reported, and leaves no trace before, on any file system.

use std::os::unix::{fs::symlink, process::ExitStatusExt};

use crate::{
    file_system::{FileSystem, wait_until},
    sandbox::{Outcome, RELIEF, Sandbox},
};

const REPLACE: &str = "compress a.npy -o a.wf --force";

fn with_old_output() -> Sandbox {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    sandbox.write("a.wf", b"old");
    sandbox
}

#[test]
fn running_out_of_room_keeps_the_old_file() {
    let sandbox = with_old_output();
    for system in FileSystem::both() {
        let shell = sandbox.shell(&format!(r#"ulimit -f 16 && exec "$0" {REPLACE}"#));
        let outcome = Outcome::of(&mut system.mount(shell), 1);
        assert!(outcome.stderr.contains("File too large"), "{}", outcome.stderr);
        assert_eq!(sandbox.names(), ["a.npy", "a.wf"]);
        assert_eq!(sandbox.read("a.wf"), b"old");
    }
}

#[test]
fn no_signal_leaves_a_file_or_harms_the_old_one() {
    let sandbox = with_old_output();
    for (system, n_names) in FileSystem::both().iter().zip([2, 3]) {
        // SIGKILL, SIGUSR1, SIGALRM and SIGTERM, which no shell that runs the tests ignores.
        for signal in [9, 10, 14, 15] {
            let paused = system.pause(sandbox.command(REPLACE));
            assert_eq!(sandbox.names().len(), n_names);
            paused.signal(&signal.to_string());
            assert_eq!(paused.resume().status.signal(), Some(signal));
            wait_until("the removal", || sandbox.names() == ["a.npy", "a.wf"]);
            assert_eq!(sandbox.read("a.wf"), b"old");
        }
    }
}

#[test]
fn a_hang_up_leaves_nothing_unless_it_is_ignored() {
    for system in FileSystem::both() {
        let sandbox = with_old_output();
        let hang_up = |action| {
            let script = format!(r#"exec env --{action}-signal=HUP "$0" {REPLACE}"#);
            let paused = system.pause(sandbox.shell(&script));
            paused.signal("HUP");
            let status = paused.resume().status;
            wait_until("the removal", || sandbox.names() == ["a.npy", "a.wf"]);
            status
        };
        assert_eq!(hang_up("default").signal(), Some(1));
        assert_eq!(sandbox.read("a.wf"), b"old");
        assert!(hang_up("ignore").success());
        sandbox.ok("verify a.npy a.wf");
    }
}

#[test]
fn the_bytes_are_synced_before_the_name_appears_and_the_folder_after() {
    for system in FileSystem::both() {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        let mut command = system.mount(sandbox.command("compress a.npy -o a.wf --json"));
        let syncs = Outcome::of(command.env("SYNCS_OF", "a.wf"), 0).stderr;
        assert!(syncs.starts_with("sync file before\n"), "{syncs}");
        assert!(syncs.ends_with("sync folder after\n"), "{syncs}");
    }
}

#[test]
fn a_file_that_appears_during_the_writing_needs_force_too() {
    for system in FileSystem::both() {
        let sandbox = Sandbox::with("a.npy", RELIEF);
        let paused = system.pause(sandbox.command("compress a.npy -o a.wf"));
        sandbox.write("a.wf", b"theirs");
        paused.fails("it exists; --force replaces it");
        assert_eq!(sandbox.read("a.wf"), b"theirs");
        assert_eq!(sandbox.names(), ["a.npy", "a.wf"]);
    }
}

#[test]
fn links_stay_links_even_if_they_lead_nowhere_yet() {
    for system in FileSystem::both() {
        let sandbox = with_old_output();
        let longest = "x".repeat(255);
        for (link, target) in [("old", "a.wf"), ("new", &longest)] {
            symlink(target, sandbox.path(link)).unwrap();
            sandbox.fails(&format!("compress a.npy -o {link}"), 1, "it exists");
            let command = sandbox.command(&format!("compress a.npy -o {link} --force"));
            Outcome::of(&mut system.mount(command), 0);
            sandbox.ok(&format!("verify a.npy {target}"));
            assert!(sandbox.path(link).is_symlink());
        }
        symlink("loop", sandbox.path("loop")).unwrap();
        sandbox.fails("compress a.npy -o loop --force", 1, "symbolic links");
        sandbox.fails("compress a.npy -o missing/", 1, "it is a folder");
    }
}
