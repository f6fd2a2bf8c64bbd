//! Reads an Arrow IPC file, or one or more streams of the same schema.

use std::{collections::HashMap, fs::File, io::Read, vec};

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::{Schema, SchemaRef};
use warpfuse::table::leaves;

use super::{
    CONTINUATION, MAGIC, footer,
    messages::Messages,
    schema::{convert, message, metadata},
};
use crate::table::{
    input::{Input, Rows},
    limits::check_limit,
    notes::{Metadata, Notes},
};

struct Reader {
    messages: Messages,
    /// Where a file's remaining messages lie. Those of a stream follow one another.
    places: Option<vec::IntoIter<u64>>,
    schema: SchemaRef,
    dictionaries: HashMap<i64, ArrayRef>,
}

pub fn open(mut file: File, max_len: u64) -> Result<Input> {
    let mut magic = [0; MAGIC.len()];
    file.read_exact(&mut magic).context("it is too short for an Arrow IPC file")?;
    let footer = (magic == MAGIC).then(|| footer::read(&file)).transpose()?;
    let (mut messages, mut notes) = (Messages::new(file, max_len)?, Notes::default());
    let (schema, places);
    (schema, notes.arrow.footer, places) = match footer {
        Some(footer) => (footer.schema, footer.metadata, Some(footer.places.into_iter())),
        None => match stream_start(&mut messages).and_then(|it| it.context("it has no schema")) {
            Ok((schema, metadata)) => (schema, metadata, None),
            Err(error) if magic.starts_with(&CONTINUATION) => return Err(error),
            Err(_) if magic.starts_with(b"FEA1") => {
                bail!("it is in version 1 of the Feather format; write it again in version 2")
            }
            // Before Arrow 0.15, a stream started with just a length. Any four bytes could be one,
            // so this may not be Arrow at all.
            Err(error) => {
                return Err(error.context("it does not start as an Arrow IPC file or stream does"));
            }
        },
    };
    let schema = SchemaRef::new(schema);
    let reader = Reader { messages, places, schema: schema.clone(), dictionaries: HashMap::new() };
    Ok(Input::new(schema, reader, notes))
}

/// The schema that starts a stream, and the metadata of its message, which we treat as a file's
/// footer metadata. It is `None` if the next message is an end-of-stream mark, which is also how
/// zeros of padding read.
fn stream_start(messages: &mut Messages) -> Result<Option<(Schema, Metadata)>> {
    let Some(head) = messages.head()? else { return Ok(None) };
    let message = message("its schema", &head)?;
    let schema = convert(message.header_as_schema().context("it has no schema")?)?;
    messages.body(message)?;
    Ok(Some((schema, metadata(message.custom_metadata())?)))
}

impl Rows for Reader {
    fn next_batch(&mut self, notes: &mut Notes) -> Result<Option<RecordBatch>> {
        while self.has_more()? {
            let Some(head) = self.messages.head()? else {
                ensure!(self.places.is_none(), "it is damaged: its footer lists an empty message");
                self.start_another(notes)?;
                continue;
            };
            let message = message("a message", &head)?;
            let (body, version) = (self.messages.body(message)?, message.version());
            let custom = metadata(message.custom_metadata())?;
            if let Some(batch) = message.header_as_record_batch() {
                ensure!(batch.length() >= 0, "it is damaged: a batch has {} rows", batch.length());
                let schema = self.schema.clone();
                let batch =
                    read_record_batch(&body, batch, schema, &self.dictionaries, None, &version)?;
                notes.arrow.batches.push((batch.num_rows() as u64, custom));
                return Ok(Some(batch));
            }
            let Some(dictionary) = message.header_as_dictionary_batch() else {
                bail!("it has a {:?} message where a batch is due", message.header_type());
            };
            ensure!(
                custom.is_empty(),
                "the metadata of a dictionary's message cannot be kept; move it to its field"
            );
            read_dictionary(&body, dictionary, &self.schema, &mut self.dictionaries, &version)?;
            // A dictionary may grow by any number of small messages.
            if let Some(values) = self.dictionaries.get(&dictionary.id()) {
                check_limit(
                    values.to_data().get_slice_memory_size()? as u64,
                    self.messages.max_len,
                )?;
            }
        }
        Ok(None)
    }
}

impl Reader {
    /// Goes to the next message, if there is one.
    fn has_more(&mut self) -> Result<bool> {
        match self.places.as_mut().map(Iterator::next) {
            Some(Some(at)) => self.messages.go_to(at).map(|()| true),
            Some(None) => Ok(false),
            None => Ok(!self.messages.is_at_end()),
        }
    }

    /// After the end of a stream, only another stream of the same table may follow.
    fn start_another(&mut self, notes: &Notes) -> Result<()> {
        let at = self.messages.at;
        let (schema, metadata) = loop {
            if self.messages.is_at_end() {
                return Ok(());
            }
            let more = || format!("its stream ends at byte {at}, but more follows");
            if let Some(start) = stream_start(&mut self.messages).with_context(more)? {
                break start;
            }
        };
        // Comparing schemas does not tell an ordered dictionary from another.
        let orders = |schema: &Schema| -> Vec<_> {
            schema.fields().iter().flat_map(leaves).map(|leaf| leaf.dict_is_ordered()).collect()
        };
        ensure!(
            schema == *self.schema
                && orders(&schema) == orders(&self.schema)
                && metadata == notes.arrow.footer,
            "another stream starts at byte {at}, with another schema; give each its own file"
        );
        // The new stream numbers its dictionaries for itself.
        (self.schema, self.dictionaries) = (schema.into(), HashMap::new());
        Ok(())
    }
}
