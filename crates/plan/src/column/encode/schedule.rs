//! From columns in device memory and their recipes to the streams that a GPU encodes.

use std::ops::Range;

use bytemuck::Zeroable;

use super::wire::{
    Frame, Input, Lookup, NODE_BYTES, Outcome, Record, Stream, Summary, TILE_CHUNKS,
};
use super::{Delta, Dictionary, Floats, MAX_PATCHES, Recipe, Steps, hashed_capacity, steps_of};
use crate::column::{CHUNK_ROWS, LAYOUTS, Type, alp};

const ALIGNMENT: u64 = 128;

/// A column in device memory, and where its frame goes.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// Its rows, which have the recipe's kind.
    pub input: Input,
    /// How it is encoded.
    pub recipe: &'a Recipe,
    /// The address of the frame, which is aligned to 16 bytes and has [room](Self::max_frame_len)
    /// for it.
    pub output: u64,
    /// Whether the least and the greatest of its numbers are wanted.
    pub has_extremes: bool,
}

/// What a kernel that encodes chunks is made for. All else is its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape {
    /// What it reads.
    pub rows: Rows,
    /// The bytes in each row.
    pub size: u8,
    /// `Some([is_float, is_signed])` if it finds the least and the greatest row.
    pub extremes: Option<[bool; 2]>,
    /// As in [`Steps`].
    pub narrows: bool,
    /// As in [`Steps`], with zeros for the scalars. It is `None` for bits.
    pub floats: Option<Floats>,
    /// `Some(is_signed)` if it divides its integers by a factor.
    pub factor: Option<bool>,
    /// `Some(is_signed)` if it shortens its integers to 32 bits. The flag is that of the shorter
    /// type.
    pub shortens: Option<bool>,
    /// `Some(is_hashed)` if it has a dictionary.
    pub dictionary: Option<bool>,
    /// As in [`Steps`].
    pub has_runs: bool,
    /// Whether it has patches.
    pub has_patches: bool,
    /// The bytes in each code.
    pub code_size: u8,
}

/// What a stream reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rows {
    /// Values one after another.
    Plain,
    /// The low halves of wider integers.
    Strided,
    /// The bytes of a bitmap.
    Bitmap,
}

/// The streams of some columns, in scratch that starts at a given address.
#[derive(Debug)]
pub struct EncodeSchedule {
    /// Each stream, to be copied in this order to `streams_at`.
    pub streams: Vec<Stream>,
    /// What the host knows of each.
    pub planned: Vec<Planned>,
    /// Each column.
    pub frames: Vec<Frame>,
    /// The address of the streams.
    pub streams_at: u64,
    /// The scratch that must be zeroed first. It starts with an [`Outcome`] for each column.
    pub zeroed: Range<u64>,
    /// The rest of the scratch.
    pub rest: Range<u64>,
}

/// A stream as the host sees it.
#[derive(Clone, Copy, Debug)]
pub struct Planned {
    /// Its kernel's shape.
    pub shape: Shape,
    /// 0 for a column's own streams. A further stream has one more than the stream that it comes
    /// from.
    pub level: u8,
    /// The most chunks that it can have.
    pub max_chunks: u64,
}

impl Source<'_> {
    /// The most bytes of a frame of `n_rows` that have the type `ty`, or are booleans.
    pub fn max_frame_len(ty: Option<Type>, n_rows: u64, has_validity: bool) -> u64 {
        let tree = |n_bytes: u64| NODE_BYTES + n_bytes.next_multiple_of(16);
        let values = ty.map_or(n_rows.div_ceil(8), |ty| n_rows * ty.size() as u64);
        NODE_BYTES + tree(values) + if has_validity { tree(n_rows.div_ceil(8)) } else { 0 }
    }
}

