//! A bundle as bytes, from which one cubin can be taken without reading the rest.
//!
//! ```text
//! | head: the length of the index | index: each page's length and labels | page | page | … |
//! ```
//!
//! Each of these parts is [`sealed`], so it is checked when it is read. A *page* is a few cubins of
//! one architecture, compressed together with LZMA2. The kernels of a spec share so much code that
//! a page takes about half as much as its cubins would if each were compressed alone.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use lzma_rust2::{Lzma2Options, Lzma2Reader, Lzma2Writer};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use super::binary::{Binary, Stored};
use super::request::Label;
use super::sealed::{self, MAX_BODY_BYTES, Magic};
use crate::{Error, Result, lock, side_by_side};

const MAGIC: Magic = b"wfcubin";
/// The cubins of a page take at most this much, unless there is only one. Larger pages compress
/// better, but a first call waits for a whole page to be unpacked.
const PAGE_BYTES: usize = 1 << 20;
/// How far back LZMA2 may look. It is a part of the format.
const DICTIONARY_BYTES: u32 = 1 << 20;
/// The default of `xz`. Higher presets only have larger dictionaries.
const PRESET: u32 = 6;

/// For each page, the bytes that it takes and the labels of its cubins.
type Index = Vec<(u64, Vec<Label>)>;

/// A bundle whose index has been read.
#[derive(derive_more::Debug)]
#[debug("Packed({origin})")]
pub(super) struct Packed<'a> {
    /// What errors call it.
    origin: String,
    storage: Mutex<Box<dyn Storage + 'a>>,
    pages: Vec<Page>,
}

trait Storage: Read + Seek + Send {}

impl<T: Read + Seek + Send> Storage for T {}

struct Page {
    offset: u64,
    len: u64,
    labels: Vec<Label>,
    /// Its cubins, or what is wrong with it. The first thread that needs them unpacks them.
    unpacked: OnceLock<Result<Vec<Arc<Binary>>, String>>,
}

/// The bytes of a bundle. `binaries` must be sorted by architecture.
pub(super) fn pack(binaries: &[Arc<Binary>]) -> Vec<u8> {
    let groups = page_groups(binaries);
    let Ok(pages) = side_by_side(&groups, |group| Ok::<_, Infallible>(pack_page(group)));
    let entries = pages.iter().zip(&groups).map(|(page, group)| {
        (page.len() as u64, group.iter().map(|binary| binary.label()).collect())
    });
    let index = sealed::seal(MAGIC, &Index::from_iter(entries));
    [head(index.len() as u64), index, pages.concat()].concat()
}

/// The first part of a bundle, which gives the length of the index. Its own length is fixed.
fn head(index_len: u64) -> Vec<u8> {
    sealed::seal(MAGIC, &index_len.to_le_bytes())
}

/// Cuts `binaries` into the runs that share a page.
fn page_groups(binaries: &[Arc<Binary>]) -> Vec<Vec<&Binary>> {
    let (mut groups, mut n_bytes) = (Vec::<Vec<&Binary>>::new(), 0);
    for binary in binaries {
        n_bytes += binary.image().len();
        match groups.last_mut() {
            Some(group) if n_bytes <= PAGE_BYTES && group[0].arch() == binary.arch() => {
                group.push(binary);
            }
            _ => {
                groups.push(vec![binary]);
                n_bytes = binary.image().len();
            }
        }
    }
    groups
}

fn pack_page(binaries: &[&Binary]) -> Vec<u8> {
    let plain = sealed::encode(&Vec::from_iter(binaries.iter().map(|binary| &binary.0)));
    let mut options = Lzma2Options::with_preset(PRESET);
    options.lzma_options.dict_size = DICTIONARY_BYTES;
    let mut writer = Lzma2Writer::new(Vec::new(), options);
    let compressed = writer.write_all(&plain).and_then(|()| writer.finish());
    sealed::seal(MAGIC, &ByteBuf::from(compressed.expect("writing to memory cannot fail")))
}

