//! Chooses a column's recipe from a sample of its chunks.
//!
//! Nothing here depends on the CPU or on chance, so the same sample gives the same recipe,
//! whichever device it was taken from.

mod dictionary;
mod factor;
mod floats;
mod packing;

use warpfuse_plan::column::Type;
use warpfuse_plan::column::encode::{
    Dictionary, Floats, INDEX_BITS, Packing, Recipe, Steps, recipe_of, sampled_chunks,
};

use super::encode::chunk::{Chunk, Rows};
use super::encode::window::least_and_greatest;
use super::word::CHUNK;
use crate::in_default_float_mode;

/// A dictionary costs time, so its size is multiplied by this before it competes.
const HANDICAP: f64 = 1.02;
/// The same for a hashed dictionary, which takes longer to build on a GPU, and longer to read
/// because its values lie far apart.
const HASHED_HANDICAP: f64 = 1.06;

/// The rows of the [sampled chunks](sampled_chunks) of a column, one after another.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The type of its numbers, or `None` for booleans.
    pub ty: Option<Type>,
    /// The rows of the whole column.
    pub n_rows: u64,
    /// Little-endian numbers, or a bitmap that has ones after the last row and zeros for nulls.
    pub values: Vec<u8>,
    /// A bitmap that has ones after the last row.
    pub validity: Vec<u8>,
}

impl Sample {
    /// The sample of a whole column. Its bitmaps must follow the rules of this type's fields.
    pub(super) fn of(
        ty: Option<Type>,
        n_rows: usize,
        values: &[u8],
        validity: Option<&[u8]>,
    ) -> Self {
        let chunks = sampled_chunks(n_rows as u64);
        let taken = |all: &[u8], len: usize| -> Vec<u8> {
            let parts = chunks.iter().filter_map(|&idx| all.chunks(len).nth(idx as usize));
            parts.collect::<Vec<_>>().concat()
        };
        let n_bytes = n_rows.min(chunks.len() * CHUNK).div_ceil(8);
        Self {
            ty,
            n_rows: n_rows as u64,
            values: taken(values, ty.map_or(CHUNK / 8, |ty| CHUNK * ty.size())),
            validity: validity
                .map_or_else(|| vec![u8::MAX; n_bytes], |bitmap| taken(bitmap, CHUNK / 8)),
        }
    }

    /// The recipe that suits it best.
    pub fn recipe(&self) -> Recipe {
        in_default_float_mode(|| self.choose())
    }

    fn choose(&self) -> Recipe {
        let of_bitmap = |values| {
            let chunks =
                Chunks::of(Rows { ty: Type::U8, values, validity: None }, self.n_rows.div_ceil(8));
            packing::best(&chunks.filled(), Steps::packed(Type::U8, Packing::PLAIN)).steps
        };
        let values = match self.ty {
            Some(ty) => numbers(
                Rows { ty, values: &self.values, validity: Some(&self.validity) },
                self.n_rows,
            ),
            None => of_bitmap(&self.values),
        };
        recipe_of(self.ty.is_none(), [values, of_bitmap(&self.validity)])
    }
}

/// The steps for some numbers, given all of them.
pub(super) fn steps_for(rows: Rows) -> Steps {
    let sample = Sample::of(Some(rows.ty), rows.len(), rows.values, None);
    numbers(Rows { values: &sample.values, ..rows }, sample.n_rows)
}

fn numbers(sample: Rows, n_rows: u64) -> Steps {
    let (chunks, steps) = (Chunks::of(sample, n_rows), Steps::packed(sample.ty, Packing::PLAIN));
    if sample.ty.is_float() {
        floats::best(chunks, steps).steps
    } else {
        integers(chunks, steps).steps
    }
}

/// Some steps, and about how many bits they take for each row.
#[derive(Clone, Copy)]
struct Choice {
    steps: Steps,
    bits_per_row: f64,
}

impl Choice {
    fn or(self, other: Self) -> Self {
        if other.bits_per_row < self.bits_per_row { other } else { self }
    }
}