impl EncodeSchedule {
    /// Plans the columns. The sizes of the three parts of the scratch do not depend on their
    /// addresses, so a trial schedule with any addresses tells how much to allocate.
    pub fn new(sources: &[Source], [streams_at, zeroed_at, rest_at]: [u64; 3]) -> Self {
        let (streams, planned, frames) = Default::default();
        let mut schedule = Self {
            streams,
            planned,
            frames,
            streams_at,
            zeroed: zeroed_at..zeroed_at,
            rest: rest_at..rest_at,
        };
        let outcomes = take(&mut schedule.zeroed, (sources.len() * size_of::<Outcome>()) as u64);
        for (source, outcome) in sources.iter().zip((outcomes..).step_by(size_of::<Outcome>())) {
            let ([values, validity], input) = (steps_of(source.recipe), source.input);
            let bitmap = Input {
                values: input.validity,
                validity: 0,
                stride: 0,
                first_bit: input.first_valid_bit,
                ..input
            };
            let first_stream = schedule.address_of(schedule.streams.len());
            let streams = [
                schedule.add_own(values, input, source.has_extremes && input.stride != 0),
                if input.validity == 0 { 0 } else { schedule.add_own(validity, bitmap, false) },
            ];
            schedule.frames.push(Frame { output: source.output, outcome, streams, first_stream });
        }
        schedule
    }

    fn add_own(&mut self, steps: &Steps, input: Input, has_extremes: bool) -> u64 {
        let (rows, n_rows) = match usize::from(input.stride) {
            0 => (Rows::Bitmap, u64::from(input.n_rows).div_ceil(8)),
            stride if stride == steps.ty.size() => (Rows::Plain, input.n_rows.into()),
            _ => (Rows::Strided, input.n_rows.into()),
        };
        let lines = self.room(n_rows, steps.code_type());
        let extremes = has_extremes.then_some([steps.ty.is_float(), steps.ty.is_signed()]);
        let stream = Stream { input, lines, ..stream(steps) };
        self.add(steps, stream, Shape { rows, extremes, ..shape(steps) }, 0, n_rows)
    }

    /// Adds a further stream, and returns its address. Its packed lines overwrite its rows in
    /// scratch.
    fn add_further(&mut self, steps: &Steps, n_rows_at: u64, level: u8, max_rows: u64) -> u64 {
        let values = self.room(max_rows, steps.ty);
        let input = Input { values, stride: steps.ty.size() as u16, ..Input::zeroed() };
        self.add(
            steps,
            Stream { input, n_rows_at, lines: values, ..stream(steps) },
            shape(steps),
            level,
            max_rows,
        )
    }

    fn add(
        &mut self,
        steps: &Steps,
        mut stream: Stream,
        shape: Shape,
        level: u8,
        max_rows: u64,
    ) -> u64 {
        let max_chunks = max_rows.div_ceil(CHUNK_ROWS);
        stream.summary = take(&mut self.zeroed, size_of::<Summary>() as u64);
        stream.records = take(&mut self.rest, max_chunks * size_of::<Record>() as u64);
        stream.sums = [1, 2]
            .map(|depth| take(&mut self.zeroed, 8 * max_chunks.div_ceil(TILE_CHUNKS.pow(depth))));
        let summary = stream.summary;
        let side =
            |this: &mut Self, from: &Steps, values: Steps, count_at: usize, max_rows: u64| {
                let streams = [from.of_rising(Type::U32), values].map(|steps| {
                    this.add_further(&steps, summary + count_at as u64, level + 1, max_rows)
                });
                (this.room(max_rows, Type::U16), streams)
            };
        let marks_at = std::mem::offset_of!(Summary, n_marks);
        if steps.has_runs {
            (stream.lists[0], stream.marks) =
                side(self, steps, steps.of_runs(), marks_at, max_rows);
        } else if shape.has_patches {
            let (ty, most) = (steps.packed_type(), max_chunks * u64::from(MAX_PATCHES));
            (stream.lists[0], stream.marks) =
                side(self, steps, steps.of_patches(ty), marks_at, most);
            stream.patches = self.room(most, ty);
        }
        if steps.has_exceptions() {
            let (from, count_at) =
                (steps.for_exceptions(), std::mem::offset_of!(Summary, n_exceptions));
            (stream.lists[1], stream.exceptions) =
                side(self, &from, from.of_patches(steps.ty), count_at, max_rows);
        }
        if let Some(dictionary) = steps.dictionary {
            let (lookup, max_len) = self.lookup(dictionary, max_rows);
            let len_at = summary + std::mem::offset_of!(Summary, dictionary_len) as u64;
            stream.dictionary =
                self.add_further(&steps.of_rising(steps.short_type()), len_at, level + 1, max_len);
            stream.lookup = lookup;
        }
        self.streams.push(stream);
        self.planned.push(Planned { shape, level, max_chunks });
        self.address_of(self.streams.len() - 1)
    }

