//! The footer of an Arrow IPC file. Arrow's reader allocates whatever it says, or panics.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, anyhow, ensure};
use arrow_ipc::{reader::read_footer_length, root_as_footer};

/// The footer's length and the magic.
const TRAILER_LEN: usize = 10;

/// Checks that the footer, and each block that it lists, lies inside the file.
pub fn check(mut file: &File) -> Result<()> {
    let mut trailer = [0; TRAILER_LEN];
    let end = file.seek(SeekFrom::End(-(TRAILER_LEN as i64))).context("it is cut short")?;
    file.read_exact(&mut trailer)?;
    let len = read_footer_length(trailer)?;
    let start = end.checked_sub(len as u64);
    let start = start.with_context(|| format!("it is damaged: its footer claims {len} bytes"))?;

    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(len as u64).read_to_end(&mut bytes)?;
    let footer = root_as_footer(&bytes).map_err(|why| anyhow!("its footer is damaged: {why}"))?;
    for block in [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten() {
        let parts @ [at, _, len] =
            [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        let block_end = parts.iter().fold(0u64, |end, &part| end.saturating_add(part as u64));
        ensure!(block_end <= start, "it is damaged: a batch has {len} bytes at byte {at}");
    }
    Ok(())
}
