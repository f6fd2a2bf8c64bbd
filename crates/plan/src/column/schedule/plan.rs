//! A plan, its packed form, and the shape that a specialised kernel is made for.

use bytemuck::bytes_of;

use super::builder::{Built, narrow};
use crate::column::wire::{Header, SHARED_BYTES, SLOT_BYTES, Sink, Spread, Stage, Step};
use crate::column::{Argument, Code};

/// What one launch does for one column: stages that decode tables, then the one that yields rows.
#[derive(Clone, Debug)]
pub struct Plan {
    header: Header,
    stages: Vec<(Stage, Vec<Step>)>,
    spread: Option<Spread>,
}

/// A plan without its addresses, lengths, widths and references.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape {
    /// Its stages, in order.
    pub stages: Vec<StageShape>,
    /// What takes the rows of the last.
    pub sink: Sink,
}

/// The shape of a stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StageShape {
    /// The bytes in each value that it yields.
    pub size: u8,
    /// The source, then the ops.
    pub steps: Vec<StepShape>,
}

/// The shape of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepShape {
    /// What it does.
    pub code: Code,
    /// The op's size.
    pub size: u8,
    /// The bits that a cast extends from, or 0.
    pub cast_bits: u32,
    /// An upper bound on the bits of the values that it unpacks, or of the products that it makes.
    /// It is 0 if the kernel must not rely on one.
    pub max_width: u8,
    /// Whether it reads a table in shared memory.
    pub reads_shared: bool,
    /// Whether it has patches.
    pub is_patched: bool,
}

impl Plan {
    /// Checks that the stages, whose tables take `table_bytes`, fit the header and shared memory.
    pub(super) fn new(
        output: u64,
        stages: Vec<(Stage, Vec<Step>)>,
        table_bytes: u64,
        spread: Option<Spread>,
    ) -> Built<Self> {
        let sink = spread.map_or(Sink::Store, |spread| spread.sink());
        let n_slots = stages.iter().map(|(stage, _)| stage.n_slots).max().unwrap_or(0);
        let header = Header {
            output,
            chunks_per_warp: 1,
            slots_at: narrow("the size of the tables", table_bytes)?,
            n_stages: narrow("the number of stages", stages.len() as u64)?,
            n_slots: n_slots + sink.n_slots(),
        };
        let plan = Self { header, stages, spread };
        match plan.shared_bytes(sink.max_warps()) {
            n_bytes if u64::from(n_bytes) <= SHARED_BYTES => Ok(plan),
            n_bytes => Err(format!("{n_bytes} bytes of shared memory are over {SHARED_BYTES}")),
        }
    }

    /// The address of the first row of its result.
    pub fn output(&self) -> u64 {
        self.header.output
    }

    /// Each stage with all its steps, the source first.
    pub fn stages(&self) -> impl Iterator<Item = (&Stage, impl Iterator<Item = &Step>)> {
        self.stages.iter().map(|(stage, ops)| (stage, [&stage.source].into_iter().chain(ops)))
    }

    /// What takes the rows of its last stage.
    pub fn sink(&self) -> Sink {
        self.spread.map_or(Sink::Store, |spread| spread.sink())
    }

    /// The chunks of its last stage.
    pub fn n_chunks(&self) -> u32 {
        self.stages.last().map_or(0, |(stage, _)| stage.n_chunks)
    }

    /// The chunks of its tables, which every CTA decodes.
    pub fn n_table_chunks(&self) -> u32 {
        self.stages.iter().rev().skip(1).map(|(stage, _)| stage.n_chunks).sum()
    }

    /// The shared memory of a CTA of `n_warps`.
    pub fn shared_bytes(&self, n_warps: u32) -> u32 {
        let Header { slots_at, n_slots, .. } = self.header;
        u32::from(slots_at) + n_warps * u32::from(n_slots) * SLOT_BYTES as u32
    }

    /// Appends its packed form, whose length is a multiple of 16.
    pub fn pack(&self, chunks_per_warp: u32, bytes: &mut Vec<u8>) {
        bytes.extend(bytes_of(&Header { chunks_per_warp, ..self.header }));
        self.pack_stages(bytes);
        bytes.extend(self.spread.iter().flat_map(bytes_of));
    }

    pub(super) fn header(&self) -> &Header {
        &self.header
    }

    pub(super) fn pack_stages(&self, bytes: &mut Vec<u8>) {
        for (stage, ops) in &self.stages {
            bytes.extend(bytes_of(stage));
            bytes.extend(bytemuck::cast_slice::<_, u8>(ops));
        }
    }

    /// What a specialised kernel needs to know of it.
    pub fn shape(&self) -> Shape {
        let step = |Step { op, patches }: &Step| StepShape {
            code: op.code(),
            size: op.size,
            cast_bits: if op.code().takes(Argument::Bits) { op.n } else { 0 },
            max_width: 0,
            reads_shared: op.reads_shared(),
            is_patched: *patches != 0,
        };
        let stages = self.stages().map(|(stage, steps)| StageShape {
            size: stage.size,
            steps: steps.map(step).collect(),
        });
        Shape { stages: stages.collect(), sink: self.sink() }
    }

    /// Its shape, in which the last stage also says whether each width is within 8, 16 or 32 bits.
    /// Knowing that saves instructions, which are what limits a kernel that stores no rows.
    pub fn narrow_shape(&self) -> Shape {
        let mut shape = self.shape();
        if let Some((last, (_, steps))) = shape.stages.last_mut().zip(self.stages().last()) {
            for (step, Step { op, .. }) in last.steps.iter_mut().zip(steps) {
                let bound = op.n.clamp(8, 64).next_power_of_two() as u8;
                if step.code == Code::Unpack && op.n > 0 && bound <= 32 {
                    step.max_width = bound;
                }
            }
            if let ([unpack, scale, ..], Some(Step { op, .. })) =
                (&mut last.steps[..], self.stages().last().and_then(|(_, mut steps)| steps.nth(1)))
                && (scale.code, scale.size) == (Code::Scale, 8)
                && unpack.max_width > 0
                && !unpack.is_patched
                && op.a <= 1 << (32 - unpack.max_width)
            {
                scale.max_width = 32;
            }
        }
        shape
    }
}

impl Shape {
    /// A number that tells shapes apart in kernel names, and is the same in every process.
    pub fn id(&self) -> u32 {
        let mut bytes = Vec::new();
        for StageShape { size, steps } in &self.stages {
            bytes.extend([*size, steps.len() as u8]);
            for &StepShape { code, size, cast_bits, max_width, reads_shared, is_patched } in steps {
                // No step both casts and unpacks, so one byte serves for either width.
                bytes.extend([code as u8, size, cast_bits as u8 | max_width]);
                bytes.extend([reads_shared, is_patched].map(u8::from));
            }
        }
        bytes.extend((self.sink != Sink::Store).then_some(self.sink as u8));
        crc32c::crc32c(&bytes)
    }
}
