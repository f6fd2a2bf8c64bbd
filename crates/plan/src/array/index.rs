//! The index, which lets any block be found without reading the others.
//!
//! It has one entry for each group of 32 blocks. Offsets and sizes count 4-byte words.
//!
//! ```text
//! | offset of the first block: u64 | size: u16 | size: u16 | … one per block, padded to a word |
//! ```

/// Blocks per group: one for each lane of the warp that reads the entry.
pub const GROUP_BLOCKS: usize = 32;
/// Bytes in the entry of a whole group.
pub const GROUP_LEN: usize = OFFSET_LEN + 2 * GROUP_BLOCKS;
const OFFSET_LEN: usize = 8;

/// Bytes in the index of `n_blocks` blocks.
pub fn len(n_blocks: usize) -> usize {
    n_blocks.div_ceil(GROUP_BLOCKS) * OFFSET_LEN + (2 * n_blocks).next_multiple_of(4)
}

/// Writes the index of blocks with these sizes into `out`, which must be [`len`] bytes long.
pub(crate) fn write(block_words: &[u16], out: &mut [u8]) {
    out.fill(0);
    let mut offset = 0u64;
    for (sizes, entry) in block_words.chunks(GROUP_BLOCKS).zip(out.chunks_mut(GROUP_LEN)) {
        entry[..OFFSET_LEN].copy_from_slice(&offset.to_le_bytes());
        for (size, field) in sizes.iter().zip(entry[OFFSET_LEN..].chunks_exact_mut(2)) {
            field.copy_from_slice(&size.to_le_bytes());
            offset += u64::from(*size);
        }
    }
}

/// The offset and the sizes in each entry of an index. The last size may be padding.
pub(crate) fn groups(index: &[u8]) -> impl Iterator<Item = (u64, impl Iterator<Item = u16>)> {
    index.chunks(GROUP_LEN).filter_map(<[u8]>::split_first_chunk).map(|(offset, sizes)| {
        let sizes = sizes.as_chunks().0.iter().map(|&size| u16::from_le_bytes(size));
        (u64::from_le_bytes(*offset), sizes)
    })
}

/// The size in words of each of the `n_blocks` blocks of an index.
pub fn block_words(index: &[u8], n_blocks: usize) -> impl Iterator<Item = u16> {
    groups(index).flat_map(|(_, sizes)| sizes).take(n_blocks)
}
