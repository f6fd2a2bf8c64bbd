//! Uncompressed arrays on disk, in `.npy`, `.safetensors` or raw files. Values move a run at a time,
//! so a file may be larger than memory.

mod contents;
mod layout;
mod npy;
mod raw;
mod safetensors;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use warpfuse::Element;

pub use self::{
    contents::{Contents, NamedArray, RESERVED_PREFIX},
    layout::ArrayLayout,
    raw::{RawInput, check_supported},
};
use crate::{input::open_input, output::Output};

/// How a file holds its arrays, which its extension decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Npy,
    Safetensors,
    /// Little-endian values and nothing else.
    Raw,
}

impl FileKind {
    pub fn of(path: &Path) -> Result<Self> {
        let (name, kinds) = (path.display(), "a .npy, .safetensors or raw file");
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "npy" => Ok(Self::Npy),
            "safetensors" => Ok(Self::Safetensors),
            "wf" => bail!("{name} names a compressed file, not {kinds}"),
            _ if warpfuse_formats::table::Format::of(path).is_some() => {
                bail!("{name} names a table, but an array needs {kinds}")
            }
            _ => check_supported(path).map(|()| Self::Raw),
        }
    }

    /// The bytes that go before the values of `contents`.
    pub fn header(self, contents: &Contents) -> Result<Vec<u8>> {
        match self {
            Self::Npy => npy::header(&contents.only("a .npy file")?.layout),
            Self::Safetensors => safetensors::header(contents),
            Self::Raw => contents.only("a raw file").map(|_| Vec::new()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ByteOrder {
    Little,
    Big,
}

/// A file of arrays whose length matches its contents.
pub struct ArrayFile {
    pub kind: FileKind,
    pub contents: Contents,
    path: PathBuf,
    file: File,
    /// Where the values of each array start.
    offsets: Vec<u64>,
    byte_order: ByteOrder,
}

impl ArrayFile {
    /// Opens a file that describes itself, or a raw one as `raw` describes it.
    pub fn open(path: &Path, raw: RawInput) -> Result<Self> {
        let kind = FileKind::of(path)?;
        let open = || {
            let (mut file, file_len) = open_input(path)?;
            let (contents, byte_order) = match kind {
                FileKind::Npy => npy::read_header(&mut file)
                    .map(|(layout, byte_order)| (Contents::unnamed(layout), byte_order))?,
                FileKind::Safetensors => (safetensors::read_header(&mut file)?, ByteOrder::Little),
                FileKind::Raw => (raw.contents(&mut file, file_len)?, ByteOrder::Little),
            };
            let mut end = file.stream_position()?;
            check_len(&contents, file_len.saturating_sub(end))?;
            let mut offsets = Vec::new();
            for array in &contents.arrays {
                offsets.push(end);
                end += array.layout.raw_len()?;
            }
            anyhow::Ok(Self { kind, contents, path: path.to_owned(), file, offsets, byte_order })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads consecutive values of an array, from the one at position `first`.
    pub fn read<T: Element>(
        &self,
        array_idx: usize,
        first: usize,
        values: &mut [T],
    ) -> io::Result<()> {
        let (mut file, bytes) = (&self.file, bytemuck::cast_slice_mut(values));
        file.seek(SeekFrom::Start(self.offsets[array_idx] + (first * size_of::<T>()) as u64))
            .and_then(|_| file.read_exact(bytes))
            .map_err(|error| {
                io::Error::new(error.kind(), format!("reading {}: {error}", self.path.display()))
            })?;
        if self.byte_order == ByteOrder::Big {
            bytes.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

fn check_len(contents: &Contents, found: u64) -> Result<()> {
    let needed = contents.raw_len()?;
    let subject = match &contents.arrays[..] {
        [array] => format!("{} takes", array.layout),
        arrays => format!("its {} tensors take", arrays.len()),
    };
    ensure!(needed == found, "{subject} {needed} bytes, but the file holds {found}");
    Ok(())
}

/// A file of arrays that is being written, one array after another.
pub struct ArrayWriter<'a> {
    output: &'a mut Output,
    /// Where the current array starts, where the last run ended, and the furthest that any did.
    array_at: u64,
    at: u64,
    end: u64,
}

impl<'a> ArrayWriter<'a> {
    pub fn new(output: &'a mut Output, header: &[u8]) -> Result<Self> {
        output.write_all(header)?;
        let at = header.len() as u64;
        Ok(Self { output, array_at: at, at, end: at })
    }

    /// Writes consecutive values from position `first` of the current array. Runs that come in order
    /// need no seeking, so they can go to a pipe.
    pub fn write<T: Element>(&mut self, first: usize, values: &[T]) -> io::Result<()> {
        let start = self.array_at + (first * size_of::<T>()) as u64;
        if start != self.at {
            self.output.seek(SeekFrom::Start(start))?;
        }
        self.at = start + size_of_val(values) as u64;
        self.end = self.end.max(self.at);
        self.output.write_all(bytemuck::cast_slice(values))
    }

    /// Moves on, once every value of the current array is written.
    pub fn next_array(&mut self) {
        self.array_at = self.end;
    }
}
