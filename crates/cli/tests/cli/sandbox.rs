//! A folder of its own for each test, and the arrays that tests put there.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use serde_json::Value;
use tempfile::TempDir;

/// 270 × 540 f32, as NumPy wrote it.
pub const RELIEF: &[u8] = include_bytes!("../../../../tests/samples/relief.npy");

/// 27,004 rows of 18 columns, as PyArrow wrote them.
pub const FLIGHTS: &[u8] = include_bytes!("../../../../tests/samples/flights_january.parquet");

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, bytes: &[u8]) -> Self {
        let sandbox = Self::new();
        sandbox.write(name, bytes);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The sorted names of the files here, hidden ones included.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A program that starts here, sees no GPU and has its kernel cache in `cache`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("CUDA_VISIBLE_DEVICES", "");
        command.env("WARPFUSE_CACHE_DIR", self.path("cache"));
        command.env_remove("WARPFUSE_CACHE").env_remove("WARPFUSE_LOG");
        command
    }

    /// `warpfuse` with the words of `args`.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_warpfuse"));
        command.args(args.split_whitespace());
        command
    }

    /// A shell that runs `script`, in which `"$0"` is `warpfuse`.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = self.program("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_warpfuse")]);
        shell
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &str) -> Outcome {
        Outcome::of(&mut self.command(args), 0)
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        self.ok(&format!("{args} --json")).json()
    }

    /// Runs a command that must exit with `status`, say `cause`, and leave no file behind.
    #[track_caller]
    pub fn fails(&self, args: &str, status: i32, cause: &str) {
        let before = self.names();
        let Outcome { stdout, stderr } = Outcome::of(&mut self.command(args), status);
        assert!(stderr.contains(cause), "`{args}` should say {cause:?}, but says: {stderr}");
        assert_eq!((stdout.len(), self.names()), (0, before), "`{args}` left output");
    }
}

pub struct Outcome {
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command, expected_status: i32) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(expected_status), "{command:?}: {stderr}");
        Self { stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }

    /// The text of the table's first line that is labelled `label`.
    #[track_caller]
    pub fn line(&self, label: &str) -> &str {
        let table = str::from_utf8(&self.stdout).unwrap();
        let text = table.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix("  "));
        text.unwrap_or_else(|| panic!("no {label:?} in:\n{table}")).trim_start()
    }
}

/// A version 1 `.npy` file with any header.
pub fn npy_with<T: Pod>(header: &str, values: &[T]) -> Vec<u8> {
    let len = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), cast_slice(values)].concat()
}

/// A little-endian `.npy` file in C order.
pub fn npy<T: Pod>(shape: &[usize], values: &[T]) -> Vec<u8> {
    let extents: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let size = size_of::<T>();
    let header = format!("{{'descr': '<f{size}', 'fortran_order': False, 'shape': ({extents})}}\n");
    npy_with(&header, values)
}

/// The header and the values of a little-endian `.npy` file.
pub fn split_npy<T: Pod>(file: &[u8]) -> (&str, Vec<T>) {
    let (header, values) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    (str::from_utf8(header).unwrap().trim_end(), pod_collect_to_vec(values))
}

/// The footer of an Arrow IPC file.
pub fn arrow_footer(file: &[u8]) -> arrow_ipc::Footer<'_> {
    let (front, trailer) = file.split_last_chunk().unwrap();
    let len = arrow_ipc::reader::read_footer_length(*trailer).unwrap();
    arrow_ipc::root_as_footer(&front[front.len() - len..]).unwrap()
}

/// Smooth values from −1 to 1.
pub fn waves(n_values: usize) -> Vec<f32> {
    (0..n_values).map(|i| (i as f32 / 40.0).sin()).collect()
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn max_error(original: &[f32], decoded: &[f32]) -> f64 {
    assert_eq!(original.len(), decoded.len());
    let errors = original.iter().zip(decoded).map(|(&a, &b)| (f64::from(a) - f64::from(b)).abs());
    errors.max_by(f64::total_cmp).unwrap_or(0.0)
}
