//! Reads parts of a file's content, and hands out only bytes that passed their checksums.

use std::{
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

use warpfuse_plan::container::{Footer, SIGNATURE, check_signature};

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
        fetch(&mut source, file_len.saturating_sub(Footer::LEN)..file_len, &mut bytes)?;
        let footer = Footer::parse(&bytes, file_len)?;
        Ok(Self { source, footer, content: Vec::new(), checksums: Vec::new() })
    }

    pub(super) fn footer(&self) -> Footer {
        self.footer
    }

    /// Reads `bytes` of the content, touching only their pages.
    pub(super) fn read(&mut self, bytes: Range<u64>) -> Result<&[u8]> {
        let pages = self.footer.pages(&bytes);
        fetch(&mut self.source, pages.content.clone(), &mut self.content)?;
        fetch(&mut self.source, pages.checksums.clone(), &mut self.checksums)?;
        pages.verify(&self.content, &self.checksums)?;
        let [start, end] = [bytes.start, bytes.end].map(|at| (at - pages.content.start) as usize);
        Ok(&self.content[start..end])
    }
}

fn fetch(source: &mut (impl Read + Seek), bytes: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
    out.resize((bytes.end - bytes.start) as usize, 0);
    source.seek(SeekFrom::Start(bytes.start))?;
    source.read_exact(out)
}
