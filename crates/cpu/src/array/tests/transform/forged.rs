//! Blocks that no encoder writes, which every decoder must still judge and decode alike.
//!
//! Random damage is nearly always refused, and seldom lands on a limit. These are made field by field.

use std::collections::BTreeSet;

use fastrand::Rng;
use warpfuse_plan::{DType, Guarantee, Header};

use super::cases::unit;
use crate::array::tests::{
    FLOATS,
    agreement::on_every_pool,
    damage::check_verdict,
    decode, descriptor, nearest,
    reference::transform::{Coded, List, Run},
};

const WHOLE_BLOCKS: [&[usize]; 2] = [&[64, 64], &[16, 16, 16]];

/// The frame of an array that has one block.
fn frame_of(dtype: DType, shape: &[usize], guarantee: Guarantee, block: &[u8]) -> Vec<u8> {
    let descriptor = descriptor(&format!("{dtype}/transform{}d", shape.len()), shape);
    let header = Header::new(descriptor, guarantee, block.len());
    let mut frame = [&vec![0; header.payload_at()], block].concat();
    header.write_with_index(&[(block.len() / 4) as u16], &mut frame);
    frame
}

fn bytes(dtype: DType, block: &Coded) -> Vec<u8> {
    block.write(dtype.size().div_ceil(4))
}

/// Whether the twin decodes the block, which it must do just as the reference does.
fn is_accepted(dtype: DType, shape: &[usize], block: &[u8]) -> bool {
    let frame = frame_of(dtype, shape, Guarantee { bound: 0.01, ..Guarantee::default() }, block);
    check_verdict(&frame, || format!("{} words of {dtype} {shape:?}", block.len() / 4));
    decode(&frame).is_ok()
}

fn dense(m: u32, code: u32) -> Run {
    Run { m, g: None, gaps: vec![0; 32], codes: vec![code; 32] }
}

fn sparse(g: u32, gap: usize) -> Run {
    Run { m: 0, g: Some(g), gaps: vec![gap as u32], codes: vec![1] }
}

/// Blocks with the list as their coefficients, their corrections and their flips, and the entries
/// in a round of each.
fn in_each_role(runs: &[Run]) -> [(Coded, usize); 3] {
    let list = || List { runs: runs.into() };
    [
        (Coded { coefficients: list(), ..Coded::default() }, 512),
        (Coded { corrections: list(), ..Coded::default() }, 128),
        (Coded { masks: vec![(7, list())], ..Coded::default() }, 128),
    ]
}

/// Runs `check` on each type, for whole blocks and short ones of each shape.
fn for_each_array(check: impl Fn(DType, &[usize])) {
    for shape in WHOLE_BLOCKS.into_iter().chain([&[37, 61][..], &[13, 15, 11]]) {
        FLOATS.into_iter().for_each(|dtype| check(dtype, shape));
    }
}

#[test]
fn a_mode_is_at_most_24() {
    for_each_array(|dtype, shape| {
        for m in [24, 25, 31] {
            for run in [dense(m, 1 << 23), Run { m, ..sparse(0, 0) }] {
                for (block, _) in in_each_role(&[run]) {
                    assert_eq!(is_accepted(dtype, shape, &bytes(dtype, &block)), m == 24);
                }
            }
        }
    });
}

#[test]
fn a_rounds_quotients_take_at_most_8_bits_for_each_entry() {
    for_each_array(|dtype, shape| {
        for n_bits in [1023, 1024, 1025, 4095, 4096, 4097] {
            // The long quotient is in the first round or a later one, and first or last in its run.
            for (n_before, at) in [(0, 0), (0, 31), (16, 5)] {
                let mut runs = vec![dense(0, 0); n_before + 1];
                runs[n_before].codes[at] = n_bits as u32 - 32;
                for (block, round_len) in in_each_role(&runs) {
                    let is_valid = n_bits <= 8 * round_len;
                    assert_eq!(is_accepted(dtype, shape, &bytes(dtype, &block)), is_valid);
                }
            }
        }
    });
}

#[test]
fn an_entry_lies_at_most_at_the_last_position() {
    for_each_array(|dtype, shape| {
        let n: usize = shape.iter().product();
        for (runs, is_valid) in [
            (vec![sparse(7, n - 1)], true),
            (vec![sparse(7, n)], false),
            (vec![dense(0, 1), sparse(7, n - 33)], true),
            (vec![dense(0, 1), sparse(7, n - 32)], false),
            (vec![sparse(7, 1 << 16)], false),
            (vec![dense(0, 1); n / 32], true),
            (vec![dense(0, 1); n / 32 + 1], false),
        ] {
            for (block, _) in in_each_role(&runs) {
                assert_eq!(is_accepted(dtype, shape, &bytes(dtype, &block)), is_valid);
            }
        }
    });
}

#[test]
fn an_offset_fits_a_code() {
    for_each_array(|dtype, shape| {
        for offset in [-1 << 31, (1 << 31) - 1, 1 << 31, (-1 << 31) - 1, -1 << 62, (1 << 62) - 1] {
            let block = bytes(dtype, &Coded { offset, ..Coded::default() });
            let is_valid = dtype == DType::F64 || i32::try_from(offset).is_ok();
            assert_eq!(is_accepted(dtype, shape, &block), is_valid);
        }
    });
}

