//! Trees that sit on an edge.

use fastrand::Rng;
use warpfuse_plan::column::Type::{self, *};

use super::pieces::{loaded, packed, packed_at, packed_per_chunk, patched, plain, positions, runs};
use super::{Case, Host};

const UNSIGNED: [Type; 4] = [U8, U16, U32, U64];

fn cases(trees: impl IntoIterator<Item = Host>) -> Vec<Case> {
    trees.into_iter().map(Case::from).collect()
}

/// Every width of every size.
pub fn widths() -> Vec<Case> {
    let rng = &mut Rng::with_seed(1);
    let widths = UNSIGNED.into_iter().flat_map(|ty| (0..=ty.bits() as u8).map(move |w| (ty, w)));
    cases(widths.map(|(ty, width)| packed(rng, ty, 1500, width)))
}

/// Every cast between integers, under patches, which then need a step of their own size.
pub fn casts() -> Vec<Case> {
    let rng = &mut Rng::with_seed(2);
    let from = UNSIGNED.into_iter().flat_map(|ty| [ty, ty.signed()]);
    cases(from.flat_map(|from| UNSIGNED.map(|to| (from, to))).map(|(from, to)| {
        let cast = loaded(rng, from, 200).cast(to).unwrap();
        patched(rng, cast, U8, &[7])
    }))
}

/// Slices that start and end around the edges of lanes, strips and chunks, with patches on both
/// sides of those edges.
pub fn slices() -> Vec<Case> {
    let rng = &mut Rng::with_seed(3);
    let digits = packed(rng, I32, 3100, 12);
    let floats = patched(rng, digits, U16, &[0, 999, 1023, 1024, 3099]).offset_by(9).unwrap();
    let floats = patched(rng, floats.alp(2, 1).unwrap(), U64, &[1, 1000, 1024, 1029, 1030, 2048]);
    let sums = loaded(rng, U64, 3100).delta(loaded(rng, U64, 4)).unwrap();
    let ends = positions(rng, 3100, 3);
    let trees = [floats, sums, runs(rng, U16, 3100, U32, &ends)];

    let ranges = [0..0, 0..1, 1..3100, 4..1028, 127..129, 1000..1030, 1023..1025, 1024..2048];
    let ranges = ranges.into_iter().chain([2047..3073, 3099..3100, 3100..3100]);
    cases(ranges.flat_map(|rows| trees.clone().map(|tree| tree.slice(rows.clone()).unwrap())))
}

/// For each bound that a kernel checks, contents just inside it, just outside and far outside.
pub fn bounds() -> Vec<Case> {
    let rng = &mut Rng::with_seed(4);
    let mut trees = Vec::new();
    // Codes, for a table in shared memory and for one in global memory.
    for n in [1, 4, 8193] {
        let codes = [0, n - 1, n, n + 1, 1 << 31, u32::MAX.into(), 1 << 32, u64::MAX];
        for ty in [I32, U64] {
            trees.push(plain(ty, &codes).dict(loaded(rng, U32, n)).unwrap());
        }
    }
    // Run ends and patch indices, at the end of a node whose last chunk is full or not.
    for len in [2000, 2048] {
        for last in [len - 1, len, len + 1, 2049, u32::MAX.into(), 1 << 32, u64::MAX] {
            trees.push(runs(rng, U32, len, U64, &[0, 1024, last]));
            let child = packed(rng, U32, len, 5);
            trees.push(patched(rng, child, U64, &[0, 1024, last]));
        }
    }
    // A run and a patch for every row.
    let all: Vec<_> = (0..=2500).collect();
    let every_row = runs(rng, U32, 2500, U16, &all);
    trees.push(patched(rng, every_row.clone(), U16, &all));
    trees.push(every_row);
    // Chunk offsets: a full width and one over, the last line and one past, and a step back.
    let far = u32::MAX.into();
    for offsets in [[0, 16, 20], [0, 17, 20], [0, 16, 21], [5, 4, 20], [20, 20, 21], [far, 0, far]]
    {
        trees.push(packed_at(rng, U16, 2048, &offsets, 20));
    }
    trees.push(packed_at(rng, U16, 10, &[0, 1], 0));
    cases(trees)
}

