//! Input files that notice being changed while they are read.

use std::{
    fs::{self, File, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    format::{Format, WARPFUSE},
    system::{self, Access},
};

/// A file that is being read, and the state that it had when it was opened.
///
/// What is read from a file while another program writes to it is a mix of two versions. An
/// [`Output`](super::Output) that is made from an `Input` refuses to commit such a mix.
#[derive(Clone, Debug)]
pub struct Input(Arc<Opened>);

#[derive(Debug)]
struct Opened {
    path: PathBuf,
    file: File,
    metadata: Metadata,
    /// A program that has the file mapped into memory can write to it without moving its times. So
    /// if any had it open for writing, this is the checksum of its bytes.
    checksum: Option<u32>,
}

impl Input {
    /// Opens a file that can be read out of order. Gives a handle to read it by, and the `Input`
    /// that notices if it changes.
    ///
    /// If a program has the file open for writing, this and [`check`](Self::check) each read all of
    /// it. A `.wf` file is spared that: it has checksums of its own, and is often read only in
    /// part.
    pub fn open(path: impl AsRef<Path>) -> io::Result<(File, Self)> {
        let path = path.as_ref().to_owned();
        // Opening a pipe would wait for a writer, so its kind is looked at first.
        let kind = fs::metadata(&path)?.file_type();
        if kind.is_dir() {
            return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
        }
        if !kind.is_file() {
            let message = "it is a pipe or a device; save it to a file first";
            return Err(io::Error::new(ErrorKind::NotSeekable, message));
        }
        let file = File::open(&path)?;
        let metadata = file.metadata()?;
        let needs_checksum = system::has_writer(&file) && !is_warpfuse(&file)?;
        let checksum = needs_checksum.then(|| checksum(&file, metadata.len()));
        let opened = Opened { path, file, metadata, checksum: checksum.transpose()? };
        Ok((opened.file.try_clone()?, Self(Arc::new(opened))))
    }

    /// The bytes that the file had when it was opened.
    pub fn file_len(&self) -> u64 {
        self.0.metadata.len()
    }

    /// Fails if the file has been written to since it was opened. Deleting it, renaming it, or
    /// renaming another file over it does not count, since the open file keeps its bytes.
    pub fn check(&self) -> io::Result<()> {
        let Opened { path, file, metadata: before, checksum: old_checksum } = &*self.0;
        let now = file.metadata()?;
        // A rename changes a file's times just as a write does whose time was then put back. So
        // that sign counts only while the file still has its name.
        let has_its_name = || fs::metadata(path).is_ok_and(|named| self.is(&named));
        let has_changed = now.len() != before.len()
            || now.modified().ok() != before.modified().ok()
            || (system::was_backdated(before, &now) && has_its_name())
            || (old_checksum.is_some() && *old_checksum != Some(checksum(file, now.len())?));
        if has_changed {
            let message = format!("{} changed while it was being read", path.display());
            return Err(io::Error::other(message));
        }
        Ok(())
    }

    /// Whether `other` describes this very file, under any name.
    pub(super) fn is(&self, other: &Metadata) -> bool {
        system::is_same_file(&self.0.metadata, other)
    }

    pub(super) fn access(&self) -> Access {
        Access::of(&self.0.path, &self.0.metadata)
    }
}

fn is_warpfuse(file: &File) -> io::Result<bool> {
    let mut start = [0; 8];
    system::read_at(file, &mut start, 0)?;
    Ok(Format::starting_with(&start) == Some(&WARPFUSE))
}

/// The checksum of up to `len` bytes. It leaves the file's position alone.
fn checksum(file: &File, len: u64) -> io::Result<u32> {
    let (mut buffer, mut at, mut crc) = (vec![0; 1 << 18], 0, 0);
    while at < len
        && let n_read @ 1.. = system::read_at(file, &mut buffer, at)?
    {
        crc = crc32c::crc32c_append(crc, &buffer[..n_read]);
        at += n_read as u64;
    }
    Ok(crc)
}
