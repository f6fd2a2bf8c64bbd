//! Writes an Arrow IPC file or stream, without compression.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::RecordBatch;
use arrow_ipc::{
    Block, FooterArgs, MessageArgs, MessageHeader, MetadataVersion, RecordBatchArgs,
    convert::{IpcSchemaEncoder, metadata_to_fb},
    root_as_message,
    writer::{
        DictionaryTracker, EncodedData, IpcDataGenerator, IpcWriteContext, IpcWriteOptions,
        write_message,
    },
};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::concat::concat_batches;
use warpfuse::table::Source;

use super::{CONTINUATION, MAGIC, merge::Merged};
use crate::table::{
    Export,
    notes::{Metadata, Notes},
};

/// Where the first message of a file starts, so that every buffer is aligned as Arrow recommends.
const FILE_HEAD_LEN: usize = 64;

pub(in crate::table) fn write_file(sink: impl Write, export: Export<'_>) -> Result<()> {
    let Export { table, columns, notes, .. } = export;
    let schema = checked_schema(table, columns, notes)?;
    let mut merged = Merged::of(export)?;
    let mut head = MAGIC.to_vec();
    head.resize(FILE_HEAD_LEN, 0);
    let mut writer = Writer::start(sink, &head, &merged.schema, &Metadata::new())?;
    for_each_batch(export.batches()?, &schema, notes, |batch, metadata| {
        writer.batch(&merged.apply(&batch)?, metadata)
    })?;
    let footer = writer.footer(&merged.schema, &notes.arrow.footer);
    writer.finish(&[&footer[..], &(footer.len() as u32).to_le_bytes(), &MAGIC].concat())
}

/// A stream has no footer, so the metadata of one goes in the message of its schema.
pub(in crate::table) fn write_stream(sink: impl Write, export: Export<'_>) -> Result<()> {
    let Export { table, columns, notes, .. } = export;
    let schema = checked_schema(table, columns, notes)?;
    let mut writer = Writer::start(sink, &[], &schema, &notes.arrow.footer)?;
    let batches = export.batches()?;
    for_each_batch(batches, &schema, notes, |batch, metadata| writer.batch(&batch, metadata))?;
    writer.finish(&[])
}

fn checked_schema(table: &dyn Source, columns: &[usize], notes: &Notes) -> Result<SchemaRef> {
    if let Some(footer) = &notes.parquet {
        footer.check_fits_arrow(columns).context("Arrow cannot hold it, so use .parquet")?;
    }
    Ok(table.schema().project(columns)?.into())
}

/// Calls `write` with each row group. If `notes` lists the original's batches, the rows are instead
/// cut into those same batches, and each is passed with its metadata.
fn for_each_batch(
    mut groups: impl Iterator<Item = warpfuse::Result<RecordBatch>>,
    schema: &SchemaRef,
    notes: &Notes,
    mut write: impl FnMut(RecordBatch, &Metadata) -> Result<()>,
) -> Result<()> {
    let mut rest = None::<RecordBatch>;
    for (n_rows, metadata) in &notes.arrow.batches {
        let (mut parts, mut n_missing) = (Vec::new(), *n_rows as usize);
        while n_missing > 0 || parts.is_empty() {
            let group = match rest.take().filter(|rest| rest.num_rows() > 0 || n_missing == 0) {
                Some(rest) => rest,
                None => match groups.next() {
                    Some(group) => group?,
                    None if n_missing == 0 => RecordBatch::new_empty(schema.clone()),
                    None => bail!("it has fewer rows than its original's batches had"),
                },
            };
            let len = group.num_rows().min(n_missing);
            parts.extend((len > 0 || n_missing == 0).then(|| group.slice(0, len)));
            rest = Some(group.slice(len, group.num_rows() - len));
            n_missing -= len;
        }
        let batch =
            if parts.len() == 1 { parts.remove(0) } else { concat_batches(schema, &parts)? };
        write(batch, metadata)?;
    }
    let rest = rest.filter(|rest| rest.num_rows() > 0).map(Ok);
    rest.into_iter().chain(groups).try_for_each(|group| write(group?, &Metadata::new()))
}

/// Writes messages, and notes where they lie.
struct Writer<W: Write> {
    sink: BufWriter<W>,
    len: usize,
    options: IpcWriteOptions,
    tracker: DictionaryTracker,
    context: IpcWriteContext,
    dictionaries: Vec<Block>,
    batches: Vec<Block>,
}

