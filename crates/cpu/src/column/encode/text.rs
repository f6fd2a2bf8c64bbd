//! Text: as keys into a dictionary where values repeat, and otherwise as the codes of short tokens.

use foldhash::{HashMap, HashSet};
use onpair::{Config, Dictionary, DictionaryView, MaxDictBits, Parser, Threshold};
use warpfuse_plan::{
    Error, Result,
    column::encode::{Packing, Steps, Window},
    column::{Column, Tree, Type},
};

use super::{Encoded, chunk::Rows, stream};
use crate::column::choose::steps_for;
use crate::column::word::CHUNK;

/// Fewer bytes than this cannot pay for a table of tokens.
const MIN_TOKENISED_BYTES: usize = 4096;
/// The most bytes that tokens are learnt from.
const TRAINING_BYTES: usize = 1 << 18;
/// Tokens cost a decoder time, so they must leave at most this part of the bytes.
const WORTH_TOKENS: f64 = 0.9;

/// A column with no nulls. Each row has under 2³² bytes.
pub(super) fn encode(rows: &[&[u8]]) -> Result<Column<Vec<u8>>> {
    let Some((keys, values)) = seem_to_repeat(rows).then(|| dictionary(rows)).flatten() else {
        return Column::text(offsets(&lengths(rows)?)?, bytes(rows)?);
    };
    let lengths = lengths(&values)?;
    let table = [offsets(&lengths)?, bytes(&values)?];
    let key_tree = integers(&keys, values.len() as u64 - 1, steps_for)?;
    Column::keyed(tokens(key_tree, &keys, &lengths, table)?)
}

/// The offsets of pieces that have these lengths.
pub(super) fn offsets(lengths: &[u32]) -> Result<Encoded> {
    let (sizes, total) = sizes(lengths, |length| length)?;
    let longest = lengths.iter().copied().max().unwrap_or(0);
    integers(lengths, longest.into(), steps_for)?.offsets(Type::I64, sizes, total)
}

/// The sum of the lengths of each chunk of pieces, and of them all.
fn sizes<T: Copy>(pieces: &[T], length: impl Fn(T) -> u32) -> Result<(Encoded, u64)> {
    let size = |chunk: &[T]| chunk.iter().map(|&piece| u64::from(length(piece))).sum();
    let sizes: Vec<u64> = pieces.chunks(CHUNK).map(size).collect();
    let greatest = sizes.iter().copied().max().unwrap_or(0);
    Ok((integers(&sizes, greatest, steps_for)?, sizes.iter().sum()))
}

/// Encodes integers of up to `greatest` in the narrowest type, by the steps that `choose` gives.
fn integers<T: Copy + Into<u64>>(
    values: &[T],
    greatest: u64,
    choose: impl Fn(Rows) -> Steps,
) -> Result<Encoded> {
    let ty = [Type::U8, Type::U16, Type::U32]
        .into_iter()
        .find(|ty| greatest <= ty.mask())
        .unwrap_or(Type::U64);
    let bytes = stream::little_endian(ty, values);
    let rows = Rows { ty, values: &bytes, validity: None };
    stream::encode(&choose(rows), rows)
}

fn lengths(rows: &[&[u8]]) -> Result<Vec<u32>> {
    match rows.iter().map(|row| row.len()).max().unwrap_or(0) {
        ..=0xffff_ffff => Ok(rows.iter().map(|row| row.len() as u32).collect()),
        len => Err(Error::InvalidArgument(format!("a string of {len} bytes is too long"))),
    }
}

/// A `tokens` node over the tree of `codes`, and a table whose tokens have these lengths.
fn tokens<T: Copy + Into<u64>>(
    tree: Encoded,
    codes: &[T],
    lengths: &[u32],
    table: [Encoded; 2],
) -> Result<Encoded> {
    let (sizes, total) = sizes(codes, |code| lengths[code.into() as usize])?;
    tree.tokens(total, sizes, table, lengths.iter().copied().max().unwrap_or(0))
}

