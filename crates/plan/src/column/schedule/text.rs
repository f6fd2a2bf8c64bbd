//! The text form of a schedule and its plans.

use std::fmt::{self, Display, Formatter};

use super::{Job, Plan, Schedule, Work};
use crate::column::wire::{PatchSet, Sink, Spans, Stage, Step, TextTest, TokenTable};

impl Display for Schedule {
    /// Writes the jobs in the order that they run in.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut jobs: Vec<_> = self.jobs().iter().collect();
        jobs.sort_by_key(|job| job.turn);
        for Job { turn, work, .. } in jobs {
            write!(f, "{}, wave {}: ", format!("{:?}", turn.pass).to_lowercase(), turn.wave)?;
            match work {
                Work::Decode(plan) => write!(f, "{plan}")?,
                Work::PackPatches(PatchSet { packed, indices, origin, n_patches, .. }) => writeln!(
                    f,
                    "pack {n_patches} patch indices at {indices:#x}, from row {origin}, to {packed:#x}"
                )?,
                Work::SumSpans(Spans { starts, sizes, n_chunks, .. }) => {
                    writeln!(f, "sum {n_chunks} sizes at {sizes:#x} to {starts:#x}")?;
                }
                Work::PadTokens(TokenTable { padded, bytes, n_tokens, .. }) => {
                    writeln!(f, "pad {n_tokens} tokens at {bytes:#x} to {padded:#x}")?;
                }
                Work::TestText(TextTest { strings, verdicts, .. }) => {
                    writeln!(
                        f,
                        "test {} strings at {:#x} to {verdicts:#x}",
                        strings.len, strings.bytes
                    )?;
                }
            }
        }
        Ok(())
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "plan")?;
        let mut stages = self.stages().peekable();
        while let Some((&Stage { n_rows, first_row, shared, size, .. }, steps)) = stages.next() {
            let rows = u64::from(first_row)..u64::from(first_row) + u64::from(n_rows);
            write!(f, "  stage u{}, rows {rows:?}, to ", 8 * size)?;
            match stages.peek() {
                Some(_) => writeln!(f, "shared {shared}")?,
                None if self.sink() == Sink::Store => writeln!(f, "{:#x}", self.output())?,
                None => writeln!(f, "{:#x} by {:?}", self.output(), self.sink())?,
            }
            for Step { op, patches } in steps {
                match patches {
                    0 => writeln!(f, "    {op}")?,
                    _ => writeln!(f, "    {op}, patches at {patches:#x}")?,
                }
            }
        }
        Ok(())
    }
}
