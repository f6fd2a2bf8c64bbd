//! A file that is written in its target's folder, and takes the target's name when it is complete.

use std::{
    fs::File,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use tempfile::{NamedTempFile, TempPath};

use super::IfExists;
use crate::file::system::{self, Access};

#[derive(Debug)]
pub struct Draft {
    file: File,
    /// A draft has no name, and so vanishes with its process, unless the file system needs one.
    name: Option<(TempPath, Option<Sweeper>)>,
    target: PathBuf,
    if_exists: IfExists,
}

impl Draft {
    /// Starts a file for the absolute path `target`, with no more permissions than the file that it
    /// replaces and the `sources` of its data have.
    pub fn new(
        target: PathBuf,
        if_exists: IfExists,
        replaced: Option<&Access>,
        sources: &[Access],
    ) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true);
        if replaced.is_some() || !sources.is_empty() {
            system::make_private(&mut options);
        }
        let (file, name) = match system::create_unnamed(folder_of(&target), &options) {
            Some(file) => (file, None),
            None => {
                // The sweeper starts first, so that the name is never without one.
                let create =
                    |path: &Path| Ok((Sweeper::watch(path), options.create_new(true).open(path)?));
                let ((sweeper, file), path) = name_beside(&target, create)?.into_parts();
                (file, Some((path, sweeper)))
            }
        };
        Access::grant(&file, replaced, sources)?;
        Ok(Self { file, name, target, if_exists })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file the target's name, and waits until a loss of power could not undo that.
    pub fn publish(self) -> io::Result<()> {
        let Self { file, name, target, if_exists } = self;
        // The bytes must be on disk before the name is. Network file systems also report a full
        // disk only now.
        file.sync_all()?;
        match (name, if_exists) {
            (Some((path, _sweeper)), IfExists::Replace) => path.persist(&target)?,
            (Some((path, _sweeper)), IfExists::Fail) => path.persist_noclobber(&target)?,
            (None, _) => {
                link(&file, &target, if_exists)?;
                // The file's count of links has changed, and Btrfs logs no file that has none.
                file.sync_all()?;
            }
        }
        system::sync_folder(folder_of(&target))
    }
}

/// Names a file that has no name.
fn link(file: &File, target: &Path, if_exists: IfExists) -> io::Result<()> {
    match system::link(file, target) {
        // Only a rename can take the place of another file in one step.
        Err(error)
            if error.kind() == ErrorKind::AlreadyExists && if_exists == IfExists::Replace =>
        {
            Ok(name_beside(target, |path| system::link(file, path))?.persist(target)?)
        }
        linked => linked,
    }
}

/// Calls `make` with an unused, hidden name in the folder of `target`.
fn name_beside<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".warpfuse-").suffix(".tmp").make_in(folder_of(target), make)
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// A shell that removes a file if this process dies before dropping it.
///
/// A signal handler could not do that after SIGKILL, and the handlers belong to the program that
/// calls this library. The shell reads from a pipe, which the system closes when the process ends.
#[derive(Debug)]
struct Sweeper(Child);

impl Sweeper {
    /// Gives `None` if no shell can be started, which is no reason not to write the file.
    fn watch(path: &Path) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"trap '' HUP INT TERM; read -r line; command -p rm -f -- "$0""#]);
        shell.arg(path).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a group of its own, it outlives a signal that is sent to the whole of ours.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        shell.spawn().ok().map(Self)
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}
