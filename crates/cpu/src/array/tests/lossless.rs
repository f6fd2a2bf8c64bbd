//! Lossless specs, on values that reach each origin, form, mask and kind of wide block.

use std::collections::BTreeSet;

use fastrand::Rng;
use warpfuse_plan::{Codec, DType, Frame, Header, Tiling, Tolerance, block::*, wide::*};

use super::agreement::{check_against_reference, check_strided};
use super::{
    assert_same, case::Case, damage::check_verdict, decode, descriptor, sign_bit, truncate,
};

const N_CASES: u64 = 700;

fn case(seed: u64) -> Case {
    let rng = &mut Rng::with_seed(seed);
    let dtypes = [DType::ALL, &super::FLOATS.repeat(3)].concat();
    let dtype = *rng.choice(&dtypes).unwrap();
    let shapes: [&[usize]; 6] =
        [&[8192], &[9001], &[128, 64], &[130, 70], &[8, 16, 64], &[9, 16, 67]];
    let (shape, coder) = (rng.choice(shapes).unwrap(), rng.choice(["fast", "tight"]).unwrap());
    let elems = if shape.len() == 1 { rng.choice([32, 32, 32, 4, 1]).unwrap() } else { 32 };
    let descriptor =
        descriptor(&format!("{dtype}/adaptive{}d/{coder}/{elems}/lossless", shape.len()), shape);
    let mut values = unordered(rng, dtype, descriptor.n_values());
    if rng.u8(..3) == 0 {
        let (share, signs) =
            (rng.choice([0.002, 0.1, 0.5, 0.97]).unwrap(), rng.choice([0..1, 1..2, 0..2]).unwrap());
        let hole = if rng.u8(..4) == 0 { truncate(dtype, !0) } else { 0 };
        for value in &mut values {
            if rng.f64() < share {
                *value = hole | (rng.u64(signs.clone()) * sign_bit(dtype));
            }
        }
    }
    if rng.u8(..4) == 0 {
        super::case::mask(rng, dtype, &mut values, &[]);
    }
    Case { seed, descriptor, tolerance: Tolerance::lossless(dtype), values }
}

/// Noise of some distribution, which may be whole, lack low bits, or wander a little.
fn unordered(rng: &mut Rng, dtype: DType, len: usize) -> Vec<u64> {
    let (kind, is_whole) =
        (rng.u8(..5), !dtype.is_float() && !dtype.to_string().starts_with('f') || rng.u8(..3) == 0);
    let scale =
        rng.choice([1.0, 3.0, 12.0, 20.0, 40.0]).unwrap() * rng.choice([1.0, 1.0, -1.0]).unwrap();
    let (offset, drift) =
        (rng.choice([0.0, 0.0, 0.0, 100.0]).unwrap(), rng.choice([0.0, 0.0, 0.8, 2.0]).unwrap());
    let kept = !0 << if rng.u8(..3) == 0 { rng.usize(..7 * dtype.size()) } else { 0 };
    let plus = rng.choice([0.0, -0.0]).unwrap();
    let value = |i: usize| {
        let noise = match kind {
            0 => rng.f64(),
            1 => -(1.0 - rng.f64()).ln(),
            2 => (rng.f64() - 0.5) * rng.f64(),
            _ => rng.f64() + rng.f64() + rng.f64() - 1.5,
        };
        let x = offset + scale * (noise + drift * (i as f64 / 300.0).sin());
        dtype.nearest_bits(if is_whole { x.round() + plus } else { x }) & kept
    };
    (0..len).map(value).collect()
}

#[test]
fn every_type_matches_the_reference_and_comes_back() {
    check_against_reference((0..N_CASES).map(case), &[1]);
    for case in (0..N_CASES).map(case) {
        assert_same(&decode(&case.frame()).unwrap(), &case.values, &case.to_string());
        check_strided(&case);
    }
}

/// What each coded block of a case uses.
fn features(case: &Case) -> Vec<String> {
    let (bytes, tiling, spec) =
        (case.frame(), Tiling::of(&case.descriptor), case.descriptor.spec());
    let (frame, mut found) = (Frame::parse(&bytes).unwrap(), Vec::new());
    for idx in 0..tiling.n_blocks() {
        let block = frame.payload(idx..idx + 1);
        let words =
            Vec::from_iter(block.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        if block.is_empty() || block.len() >= tiling.block(idx).n_values() * case.dtype().size() {
            continue;
        }
        let (head, tail) = (words[0], words[words.len() - 1]);
        if let Codec::Wide(..) = Codec::of(spec) {
            let n_low = tail >> TAIL_LOW_BITS_SHIFT & 7;
            found.push(if tail & TAIL_CODED == 0 {
                "parts".into()
            } else {
                format!("{n_low} low bits")
            });
            continue;
        }
        let has = |bit| head & bit != 0;
        found.extend(
            has(HEAD_ORIGIN).then(|| format!("origin {}", head >> HEAD_FIRST_AXES_SHIFT & 7)),
        );
        found.extend(
            has(HEAD_FORM)
                .then(|| format!("form {}", words[1 + case.dtype().size().div_ceil(4)] >> 6 & 3)),
        );
        let flags =
            [(HEAD_PACKED, "packed"), (HEAD_SECOND_MASK, "second mask"), (HEAD_PLANES, "planes")];
        found.extend(flags.into_iter().filter(|&(bit, _)| has(bit)).map(|(_, name)| name.into()));
    }
    found
}

#[test]
fn the_cases_reach_every_feature() {
    let found: BTreeSet<String> = (0..N_CASES).flat_map(|seed| features(&case(seed))).collect();
    let numbered = [
        (0..5).map(|n| format!("{n} low bits")).collect(),
        Vec::from_iter((0..4).map(|n| format!("origin {n}"))),
    ];
    let named = ["form 0", "form 1", "form 3", "packed", "second mask", "planes", "parts"]
        .map(String::from);
    assert_eq!(found, numbered.concat().into_iter().chain(named).collect());
}

/// The words that describe a block are at its two ends.
#[test]
fn damage_gets_the_formats_verdict() {
    let rng = &mut Rng::with_seed(1);
    for case in (0..N_CASES / 4).map(case) {
        let intact = case.frame();
        let (frame, payload_at) =
            (Frame::parse(&intact).unwrap(), Header::parse(&intact).unwrap().payload_at());
        let n_bits = 8 * frame.payload(0..1).len();
        for _ in (0..12).filter(|_| n_bits > 0) {
            let depth = rng.usize(..rng.clone().choice([96, 400, n_bits]).unwrap().min(n_bits));
            let (bit, mut damaged) =
                (if rng.bool() { depth } else { n_bits - 1 - depth }, intact.clone());
            damaged[payload_at + bit / 8] ^= 1 << (bit % 8);
            check_verdict(&damaged, || format!("bit {bit}, {case}"));
        }
    }
}
