//! The text form of a schedule and its plans.

use std::fmt::{self, Display, Formatter};

use super::{Job, Plan, Schedule, Work};
use crate::column::wire::{Code, Op, PatchSet, Stage, Step};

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
                None => writeln!(f, "{:#x}", self.output())?,
            }
            for step in steps {
                writeln!(f, "    {step}")?;
            }
        }
        Ok(())
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Op { a, b, n, shared, size, .. } = self.op;
        let table = match self.op.reads_shared() {
            true => format!("{n} at shared {shared}"),
            false => format!("{n} at {a:#x}"),
        };
        write!(f, "{}:u{}", self.op.code().name(), 8 * size)?;
        match self.op.code() {
            Code::Load => write!(f, " {a:#x} from row {n}"),
            Code::Constant | Code::Add => write!(f, " {a:#x}"),
            Code::Sequence => write!(f, " {a:#x} by {b:#x}"),
            Code::Unpack => write!(f, " {n} bits at {a:#x}"),
            Code::UnpackPerChunk => write!(f, " {n} lines at {a:#x}, offsets at {b:#x}"),
            Code::Runs => write!(f, " {table}, from row {}", b as i64),
            Code::AddPerChunk | Code::Delta | Code::Gather => write!(f, " {table}"),
            Code::Alp if size == 4 => {
                write!(f, " × {:e} × {:e}", f32::from_bits(a as u32), f32::from_bits(b as u32))
            }
            Code::Alp => write!(f, " × {:e} × {:e}", f64::from_bits(a), f64::from_bits(b)),
            Code::Cast => write!(f, " from i{n}"),
            Code::Join => write!(f, " above {n} bits"),
            Code::Weigh => write!(f, " {a:#x} × held + {b:#x} × rows"),
            Code::ZigZag | Code::Hold => Ok(()),
        }?;
        match self.patches {
            0 => Ok(()),
            patches => write!(f, ", patches at {patches:#x}"),
        }
    }
}
