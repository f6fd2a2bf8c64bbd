//! An output that cannot be replaced, and is written in place: a pipe, a device or a descriptor.

use std::{
    fs::File,
    io::{self, ErrorKind, Seek, SeekFrom},
};

use crate::file::system;

#[derive(Debug)]
pub struct Stream {
    file: File,
    /// Where in `file` the output starts, if writes go where `file` seeks to.
    start: Option<u64>,
    spool: Option<Spool>,
}

/// Holds the bytes that come out of order, for a file that can only be appended to.
#[derive(Debug)]
struct Spool {
    file: File,
    /// The position in the output of its first byte. Those before it have been sent.
    first: u64,
}

impl Stream {
    pub fn new(mut file: File) -> io::Result<Self> {
        let start = if system::appends(&file)? { None } else { file.stream_position().ok() };
        Ok(Self { file, start, spool: None })
    }

    /// The file that takes the next write.
    pub fn file(&self) -> &File {
        self.spool.as_ref().map_or(&self.file, |spool| &spool.file)
    }

    pub fn is_stdout(&self) -> bool {
        system::is_stdout(&self.file)
    }

    /// Moves from one position of the output to another.
    pub fn seek(&mut self, from: u64, to: u64) -> io::Result<()> {
        let in_file = match (self.start, &self.spool) {
            (Some(start), _) => start.checked_add(to),
            (None, Some(spool)) => to.checked_sub(spool.first),
            (None, None) => {
                self.spool = Some(Spool { file: tempfile::tempfile()?, first: from });
                to.checked_sub(from)
            }
        };
        self.file().seek(SeekFrom::Start(in_file.ok_or(ErrorKind::NotSeekable)?)).map(drop)
    }

    /// Sends the rest of an output of `len` bytes.
    pub fn finish(mut self, len: u64) -> io::Result<()> {
        if let Some(mut spool) = self.spool {
            spool.file.rewind()?;
            io::copy(&mut spool.file, &mut self.file)?;
        }
        // Whoever shares the descriptor writes next from where it is left.
        if let Some(start) = self.start
            && self.file.stream_position()? < start + len
        {
            self.file.seek(SeekFrom::Start(start + len))?;
        }
        if self.file.metadata()?.is_file() {
            self.file.sync_all()?;
        }
        Ok(())
    }
}
