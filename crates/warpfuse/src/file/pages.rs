//! Reads parts of a file's content, and hands out only bytes that passed their checksums.

use std::{
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

use warpfuse_plan::file::{Footer, SIGNATURE, check_signature};
use warpfuse_plan::memory;

use super::Result;

#[derive(Debug)]
pub(super) struct PageReader<R> {
    source: R,
    footer: Footer,
    content: Vec<u8>,
    checksums: Vec<u8>,
}

impl<R: Read + Seek> PageReader<R> {
    /// Checks both ends of a file.
    pub(super) fn new(mut source: R) -> Result<Self> {
        let file_len = source.seek(SeekFrom::End(0))?;
        let mut bytes = Vec::new();
        fetch(&mut source, 0..file_len.min(SIGNATURE.len() as u64), &mut bytes)?;
        check_signature(&bytes)?;
        bytes.clear();
        fetch(&mut source, file_len.saturating_sub(Footer::LEN)..file_len, &mut bytes)?;
        let footer = Footer::parse(&bytes, file_len)?;
        Ok(Self { source, footer, content: Vec::new(), checksums: Vec::new() })
    }

    pub(super) fn footer(&self) -> Footer {
        self.footer
    }

    /// Reads `bytes` of the content, touching only their pages.
    pub(super) fn read(&mut self, bytes: Range<u64>) -> Result<&[u8]> {
        let (mut content, len) = (std::mem::take(&mut self.content), bytes.end - bytes.start);
        content.clear();
        let start = self.append(bytes, &mut content)?;
        self.content = content;
        Ok(&self.content[start..][..len as usize])
    }

    /// Appends each of the rising `parts` of the content to `out`, and reads no page twice.
    pub(super) fn gather(&mut self, parts: &[Range<u64>], out: &mut Vec<u8>) -> Result<()> {
        let footer = self.footer;
        let pages = |part| footer.pages(part).content;
        let parts = memory::collect(parts.iter().filter(|part| !part.is_empty()))?;
        for near in parts.chunk_by(|a, b| pages(*b).start <= pages(*a).end) {
            let start = near[0].start;
            let bytes = self.read(start..near[near.len() - 1].end)?;
            for part in near {
                out.extend(&bytes[(part.start - start) as usize..(part.end - start) as usize]);
            }
        }
        Ok(())
    }

    /// Appends the pages of `bytes` to `out`, and gives where `bytes` starts there.
    pub(super) fn append(&mut self, bytes: Range<u64>, out: &mut Vec<u8>) -> Result<usize> {
        let (pages, pages_at) = (self.footer.pages(&bytes), out.len());
        fetch(&mut self.source, pages.content.clone(), out)?;
        self.checksums.clear();
        fetch(&mut self.source, pages.checksums.clone(), &mut self.checksums)?;
        pages.verify(&out[pages_at..], &self.checksums)?;
        Ok(pages_at + (bytes.start - pages.content.start) as usize)
    }
}

/// Appends `bytes` of `source` to `out`.
fn fetch(source: &mut (impl Read + Seek), bytes: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
    let len = bytes.end - bytes.start;
    out.try_reserve(len as usize)?;
    source.seek(SeekFrom::Start(bytes.start))?;
    if source.take(len).read_to_end(out)? as u64 != len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}
