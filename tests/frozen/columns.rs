//! How the column frames were made.

use fastrand::Rng;
use warpfuse::column::Type::*;
use warpfuse::column::{self, Column};
use warpfuse_plan::Result;
use warpfuse_tests::column::Host;
use warpfuse_tests::column::pieces::{loaded, packed, packed_per_chunk, patched, plain, runs};

use crate::Archive;

const N_ROWS: u64 = 2100;

pub fn archives() -> Vec<Archive> {
    let rng = &mut Rng::with_seed(9);
    let bitmap = |rng: &mut Rng| loaded(rng, U8, N_ROWS.div_ceil(8));
    let nullable = |column: Column<_>, rng: &mut Rng| column.with_validity(bitmap(rng)).unwrap();
    let price = |row: u64| {
        if row.is_multiple_of(99) { 1.0 / row as f64 } else { (row * 79 % 500) as f64 / 1e2 }
    };
    let prices: Vec<_> = (0..N_ROWS).map(price).collect();
    let columns = [
        ("every-encoding", nullable(every_encoding(rng).unwrap().into(), rng)),
        ("booleans", nullable(Column::booleans(N_ROWS, bitmap(rng)).unwrap(), rng)),
        ("decimals", column::encode(&prices, None).unwrap()),
        (
            "widened",
            column::encode(&Vec::from_iter(prices.iter().map(|&it| f64::from(it as f32))), None)
                .unwrap(),
        ),
        (
            "scaled",
            column::encode(
                &Vec::from_iter((0..N_ROWS as i64).map(|row| (row * row % 701 - 300) * 60_000 + 7)),
                None,
            )
            .unwrap(),
        ),
    ];
    columns.map(|(name, column)| (format!("{name}.wfcl"), column.to_frame().unwrap())).into()
}

/// A tree in which every node has a bearing on the rows, and values of every size are packed.
fn every_encoding(rng: &mut Rng) -> Result<Host> {
    let n_chunks = N_ROWS.div_ceil(1024);
    let steps = packed_per_chunk(rng, U32, N_ROWS, 6).zigzag()?;
    let digits = steps.delta(Host::sequence(I32, n_chunks, 500, -70i64 as u64)?)?;
    let floats = patched(rng, digits.alp(2, 1)?, U16, &[0, 1023, 1024, 2099]);
    let low = floats.cast(U32)?.cast(U64)?.offset_per_chunk(packed(rng, U64, n_chunks, 2))?;
    let right = Host::weighted(packed(rng, U8, N_ROWS, 1), low, [1 << 40, 3])?;

    let ends = [1, 700, 1024, 1030, 2000];
    let codes = runs(rng, U8, N_ROWS + 50, U32, &ends).slice(50..N_ROWS + 50)?;
    let values =
        packed(rng, U16, 200, 3).dict(packed(rng, U8, 8, 5).cast(U16)?)?.offset_by(0x4000)?;
    let left = codes.dict(values)?.patched(plain(U64, &[5, 1500]), Host::constant(U16, 2, 77)?)?;
    Host::alp_rd(left, right, 48)
}