impl Packed<'static> {
    /// Keeps the file open, and reads its pages as they are needed.
    pub(super) fn in_file(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read the kernel bundle", path))?;
        Self::new(path.display().to_string(), Box::new(file))
    }
}

impl<'a> Packed<'a> {
    pub(super) fn in_memory(origin: &str, bytes: &'a [u8]) -> Result<Self> {
        Self::new(origin.into(), Box::new(Cursor::new(bytes)))
    }

    /// The labels of all its cubins. Nothing is unpacked.
    pub(super) fn labels(&self) -> impl Iterator<Item = Label> {
        self.pages.iter().flat_map(|page| page.labels.iter().copied())
    }

    /// The cubin with this label, for which only its page is unpacked.
    pub(super) fn binary(&self, label: Label) -> Result<Option<Arc<Binary>>> {
        let page = self.pages.iter().find(|page| page.labels.contains(&label));
        let binaries = page.map(|page| self.binaries_of(page)).transpose()?.unwrap_or_default();
        Ok(binaries.iter().find(|binary| binary.label() == label).cloned())
    }

    /// All its cubins.
    pub(super) fn binaries(&self) -> Result<Vec<Arc<Binary>>> {
        Ok(side_by_side(&self.pages, |page| self.binaries_of(page))?.concat())
    }

    fn new(origin: String, storage: Box<dyn Storage + 'a>) -> Result<Self> {
        let packed = Self { origin, storage: Mutex::new(storage), pages: Vec::new() };
        let pages = packed.read_index().map_err(|reason| packed.refusal(&reason))?;
        Ok(Self { pages, ..packed })
    }

    fn read_index(&self) -> Result<Vec<Page>, String> {
        let head_len = head(0).len() as u64;
        let index_len = u64::from_le_bytes(self.read_part(0, head_len)?);
        let index: Index = self.read_part(head_len, index_len)?;
        let (mut pages, mut offset) = (Vec::new(), head_len.saturating_add(index_len));
        for (len, labels) in index {
            pages.push(Page { offset, len, labels, unpacked: OnceLock::new() });
            offset = offset.saturating_add(len);
        }
        let len = lock(&self.storage).seek(SeekFrom::End(0)).map_err(|error| error.to_string())?;
        if len != offset {
            return Err(format!("it is damaged or cut short: it has {len} bytes, not {offset}"));
        }
        Ok(pages)
    }

    fn binaries_of<'p>(&self, page: &'p Page) -> Result<&'p [Arc<Binary>]> {
        let unpacked = page.unpacked.get_or_init(|| self.unpack(page));
        unpacked.as_deref().map_err(|reason| self.refusal(reason))
    }

    fn unpack(&self, page: &Page) -> Result<Vec<Arc<Binary>>, String> {
        let compressed: ByteBuf = self.read_part(page.offset, page.len)?;
        let reader = Lzma2Reader::new(&compressed[..], DICTIONARY_BYTES, None);
        let plain = read_at_most(reader, u64::MAX).map_err(|error| error.to_string())?;
        let checked = sealed::decode::<Vec<Stored>>(&plain)?.into_iter().map(|stored| {
            super::cubin::check(&stored.image).map_err(|error| error.to_string())?;
            Ok(Arc::new(Binary(stored)))
        });
        checked.collect()
    }

    /// The value of a sealed part. One that the storage cuts short fails its checksum.
    fn read_part<T: DeserializeOwned>(&self, offset: u64, len: u64) -> Result<T, String> {
        let mut storage = lock(&self.storage);
        let bytes =
            storage.seek(SeekFrom::Start(offset)).and_then(|_| read_at_most(&mut *storage, len));
        drop(storage);
        sealed::open(MAGIC, &bytes.map_err(|error| error.to_string())?)
    }

    fn refusal(&self, reason: &str) -> Error {
        Error::BadBundle { origin: self.origin.clone(), reason: reason.into() }
    }
}

/// Reads up to `len` bytes, and never more than a sealed value may have.
fn read_at_most(reader: impl Read, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(len.min(MAX_BODY_BYTES as u64)).read_to_end(&mut bytes)?;
    Ok(bytes)
}
