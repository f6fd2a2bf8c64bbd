//! Plans for `offsets` and `tokens`, whose sinks spread each chunk of a child over a span of rows.
//!
//! Only the device knows where the spans lie. So the stage has every chunk of the child, and a warp
//! skips those whose rows are not wanted.

use std::ops::Range;

use bytemuck::Zeroable;

use super::builder::{Built, Jobs, PlanBuilder, allocate, narrow, size_of_row};
use super::stage::place_in_chunk;
use super::{DeviceTree, Pass, Turn, Work};
use crate::column::wire::{Sink, Spans, Spread, TokenTable};
use crate::column::{Encoding, Tree};

/// The shared memory that is left for tables beside the slots of any sink.
const TABLE_ROOM: u64 = 16 << 10;

impl Jobs<'_> {
    /// Adds the plan that writes some rows of `node` to `output`, if a sink must make them.
    pub fn spread(
        &mut self,
        node: &DeviceTree,
        rows: Range<u64>,
        output: u64,
        turn: Turn,
    ) -> Option<Built<()>> {
        let spread = Spread { first: rows.start, end: rows.end, ..Spread::zeroed() };
        #[expect(clippy::wildcard_enum_match_arm, reason = "`needs` says which have a sink")]
        match node.encoding() {
            _ if rows.is_empty() => None,
            Encoding::Slice { child, start } => {
                self.spread(child, start + rows.start..start + rows.end, output, turn)
            }
            Encoding::Offsets { lengths, .. } if lengths.is_empty() => {
                let zero = Tree::constant(node.ty(), 1, 0).map_err(|error| error.to_string());
                Some(zero.and_then(|zero| self.decode(&zero, rows, output, turn)))
            }
            Encoding::Offsets { lengths, sizes, total } => {
                let sink = if size_of_row(node) == 4 { Sink::Offsets32 } else { Sink::Offsets64 };
                let spread = Spread { sink: sink as u64, ..spread };
                Some(self.add_spread(lengths, sizes, *total, spread, output, turn))
            }
            Encoding::Tokens { codes, sizes, offsets, bytes, longest } => {
                Some(self.tokens(offsets, bytes, *longest, turn).and_then(|(sink, tokens)| {
                    let spread = Spread { sink: sink as u64, tokens, ..spread };
                    self.add_spread(codes, sizes, node.len(), spread, output, turn)
                }))
            }
            _ => None,
        }
    }

    fn add_spread(
        &mut self,
        pieces: &DeviceTree,
        sizes: &DeviceTree,
        total: u64,
        spread: Spread,
        output: u64,
        turn: Turn,
    ) -> Built<()> {
        let (n_pieces, most) = (pieces.len(), self.schedule.limits.n_rows);
        if n_pieces > most.into() {
            return Err(format!("a node has {n_pieces} lengths or codes, over {most}"));
        }
        let earlier = turn.before(Pass::Bind);
        let spans = Spans {
            starts: allocate(self.schedule, 8 * (sizes.len() + 1))?,
            sizes: self.plain(sizes, 0..sizes.len(), earlier)?,
            total,
            n_chunks: narrow("the number of chunks", sizes.len())?,
            size_size: size_of_row(sizes) as u32,
        };
        self.push(earlier, Work::SumSpans(spans));

        let mut plan = PlanBuilder::new(self, turn);
        plan.table_room = plan.table_room.min(TABLE_ROOM);
        if place_in_chunk(pieces, 0).unwrap_or(0) == 0 {
            plan.add_stage(pieces, 0..n_pieces, 0)?;
        } else {
            let at = plan.plain(pieces, 0..n_pieces, "its chunks do not line up with its spans")?;
            let plain = Tree::load(pieces.ty(), n_pieces, at..at + pieces.decoded_bytes());
            plan.add_stage(&plain.map_err(|error| error.to_string())?, 0..n_pieces, 0)?;
        }
        let plan = plan.finish(output, Some(Spread { starts: spans.starts, ..spread }))?;
        self.push(turn, Work::Decode(plan));
        Ok(())
    }

    /// The sink for some tokens, and their table, which is ready before `turn`.
    fn tokens(
        &mut self,
        offsets: &DeviceTree,
        bytes: &DeviceTree,
        longest: u64,
        turn: Turn,
    ) -> Built<(Sink, TokenTable)> {
        let padded = [Sink::Tokens8, Sink::Tokens16, Sink::Tokens32];
        let sink = padded.into_iter().find(|sink| longest <= sink.padded_len().into());
        let (sink, earlier) = (sink.unwrap_or(Sink::LongTokens), turn.before(Pass::Bind));
        let mut table = TokenTable {
            padded: 0,
            offsets: self.plain(offsets, 0..offsets.len(), earlier)?,
            bytes: self.plain(bytes, 0..bytes.len(), earlier)?,
            n_bytes: bytes.len(),
            n_tokens: narrow::<u32>("the number of tokens", offsets.len())? - 1,
            longest: narrow("the length of a token", longest)?,
            offset_size: size_of_row(offsets) as u32,
            padded_len: sink.padded_len().into(),
        };
        if sink != Sink::LongTokens {
            let n_bytes = offsets.len() * u64::from(table.padded_len + 1);
            table.padded = allocate(self.schedule, n_bytes)?;
            self.push(earlier, Work::PadTokens(table));
        }
        Ok((sink, table))
    }
}