/// Whether over 1/64 of a sample of the rows are repeats. The sample is made of short runs, so that
/// it finds repeats among neighbours. The runs start at irregular places, so that they do not
/// follow a period of the data.
fn seem_to_repeat(rows: &[&[u8]]) -> bool {
    const N_RUNS: usize = 64;
    let stride = rows.len() / N_RUNS;
    let sample: Vec<&[u8]> = match stride.checked_sub(N_RUNS) {
        Some(slack @ 1..) => {
            let start = |run: usize| run * stride + (run * run).wrapping_mul(0x9e37_79b9) % slack;
            (0..N_RUNS).flat_map(|run| &rows[start(run)..][..N_RUNS]).copied().collect()
        }
        _ => rows.to_vec(),
    };
    let n_repeats = sample.len() - HashSet::from_iter(&sample).len();
    n_repeats * 64 > sample.len()
}

/// The key of each row, and the distinct values in order of first use. `None` if there are over
/// half as many values as rows.
fn dictionary<'a>(rows: &[&'a [u8]]) -> Option<(Vec<u32>, Vec<&'a [u8]>)> {
    let (mut keys, mut values) = (Vec::with_capacity(rows.len()), Vec::new());
    // A short string is looked up as one number, which is quicker to hash and to compare.
    let (mut short, mut long) = (HashMap::<u64, u32>::default(), HashMap::default());
    let most = (rows.len() / 2).min(u32::MAX as usize - 1);
    for &row in rows {
        let add = || {
            values.push(row);
            values.len() as u32 - 1
        };
        let key = match row.len() {
            ..8 => {
                let number = row.iter().fold(1, |number, &byte| number << 8 | u64::from(byte));
                short.entry(number).or_insert_with(add)
            }
            _ => long.entry(row).or_insert_with(add),
        };
        keys.push(*key);
        if values.len() > most {
            return None;
        }
    }
    Some((keys, values))
}

/// The bytes of all the rows, as tokens if that pays.
fn bytes(rows: &[&[u8]]) -> Result<Encoded> {
    let n_bytes: usize = rows.iter().map(|row| row.len()).sum();
    if n_bytes >= MIN_TOKENISED_BYTES {
        let tree = tokenised(rows, n_bytes)?;
        if (tree.buffer_bytes() as f64) < WORTH_TOKENS * n_bytes as f64 {
            return Ok(tree);
        }
    }
    Tree::load(Type::U8, n_bytes as u64, rows.concat())
}

fn tokenised(rows: &[&[u8]], n_bytes: usize) -> Result<Encoded> {
    let invalid = |error: onpair::Error| Error::InvalidArgument(error.to_string());
    // A table should be a small part of the result, and with 4,096 tokens it still fits a GPU's
    // cache.
    let code_bits = (n_bytes.ilog2() - 5).clamp(9, 12) as u8;
    let share = (TRAINING_BYTES as f64 / n_bytes as f64).min(1.0);
    let config = Config {
        max_dict_bits: MaxDictBits::new(code_bits).map_err(invalid)?,
        threshold: Threshold::new(share).map_err(invalid)?,
        ..Config::default()
    };
    let parser = Parser::train_rows(rows, config);
    let (mut codes, mut row_ends) = (Vec::new(), Vec::<u64>::new());
    parser.parse_rows_into(rows, &mut codes, &mut row_ends);

    let dictionary = parser.dict.as_view();
    let table: Vec<_> =
        (0..dictionary.num_tokens()).map(|it| dictionary.token(it as u16)).collect();
    let (lengths, table) = (lengths(&table)?, table.concat());
    let table = [offsets(&lengths)?, Tree::load(Type::U8, table.len() as u64, table)?];
    // Codes have no order that would help, so all are packed alike, unless most repeat the one
    // before.
    let n_repeats = codes.windows(2).filter(|pair| pair[0] == pair[1]).count();
    let last = lengths.len() as u64 - 1;
    let packing = Packing { usual: Some(Window::spanning(0, last)), ..Packing::PLAIN };
    let steps = |rows: Rows| {
        if 2 * n_repeats > codes.len() { steps_for(rows) } else { Steps::packed(rows.ty, packing) }
    };
    tokens(integers(&codes, last, steps)?, &codes, &lengths, table)
}
