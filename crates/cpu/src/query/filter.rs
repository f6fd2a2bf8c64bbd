//! Which rows of a chunk pass a program's test.

use std::array::from_fn;

use warpfuse_plan::query::{Comparison, Program, Scalar, Test, key, to_f64};

use super::input::Input;
use crate::column::word::CHUNK;
use crate::simd::vectorised;

pub(super) fn passing(test: &Test, program: &Program, inputs: &[Input]) -> [bool; CHUNK] {
    let joined = |parts: &[Test], is_all: bool| {
        parts.iter().fold([is_all; CHUNK], |so_far, part| {
            let next = passing(part, program, inputs);
            from_fn(|row| if is_all { so_far[row] & next[row] } else { so_far[row] | next[row] })
        })
    };
    match *test {
        Test::All(ref parts) => joined(parts, true),
        Test::Any(ref parts) => joined(parts, false),
        Test::Null(input) => inputs[input].is_valid.map(|is_valid| !is_valid),
        Test::Valid(input) => inputs[input].is_valid,
        Test::Verdict(input) => each_valid(&inputs[input], |bits| bits == 1),
        Test::Range { input, idx } => match (program.ranges()[idx], inputs[input].ty) {
            (Some(range), ty) => each_valid(&inputs[input], move |bits| range.holds(ty, bits)),
            (None, _) => [false; CHUNK],
        },
        Test::Set { input, idx } => {
            let (set, ty) = (&program.sets()[idx], inputs[input].ty);
            each_valid(&inputs[input], |bits| set.holds(key(ty, bits)))
        }
        Test::Pair { inputs: pair, how, factors } => {
            let factors = factors.map_or([1, 1], |idx| program.factors()[idx]);
            compare(pair.map(|idx| &inputs[idx]), how, factors)
        }
    }
}

#[inline(always)]
fn each_valid(input: &Input, passes: impl Fn(u64) -> bool) -> [bool; CHUNK] {
    let mut passing = input.is_valid;
    vectorised!(_ => for (verdict, &bits) in passing.iter_mut().zip(input.rows.iter()) {
        *verdict &= passes(bits);
    });
    passing
}

fn compare([left, right]: [&Input; 2], how: Comparison, [a, b]: [u64; 2]) -> [bool; CHUNK] {
    let has_floats = left.ty.is_float() || right.ty.is_float();
    from_fn(|row| {
        let float =
            |input: &Input, by: u64| Scalar::Float(to_f64(input.ty, input.rows[row]) / by as f64);
        let order = match has_floats {
            true => float(left, b).compare(float(right, a)),
            false => (left.integer(row) * i128::from(a)).cmp(&(right.integer(row) * i128::from(b))),
        };
        left.is_valid[row] & right.is_valid[row] & how.holds(order)
    })
}
