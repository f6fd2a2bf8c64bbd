//! Output files that appear whole or not at all.
//!
//! Bytes go to a temporary name beside the target, which is renamed once they are all on disk. An
//! error or a signal before that removes it, and leaves any old file as it was.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

/// The temporary file of the one output that a command has, where a signal can find it. Whoever
/// takes it out either renames it or, by dropping it, removes it.
static UNFINISHED: Mutex<Option<TempPath>> = Mutex::new(None);

fn unfinished() -> MutexGuard<'static, Option<TempPath>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Where a command's output will go.
pub struct Output {
    file: File,
    target: PathBuf,
    force: bool,
    len: u64,
}

impl Output {
    /// Starts the file at `path`. An existing one needs `force`, and must not be `input`.
    pub fn create(path: &Path, input: &Path, force: bool) -> Result<Self> {
        let create = || {
            // Resolving links makes the rename replace the file, not a link to it.
            let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            let old = fs::metadata(path).ok();
            ensure!(target != fs::canonicalize(input)?, "it is the input");
            ensure!(!old.as_ref().is_some_and(fs::Metadata::is_dir), "it is a folder");
            ensure!(force || path.symlink_metadata().is_err(), "it exists; --force replaces it");
            let file = match old {
                // A pipe or a device has no old content to keep, and must not be renamed over.
                Some(old) if !old.is_file() => File::options().write(true).open(path)?,
                old => create_beside(&target, old)?,
            };
            Ok(Self { file, target, force, len: 0 })
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gives the file its name, and returns the bytes written.
    pub fn commit(self) -> Result<u64> {
        let commit = || -> io::Result<()> {
            if unfinished().is_some() {
                // Network file systems report a full disk only now.
                self.file.sync_all()?;
            }
            match unfinished().take() {
                Some(temporary) if self.force => Ok(temporary.persist(&self.target)?),
                Some(temporary) => Ok(temporary.persist_noclobber(&self.target)?),
                None => Ok(()),
            }
        };
        commit().with_context(|| format!("cannot write {}", self.target.display()))?;
        Ok(self.len)
    }

    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("writing {}: {error}", self.target.display()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let n_written = self.file.write(bytes).map_err(|error| self.named(error))?;
        self.len += n_written as u64;
        Ok(n_written)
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

impl Drop for Output {
    fn drop(&mut self) {
        unfinished().take();
    }
}

fn create_beside(target: &Path, old: Option<fs::Metadata>) -> io::Result<File> {
    #[cfg(unix)]
    remove_on_signal()?;
    let mut unfinished = unfinished();
    let (file, path) = tempfile::Builder::new()
        .prefix(".warpfuse-")
        .suffix(".tmp")
        .make_in(target.parent().unwrap_or(target), |path| File::create_new(path))?
        .into_parts();
    if let Some(old) = old {
        // Some file systems have no permissions to set.
        file.set_permissions(old.permissions()).ok();
    }
    *unfinished = Some(path);
    Ok(file)
}

/// Makes the signals that end a process remove the temporary file first.
#[cfg(unix)]
fn remove_on_signal() -> io::Result<()> {
    use std::io::IsTerminal;

    use signal_hook::{
        consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
        iterator::Signals,
        low_level::emulate_default_handler,
    };

    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    // Under `nohup`, stderr is not a terminal and a hang-up must stay ignored.
    if io::stderr().is_terminal() {
        signals.add_signal(SIGHUP)?;
    }
    std::thread::Builder::new().spawn(move || {
        // Catching SIGXFSZ is enough to turn a file size limit into an ordinary write error.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            // The lock is held to the end, so that the command cannot go on to report success.
            let mut unfinished = unfinished();
            unfinished.take();
            emulate_default_handler(signal).ok();
        }
    })?;
    Ok(())
}
