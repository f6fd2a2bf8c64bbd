//! What is stored in Arrow's own format: a table's schema, and the columns that no plan can hold.
//! Each is an IPC stream, and a column's is compressed as one zstd frame.

use std::{
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::{
    MetadataVersion,
    reader::StreamDecoder,
    root_as_message_with_opts,
    writer::{IpcWriteOptions, StreamWriter},
};
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};

use crate::file::{Error, Result, invalid};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const ZSTD_LEVEL: i32 = 3;
const ALIGNMENT: usize = 16;
/// What may come before the length of a message.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// How many times over a message's bytes may be used. Its parts can be shared, but are read as
/// copies.
const MAX_SHARING: usize = 16;

pub(super) fn write_schema(schema: &Schema) -> Result<Vec<u8>> {
    let bytes = stream(schema)?.into_inner()?;
    match read_schema(&bytes) {
        Ok(_) => Ok(bytes),
        Err(_) => Err(invalid("the schema is too deep or too large for Arrow to read back".into())),
    }
}

pub(super) fn read_schema(stream: &[u8]) -> Result<SchemaRef> {
    Ok(parse(stream.into())?.0)
}

pub(super) fn is_column(segment: &[u8]) -> bool {
    segment.starts_with(&ZSTD_MAGIC)
}

pub(super) fn write_column(column: &ArrayRef) -> Result<Vec<u8>> {
    let schema =
        Arc::new(Schema::new([Arc::new(Field::new("", column.data_type().clone(), true))]));
    let mut writer = stream(&schema)?;
    writer.write(&RecordBatch::try_new(schema, vec![column.clone()])?)?;
    Ok(zstd::bulk::compress(&writer.into_inner()?, ZSTD_LEVEL)?)
}

/// The bytes that a column's stream claims to take.
pub(super) fn column_len(segment: &[u8]) -> Result<u64> {
    let len = zstd::zstd_safe::get_frame_content_size(segment).ok().flatten();
    len.ok_or_else(|| damaged("it does not say its size"))
}

/// Memory grows as the bytes arrive, and never past [`column_len`].
pub(super) fn read_column(segment: &[u8]) -> Result<ArrayRef> {
    let mut stream = Vec::new();
    let decoder = zstd::Decoder::with_buffer(segment)?.single_frame();
    decoder.take(column_len(segment)?).read_to_end(&mut stream).map_err(damaged)?;
    match parse(Buffer::from_vec(stream))?.1.as_ref().map(RecordBatch::columns) {
        Some([column]) => Ok(column.clone()),
        _ => Err(damaged("it does not hold one column")),
    }
}

fn stream(schema: &Schema) -> Result<StreamWriter<Vec<u8>>> {
    let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
    Ok(StreamWriter::try_new_with_options(Vec::new(), schema, options)?)
}

/// A stream's schema and its first batch.
fn parse(mut stream: Buffer) -> Result<(SchemaRef, Option<RecordBatch>)> {
    check_messages(&stream)?;
    let mut decoder = StreamDecoder::new();
    // Arrow's reader panics on some streams that contradict themselves.
    let batch = catch_unwind(AssertUnwindSafe(|| decoder.decode(&mut stream)))
        .unwrap_or_else(|_| Err(ArrowError::IpcError("it contradicts itself".into())))
        .map_err(damaged)?;
    Ok((decoder.schema().ok_or_else(|| damaged("it has no schema"))?, batch))
}

/// Refuses what would take far more memory or time than the stream has bytes.
fn check_messages(mut stream: &[u8]) -> Result<()> {
    let cut_short = || damaged("it is cut short");
    while !stream.is_empty() {
        let rest = stream.strip_prefix(&CONTINUATION).unwrap_or(stream);
        let (len, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let len = u32::from_le_bytes(*len) as usize;
        if len == 0 {
            break;
        }
        let (message, rest) = rest.split_at_checked(len).ok_or_else(cut_short)?;
        let mut options = default_options(root_as_message_with_opts);
        options.max_apparent_size = MAX_SHARING * len;
        let message = root_as_message_with_opts(&options, message).map_err(damaged)?;
        let (body_len, dictionary) =
            (message.bodyLength() as u64, message.header_as_dictionary_batch());
        if dictionary.is_some_and(|dictionary| dictionary.isDelta()) {
            return Err(damaged("a dictionary comes in parts"));
        }
        if let Some(batch) = message.header_as_record_batch().or_else(|| dictionary?.data()) {
            check_buffers(batch, body_len)?;
        }
        stream = rest.get(body_len as usize..).ok_or_else(cut_short)?;
    }
    Ok(())
}

/// The default options of a parser. Their type is inferred, because it belongs to whichever release
/// of `flatbuffers` Arrow was built with.
fn default_options<'a, O: Default, R>(_parser: fn(&O, &'a [u8]) -> R) -> O {
    O::default()
}

fn check_buffers(batch: arrow_ipc::RecordBatch<'_>, body_len: u64) -> Result<()> {
    if batch.compression().is_some() {
        return Err(damaged("its buffers are compressed twice"));
    }
    let lens = batch.buffers().into_iter().flatten().map(|buffer| buffer.length() as u64);
    if lens.fold(0, u64::saturating_add) > body_len {
        return Err(damaged("its buffers take more bytes than it has"));
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    crate::error::damaged(format!("a table's Arrow data cannot be read: {cause}"))
}