impl<W: Write> Writer<W> {
    fn start(sink: W, head: &[u8], schema: &Schema, metadata: &Metadata) -> Result<Self> {
        let mut writer = Self {
            sink: BufWriter::new(sink),
            len: head.len(),
            options: IpcWriteOptions::default(),
            tracker: DictionaryTracker::new(false),
            context: IpcWriteContext::default(),
            dictionaries: Vec::new(),
            batches: Vec::new(),
        };
        writer.sink.write_all(head)?;
        let mut builder = builder!();
        let mut encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut writer.tracker);
        let message = MessageArgs {
            version: MetadataVersion::V5,
            header_type: MessageHeader::Schema,
            header: Some(encoder.schema_to_fb_offset(&mut builder, schema).as_union_value()),
            bodyLength: 0,
            custom_metadata: any(metadata).map(|it| metadata_to_fb(&mut builder, &it)),
        };
        let message = arrow_ipc::Message::create(&mut builder, &message);
        builder.finish(message, None);
        writer.message(EncodedData {
            ipc_message: builder.finished_data().into(),
            arrow_data: Vec::new(),
        })?;
        Ok(writer)
    }

    fn batch(&mut self, batch: &RecordBatch, metadata: &Metadata) -> Result<()> {
        let (dictionaries, mut rows) = IpcDataGenerator::default().encode(
            batch,
            &mut self.tracker,
            &self.options,
            &mut self.context,
        )?;
        for dictionary in dictionaries {
            let block = self.message(dictionary)?;
            self.dictionaries.push(block);
        }
        if let Some(metadata) = any(metadata) {
            rows.ipc_message = with_metadata(&rows.ipc_message, &metadata)?;
        }
        let block = self.message(rows)?;
        self.batches.push(block);
        Ok(())
    }

    fn message(&mut self, message: EncodedData) -> Result<Block> {
        let (head_len, body_len) = write_message(&mut self.sink, message, &self.options)?;
        let block = Block::new(self.len as i64, head_len.try_into()?, body_len as i64);
        self.len += head_len + body_len;
        Ok(block)
    }

    fn footer(&self, schema: &Schema, metadata: &Metadata) -> Vec<u8> {
        let (mut builder, mut tracker) = (builder!(), DictionaryTracker::new(false));
        let mut encoder = IpcSchemaEncoder::new().with_dictionary_tracker(&mut tracker);
        let footer = FooterArgs {
            version: MetadataVersion::V5,
            schema: Some(encoder.schema_to_fb_offset(&mut builder, schema)),
            dictionaries: Some(builder.create_vector(&self.dictionaries)),
            recordBatches: Some(builder.create_vector(&self.batches)),
            custom_metadata: any(metadata).map(|it| metadata_to_fb(&mut builder, &it)),
        };
        let footer = arrow_ipc::Footer::create(&mut builder, &footer);
        builder.finish(footer, None);
        builder.finished_data().into()
    }

    /// Ends the stream, and writes `tail` after it.
    fn finish(mut self, tail: &[u8]) -> Result<()> {
        self.sink.write_all(&[&CONTINUATION[..], &[0; 4], tail].concat())?;
        Ok(self.sink.flush()?)
    }
}

/// An empty builder, of whichever release of `flatbuffers` Arrow was built with.
macro_rules! builder {
    () => {{
        let mut builder = IpcSchemaEncoder::new().schema_to_fb(&Schema::empty());
        builder.reset();
        builder
    }};
}
use builder;

fn any(metadata: &Metadata) -> Option<arrow_schema::Metadata> {
    (!metadata.is_empty()).then(|| metadata.clone().into())
}

/// The message of a batch, built again with metadata.
fn with_metadata(message: &[u8], metadata: &arrow_schema::Metadata) -> Result<Vec<u8>> {
    let message = root_as_message(message).map_err(|cause| anyhow!("{cause}"))?;
    let batch = message.header_as_record_batch().context("the message is not of a batch")?;
    let mut builder = builder!();
    let batch = RecordBatchArgs {
        length: batch.length(),
        nodes: batch.nodes().map(|nodes| builder.create_vector_from_iter(nodes.iter())),
        buffers: batch.buffers().map(|buffers| builder.create_vector_from_iter(buffers.iter())),
        compression: None,
        variadicBufferCounts: (batch.variadicBufferCounts())
            .map(|counts| builder.create_vector_from_iter(counts.iter())),
    };
    let message = MessageArgs {
        version: message.version(),
        header_type: MessageHeader::RecordBatch,
        header: Some(arrow_ipc::RecordBatch::create(&mut builder, &batch).as_union_value()),
        bodyLength: message.bodyLength(),
        custom_metadata: Some(metadata_to_fb(&mut builder, metadata)),
    };
    let message = arrow_ipc::Message::create(&mut builder, &message);
    builder.finish(message, None);
    Ok(builder.finished_data().into())
}
