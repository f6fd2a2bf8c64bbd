//! A frame in host memory whose header and index have been checked.

use std::ops::Range;

use crate::{Error, Header, Region, Result, Tiling, error::corrupt, index, memory};

/// A frame whose blocks lie end to end and fill its payload. What is inside a block is not checked.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    header: Header,
    n_blocks: usize,
    index: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Checks the frame at the start of `bytes`. Any bytes after it are ignored.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(bytes)?;
        let bytes = bytes.get(..header.frame_len).ok_or(Error::Truncated {
            needed: header.frame_len as u64,
            available: bytes.len() as u64,
        })?;
        let (front, payload) = bytes.split_at(header.payload_at());
        let index = &front[header.index_at()..];

        let mut end = 0;
        for (group_idx, (offset, sizes)) in index::groups(index).enumerate() {
            if offset != end {
                return Err(corrupt!("block group {group_idx} is at word {offset}, not {end}"));
            }
            end += sizes.map(u64::from).sum::<u64>();
        }
        let n_blocks = Tiling::of(&header.descriptor).n_blocks();
        if n_blocks % 2 == 1 && !index.ends_with(&[0, 0]) {
            return Err(corrupt!("the padding of its index is not zero"));
        }
        if 4 * end != payload.len() as u64 {
            return Err(corrupt!("its blocks take {} bytes, not {}", 4 * end, payload.len()));
        }
        Ok(Self { header, n_blocks, index, payload })
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The size in words of each block from `first_block` on.
    pub fn block_words(&self, first_block: usize) -> impl Iterator<Item = u16> + use<'a> {
        let skipped = first_block % index::GROUP_BLOCKS;
        let n_left = self.n_blocks.saturating_sub(first_block - skipped);
        index::block_words(self.index_from(first_block), n_left).skip(skipped)
    }

    /// The bytes of consecutive blocks.
    pub fn payload(&self, blocks: Range<usize>) -> &'a [u8] {
        &self.payload[self.byte_offset(blocks.start)..self.byte_offset(blocks.end)]
    }

    /// The number and the bytes of each block of a region of this frame's array.
    pub fn blocks(&self, region: &Region) -> Result<Vec<(u32, &'a [u8])>> {
        let with_bytes = |idx: u32| (idx, self.payload(idx as usize..idx as usize + 1));
        memory::collect(region.blocks()?.into_iter().map(with_bytes))
    }

    fn byte_offset(&self, block_idx: usize) -> usize {
        let n_before = block_idx % index::GROUP_BLOCKS;
        match index::groups(self.index_from(block_idx)).next() {
            Some((offset, sizes)) => {
                4 * (offset as usize + sizes.take(n_before).map(usize::from).sum::<usize>())
            }
            None => self.payload.len(),
        }
    }

    /// The rest of the index, starting at the entry of the group that holds `block_idx`.
    fn index_from(&self, block_idx: usize) -> &'a [u8] {
        self.index.get(block_idx / index::GROUP_BLOCKS * index::GROUP_LEN..).unwrap_or_default()
    }
}