    /// The address of the stream at this position.
    pub fn address_of(&self, idx: usize) -> u64 {
        self.streams_at + (idx * size_of::<Stream>()) as u64
    }

    /// The table of a dictionary, and the most values that it can have.
    fn lookup(&mut self, dictionary: Dictionary, n_rows: u64) -> (Lookup, u64) {
        let Dictionary::Dense { first, span, known } = dictionary else {
            let capacity = hashed_capacity(n_rows);
            let n_slots = (2 * capacity).next_power_of_two().max(2);
            let (table, found) =
                (take(&mut self.zeroed, 12 * (n_slots + 1)), take(&mut self.rest, 16 * capacity));
            return (
                Lookup { table, found, first: 0, len: n_slots as u32, limit: capacity as u32 },
                capacity,
            );
        };
        let table = take(&mut self.zeroed, u64::from(span) / 4);
        (Lookup { table, found: 0, first, len: span, limit: known }, span.into())
    }

    /// Room for whole chunks of rows.
    fn room(&mut self, n_rows: u64, ty: Type) -> u64 {
        take(&mut self.rest, n_rows.next_multiple_of(CHUNK_ROWS) * ty.size() as u64)
    }
}

/// Allocates `n_bytes` at the end of `region`. Even an empty allocation gets an address of its own.
fn take(region: &mut Range<u64>, n_bytes: u64) -> u64 {
    let start = region.end;
    region.end += n_bytes.max(1).next_multiple_of(ALIGNMENT);
    start
}

fn shape(steps: &Steps) -> Shape {
    let Steps { narrows, has_runs, packing, .. } = *steps;
    Shape {
        rows: Rows::Plain,
        size: steps.ty.size() as u8,
        extremes: None,
        narrows,
        floats: steps.floats.and_then(|floats| match floats {
            Floats::Decimals { .. } => Some(Floats::Decimals { e: 0, f: 0 }),
            Floats::Split { .. } => Some(Floats::Split { right_bits: 0 }),
            Floats::Bits => None,
        }),
        factor: steps.factor.map(|_| steps.integer_type().is_signed()),
        shortens: steps.short.map(Type::is_signed),
        dictionary: steps.dictionary.map(|dictionary| dictionary == Dictionary::Hashed),
        has_runs,
        has_patches: !has_runs && (packing.usual.is_some() || packing.patch_above < 64),
        code_size: steps.code_type().size() as u8,
    }
}

/// A stream that has these steps, and no memory yet.
fn stream(steps: &Steps) -> Stream {
    let id_of = |name| LAYOUTS.iter().find(|node| node.name == name).map_or(0, |node| node.id);
    let (float_node, scalars) = match steps.floats {
        None => (0, [0; 2]),
        Some(Floats::Split { right_bits }) => (id_of("alprd"), [right_bits, 0]),
        Some(Floats::Decimals { e, f }) => (id_of("alp"), [e, f]),
        Some(Floats::Bits) => (id_of("cast"), [0; 2]),
    };
    let types = [
        steps.ty,
        steps.float_type(),
        steps.integer_type(),
        steps.code_type(),
        steps.packed_type(),
        steps.short_type(),
    ];
    let usual = steps.packing.usual;
    Stream {
        powers: match steps.floats {
            Some(Floats::Decimals { e, f }) => alp::encoding_factors(steps.float_type(), e, f),
            Some(Floats::Split { .. } | Floats::Bits) | None => [0; 4],
        },
        divisor: steps.factor.map_or(0, |factor| factor.divisor),
        remainder: steps.factor.map_or(0, |factor| factor.remainder),
        division: steps.factor.map_or([0; 4], |factor| factor.constants(steps.integer_type())),
        usual_first: usual.map_or(0, |window| window.first),
        sign: steps.sign(),
        filler: steps.filler(),
        usual_width: usual.map_or(0, |window| window.width as u8),
        usual: u8::from(usual.is_some()) + u8::from(steps.has_usual_codes()),
        patch_above: steps.packing.patch_above,
        delta: match steps.packing.delta {
            Delta::None => 0,
            Delta::Signed => 1,
            Delta::ZigZag => 2,
        },
        float_node,
        scalars,
        has_runs: steps.has_runs.into(),
        types: std::array::from_fn(|idx| types.get(idx).map_or(0, |ty| ty.id())),
        ..Stream::zeroed()
    }
}
