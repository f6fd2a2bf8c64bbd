//! Uncompressed arrays on disk, as `.npy` or raw files. Values move a run at a time, so a file may
//! be larger than memory.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use warpfuse::{
    DType, Element,
    file::{ArrayInfo, Order},
};

use crate::{args::UsageError, npy, output::Output, report::shape_text, table_file::TableKind};

/// How a file holds its array, which its extension decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Npy,
    /// Little-endian values and nothing else.
    Raw,
}

impl FileKind {
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "npy" => Ok(Self::Npy),
            "wf" => bail!("{} names a compressed file, not a .npy or raw one", path.display()),
            _ if TableKind::of(path).is_some() => {
                bail!("{} names a table, but an array needs a .npy or raw file", path.display())
            }
            other @ ("npz" | "safetensors") => {
                bail!("{}: .{other} files are not supported; use .npy or raw", path.display())
            }
            _ => Ok(Self::Raw),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

/// What a sequence of values means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayLayout {
    pub dtype: DType,
    /// The extents, in the order of an element's indices.
    pub shape: Vec<usize>,
    pub order: Order,
}

impl ArrayLayout {
    /// A layout that is row-major wherever the order makes no difference.
    pub fn new(dtype: DType, shape: Vec<usize>, order: Order) -> Self {
        let matters = !shape.contains(&0) && shape.iter().filter(|&&extent| extent > 1).count() > 1;
        Self { dtype, shape, order: if matters { order } else { Order::RowMajor } }
    }

    pub fn of(array: &ArrayInfo) -> Self {
        Self::new(array.dtype(), array.shape().to_vec(), array.order())
    }

    pub fn to_json(&self) -> Value {
        let order = if self.order == Order::ColumnMajor { "F" } else { "C" };
        json!({ "dtype": self.dtype.to_string(), "shape": self.shape, "order": order })
    }

    /// The bytes that the values take.
    pub fn raw_len(&self) -> Result<u64> {
        let times = |len: u64, &extent: &usize| len.checked_mul(extent as u64);
        let len = self.shape.iter().try_fold(self.dtype.size() as u64, times);
        len.with_context(|| format!("an array of {self} is too large to address"))
    }
}

impl fmt::Display for ArrayLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.order == Order::ColumnMajor { " in Fortran order" } else { "" };
        write!(f, "{} {}{order}", shape_text(&self.shape), self.dtype)
    }
}

/// Opens a file that will be read out of order, and gives its length.
pub fn open_input(path: &Path) -> Result<(File, u64)> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is a pipe or a device; save it to a file first");
    Ok((File::open(path)?, metadata.len()))
}

/// An array file whose length matches its layout.
pub struct ArrayReader {
    pub layout: ArrayLayout,
    path: PathBuf,
    file: File,
    values_at: u64,
    byte_order: ByteOrder,
}

impl ArrayReader {
    /// Opens a `.npy` file, or a raw one that has `raw_layout`.
    pub fn open(path: &Path, raw_layout: Option<ArrayLayout>) -> Result<Self> {
        let kind = FileKind::of(path)?;
        let open = || {
            let (mut file, file_len) = open_input(path)?;
            let (layout, byte_order) = match (kind, raw_layout) {
                (FileKind::Npy, _) => npy::read_header(&mut file)?,
                (FileKind::Raw, Some(layout)) if layout.raw_len()? == file_len => {
                    (layout, ByteOrder::Little)
                }
                (FileKind::Raw, _) if npy::has_magic(&mut file) => {
                    bail!("it starts as a NumPy file does; give it the extension .npy")
                }
                (FileKind::Raw, Some(layout)) => bail!(wrong_size(&layout, file_len)?),
                (FileKind::Raw, None) => bail!(UsageError(
                    "a raw file needs --dtype and --shape, as in --dtype f32 --shape 100x500x500"
                        .into()
                )),
            };
            let values_at = file.stream_position()?;
            let found = file_len.saturating_sub(values_at);
            ensure!(layout.raw_len()? == found, wrong_size(&layout, found)?);
            Ok(Self { layout, path: path.to_owned(), file, values_at, byte_order })
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Reads consecutive values, from the one at position `first` in the file.
    pub fn read<T: Element>(&mut self, first: usize, values: &mut [T]) -> io::Result<()> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        self.file
            .seek(SeekFrom::Start(self.values_at + (first * size_of::<T>()) as u64))
            .and_then(|_| self.file.read_exact(bytes))
            .map_err(|error| {
                io::Error::new(error.kind(), format!("reading {}: {error}", self.path.display()))
            })?;
        if self.byte_order == ByteOrder::Big {
            bytes.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}

fn wrong_size(layout: &ArrayLayout, found: u64) -> Result<String> {
    Ok(format!("{layout} takes {} bytes, but the file holds {found}", layout.raw_len()?))
}

/// An array file that is being written.
pub struct ArrayWriter<'a> {
    output: &'a mut Output,
    values_at: u64,
    next: usize,
}

impl<'a> ArrayWriter<'a> {
    /// Writes the header, if this kind of file has one.
    pub fn new(output: &'a mut Output, kind: FileKind, layout: &ArrayLayout) -> Result<Self> {
        let header = match kind {
            FileKind::Npy => npy::header(layout)?,
            FileKind::Raw => Vec::new(),
        };
        output.write_all(&header)?;
        Ok(Self { output, values_at: header.len() as u64, next: 0 })
    }

    /// Writes consecutive values from position `first`. Runs that come in order need no seeking, so
    /// they can go to a pipe.
    pub fn write<T: Element>(&mut self, first: usize, values: &[T]) -> io::Result<()> {
        if first != self.next {
            self.output.seek(SeekFrom::Start(self.values_at + (first * size_of::<T>()) as u64))?;
        }
        self.next = first + values.len();
        self.output.write_all(bytemuck::cast_slice(values))
    }
}
