//! Reading and writing a block as little-endian words, at any alignment.

use std::fmt;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use warpfuse_plan::{Block, Error};

use crate::{Code, simd::WIDTH};

/// A word as it is stored.
pub(crate) type Word = [u8; 4];

/// The words in a code.
pub(crate) const fn words_in<C: Code>() -> usize {
    C::BITS as usize / 32
}

/// The words in a raw block of `n_values`.
pub(crate) const fn raw_words<B>(n_values: usize) -> usize {
    (n_values * size_of::<B>()).div_ceil(4)
}

/// What is wrong with a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    TooLarge { n_words: usize, raw_words: usize },
    EndsIn(&'static str),
    Leftover { n_words: usize },
    Head(u32),
    Planes { n_planes: usize, n_dense: usize, limit: usize },
    NoSuchBrick(&'static str),
    AllOutsideAny,
    Mode { mode: u32, limit: u32 },
    Unary(&'static str),
    Excess(&'static str),
    Form(u32),
    Gap(u64),
    PartSizes,
    Entropy(&'static str),
}

impl Fault {
    pub fn in_block(self, block_idx: usize) -> Error {
        Error::Corrupt(format!("block {block_idx} {self}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge { n_words, raw_words } => {
                write!(f, "has {n_words} words, but its raw values take only {raw_words}")
            }
            Self::EndsIn(part) => write!(f, "ends in the middle of its {part}"),
            Self::Leftover { n_words } => write!(f, "has {n_words} words after its last part"),
            Self::Head(head) => write!(f, "has flags that are not allowed in its head {head:#x}"),
            Self::Planes { n_planes, n_dense, limit } => {
                write!(f, "has {n_dense} dense planes of {n_planes}, where the limit is {limit}")
            }
            Self::NoSuchBrick(part) => write!(f, "names a brick that it lacks in its {part}"),
            Self::AllOutsideAny => f.write_str("marks a brick as all exceptions, and as none"),
            Self::Mode { mode, limit } => write!(f, "has mode {mode}, where the limit is {limit}"),
            Self::Unary(flaw) => write!(f, "has {flaw} in its unary codes"),
            Self::Excess(what) => write!(f, "has more {what} than the format allows"),
            Self::Gap(gap) => write!(f, "has the gap {gap:#x}, which is past every code"),
            Self::Form(form) => write!(f, "has the form {form:#x}, which its type does not allow"),
            Self::PartSizes => f.write_str("has parts whose sizes do not fit it"),
            Self::Entropy(flaw) => write!(f, "has an entropy code with {flaw}"),
        }
    }
}

/// The part of an untrusted block that is still to be read.
pub(crate) struct Reader<'a> {
    /// The rest of the block, and then whatever follows it.
    words: &'a [Word],
    n_left: usize,
}

impl<'a> Reader<'a> {
    /// Reads the block in the first `n_words` of `words`.
    pub fn new(words: &'a [Word], n_words: usize) -> Self {
        Self { words, n_left: n_words }
    }

    /// The next words, which belong to `part`.
    #[inline(always)]
    pub fn take(&mut self, n_words: usize, part: &'static str) -> Result<&'a [Word], Fault> {
        self.take_open(n_words, part).map(|words| &words[..n_words])
    }

    /// Like [`Reader::take`], but the slice runs on, so that whole vectors can be loaded from it.
    #[inline(always)]
    pub fn take_open(&mut self, n_words: usize, part: &'static str) -> Result<&'a [Word], Fault> {
        self.n_left = self.n_left.checked_sub(n_words).ok_or(Fault::EndsIn(part))?;
        let words = self.words;
        self.words = &words[n_words..];
        Ok(words)
    }

    #[inline(always)]
    pub fn read<C: Code>(&mut self, part: &'static str) -> Result<C, Fault> {
        self.take(words_in::<C>(), part).map(load)
    }

    pub fn finish(self) -> Result<(), Fault> {
        if self.n_left == 0 { Ok(()) } else { Err(Fault::Leftover { n_words: self.n_left }) }
    }
}

/// The room that is left for a block. The encoder works out its size first, so this never runs out.
pub(crate) struct Writer<'a>(pub &'a mut [Word]);

impl<'a> Writer<'a> {
    /// The words past a raw block that there must be room for, since whole vectors are stored.
    pub const SLACK: usize = WIDTH;

    /// The next words, for the caller to fill.
    #[inline(always)]
    pub fn take(&mut self, n_words: usize) -> &'a mut [Word] {
        self.0.split_off_mut(..n_words).expect("there is room for a raw block")
    }

    #[inline(always)]
    pub fn write<C: Code>(&mut self, code: C) {
        store(code, self.take(words_in::<C>()));
    }
}

/// The position in a block of `whole` extents of the first value of each row inside `extents`.
#[inline(always)]
pub(crate) fn row_starts(
    [_, height, width]: [usize; 3],
    [nz, ny, _]: [usize; 3],
) -> impl Iterator<Item = usize> {
    (0..nz).flat_map(move |z| (0..ny).map(move |y| (z * height + y) * width))
}

/// Copies a raw block into `values`, which are in the order of a block of `whole` extents.
pub(crate) fn load_raw<B: Pod>(words: &[Word], whole: [usize; 3], block: &Block, values: &mut [B]) {
    let row_len = block.extents[2];
    let rows = words.as_flattened().chunks_exact(row_len * size_of::<B>());
    for (start, row) in row_starts(whole, block.extents).zip(rows) {
        load_values(row, &mut values[start..][..row_len]);
    }
}

/// The inverse, which writes at the start of `out` and returns the size.
pub(crate) fn store_raw<B: Pod>(
    values: &[B],
    whole: [usize; 3],
    block: &Block,
    out: &mut [Word],
) -> usize {
    let (row_len, n_words) = (block.extents[2], raw_words::<B>(block.n_values()));
    out[n_words - 1] = [0; _];
    let rows = out.as_flattened_mut().chunks_exact_mut(row_len * size_of::<B>());
    for (start, row) in row_starts(whole, block.extents).zip(rows) {
        store_values(&values[start..][..row_len], row);
    }
    n_words
}

/// Copies as many values out of `bytes` as `values` holds.
fn load_values<B: Pod>(bytes: &[u8], values: &mut [B]) {
    copy_little_endian::<B>(&bytes[..size_of_val(values)], cast_slice_mut(values));
}

/// Copies `values` to the start of `bytes`.
fn store_values<B: Pod>(values: &[B], bytes: &mut [u8]) {
    copy_little_endian::<B>(cast_slice(values), &mut bytes[..size_of_val(values)]);
}

fn copy_little_endian<B>(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
    if cfg!(target_endian = "big") {
        to.chunks_exact_mut(size_of::<B>()).for_each(<[u8]>::reverse);
    }
}

/// The code at the start of `words`.
#[inline(always)]
fn load<C: Code>(words: &[Word]) -> C {
    let mut bytes = [0; 8];
    bytes[..size_of::<C>()].copy_from_slice(&words.as_flattened()[..size_of::<C>()]);
    C::truncate(u64::from_le_bytes(bytes))
}

/// Writes `code` at the start of `words`.
#[inline(always)]
fn store<C: Code>(code: C, words: &mut [Word]) {
    let bytes = code.to_u64().to_le_bytes();
    words.as_flattened_mut()[..size_of::<C>()].copy_from_slice(&bytes[..size_of::<C>()]);
}
