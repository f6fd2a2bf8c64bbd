//! Runs the command line on the file system of `file_system.c`, and stops it half-way.

use std::{
    fs,
    process::{Child, Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::sandbox::{Outcome, Sandbox};

pub struct FileSystem {
    folder: Sandbox,
    has_unnamed_files: bool,
}

impl FileSystem {
    pub fn new(has_unnamed_files: bool) -> Self {
        let folder = Sandbox::with("mock.c", include_bytes!("file_system.c"));
        Outcome::of(folder.program("cc").args(["-shared", "-fPIC", "-o", "mock.so", "mock.c"]), 0);
        Self { folder, has_unnamed_files }
    }

    /// One like a local disk, and one like NFS.
    pub fn both() -> [Self; 2] {
        [true, false].map(Self::new)
    }

    pub fn mount(&self, mut command: Command) -> Command {
        command.env("LD_PRELOAD", self.folder.path("mock.so"));
        if !self.has_unnamed_files {
            command.env("NO_UNNAMED_FILES", "1");
        }
        command
    }

    /// Runs `command` until it has opened its inputs and created its output.
    pub fn pause(&self, command: Command) -> Paused {
        let mut command = self.mount(command);
        command.env("PAUSE", "1").stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        let status = format!("/proc/{}/status", child.id());
        wait_until("the pause", || fs::read_to_string(&status).unwrap().contains("(stopped)"));
        Paused(child)
    }
}

pub struct Paused(Child);

impl Paused {
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.0.id());
        Outcome::of(Command::new("sh").args(["-c", &kill]), 0);
    }

    pub fn resume(self) -> Output {
        self.signal("CONT");
        self.0.wait_with_output().unwrap()
    }

    /// Resumes a command that must fail, and say `cause`.
    #[track_caller]
    pub fn fails(self, cause: &str) {
        let Output { status, stdout, stderr } = self.resume();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!((status.code(), stdout.len()), (Some(1), 0), "{stderr}");
        assert!(stderr.contains(cause), "it should say {cause:?}, but says: {stderr}");
    }
}

#[track_caller]
pub fn wait_until(event: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "{event} never came");
        thread::sleep(Duration::from_millis(2));
    }
}