#[test]
fn a_coded_block_has_at_most_2048_words_for_each_word_of_a_code() {
    for (dtype, limit, m, n_masks) in
        [(DType::F32, 2048, 14, 80..87), (DType::F64, 4096, 24, 380..386)]
    {
        for shape in WHOLE_BLOCKS {
            let mut sizes = BTreeSet::new();
            for (n_masks, q) in n_masks.clone().flat_map(|n| [(n, 0), (n, 25), (n, 50)]) {
                let mut coefficients = List { runs: vec![dense(m, 5); 128] };
                coefficients.runs[0].codes[0] = q << m;
                let masks = vec![(0, List::default()); n_masks];
                let block = bytes(dtype, &Coded { coefficients, masks, ..Coded::default() });
                assert_eq!(is_accepted(dtype, shape, &block), block.len() / 4 <= limit);
                sizes.insert(block.len() / 4);
            }
            assert!(sizes.contains(&limit) && sizes.contains(&(limit + 1)), "{sizes:?}");
        }
    }
}

#[test]
fn the_size_of_a_small_block_gives_its_kind() {
    for dtype in FLOATS {
        for shape in [&[1, 1][..], &[1, 2], &[1, 3], &[2, 2], &[1, 1, 5], &[2, 2, 2]] {
            let (n_values, w) = (shape.iter().product::<usize>(), dtype.size().div_ceil(4));
            let r = (n_values * dtype.size()).div_ceil(4);
            for size in 0..=r + 1 {
                // If it is coded it has empty lists, and padding that is not zero.
                let block = [0, 0, 0, 0xe0].into_iter().chain(0x81..).take(4 * size);
                let is_valid = size <= r && [0, w, w + 1, r].contains(&size);
                assert_eq!(is_accepted(dtype, shape, &Vec::from_iter(block)), is_valid);
            }
        }
    }
}

/// A list with any modes, and with codes of up to `max_bits`, that mostly fits in `n` positions.
fn random_list(rng: &mut Rng, n: usize, max_bits: u32) -> List {
    let mut count = || rng.choice([0, 0, 3, 40, 150, 700]).unwrap().min(n / 4);
    let (n_dense, n_sparse) = (count() / 32 * 32, count());
    let n_entries = n_dense + rng.usize(n_sparse / 2..=n_sparse);
    let max_gap = ((n - n_dense) / n_sparse.max(1)).max(1) as u32;
    let run = |start: usize| {
        let (m, len) = (rng.u32(..=max_bits.min(24)), (n_entries - start).min(32));
        let g = (start >= n_dense).then(|| rng.u32(max_gap.ilog2().min(7)..8));
        let gaps = (0..len).map(|_| g.map_or(0, |_| rng.u32(..max_gap))).collect();
        let mut codes = Vec::from_iter((0..len).map(|_| rng.u32(..2 << m)));
        if m == 24 {
            codes[0] = [!0, !1, 1 << 31, rng.u32(..)][rng.usize(..4)];
        }
        Run { m, g, gaps, codes }
    };
    List { runs: (0..n_entries).step_by(32).map(run).collect() }
}

#[test]
fn any_fields_have_the_formats_values() {
    let (on_every_pool, mut n_accepted) = (on_every_pool(&[1]), 0);
    for seed in 0..1000 {
        let (rng, dtype) = (&mut Rng::with_seed(seed), FLOATS[seed as usize % 4]);
        let whole = rng.choice(WHOLE_BLOCKS).unwrap().iter();
        let shape = Vec::from_iter(whole.map(|&side| rng.usize(2..2 * side).min(side)));
        let (n, max_bits) = (shape.iter().product(), rng.choice([0, 3, 10, 24, 24]).unwrap());
        let bound = if rng.u8(..20) == 0 { 0.0 } else { unit(rng, dtype) };
        let end =
            |_| nearest(dtype, bound * rng.choice([-1e4, -3.0, -0.0, 0.0, 5.0, 1e6]).unwrap());
        let mut ends = [0, 1].map(end);
        ends.sort_by(|&a, &b| dtype.value_of(a).total_cmp(&dtype.value_of(b)));
        let are_finite = ends.iter().all(|&end| dtype.value_of(end).is_finite());
        let extremes = (are_finite && rng.bool()).then_some(ends);
        let offset = if dtype == DType::F64 { rng.i64(..) >> 1 } else { rng.i32(..).into() };
        let n_masks = rng.choice([0, 0, 0, 1, 2, 12]).unwrap();
        let block = Coded {
            number_of_t: rng.usize(..8),
            floor: rng.bool(),
            clamp: rng.bool(),
            fine: rng.bool(),
            offset: offset >> rng.u32(..64),
            coefficients: random_list(rng, n, max_bits),
            corrections: random_list(rng, n, max_bits),
            masks: (0..n_masks).map(|_| (rng.u64(..), random_list(rng, n, max_bits))).collect(),
        };
        let guarantee = Guarantee { bound, extremes, ..Guarantee::default() };
        let frame = frame_of(dtype, &shape, guarantee, &bytes(dtype, &block));
        on_every_pool(&|pool| check_verdict(&frame, || format!("seed {seed}, {pool}")));
        n_accepted += usize::from(decode(&frame).is_ok());
    }
    assert!(n_accepted > 750, "only {n_accepted} blocks were valid");
}
