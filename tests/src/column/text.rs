//! Offsets and tokens: right ones, and ones whose sizes, codes and tables contradict each other.

use std::ops::Range;

use fastrand::Rng;
use warpfuse_cpu::column::{derive, encode_text};
use warpfuse_plan::column::strings::text_trees;
use warpfuse_plan::column::{CHUNK_ROWS, Column, Encoding, Type};

use super::{Case, Host, pieces, random};

/// The lengths around which a decoder changes its way of copying tokens.
const LONGEST: [u32; 10] = [0, 1, 3, 8, 9, 16, 17, 32, 33, 300];

/// Strings that repeat if `n_values` is small, with lengths of up to `longest`.
pub fn strings(rng: &mut Rng, n_rows: usize, n_values: usize, longest: usize) -> Vec<Vec<u8>> {
    const WORDS: [&[u8]; 7] =
        [b"a", b"ab", b" the ", b"\0", b"\xff", b"\xc3\xa9t\xc3\xa9", b"warehouse "];
    let mut value = || {
        let (len, mut words) = (rng.usize(..=longest), rng.fork());
        Vec::from_iter(
            std::iter::repeat_with(|| WORDS[words.usize(..7)]).flatten().copied().take(len),
        )
    };
    let values = Vec::from_iter((0..n_values).map(|_| value()));
    (0..n_rows).map(|_| values[rng.usize(..n_values)].clone()).collect()
}

/// Such strings, as the encoder stores them.
pub fn column(rows: &[Vec<u8>]) -> Column<Vec<u8>> {
    encode_text(&Vec::from_iter(rows.iter().map(Vec::as_slice)), None).unwrap()
}

/// What the encoder makes of text, with the bytes that each tree must decode to.
pub fn encoded() -> Vec<(Case, Vec<u8>)> {
    let (rng, mut cases) = (&mut Rng::with_seed(7), Vec::new());
    let shapes = [
        (0, 1, 0),
        (1, 1, 5),
        (2048, 3, 1),
        (3000, 7, 8),
        (2500, 40, 25),
        (1100, 9, 90),
        (3000, 9000, 40),
    ];
    for (n_rows, n_values, longest) in shapes {
        let rows = strings(rng, n_rows, n_values, longest);
        let ends = rows
            .iter()
            .scan(0, |end, row| Some(std::mem::replace(end, *end + row.len()) + row.len()));
        let offsets = [0].into_iter().chain(ends).flat_map(|end| (end as u32).to_le_bytes());
        let trees = text_trees(&column(&rows), Type::I32).unwrap();
        cases.extend(trees.into_iter().map(Case::from).zip([offsets.collect(), rows.concat()]));
    }
    cases
}

/// For each seed, some rows of an `offsets` or a `tokens` node.
pub fn cases(seeds: Range<u64>) -> Vec<Case> {
    let case = |seed| {
        let rng = &mut Rng::with_seed(seed);
        let n_pieces = [1, 127, 1023, 1024, 1025, 2048, rng.u64(1..7000)][rng.usize(..7)];
        let ty = [Type::I32, Type::U32, Type::I64][rng.usize(..3)];
        let mut tree =
            if seed % 3 == 0 { offsets(rng, ty, n_pieces) } else { tokens(rng, n_pieces, None) };
        if rng.bool() {
            let start = rng.u64(..=tree.len());
            let longest = [5, 40, u64::MAX][rng.usize(..3)];
            tree = tree
                .clone()
                .slice(start..start + rng.u64(..=longest.min(tree.len() - start)))
                .unwrap();
        }
        let output_offset = tree.ty().size() * [0, 0, rng.usize(..16)][rng.usize(..3)];
        Case { buffer_offset: [0, 0, 1][rng.usize(..3)], output_offset, ..tree.into() }
    };
    seeds.map(case).collect()
}

/// The offsets of `n_pieces`, as `ty`.
pub fn offsets(rng: &mut Rng, ty: Type, n_pieces: u64) -> Host {
    let lengths_type = [Type::U8, Type::I8, Type::U16, Type::U32][rng.usize(..4)];
    let right = derive::offsets(random::tree(rng, lengths_type, n_pieces)).unwrap();
    let Encoding::Offsets { lengths, sizes, total } = right.encoding().clone() else {
        unreachable!()
    };
    let total = if n_pieces == 0 { 0 } else { perhaps_wrong(rng, total).min(ty.mask() / 2) };
    lengths.offsets(ty, perhaps_wrong_sizes(rng, *sizes), total).unwrap()
}

/// The tokens of `n_codes`, which are cut or padded to `len` bytes if that is given.
pub fn tokens(rng: &mut Rng, n_codes: u64, len: Option<u64>) -> Host {
    let (longest, n_tokens) =
        (LONGEST[rng.usize(..LONGEST.len())], [1, 5, 300, 2000][rng.usize(..4)]);
    let lengths = Vec::from_iter((0..n_tokens).map(|_| u64::from(rng.u32(..=longest))));
    let offsets = derive::offsets(pieces::encoded(Type::U16, &lengths)).unwrap();
    let bytes = pieces::loaded(rng, Type::U8, lengths.iter().sum());
    let code_type = [Type::U8, Type::I16, Type::U16, Type::U64][rng.usize(..4)];
    let codes = match rng.u8(..3) {
        0 => random::tree(rng, code_type, n_codes),
        _ => pieces::packed(
            rng,
            code_type,
            n_codes,
            (u64::ilog2(n_tokens) + 1).min(code_type.bits()) as u8,
        ),
    };
    let right = derive::tokens(codes, [offsets, bytes]).unwrap();
    let Encoding::Tokens { codes, sizes, mut offsets, bytes, .. } = right.encoding().clone() else {
        unreachable!()
    };
    if rng.u8(..5) == 0 {
        *offsets =
            pieces::packed(rng, Type::U32, n_tokens + 1, bytes.len().max(1).ilog2() as u8 + 1);
    }
    let len = len.unwrap_or_else(|| perhaps_wrong(rng, right.len()));
    let longest = if rng.u8(..5) == 0 { longest / 2 } else { longest };
    codes.tokens(len, perhaps_wrong_sizes(rng, *sizes), [*offsets, *bytes], longest).unwrap()
}

fn perhaps_wrong(rng: &mut Rng, total: u64) -> u64 {
    if rng.u8(..4) == 0 { rng.u64(..=2 * total) } else { total }
}

fn perhaps_wrong_sizes(rng: &mut Rng, sizes: Host) -> Host {
    match rng.u8(..6) {
        0 => random::tree(rng, Type::U64, sizes.len()),
        1 => pieces::plain(
            Type::U32,
            &Vec::from_iter((0..sizes.len()).map(|_| rng.u64(..12 * CHUNK_ROWS))),
        ),
        2 => sizes.offset_by(rng.i64(-20..20) as u64).unwrap(),
        _ => sizes,
    }
}
