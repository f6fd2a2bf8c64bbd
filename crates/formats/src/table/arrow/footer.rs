//! The footer of an Arrow IPC file, which says where its messages lie.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
};

use anyhow::{Context, Result, ensure};
use arrow_ipc::{reader::read_footer_length, root_as_footer_with_opts};
use arrow_schema::Schema;

use super::{
    MAGIC,
    schema::{convert, metadata, verified},
};
use crate::table::{input::check_one_file, notes::Metadata};

/// The footer's length and the magic.
const TRAILER_LEN: usize = 10;
/// The most bytes between the last message and the footer: the end of a stream, and padding.
const MAX_GAP: u64 = 8 + 64;

pub(super) struct Footer {
    pub(super) schema: Schema,
    pub(super) metadata: Metadata,
    /// Where each dictionary starts, and then each batch.
    pub(super) places: Vec<u64>,
}

/// Reads the footer, and checks that what it lists lies inside the file and fills it.
pub(super) fn read(mut file: &File) -> Result<Footer> {
    let mut trailer = [0; TRAILER_LEN];
    let end = file.seek(SeekFrom::End(-(TRAILER_LEN as i64))).context("it is cut short")?;
    file.read_exact(&mut trailer)?;
    let len = read_footer_length(trailer)?;
    let start = end.checked_sub(len as u64);
    let start = start.with_context(|| format!("it is damaged: its footer claims {len} bytes"))?;

    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(len as u64).read_to_end(&mut bytes)?;
    let footer =
        verified("its footer", root_as_footer_with_opts, |it| &mut it.max_apparent_size, &bytes)?;
    let (mut places, mut last_end) = (Vec::new(), None);
    for block in [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten() {
        let parts @ [at, _, len] =
            [block.offset(), block.metaDataLength().into(), block.bodyLength()];
        let block_end = parts.iter().fold(0u64, |end, &part| end.saturating_add(part as u64));
        ensure!(block_end <= start, "it is damaged: a batch has {len} bytes at byte {at}");
        places.push(at as u64);
        last_end = last_end.max(Some(block_end));
    }
    file.seek(SeekFrom::Start(last_end.unwrap_or(0)))?;
    check_one_file(file.take(start - last_end.unwrap_or(0)), &MAGIC)?;
    let gap = start - last_end.unwrap_or(start);
    ensure!(gap <= MAX_GAP, "its footer does not list its last {gap} bytes; is it several files?");
    let schema = convert(footer.schema().context("its footer has no schema")?)?;
    Ok(Footer { schema, metadata: metadata(footer.custom_metadata())?, places })
}
