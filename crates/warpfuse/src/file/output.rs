//! Output files that appear whole or not at all.

mod draft;
mod stream;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, SeekFrom, Write},
    path::{self, Path, PathBuf},
};

use self::{draft::Draft, stream::Stream};
use super::{
    Input,
    system::{self, Access},
};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// What an [`Output`] does if its path is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Fails with [`ErrorKind::AlreadyExists`], even if the other file appears during the writing.
    Fail,
    /// Replaces a file, and writes to a pipe, a device or a descriptor.
    Replace,
}

/// A file that appears under its name, whole and on disk, when it is [committed](Self::commit).
///
/// Until then any old file stays as it was. If the `Output` is dropped or the process is killed,
/// nothing is left behind. A symbolic link is followed, and stays a link.
///
/// A pipe, a device or a descriptor such as `/dev/stdout` cannot be replaced, so it takes the bytes
/// as they come, after whatever it already holds.
///
/// ```
/// use warpfuse::file::{IfExists, Output, Writer};
/// use warpfuse::{Device, Options};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("snapshot.wf");
/// let mut writer = Writer::new(Output::create(&path, IfExists::Replace)?)?;
/// writer.write_array(&Device::cpu(), "t", &[1f32, 2.0], &[2], &Options::default())?;
/// writer.finish()?.commit()?;
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Debug)]
pub struct Output {
    sink: Sink,
    inputs: Vec<Input>,
    /// Where the next byte goes, and the furthest that any has gone.
    at: u64,
    len: u64,
}

#[derive(Debug)]
enum Sink {
    Draft(Draft),
    Stream(Stream),
}

impl Output {
    /// Starts the file at `path`. One that replaces another takes over its permissions, its group
    /// and, if the process may give files away, its owner.
    pub fn create(path: impl AsRef<Path>, if_exists: IfExists) -> io::Result<Self> {
        Self::derived_from(&[], path, if_exists)
    }

    /// Starts a file that holds the data of `inputs` in another form.
    ///
    /// It may not be one of them, and cannot be committed once one has changed. It has only the
    /// permissions that every input has, and that any file which it replaces has.
    pub fn derived_from(
        inputs: &[Input],
        path: impl AsRef<Path>,
        if_exists: IfExists,
    ) -> io::Result<Self> {
        let path = path.as_ref();
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            old => Some(old?),
        };
        if old.as_ref().is_some_and(|old| inputs.iter().any(|input| input.is(old))) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is the input"));
        }
        if old.as_ref().is_some_and(fs::Metadata::is_dir) {
            return Err(is_a_folder());
        }
        if if_exists == IfExists::Fail && path.symlink_metadata().is_ok() {
            return Err(io::Error::new(ErrorKind::AlreadyExists, "it exists"));
        }
        let sink = match follow_links(path)? {
            Target::Descriptor(file) => Sink::Stream(Stream::new(file)?),
            Target::Path(target) if old.as_ref().is_some_and(|old| !old.is_file()) => {
                Sink::Stream(Stream::new(File::options().write(true).open(target)?)?)
            }
            Target::Path(target) => {
                let replaced = old.map(|old| Access::of(&target, &old));
                let sources: Vec<_> = inputs.iter().map(Input::access).collect();
                Sink::Draft(Draft::new(target, if_exists, replaced.as_ref(), &sources)?)
            }
        };
        Ok(Self { sink, inputs: inputs.to_vec(), at: 0, len: 0 })
    }

    /// Whether the bytes go to the same file or pipe as this process's standard output.
    pub fn is_stdout(&self) -> bool {
        matches!(&self.sink, Sink::Stream(stream) if stream.is_stdout())
    }

    /// Gives the file its name, waits until both are on disk, and returns its length in bytes.
    pub fn commit(self) -> io::Result<u64> {
        self.inputs.iter().try_for_each(Input::check)?;
        match self.sink {
            Sink::Draft(draft) => draft.publish()?,
            Sink::Stream(stream) => stream.finish(self.len)?,
        }
        Ok(self.len)
    }

    fn file(&self) -> &File {
        match &self.sink {
            Sink::Draft(draft) => draft.file(),
            Sink::Stream(stream) => stream.file(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let n_written = self.file().write(bytes)?;
        self.at += n_written as u64;
        self.len = self.len.max(self.at);
        Ok(n_written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

/// Positions count from the first byte of this output. A pipe, or a descriptor that appends, cannot
/// go back over what it took before the first seek; the later bytes wait in a temporary file.
impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let to = match to {
            SeekFrom::Start(to) => Some(to),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
        };
        let to = to.ok_or(ErrorKind::InvalidInput)?;
        match &mut self.sink {
            _ if to == self.at => {}
            Sink::Draft(draft) => _ = draft.file().seek(SeekFrom::Start(to))?,
            Sink::Stream(stream) => stream.seek(self.at, to)?,
        }
        self.at = to;
        Ok(to)
    }
}

/// Where a path leads.
enum Target {
    /// An absolute path with no link in it, at which there may be nothing yet.
    Path(PathBuf),
    Descriptor(File),
}

/// Follows links one at a time, because a descriptor looks like a link to the file that it has
/// open.
fn follow_links(path: &Path) -> io::Result<Target> {
    let mut path = path::absolute(path)?;
    for _ in 0..=MAX_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or_else(is_a_folder)?;
        if !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) {
            return Err(is_a_folder());
        }
        let folder = folder.canonicalize()?;
        let resolved = folder.join(name);
        if let Some(file) = system::open_descriptor(&resolved)? {
            return Ok(Target::Descriptor(file));
        }
        if !resolved.is_symlink() {
            return Ok(Target::Path(resolved));
        }
        path = folder.join(resolved.read_link()?);
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "it leads through too many links"))
}

fn is_a_folder() -> io::Error {
    io::Error::new(ErrorKind::IsADirectory, "it is a folder")
}