/// Run ends and patch indices out of order.
pub fn disorder() -> Vec<Case> {
    let rng = &mut Rng::with_seed(5);
    let mut lists = vec![vec![700; 3000], (0..3000).rev().collect(), vec![u64::MAX, 0, u64::MAX]];
    lists.extend([100, 5000, u64::MAX].map(|limit| (0..2500).map(|_| rng.u64(..limit)).collect()));
    let trees = lists.iter().flat_map(|list| {
        let child = packed(rng, U32, 9000, 5);
        [runs(rng, U32, 9000, U64, list), patched(rng, child, U64, list)]
    });
    trees.map(|tree| Case { has_one_result: false, ..tree.into() }).collect()
}

/// For each limit, the largest tree within it and the smallest over it, with words from the
/// fallbacks that each reports.
fn limits() -> (Vec<Case>, Vec<&'static [&'static str]>) {
    const GLOBAL: &str = "is read from global memory";
    const FIRST: &str = "runs first: it is a table";
    let rng = &mut Rng::with_seed(6);
    let mut all: Vec<(Case, &[&str])> = Vec::new();
    let mut add = |tree: Host, words| all.push((tree.into(), words));

    let codes = packed(rng, U16, 3000, 14);
    let dict = |values| codes.clone().dict(values).unwrap();
    add(dict(loaded(rng, U32, 8192)), &[]);
    add(dict(loaded(rng, U32, 8193)), &[GLOBAL]);
    add(dict(packed(rng, U32, 8192, 20)), &[]);
    add(dict(packed(rng, U32, 8193, 20)), &[GLOBAL, FIRST]);

    for (n_runs, words) in [(4096, &[][..]), (4097, &[GLOBAL, FIRST])] {
        let ends = Host::sequence(U32, n_runs, 2, 2).unwrap();
        add(Host::run_end(9000, ends, packed(rng, U32, n_runs, 9)).unwrap(), words);
    }
    for (n_tables, words) in [(15, &[][..]), (16, &[GLOBAL])] {
        let look_up = |codes: Host, _| codes.dict(loaded(rng, U8, 256)).unwrap();
        add((0..n_tables).fold(codes.clone().cast(U8).unwrap(), look_up), words);
    }
    for (n_slots, words) in [(8, &[][..]), (9, &["the stage is full"])] {
        let layers =
            (0..n_slots).fold(codes.clone(), |tree, at| patched(rng, tree, U32, &[at, 99]));
        // The table and the slots together fill the 48 KiB.
        add(layers.dict(loaded(rng, U32, 8192)).unwrap(), words);
    }
    for (start, words) in [(1024, &[][..]), (1023, &["do not line up"])] {
        let deltas = packed_per_chunk(rng, U32, 5000, 9).slice(start..start + 3000).unwrap();
        add(deltas.delta(loaded(rng, U32, 3)).unwrap(), words);
    }
    let halves = |left, right| Host::alp_rd(left, right, 7).unwrap().cast(U16).unwrap();
    let inner = halves(codes.clone(), loaded(rng, U16, 3000));
    add(halves(inner.clone(), codes.clone()), &[]);
    add(halves(codes.clone(), inner), &["another alprd"]);

    all.push((Case { buffer_offset: 16, ..codes.clone().into() }, &[]));
    all.push((Case { buffer_offset: 8, ..codes.into() }, &["not aligned to 16"]));
    all.push((Case { buffer_offset: 4, ..loaded(rng, U32, 9).into() }, &[]));
    all.push((Case { buffer_offset: 2, ..loaded(rng, U32, 9).into() }, &["not aligned to 4"]));
    all.into_iter().unzip()
}

/// Requires the cases of `limits` to be right, and to report what they should.
pub fn check_limits(backend: &impl super::Backend, executor: warpfuse::cuda::Executor) {
    let (cases, expected) = limits();
    for ((case, found), words) in
        cases.iter().zip(backend.check_with(&cases, executor)).zip(expected)
    {
        let found: Vec<_> = found.iter().map(ToString::to_string).collect();
        let agree =
            found.len() == words.len() && found.iter().zip(words).all(|(a, b)| a.contains(b));
        assert!(agree, "{} reports {found:?}, not {words:?}", case.tree);
    }
}

/// Floats of any bits, of which some are NaN and some subnormal, made wider.
pub fn widened() -> Vec<Case> {
    let singles = super::pieces::loaded(&mut Rng::with_seed(19), Type::F32, 5000);
    vec![singles.widen().unwrap().into()]
}
