//! The inputs of a query, a chunk at a time.

use warpfuse_plan::Result;
use warpfuse_plan::column::strings::{retyped, text_trees};
use warpfuse_plan::column::{Column, Content, Tree, Type};
use warpfuse_plan::query::Feed;

use crate::column::chunks::{Reader, look_up_in, open_resized};
use crate::column::decode::{collect, collect_positions};
use crate::column::word::{CHUNK, Chunk};

/// An input, and its current chunk.
pub(super) struct Input<'a> {
    pub ty: Type,
    reader: Reader<'a, u64>,
    validity: Option<Vec<u8>>,
    /// The values' bits, [widened](Type::widen).
    pub rows: Box<Chunk<u64>>,
    pub is_valid: [bool; CHUNK],
}

impl<'a> Input<'a> {
    pub fn open(
        ty: Type,
        feed: Feed<'a, &'a [u8]>,
        validity: Option<&Tree<&[u8]>>,
    ) -> Result<Self> {
        let reader: Reader<u64> = match feed {
            Feed::Numbers(tree) => open_resized(tree)?,
            Feed::Zeros | Feed::Nothing => Box::new(|_, _| {}),
            Feed::Booleans(bitmap) => {
                let bitmap = collect(bitmap)?;
                Box::new(move |chunk_idx, rows| expand(&bitmap, chunk_idx, rows))
            }
            Feed::InSet(text, set) => match text.content() {
                Content::Keyed { keys, offsets, bytes } => {
                    let values = Strings::decode(&[retyped(offsets, Type::U64)?, bytes.clone()])?;
                    look_up_in(keys, values.iter().map(|it| set.holds(it).into()).collect())?
                }
                Content::Numbers(_)
                | Content::Booleans(_)
                | Content::Wide { .. }
                | Content::Text { .. }
                | Content::List { .. }
                | Content::Struct(_) => {
                    verdicts(Strings::of(text)?.iter().map(|it| set.holds(it)).collect())
                }
            },
            Feed::Against(left, how, right) => {
                let (left, right) = (Strings::of(left)?, Strings::of(right)?);
                verdicts(left.iter().zip(right.iter()).map(|(a, b)| how.holds(a.cmp(b))).collect())
            }
        };
        let validity = validity.map(collect).transpose()?;
        Ok(Self { ty, reader, validity, rows: Box::new(Chunk::new()), is_valid: [true; CHUNK] })
    }

    pub fn read(&mut self, chunk_idx: u64) {
        (self.reader)(chunk_idx, &mut self.rows);
        if let Some(bitmap) = &self.validity {
            expand(bitmap, chunk_idx, &mut self.is_valid);
        }
    }

    pub fn integer(&self, row: usize) -> i128 {
        let bits = self.rows[row];
        if self.ty.is_signed() { bits.cast_signed().into() } else { bits.into() }
    }
}

fn expand<T: From<bool>>(bitmap: &[u8], chunk_idx: u64, rows: &mut [T; CHUNK]) {
    let bytes = &bitmap[chunk_idx as usize * (CHUNK / 8)..];
    for (rows, byte) in rows.as_chunks_mut::<8>().0.iter_mut().zip(bytes) {
        *rows = std::array::from_fn(|bit| (byte >> bit & 1 == 1).into());
    }
}

fn verdicts<'a>(all: Vec<bool>) -> Reader<'a, u64> {
    Box::new(move |chunk_idx, rows| {
        let pairs = rows.iter_mut().zip(&all[chunk_idx as usize * CHUNK..]);
        pairs.for_each(|(row, &verdict)| *row = verdict.into());
    })
}

struct Strings {
    offsets: Vec<u64>,
    bytes: Vec<u8>,
}

impl Strings {
    fn of(text: &Column<&[u8]>) -> Result<Self> {
        Self::decode(&text_trees(text, Type::U64)?)
    }

    fn decode([offsets, bytes]: &[Tree<&[u8]>; 2]) -> Result<Self> {
        Ok(Self { offsets: collect_positions(offsets)?, bytes: collect(bytes)? })
    }

    fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.offsets.array_windows().map(|&[start, end]| &self.bytes[start as usize..end as usize])
    }
}
