//! A command's output: the library's [`file::Output`], with errors that name the file.

use std::{
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Error, Result, anyhow};
use warpfuse::file::{self, IfExists};

use crate::input;

static TOOK_STDOUT: AtomicBool = AtomicBool::new(false);

/// Whether the output went to stdout, where a report would become part of it.
pub fn took_stdout() -> bool {
    TOOK_STDOUT.load(Ordering::Relaxed)
}

pub struct Output {
    file: file::Output,
    path: PathBuf,
}

impl Output {
    /// Starts the file at `path`, once the command's inputs are open. An existing one needs
    /// `force`.
    pub fn create(path: &Path, force: bool) -> Result<Self> {
        // Catching this signal turns a limit on the size of files into an ordinary write error.
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;
        let if_exists = if force { IfExists::Replace } else { IfExists::Fail };
        let file = file::Output::derived_from(&input::opened(), path, if_exists)
            .map_err(|error| cannot_write(path, error))?;
        TOOK_STDOUT.fetch_or(file.is_stdout(), Ordering::Relaxed);
        Ok(Self { file, path: path.to_owned() })
    }

    /// Gives the file its name, and returns its length. The command must be done with its inputs.
    pub fn commit(self) -> Result<u64> {
        let len = self.file.commit().map_err(|error| cannot_write(&self.path, error))?;
        // The commit has checked that the inputs are unchanged, and a later change harms nothing.
        input::opened().clear();
        Ok(len)
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("writing {}: {error}", self.path.display()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(|error| self.named(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).map_err(|error| self.named(error))
    }
}

fn cannot_write(path: &Path, error: io::Error) -> Error {
    let cause = match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("it exists; --force replaces it"),
        _ => error.into(),
    };
    cause.context(format!("cannot write {}", path.display()))
}
