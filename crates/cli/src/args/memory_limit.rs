//! How much memory a table may decode to at a time.

use anyhow::{Context, Result, anyhow};
use warpfuse::{CodecError, Error};

use crate::archive::MAX_GROUP_LEN;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct MemoryLimit {
    /// Refuse a table with a row group that decodes to more than this, as in 512MiB [default: 4GiB, or no limit for a Parquet or Arrow input]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<u64>,
}

impl MemoryLimit {
    pub fn max_len(self) -> u64 {
        self.max_memory.unwrap_or(MAX_GROUP_LEN)
    }

    /// The limit for a file in another format, whose row groups nothing has cut to a size.
    pub fn max_input_len(self) -> u64 {
        self.max_memory.unwrap_or(u64::MAX)
    }

    /// Names the flag, in an error that it could cure.
    pub fn advise(error: anyhow::Error) -> anyhow::Error {
        if let Some(Error::Codec(CodecError::OverLimit { .. })) = error.downcast_ref() {
            return anyhow!("{error:#}, which --max-memory raises");
        }
        error
    }
}

fn parse_size(text: &str) -> Result<u64> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let power = ["", "KiB", "MiB", "GiB", "TiB"].iter().position(|known| *known == unit.trim());
    let count = text[..text.len() - unit.len()].parse::<u64>().ok();
    let size = count.zip(power).and_then(|(count, power)| count.checked_mul(1 << (10 * power)));
    size.context("a size is a whole number of bytes, KiB, MiB, GiB or TiB, such as 512MiB")
}
