//! The disk cache from one process to the next. Whatever happens to it, a process gets its kernel.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use warpfuse_runtime::DiskCache;

use crate::process::Answer::{Compiled, FromDisk};
use crate::process::{FORBID_NVRTC_VAR, Home, Process};

/// A home whose cache has one entry, and that entry's file.
fn warm_home() -> (Home, PathBuf) {
    let home = Home::new();
    assert_eq!(home.process().answer(), Compiled);
    let [entry] = home.cache().list().unwrap().try_into().unwrap();
    (home, entry.path)
}

#[track_caller]
fn assert_never_cached(process: impl Fn() -> Process) {
    assert_eq!([process().answer(), process().answer()], [Compiled; 2]);
}

#[test]
fn the_next_process_hits_without_loading_nvrtc() {
    let (home, _) = warm_home();
    assert_eq!(home.process().env(FORBID_NVRTC_VAR, "1").answer(), FromDisk);
    assert_eq!(fs::metadata(home.cache().dir()).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_damaged_entry_costs_one_recompile() {
    let (home, entry) = warm_home();
    let whole = fs::read(&entry).unwrap();
    let edited = |index: usize| {
        let mut bytes = whole.clone();
        bytes[index] ^= 1;
        bytes
    };
    for (damage, bytes) in [
        ("cut in half", whole[..whole.len() / 2].to_vec()),
        ("emptied", Vec::new()),
        ("magic edited", edited(0)),
        ("version edited", edited(7)),
        ("checksum edited", edited(8)),
        ("code edited", edited(whole.len() - 1)),
    ] {
        fs::write(&entry, bytes).unwrap();
        assert!(home.cache().list().unwrap().is_empty(), "{damage}");
        assert_eq!(home.process().answer(), Compiled, "{damage}");
        assert_eq!(home.process().answer(), FromDisk, "{damage}");
    }
}

#[test]
fn an_edited_header_is_compiled_again() {
    let (home, _) = warm_home();
    let edited = || home.process().header("#define ANSWER 43").answer();
    assert_eq!([edited(), edited(), home.process().answer()], [Compiled, FromDisk, FromDisk]);
}

#[test]
fn an_entry_under_the_name_of_another_is_a_miss() {
    let (home, first) = warm_home();
    assert_eq!(home.process().header("#define ANSWER 43").answer(), Compiled);
    let second = home.cache().list().unwrap().into_iter().find(|entry| entry.path != first);
    fs::copy(second.unwrap().path, first).unwrap();
    assert_eq!(home.process().answer(), Compiled);
}

#[test]
fn a_damaged_note_of_the_nvrtc_version_is_written_again() {
    let (home, entry) = warm_home();
    let files = fs::read_dir(home.cache().dir()).unwrap().map(|file| file.unwrap().path());
    let [note] = files.filter(|file| *file != entry).collect::<Vec<_>>().try_into().unwrap();
    fs::write(note, "junk").unwrap();
    assert_eq!(home.process().answer(), FromDisk);
    assert_eq!(home.process().env(FORBID_NVRTC_VAR, "1").answer(), FromDisk);
}

#[test]
fn eight_cold_processes_leave_one_whole_entry() {
    let home = Home::new();
    let answers = [(); 8].map(|()| home.process().start()).map(|running| running.answer());
    assert!(answers.contains(&Compiled), "{answers:?}");
    assert_eq!(home.cache().list().unwrap().len(), 1);
    // The other file is the note of NVRTC's version. No half-written one is left.
    assert_eq!(fs::read_dir(home.cache().dir()).unwrap().count(), 2);
    assert_eq!(home.process().answer(), FromDisk);
}

#[test]
fn a_read_only_home_or_cache_is_no_obstacle() {
    let (cold, (warm, _)) = (Home::new(), warm_home());
    let set_modes = |mode| {
        for folder in [&cold.path(""), warm.cache().dir()] {
            fs::set_permissions(folder, Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o500);
    assert_eq!(cold.process().answer(), Compiled);
    assert_eq!(warm.process().answer(), FromDisk);
    assert_eq!(warm.process().header("#define ANSWER 43").answer(), Compiled);
    set_modes(0o700);
}

/// Unlike permissions, these also stop root from writing.
#[test]
fn something_else_in_the_way_is_no_obstacle() {
    let home = Home::new();
    fs::write(home.path(".cache"), "a file").unwrap();
    assert_never_cached(|| home.process());

    let (home, entry) = warm_home();
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_never_cached(|| home.process());
    assert_eq!(fs::read_dir(home.cache().dir()).unwrap().count(), 2);
}

#[test]
fn a_missing_home_is_not_created() {
    let home = Home::new();
    assert_never_cached(|| home.process().without("HOME"));
    assert_never_cached(|| home.process().env("HOME", ""));
    assert_never_cached(|| home.process().env("HOME", home.path("gone")));
    assert!(home.is_empty());
}

#[test]
fn the_off_switch_stops_reading_and_writing() {
    let (cold, (warm, _)) = (Home::new(), warm_home());
    for word in ["off", "0", "FALSE"] {
        assert_eq!(warm.process().env("WARPFUSE_CACHE", word).answer(), Compiled, "{word}");
    }
    let process = cold.process().env("WARPFUSE_CACHE_DIR", cold.path("own"));
    assert_eq!(process.env("WARPFUSE_CACHE", "off").answer(), Compiled);
    assert!(cold.is_empty());
}

#[test]
fn the_override_beats_xdg_which_beats_the_home() {
    let home = Home::new();
    let n_entries = || {
        ["own", "xdg/warpfuse", ".cache/warpfuse"]
            .map(|dir| DiskCache::at(home.path(dir)).list().unwrap().len())
    };
    let with_xdg = || home.process().env("XDG_CACHE_HOME", home.path("xdg"));
    assert_eq!(with_xdg().env("WARPFUSE_CACHE_DIR", home.path("own")).answer(), Compiled);
    assert_eq!(n_entries(), [1, 0, 0]);
    assert_eq!(with_xdg().answer(), Compiled);
    assert_eq!(n_entries(), [1, 1, 0]);
}
