//! One request in a fresh process, which takes all its settings from the environment.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};
use warpfuse_runtime::{Compiler, DiskCache};

use crate::{SM_80, compiler, counts};

pub const SOURCE: &str = r#"
    #include "answer.cuh"
    extern "C" __global__ void answer(int* out) { *out = ANSWER; }"#;
pub const HEADERS: [(&str, &str); 1] = [("answer.cuh", "#define ANSWER 42")];

/// Makes the child fail if NVRTC has been mapped by the time that it has its kernel.
pub const FORBID_NVRTC_VAR: &str = "TEST_FORBID_NVRTC";
const HEADER_VAR: &str = "TEST_HEADER";
const IMAGE_VAR: &str = "TEST_IMAGE_FILE";

/// How a process got its kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    FromBundle,
    FromDisk,
    Compiled,
}

/// A home folder for child processes.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    /// The cache that a process with no other settings uses.
    pub fn cache(&self) -> DiskCache {
        DiskCache::at(self.path(".cache/warpfuse"))
    }

    pub fn is_empty(&self) -> bool {
        fs::read_dir(&self.0).unwrap().next().is_none()
    }

    /// A process that builds [`SOURCE`] with [`HEADERS`] for sm_80.
    pub fn process(&self) -> Process {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--ignored", "--exact", "process::child", "--nocapture"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).current_dir(&self.0);
        for name in ["XDG_CACHE_HOME", "WARPFUSE_CACHE_DIR", "WARPFUSE_CACHE", "WARPFUSE_BUNDLE"] {
            command.env_remove(name);
        }
        // The search for NVRTC depends on the real home, so its outcome is handed down.
        let parent = compiler(SM_80);
        let (_, nvrtc) = parent.nvrtc().unwrap();
        command.envs(nvrtc.is_absolute().then_some(("WARPFUSE_NVRTC", nvrtc)));
        command.env("HOME", self.0.path());
        Process { command, header: HEADERS[0].1 }
    }
}

pub struct Process {
    command: Command,
    header: &'static str,
}

impl Process {
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn header(self, header: &'static str) -> Self {
        Self { header, ..self }
    }

    pub fn start(mut self) -> Running {
        let scratch = TempDir::new().unwrap();
        self.command.env(HEADER_VAR, self.header).env(IMAGE_VAR, scratch.path().join("image"));
        Running { child: self.command.spawn().unwrap(), header: self.header, scratch }
    }

    #[track_caller]
    pub fn answer(self) -> Answer {
        self.start().answer()
    }

    /// What a process that must fail writes to stderr.
    #[track_caller]
    pub fn failure(self) -> String {
        let output = self.start().child.wait_with_output().unwrap();
        assert!(!output.status.success(), "the process got its kernel");
        String::from_utf8(output.stderr).unwrap()
    }
}

pub struct Running {
    child: Child,
    header: &'static str,
    scratch: TempDir,
}

impl Running {
    /// Waits for the process, and checks that its cubin is the one that NVRTC gives.
    #[track_caller]
    pub fn answer(self) -> Answer {
        let output = self.child.wait_with_output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "the process failed:\n{stderr}");

        let expected = compiler(SM_80).build(SOURCE, &[(HEADERS[0].0, self.header)], &[]).unwrap();
        let image = fs::read(self.scratch.path().join("image")).unwrap();
        assert!(image == expected.image(), "the process got another cubin");
        [Answer::FromBundle, Answer::FromDisk, Answer::Compiled]
            .into_iter()
            .find(|answer| stderr.contains(&format!("answer: {answer:?}")))
            .unwrap()
    }
}

#[test]
#[ignore = "other tests start it as a child process"]
fn child() {
    tracing::subscriber::set_global_default(ToStderr).unwrap();
    let header = env::var(HEADER_VAR).unwrap_or(HEADERS[0].1.into());
    let compiler = Compiler::cross(SM_80).unwrap_or_else(|error| panic!("{error}"));
    // The message of a compile error is left out, so that only `tracing` can show the log.
    let binary = match compiler.build(SOURCE, &[(HEADERS[0].0, &header)], &[]) {
        Err(warpfuse_runtime::Error::Compile { .. }) => panic!("the source was rejected"),
        result => result.unwrap_or_else(|error| panic!("{error}")),
    };
    let answer = match (counts(&compiler), compiler.is_nvrtc_loaded()) {
        ([1, 0, 0, 0], false) => Answer::FromBundle,
        ([0, 0, 1, 0], _) => Answer::FromDisk,
        ([0, 0, 0, 1], true) => Answer::Compiled,
        other => panic!("the counts and whether NVRTC is loaded do not add up: {other:?}"),
    };
    eprintln!("answer: {answer:?}");
    if env::var_os(FORBID_NVRTC_VAR).is_some() {
        assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libnvrtc"));
    }
    if let Some(file) = env::var_os(IMAGE_VAR) {
        fs::write(file, binary.image()).unwrap();
    }
}

/// Prints the fields of each event.
struct ToStderr;

impl Subscriber for ToStderr {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event()
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| eprintln!("traced {field}={value:?}"));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        unreachable!("spans are not enabled")
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
