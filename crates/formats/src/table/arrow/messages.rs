//! Reads the messages of an Arrow IPC file or stream. Nothing is allocated for bytes that the file
//! does not have.

use std::{
    fs::File,
    io::{BufReader, Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, anyhow, ensure};
use arrow_buffer::{Buffer, MutableBuffer};
use arrow_ipc::Message;

use super::CONTINUATION;
use crate::table::limits::{check_limit, check_room};

pub(super) struct Messages {
    file: BufReader<File>,
    file_len: u64,
    /// Where the next message starts.
    pub(super) at: u64,
    pub(super) max_len: u64,
}

impl Messages {
    pub(super) fn new(mut file: File, max_len: u64) -> Result<Self> {
        let file_len = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        Ok(Self { file: BufReader::new(file), file_len, at: 0, max_len })
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.at >= self.file_len
    }

    pub(super) fn go_to(&mut self, at: u64) -> Result<()> {
        self.file.seek_relative(at.wrapping_sub(self.at) as i64)?;
        self.at = at;
        Ok(())
    }

    /// The next message without its body, or `None` for the mark that ends a stream.
    pub(super) fn head(&mut self) -> Result<Option<Buffer>> {
        let mut word = self.word()?;
        if word == CONTINUATION {
            word = self.word()?;
        }
        let len = u32::from_le_bytes(word).into();
        (len > 0).then(|| self.bytes(len)).transpose()
    }

    /// The body of the message whose head was just read.
    pub(super) fn body(&mut self, message: Message<'_>) -> Result<Buffer> {
        let len = message.bodyLength() as u64;
        self.check_has(len)?;
        check_limit(len, self.max_len)?;
        let body = self.bytes(len)?;
        let batch = message.header_as_record_batch();
        let batch = batch.or_else(|| message.header_as_dictionary_batch()?.data());
        if let Some(batch) = batch {
            // A compressed buffer starts with the length that it expands to, or with -1.
            let expanded = |buffer: &arrow_ipc::Buffer| {
                let prefix = body.get(buffer.offset() as usize..)?.first_chunk()?;
                u64::try_from(i64::from_le_bytes(*prefix)).ok().filter(|_| buffer.length() > 0)
            };
            // Buffers may overlap, so even plain ones can stand for more than the body has.
            let stored = |buffer: &arrow_ipc::Buffer| len.min(buffer.length() as u64);
            let buffers = || batch.buffers().into_iter().flatten();
            check_limit(buffers().map(stored).fold(0, u64::saturating_add), self.max_len)?;
            if batch.compression().is_some() {
                let lens = buffers().filter_map(expanded);
                check_room(lens.fold(0, u64::saturating_add), self.max_len)?;
            }
        }
        Ok(body)
    }

    fn word(&mut self) -> Result<[u8; 4]> {
        self.bytes(4)?.first_chunk().copied().context("it is cut short")
    }

    fn bytes(&mut self, len: u64) -> Result<Buffer> {
        self.check_has(len)?;
        let bytes = MutableBuffer::try_from_len_zeroed(len as usize);
        let mut bytes = bytes.map_err(|_| anyhow!("cannot allocate {len} bytes of host memory"))?;
        self.file.read_exact(&mut bytes)?;
        self.at += len;
        Ok(bytes.into())
    }

    fn check_has(&self, len: u64) -> Result<()> {
        let (at, left) = (self.at, self.file_len.saturating_sub(self.at));
        ensure!(len <= left, "it is cut short: {len} bytes are due at byte {at}, and {left} left");
        Ok(())
    }
}
