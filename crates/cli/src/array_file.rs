//! Uncompressed arrays on disk, in `.npy`, `.safetensors` or raw files. Values move a run at a time,
//! so a file may be larger than memory.

mod contents;
mod layout;
mod npy;
mod safetensors;

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use warpfuse::Element;

pub use self::{
    contents::{Contents, NamedArray, RESERVED_PREFIX},
    layout::ArrayLayout,
};
use crate::{args::UsageError, output::Output, table_file::TableKind};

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
            "npz" => bail!("{name}: .npz files are not supported; use {kinds}"),
            _ if TableKind::of(path).is_some() => {
                bail!("{name} names a table, but an array needs {kinds}")
            }
            _ => Ok(Self::Raw),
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

/// Opens a file that will be read out of order, and gives its length.
pub fn open_input(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is a pipe or a device; save it to a file first");
    Ok((File::open(path)?, metadata.len()))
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
    /// Opens a file that describes itself, or a raw one that has `raw_layout`.
    pub fn open(path: &Path, raw_layout: Option<ArrayLayout>) -> Result<Self> {
        let kind = FileKind::of(path)?;
        let open = || {
            let (mut file, file_len) = open_input(path)?;
            let (contents, byte_order) = match kind {
                FileKind::Npy => npy::read_header(&mut file)
                    .map(|(layout, byte_order)| (Contents::unnamed(layout), byte_order))?,
                FileKind::Safetensors => (safetensors::read_header(&mut file)?, ByteOrder::Little),
                FileKind::Raw => {
                    (raw_contents(&mut file, file_len, raw_layout)?, ByteOrder::Little)
                }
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

fn raw_contents(file: &mut File, file_len: u64, layout: Option<ArrayLayout>) -> Result<Contents> {
    let contents = layout.map(Contents::unnamed);
    let fits = contents.as_ref().is_some_and(|contents| check_len(contents, file_len).is_ok());
    ensure!(
        fits || !npy::has_magic(file),
        "it starts as a NumPy file does; give it the extension .npy"
    );
    file.rewind()?;
    contents.context(UsageError(
        "a raw file needs --dtype and --shape, as in --dtype f32 --shape 100x500x500".into(),
    ))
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
