//! The columns that the benchmark times. The tests run them small.

use fastrand::Rng;
use warpfuse_plan::Result;
use warpfuse_plan::column::Type::{self, *};

use super::Host;
use super::pieces::{encoded, loaded, packed, packed_per_chunk, patched, positions, runs};

/// A tree of random data.
pub struct Workload {
    /// What the benchmark calls it.
    pub name: &'static str,
    ty: Type,
    make: fn(&mut Rng, u64) -> Result<Host>,
}

impl Workload {
    /// The tree, with as many rows as decode to `n_bytes`.
    pub fn tree(&self, n_bytes: u64) -> Host {
        (self.make)(&mut Rng::with_seed(7), n_bytes / self.ty.size() as u64).unwrap()
    }
}

const fn workload(
    name: &'static str,
    ty: Type,
    make: fn(&mut Rng, u64) -> Result<Host>,
) -> Workload {
    Workload { name, ty, make }
}

/// The common plans.
pub const COMMON: &[Workload] = &[
    workload("For(BitPacked 6), u32", U32, |rng, len| packed(rng, U32, len, 6).offset_by(7)),
    workload("For(BitPacked 8), 1% patches", U32, |rng, len| {
        one_percent(packed(rng, U32, len, 8), rng).offset_by(7)
    }),
    workload("Dict(256 x u32, u8 codes)", U32, |rng, len| {
        packed(rng, U8, len, 8).dict(loaded(rng, U32, 256))
    }),
    workload("Alp f32(For(BitPacked 12))", F32, |rng, len| alp(rng, I32, len, 12)),
    workload("Alp f32, 1% patches", F32, |rng, len| Ok(one_percent(alp(rng, I32, len, 12)?, rng))),
    workload("Alp f64(For(BitPacked 20))", F64, |rng, len| alp(rng, I64, len, 20)),
    workload("Alp f64, 1% patches", F64, |rng, len| Ok(one_percent(alp(rng, I64, len, 20)?, rng))),
    workload("RunEnd u32, mean run 20", U32, |rng, len| Ok(run_end(rng, len, 20))),
    workload("RunEnd u32, mean run 1,000", U32, |rng, len| Ok(run_end(rng, len, 1000))),
];

/// Plans that take the kernels' other paths.
pub const OTHERS: &[Workload] = &[
    workload("Delta i64, widths per chunk", I64, |rng, len| {
        packed_per_chunk(rng, U64, len, 24).zigzag()?.delta(loaded(rng, I64, len.div_ceil(1024)))
    }),
    workload("AlpRd f64, patched left parts", F64, |rng, len| {
        let left = packed(rng, U16, len, 3).dict(loaded(rng, U16, 8))?;
        Host::alp_rd(one_percent(left, rng), packed(rng, U64, len, 52), 52)
    }),
    workload("Weighted i64, days and seconds", I64, |rng, len| {
        let seconds = packed(rng, U32, len, 17).cast(I64)?;
        Host::weighted(packed(rng, U16, len, 9), seconds, [86_400_000, 1000])
    }),
    workload("Dict(4,096 x u64, BitPacked)", U64, |rng, len| {
        packed(rng, U16, len, 12).dict(packed(rng, U64, 4096, 40))
    }),
    workload("For(BitPacked 3), u8", U8, |rng, len| packed(rng, U8, len, 3).offset_by(7)),
    workload("For(BitPacked 6), from row 1", U32, |rng, len| {
        packed(rng, U32, len + 1, 6).offset_by(7)?.slice(1..len + 1)
    }),
];

/// Columns of many kinds of data, in the trees that the encoder picks for them.
pub fn table(n_columns: usize, n_rows: u64) -> Vec<Host> {
    let rng = &mut Rng::with_seed(8);
    let column = |idx: usize| {
        let ty = [I64, I32, I16][idx / 10 % 3];
        let range = 1 << rng.u32(3..14);
        let next = |&last: &u64| {
            let (small, is_rare) = (rng.u64(..range), rng.u8(..100) == 0);
            Some(match (idx % 10, is_rare) {
                (1 | 5, true) => rng.u64(..),
                (0 | 1, _) | (3, true) => small,
                (2, _) => last + small % 9,
                (3, _) => last,
                (4, _) => (small % 50).wrapping_mul(0x9e37_79b9_7f4a_7c15),
                (5, _) => 5,
                (6, _) | (7, false) => (small as f64 / 100.0).to_bits(),
                (7 | 8, _) => rng.f64().to_bits(),
                _ => (small as f32 / 10.0).to_bits().into(),
            })
        };
        let values: Vec<_> = std::iter::successors(Some(0), next).take(n_rows as usize).collect();
        encoded([ty, ty, ty, ty, ty, ty, F64, F64, F64, F32][idx % 10], &values)
    };
    (0..n_columns).map(column).collect()
}

fn alp(rng: &mut Rng, ty: Type, len: u64, width: u8) -> Result<Host> {
    packed(rng, ty, len, width).offset_by(-9i64 as u64)?.alp(3, 1)
}

fn one_percent(tree: Host, rng: &mut Rng) -> Host {
    let indices = positions(rng, tree.len(), 100);
    patched(rng, tree, U32, &indices)
}

fn run_end(rng: &mut Rng, len: u64, mean_run: u64) -> Host {
    let mut ends = positions(rng, len, mean_run);
    ends.push(len);
    runs(rng, U32, len, U32, &ends)
}