/// Chooses the remaining steps, for chunks that `steps` have already turned into integers.
fn integers(mut chunks: Chunks, mut steps: Steps) -> Choice {
    steps.factor = factor::find(&chunks, steps.integer_type());
    if let Some(factor) = steps.factor {
        chunks.all.iter_mut().for_each(|chunk| chunk.divide(steps.integer_type(), factor));
    }
    let exception_bits = chunks.share_of_exceptions() * f64::from(steps.ty.bits() + INDEX_BITS);
    let mut chunks = chunks.filled();
    if steps.floats != Some(Floats::Bits)
        && let Some(short) = chunks.short_type(steps.integer_type())
    {
        steps.short = Some(short);
        chunks.all.iter_mut().for_each(|chunk| chunk.shorten(short));
    }
    let mut best = packing::best(&chunks, steps);
    if best.bits_per_row > 0.5
        && let Some(trial) = dictionary::promising(chunks, steps.short_type(), best.bits_per_row)
    {
        let coded =
            packing::best(&trial.codes, Steps { dictionary: Some(trial.dictionary), ..steps });
        let handicap =
            if trial.dictionary == Dictionary::Hashed { HASHED_HANDICAP } else { HANDICAP };
        // The handicap also applies to the low bits of split floats, which the dictionary cannot
        // shrink. So it must save a share of the whole row.
        let bits_per_row = handicap * (coded.bits_per_row + trial.extra_bits_per_row)
            + (handicap - 1.0) * right_bits(&steps);
        best = best.or(Choice { bits_per_row, ..coded });
    }
    Choice { bits_per_row: best.bits_per_row + exception_bits, ..best }
}

/// The low bits of each float that are packed as they are.
fn right_bits(steps: &Steps) -> f64 {
    if let Some(Floats::Split { right_bits }) = steps.floats { right_bits.into() } else { 0.0 }
}

/// The chunks of a sample, on their way through some steps.
#[derive(Clone)]
struct Chunks {
    all: Vec<Chunk>,
    /// The rows of the sample, and of the whole stream.
    n_sampled: usize,
    n_rows: u64,
}

impl Chunks {
    fn of(sample: Rows, n_rows: u64) -> Self {
        let mut all = vec![*Chunk::new(); sample.n_chunks()];
        all.iter_mut().enumerate().for_each(|(idx, chunk)| chunk.load(sample, idx));
        Self { all, n_sampled: sample.len(), n_rows }
    }

    /// Fills the holes, and leaves out the chunks that have nothing else.
    fn filled(mut self) -> Self {
        self.all.retain(Chunk::has_values);
        self.all.iter_mut().for_each(|chunk| chunk.fill(0));
        self
    }

    /// The rows of the sample, or 1 if it has none.
    fn len(&self) -> f64 {
        self.n_sampled.max(1) as f64
    }

    fn is_whole(&self) -> bool {
        self.len() >= self.n_rows as f64
    }

    /// The least and the greatest value of filled chunks, with `sign` flipped. If there are no
    /// chunks, the first is greater than the second.
    fn least_and_greatest(&self, sign: u64) -> (u64, u64) {
        let each = self.all.iter().map(|chunk| least_and_greatest(&chunk.values, sign));
        each.fold((u64::MAX, 0), |all, own| (all.0.min(own.0), all.1.max(own.1)))
    }

    /// The 32-bit type that the 64-bit integers of filled chunks fit, with one bit to spare for the
    /// rows that were not sampled. It is `None` if there is none, or if the extra node would not
    /// pay: when the sample is the whole stream, or is constant or a sequence.
    fn short_type(&self, ty: Type) -> Option<Type> {
        if ty.bits() < 64 || self.is_whole() {
            return None;
        }
        let zero = ty.sign_bit();
        let (least, greatest) = self.least_and_greatest(zero);
        // A decoder widens unsigned integers for free.
        let short = if least < zero { Type::I32 } else { Type::U32 };
        let reach = least.abs_diff(zero).max(greatest.abs_diff(zero));
        let fits = reach < 1 << (31 - u32::from(short.is_signed()));
        (fits && least < greatest && !self.all[0].is_sequence(ty)).then_some(short)
    }

    fn share_of_exceptions(&self) -> f64 {
        let words = self.all.iter().flat_map(|chunk| chunk.exceptions);
        f64::from(words.map(u64::count_ones).sum::<u32>()) / self.len()
    }

    /// About `n` of the values that are not holes, from all over the sample.
    fn some_values(&self, n: usize) -> Vec<u64> {
        self.values_from(0, n)
    }

    /// The same from the row `first` on.
    fn values_from(&self, first: usize, n: usize) -> Vec<u64> {
        // An odd step avoids sampling only one phase of periodic data, such as x and y in turn.
        let rows = (first..self.len() as usize).step_by((self.len() as usize / n) | 1);
        let value = |row: usize| {
            let (chunk, row) = (self.all.get(row / CHUNK)?, row % CHUNK);
            ((chunk.absent[row / 64] | chunk.exceptions[row / 64]) >> (row % 64) & 1 == 0)
                .then(|| chunk.values[row])
        };
        rows.filter_map(value).collect()
    }
}
