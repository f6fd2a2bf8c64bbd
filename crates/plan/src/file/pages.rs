//! The envelope around a file's content: its signature, page checksums and footer.
//!
//! The checksums need none of their own, since a damaged one no longer matches its page.

use std::ops::Range;

use crc32c::{crc32c, crc32c_append};

use super::{FormatError, Result, check_limit, damaged};

/// The first bytes of a file: the magic, then the version as a `u32`.
pub const SIGNATURE: [u8; 8] = *b"WFUS\x01\0\0\0";
const END_MAGIC: [u8; 4] = *b"WFND";
const PAGE_LEN: u64 = 16 << 10;
const CHECKSUM_LEN: u64 = 4;
/// The most bytes that a directory can take, with its names and attributes.
pub const MAX_DIRECTORY_LEN: u64 = 64 << 20;

/// Checks a file's first bytes: as many as [`SIGNATURE`] has, or all of a shorter file.
pub fn check_signature(start: &[u8]) -> Result<()> {
    if start.iter().zip(&SIGNATURE[..4]).any(|(found, magic)| found != magic) {
        return Err(FormatError::Foreign);
    }
    match start.first_chunk() {
        Some(&SIGNATURE) => Ok(()),
        Some(&[_, _, _, _, version @ ..]) => {
            Err(FormatError::Unsupported(format!("file version {}", u32::from_le_bytes(version))))
        }
        None => Err(FormatError::Truncated(start.len() as u64)),
    }
}

/// The checksums of content that is being written.
#[derive(Clone, Debug, Default)]
pub struct Checksums {
    pages: Vec<u32>,
    content_len: u64,
}

impl Checksums {
    /// Takes in the next bytes of the content.
    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let filled = self.content_len % PAGE_LEN;
            let (part, rest) = bytes.split_at(bytes.len().min((PAGE_LEN - filled) as usize));
            let so_far = self.pages.pop_if(|_| filled > 0).unwrap_or(0);
            self.pages.push(crc32c_append(so_far, part));
            self.content_len += part.len() as u64;
            bytes = rest;
        }
    }

    /// The bytes taken in so far.
    pub fn content_len(&self) -> u64 {
        self.content_len
    }

    /// The checksums and the footer, to follow content whose directory starts at `directory_at`.
    pub fn finish(self, directory_at: u64) -> Result<Vec<u8>> {
        let footer = Footer::new(directory_at, self.content_len)?;
        let checksums = self.pages.into_iter().flat_map(u32::to_le_bytes);
        Ok(checksums.chain(footer.to_bytes()).collect())
    }
}

/// The end of a file, which says where its other parts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footer {
    directory_at: u64,
    content_len: u64,
}

impl Footer {
    /// Bytes in a footer.
    pub const LEN: u64 = 24;

    fn new(directory_at: u64, content_len: u64) -> Result<Self> {
        if !(SIGNATURE.len() as u64..content_len).contains(&directory_at) {
            return Err(damaged!("its directory is at byte {directory_at} of {content_len}"));
        }
        check_limit("bytes of directory", content_len - directory_at, MAX_DIRECTORY_LEN)?;
        Ok(Self { directory_at, content_len })
    }

    /// Checks the last [`Footer::LEN`] bytes of a file of `file_len` bytes, or all of a shorter
    /// one.
    pub fn parse(end: &[u8], file_len: u64) -> Result<Self> {
        let ([directory_at, content_len, [checksum @ .., _, _, _, _]], []) = end.as_chunks::<8>()
        else {
            return Err(FormatError::Truncated(file_len));
        };
        if !end.ends_with(&END_MAGIC) {
            return Err(FormatError::Truncated(file_len));
        }
        if crc32c(&end[..16]) != u32::from_le_bytes(*checksum) {
            return Err(damaged!("its footer fails its checksum"));
        }
        let [directory_at, content_len] = [*directory_at, *content_len].map(u64::from_le_bytes);
        let envelope_len = content_len.div_ceil(PAGE_LEN) * CHECKSUM_LEN + Self::LEN;
        match content_len.saturating_add(envelope_len) {
            len if len == file_len => Self::new(directory_at, content_len),
            len => Err(damaged!("it has {file_len} bytes, but was written with {len}")),
        }
    }

    fn to_bytes(self) -> Vec<u8> {
        let mut bytes = [self.directory_at, self.content_len].map(u64::to_le_bytes).concat();
        bytes.extend(crc32c(&bytes).to_le_bytes());
        bytes.extend(END_MAGIC);
        bytes
    }

    /// Where the directory lies in the file.
    pub fn directory(&self) -> Range<u64> {
        self.directory_at..self.content_len
    }

    /// What must be fetched to verify `bytes`, which lie in the content.
    pub fn pages(&self, bytes: &Range<u64>) -> Pages {
        let (first, end) = (bytes.start / PAGE_LEN, bytes.end.div_ceil(PAGE_LEN));
        let checksum_at = |page_idx| self.content_len + page_idx * CHECKSUM_LEN;
        Pages {
            content: first * PAGE_LEN..self.content_len.min(end * PAGE_LEN),
            checksums: checksum_at(first)..checksum_at(end),
        }
    }
}

/// Where consecutive pages and their checksums lie in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pages {
    /// The pages.
    pub content: Range<u64>,
    /// Their checksums.
    pub checksums: Range<u64>,
}

impl Pages {
    /// Checks the bytes found at the two ranges against each other.
    pub fn verify(&self, content: &[u8], checksums: &[u8]) -> Result<()> {
        let mut checksums = checksums.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let starts = self.content.clone().step_by(PAGE_LEN as usize);
        for (page, start) in content.chunks(PAGE_LEN as usize).zip(starts) {
            if checksums.next() != Some(crc32c(page)) {
                let end = start + page.len() as u64;
                return Err(damaged!("bytes {start} to {end} fail their checksum"));
            }
        }
        Ok(())
    }
}
