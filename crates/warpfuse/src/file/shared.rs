//! One open file that several threads read at once.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    sync::Arc,
};

use super::system;

/// An open file whose clones each have a position of their own, as do its copies in a forked child.
#[derive(Clone, Debug)]
pub struct SharedFile {
    file: Arc<File>,
    at: u64,
}

impl From<File> for SharedFile {
    fn from(file: File) -> Self {
        Self { file: Arc::new(file), at: 0 }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        system::read_at(&self.file, buffer, self.at).inspect(|&n_read| self.at += n_read as u64)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        // The descriptor's own position may be someone else's, so it never moves.
        let (from, by) = match to {
            SeekFrom::Start(at) => (at, 0),
            SeekFrom::Current(by) => (self.at, by),
            SeekFrom::End(by) => match self.file.metadata()? {
                metadata if metadata.is_file() => (metadata.len(), by),
                _ => Err(io::Error::new(io::ErrorKind::NotSeekable, "it is not a regular file"))?,
            },
        };
        self.at = from.checked_add_signed(by).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}
