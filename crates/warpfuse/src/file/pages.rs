//! Reads parts of a file's content, and hands out only bytes that passed their checksums.

use std::{
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

use warpfuse_plan::file::{Footer, SIGNATURE, check_signature};
use warpfuse_plan::{Header, header, memory};

use super::{Result, waves::Buffer};

#[derive(Debug)]
pub(super) struct PageReader<R> {
    pub source: R,
    footer: Footer,
    /// The last pages that [`read`](Self::read) fetched, and where in the file they are from.
    pub content: Buffer,
    held: Range<u64>,
    checksums: Vec<u8>,
}

impl<R: Read + Seek> PageReader<R> {
    /// Checks both ends of a file.
    pub(super) fn new(mut source: R) -> Result<Self> {
        let file_len = source.seek(SeekFrom::End(0))?;
        let mut bytes = [0; Footer::LEN as usize];
        let start = &mut bytes[..file_len.min(SIGNATURE.len() as u64) as usize];
        fetch(&mut source, 0, start)?;
        check_signature(start)?;
        let end = &mut bytes[..file_len.min(Footer::LEN) as usize];
        fetch(&mut source, file_len.saturating_sub(Footer::LEN), end)?;
        Ok(Self::of(source, Footer::parse(end, file_len)?, Buffer::default()))
    }

    /// A reader of a file whose footer is known, with memory to use.
    pub(super) fn of(source: R, footer: Footer, content: Buffer) -> Self {
        Self { source, footer, content, held: 0..0, checksums: Vec::new() }
    }

    pub(super) fn footer(&self) -> Footer {
        self.footer
    }

    /// Reads `bytes` of the content, touching only their pages.
    pub(super) fn read(&mut self, bytes: Range<u64>) -> Result<&[u8]> {
        if bytes.start < self.held.start || bytes.end > self.held.end {
            let (mut content, pages) =
                (std::mem::take(&mut self.content), self.footer.pages(&bytes).content);
            self.held = 0..0;
            self.read_into(bytes.clone(), content.room((pages.end - pages.start) as usize)?)?;
            (self.content, self.held) = (content, pages);
        }
        let start = (bytes.start - self.held.start) as usize;
        Ok(&self.content.bytes()[start..][..(bytes.end - bytes.start) as usize])
    }

    /// The header of the frame that lies at `place`.
    pub(super) fn header_at(&mut self, place: &Range<u64>) -> Result<Header> {
        let header_end = place.end.min(place.start + header::MAX_LEN as u64);
        Ok(Header::parse(self.read(place.start..header_end)?)?)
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
    #[cfg(feature = "arrow")]
    pub(super) fn append(&mut self, bytes: Range<u64>, out: &mut Vec<u8>) -> Result<usize> {
        let (pages, pages_at) = (self.footer.pages(&bytes).content, out.len());
        memory::resize(out, pages_at + (pages.end - pages.start) as usize)?;
        Ok(pages_at + self.read_into(bytes, &mut out[pages_at..])?.start)
    }

    /// Reads the pages of `bytes` into `out`, or as many as fill it, which must then be a whole
    /// number. Gives the part of `out` that has the start of `bytes`.
    pub(super) fn read_into(&mut self, bytes: Range<u64>, out: &mut [u8]) -> Result<Range<usize>> {
        let start = self.footer.pages(&bytes).content.start;
        let end = bytes.end.min(start + out.len() as u64);
        let pages = self.footer.pages(&(start..end));
        let content = &mut out[..(pages.content.end - start) as usize];
        fetch(&mut self.source, start, content)?;
        memory::resize(
            &mut self.checksums,
            (pages.checksums.end - pages.checksums.start) as usize,
        )?;
        fetch(&mut self.source, pages.checksums.start, &mut self.checksums)?;
        pages.verify(content, &self.checksums)?;
        Ok((bytes.start - start) as usize..(end - start) as usize)
    }
}

fn fetch(source: &mut (impl Read + Seek), at: u64, out: &mut [u8]) -> io::Result<()> {
    source.seek(SeekFrom::Start(at))?;
    source.read_exact(out)
}
