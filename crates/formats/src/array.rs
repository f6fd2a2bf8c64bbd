//! Uncompressed arrays in `.npy`, `.safetensors` or raw files. Values move a run at a time, so a
//! file may be larger than memory.

mod contents;
mod npy;
mod safetensors;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
};

use anyhow::{Result, ensure};
use warpfuse::file::{ArrayLayout, SharedFile};

pub use self::contents::{Contents, NamedArray, RESERVED_PREFIX};

/// How a file holds its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// NumPy's: one array with no name.
    Npy,
    /// Named arrays, and text attributes.
    Safetensors,
    /// The little-endian values of one array, and nothing else.
    Raw,
}

/// A file of arrays whose length matches its contents.
#[derive(Debug)]
pub struct ArrayFile {
    /// What it holds.
    pub contents: Contents,
    file: SharedFile,
    /// Where the values of each array start.
    offsets: Vec<u64>,
    is_big_endian: bool,
}

impl ArrayFile {
    /// Reads the header of a `.npy` file.
    pub fn npy(mut file: File) -> Result<Self> {
        let (layout, is_big_endian) = npy::read_header(&mut file)?;
        Ok(Self { is_big_endian, ..Self::raw(file, layout)? })
    }

    /// Reads the header of a `.safetensors` file.
    pub fn safetensors(mut file: File) -> Result<Self> {
        Self::new(safetensors::read_header(&mut file)?, file)
    }

    /// Takes the rest of `file` as the values of one array.
    pub fn raw(file: File, layout: ArrayLayout) -> Result<Self> {
        let arrays = vec![NamedArray { name: String::new(), layout }];
        Self::new(Contents { arrays, ..Contents::default() }, file)
    }

    fn new(contents: Contents, mut file: File) -> Result<Self> {
        let mut end = file.stream_position()?;
        let (needed, found) = (contents.raw_len()?, file.metadata()?.len().saturating_sub(end));
        let subject = match &contents.arrays[..] {
            [array] => format!("{} takes", array.layout),
            arrays => format!("its {} tensors take", arrays.len()),
        };
        ensure!(needed == found, "{subject} {needed} bytes, but the file holds {found}");
        let mut offsets = Vec::new();
        for array in &contents.arrays {
            offsets.push(end);
            end += array.layout.raw_len()?;
        }
        Ok(Self { contents, file: file.into(), offsets, is_big_endian: false })
    }

    /// Reads whole values of an array, in little-endian order, from its byte `at`. Threads may do
    /// so side by side.
    pub fn read(&self, array_idx: usize, at: usize, bytes: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.clone();
        file.seek(SeekFrom::Start(self.offsets[array_idx] + at as u64))?;
        file.read_exact(bytes)?;
        if self.is_big_endian {
            let size = self.contents.arrays[array_idx].layout.ty.dtype().size();
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

/// A file of arrays that is being written, one array after another.
#[derive(Debug)]
pub struct ArrayWriter<W> {
    output: W,
    array_idx: usize,
    /// Where the current array starts in the output.
    array_at: u64,
    /// Where the last write ended.
    at: u64,
    /// The furthest that any write has reached.
    end: u64,
}

impl Format {
    /// The bytes that go before the values of `contents`.
    pub fn header(self, contents: &Contents) -> Result<Vec<u8>> {
        match (self, &contents.arrays[..]) {
            (Self::Safetensors, _) => safetensors::header(contents),
            (Self::Npy, [array]) => npy::header(&array.layout),
            (Self::Raw, [_]) => Ok(Vec::new()),
            (Self::Npy | Self::Raw, _) => anyhow::bail!("a .npy or raw file holds one array"),
        }
    }
}

impl<W: Write + Seek> ArrayWriter<W> {
    /// Starts a file with its [header](Format::header).
    pub fn new(mut output: W, header: &[u8]) -> io::Result<Self> {
        output.write_all(header)?;
        let at = header.len() as u64;
        Ok(Self { output, array_idx: 0, array_at: at, at, end: at })
    }

    /// Writes a run of an array, from its byte `at`, once the arrays before it are complete. Runs
    /// that come in order need no seeking, so they can go to a pipe.
    pub fn write(&mut self, array_idx: usize, at: usize, bytes: &[u8]) -> io::Result<()> {
        if array_idx != self.array_idx {
            (self.array_idx, self.array_at) = (array_idx, self.end);
        }
        let start = self.array_at + at as u64;
        if start != self.at {
            self.output.seek(SeekFrom::Start(start))?;
        }
        self.at = start + bytes.len() as u64;
        self.end = self.end.max(self.at);
        self.output.write_all(bytes)
    }
}
