//! Times writing and reading a table in memory, on the calling thread.

use std::{hint::black_box, io::Cursor, time::Duration};

use anyhow::Result;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use warpfuse::Device;
use warpfuse::file::{Reader, Writer};
use warpfuse::table::{Reading, Source};
use warpfuse_formats::table::{Input, write_parquet};

use crate::timing::thread_time;

/// The table to time.
pub struct Loaded {
    /// Its columns.
    pub schema: SchemaRef,
    /// Its rows.
    pub batches: Vec<RecordBatch>,
}

/// What one format took.
pub struct Trial {
    /// The file that was written.
    pub file: Vec<u8>,
    /// The CPU time to write it.
    pub write: Duration,
    /// The CPU time to read it.
    pub read: Duration,
}

impl Loaded {
    /// Times a `.wf` file.
    pub fn time_warpfuse(&self, n_calls: usize) -> Result<Trial> {
        let (file, write) = time_writing(n_calls, |file| {
            let (mut writer, batches) = (Writer::new(file)?, self.batches.iter().cloned().map(Ok));
            writer.write_table("", RecordBatchIterator::new(batches, self.schema.clone()))?;
            Ok(writer.finish().map(drop)?)
        })?;
        let columns = Vec::from_iter(0..self.schema.fields().len());
        let read = thread_time(n_calls, || {
            let mut reader = Reader::new(Cursor::new(&file))?;
            let reading = Reading { device: &Device::cpu(), max_len: u64::MAX };
            let table = reader.table("")?;
            table.batches(&columns, reading)?.try_for_each(|batch| black_box(batch).map(drop))
        })?;
        Ok(Trial { file, write, read })
    }

    /// Times a Parquet file under zstd.
    pub fn time_parquet(&self, n_calls: usize) -> Result<Trial> {
        let (file, write) =
            time_writing(n_calls, |file| write_parquet(file, &self.schema, &self.batches))?;
        let open = Input::parquet_in_memory(file.clone());
        let read =
            thread_time(n_calls, || open()?.try_for_each(|batch| black_box(batch).map(drop)))?;
        Ok(Trial { file, write, read })
    }
}

/// The file that `write` makes, and the CPU time that this takes.
fn time_writing(
    n_calls: usize,
    write: impl Fn(&mut Vec<u8>) -> Result<()>,
) -> Result<(Vec<u8>, Duration)> {
    let mut file = Vec::new();
    let time = thread_time(n_calls, || {
        file.clear();
        write(&mut file)
    })?;
    Ok((file, time))
}
