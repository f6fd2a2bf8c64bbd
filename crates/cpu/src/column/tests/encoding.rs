//! What the encoder picks, and that all of it comes back.

use fastrand::Rng;
use warpfuse_plan::column::encode::{Dictionary, Packing, Steps, recipe_of};
use warpfuse_plan::column::{Column, Type::*};

use super::*;

const LEN: u64 = 40_000;

/// Encodes the rows and checks that they come back from a frame. It gives the frame's bits for
/// each row, and the tree's outline.
#[track_caller]
fn round_trip(ty: Type, rows: &[u64]) -> (f64, String) {
    let bytes = bytes_of(ty, rows);
    let frame = encode(ty, &bytes, None).unwrap().to_frame().unwrap();
    let column = Column::from_frame(&frame).unwrap();
    let tree = column.values();
    assert!(tree.ty() == ty && decode_bytes(tree).unwrap() == bytes, "{tree}");
    assert!(tree.buffer_bytes() <= bytes.len() as u64, "{tree}");
    (8.0 * frame.len() as f64 / rows.len() as f64, tree.outline())
}

#[track_caller]
fn check(ty: Type, outline: &str, max_bits: f64, mut row: impl FnMut(u64, &mut Rng) -> u64) {
    let mut rng = Rng::with_seed(3);
    let rows: Vec<u64> = (0..LEN).map(|i| row(i, &mut rng)).collect();
    let (bits, found) = round_trip(ty, &rows);
    assert!(found.starts_with(outline) && bits <= max_bits, "{found} takes {bits} bits a row");
}

#[test]
fn integers_get_the_scheme_that_suits_them() {
    check(I32, "constant", 0.02, |_, _| -5i64 as u64);
    check(I64, "sequence", 0.02, |i, _| 1_000_000 - 3 * i);
    check(U16, "bitpacked", 5.2, |_, rng| rng.u64(..32));
    check(I32, "for(bitpacked)", 7.2, |_, rng| rng.i64(-100..28) as u64);
    check(U32, "for(bitpacked, load)", 4.2, |i, rng| i / 1024 * 1_000_003 + rng.u64(..16));
    check(I64, "cast(delta(", 3.4, |i, rng| i * 1000 + rng.u64(..4));
    check(U64, "dict(", 4.2, |_, rng| rng.u64(..16).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    check(I32, "runend(", 0.31, |i, _| (i / 300).wrapping_mul(0x9e37_79b9) >> 3);
    check(U64, "load", 64.1, |_, rng| rng.u64(..));
}

#[test]
fn outliers_on_either_side_become_patches() {
    check(I64, "for(patched(bitpacked", 9.2, |_, rng| match rng.u8(..100) {
        0 => rng.u64(..),
        _ => rng.i64(-100..100) as u64,
    });
}

#[test]
fn floats_get_the_scheme_that_suits_them() {
    check(F64, "cast(constant", 0.02, |_, _| f64::NAN.to_bits());
    check(F64, "alp(", 17.5, |_, rng| (f64::from(rng.u32(..100_000)) / 100.0).to_bits());
    check(F32, "patched(alp(", 15.0, |i, rng| match i % 100 {
        0 => [f32::NAN, -0.0, f32::INFINITY][i as usize % 3].to_bits().into(),
        _ => f32::from(rng.i16(-4000..4000)).to_bits().into(),
    });
    check(F64, "alprd(", 58.1, |_, rng| (rng.f64() - 0.5).sin().to_bits());
    check(F16, "cast(", 6.2, |_, rng| 0x3c00 + rng.u64(..64));
}

#[test]
fn floats_that_were_widened_take_no_more_than_before() {
    check(F64, "widen(", 32.0, |_, rng| f64::from((rng.f32() - 0.5).sin()).to_bits());
    check(F64, "", 18.0, |_, rng| f64::from(rng.u32(..10_000) as f32 / 10.0).to_bits());
    check(F64, "patched(widen(", 32.0, |_, rng| {
        if rng.u8(..10) < 3 { 1e20 } else { f64::from((rng.f32() - 0.5).sin()) }.to_bits()
    });
}

#[test]
fn times_take_what_they_would_in_their_coarser_unit() {
    let habits: [fn(u64, &mut Rng) -> u64; 3] =
        [|_, rng| rng.u64(..86_400 * 365), |i, rng| i * 50 + rng.u64(..50), |i, _| i / 40 * 3600];
    for (habit, unit) in
        habits.into_iter().flat_map(|it| [1000, 1_000_000, 1_000_000_000].map(|unit| (it, unit)))
    {
        let mut rng = Rng::with_seed(8);
        let seconds = Vec::from_iter((0..LEN).map(|i| 1_700_000_000 + habit(i, &mut rng)));
        let (coarse, _) = round_trip(I64, &seconds);
        let (fine, outline) = round_trip(I64, &Vec::from_iter(seconds.iter().map(|it| it * unit)));
        assert!(fine <= coarse + 0.1, "{outline} takes {fine} bits a row, and seconds {coarse}");
    }
}

#[test]
fn a_factor_is_found_among_a_few_values_that_are_evenly_spaced() {
    for n_values in 12..100 {
        check(I64, "scale(", 7.2, |_, rng| 100 * rng.u64(..n_values));
    }
}

#[test]
fn a_sequence_with_a_few_gaps_stays_small_whatever_rows_are_sampled() {
    let mut rng = Rng::with_seed(9);
    for (n_chunks, step) in (9..140).flat_map(|n_chunks| [(n_chunks, 1), (n_chunks, 1_000_000_000)])
    {
        let row = |i: u64| if rng.u16(..1000) == 0 { 0 } else { (1_700_000_000 + i) * step };
        let (bits, outline) = round_trip(I64, &Vec::from_iter((0..1024 * n_chunks).map(row)));
        assert!(bits < 0.7, "{n_chunks} chunks of {outline} take {bits} bits a row");
    }
}

#[test]
fn a_column_that_is_nearly_all_one_value_pays_only_for_the_others() {
    for ty in [I32, U64, F64] {
        let others = |rng: &mut Rng| if rng.u8(..100) == 0 { rng.u64(..) } else { 0 };
        check(ty, "", f64::from(ty.bits() + 36) / 100.0, |_, rng| others(rng));
    }
}

/// Rows that change their habit at random places, so that a sample misleads.
fn mixed_rows(ty: Type, len: usize, rng: &mut Rng) -> Vec<u64> {
    let mut rows = Vec::new();
    while rows.len() < len {
        let (habit, noise) = (rng.u8(..6), u64::MAX >> rng.u32(..64));
        let top = ty.mask() / 2;
        let mut value = rng.choice([0, top, top + 1, ty.mask(), noise]).unwrap();
        for _ in 0..rng.usize(1..=len) {
            let draw = rng.u64(..) & noise;
            let decimal = (draw % 100_000) as f64 / 100.0;
            rows.push(match habit {
                0 => value.wrapping_add(draw),
                1 if rng.u8(..50) > 0 => value.wrapping_add(draw % 8),
                2 => (draw % 20).wrapping_mul(value),
                3 if ty == F32 => (decimal as f32).to_bits().into(),
                3 => decimal.to_bits(),
                4 if rng.u8(..30) > 0 => value,
                _ => {
                    value = value.wrapping_add(draw);
                    value
                }
            });
        }
    }
    rows.truncate(len);
    rows
}

#[test]
fn any_rows_come_back_and_never_grow() {
    let mut rng = Rng::with_seed(4);
    for &ty in Type::ALL {
        for len in [0, 1, 2, 3, 31, 500, 1023, 1024, 1025, 5000, 20_000] {
            for _ in 0..12 {
                round_trip(ty, &mixed_rows(ty, len, &mut rng));
            }
        }
    }
}

#[test]
fn dictionaries_stop_at_16_bits() {
    for (n_values, is_dictionary) in [(1 << 16, true), ((1 << 16) + 1, false)] {
        let mut rng = Rng::with_seed(5);
        let values: Vec<u64> = (0..n_values).map(|_| rng.u64(..)).collect();
        let mut rows = values.clone();
        rows.extend((0..200_000).map(|_| values[rng.usize(..n_values)]));
        // No sample can tell these apart, so the recipe is given.
        let steps =
            Steps { dictionary: Some(Dictionary::Hashed), ..Steps::packed(U64, Packing::PLAIN) };
        let (recipe, bytes) =
            (recipe_of(false, [steps, Steps::packed(U8, Packing::PLAIN)]), bytes_of(U64, &rows));
        let column = Plain::numbers(U64, &bytes, None).unwrap().encode_by(&recipe).unwrap();
        assert!(decode_bytes(column.values()).unwrap() == bytes);
        assert_eq!(column.values().outline().starts_with("dict"), is_dictionary);
    }
}

#[test]
fn what_lies_under_a_null_changes_nothing() {
    let mut rng = Rng::with_seed(6);
    let validity: Vec<u8> = (0..376).map(|_| rng.u8(..) & !1).collect();
    let is_valid = |row: usize| validity[row / 8] >> (row % 8) & 1 == 1;
    let [a, b] = [0, u64::MAX].map(|hidden| {
        let row = |row| if is_valid(row) { row as u64 % 7 } else { hidden };
        let rows: Vec<u64> = (0..3001).map(row).collect();
        encode(U32, &bytes_of(U32, &rows), Some(&validity)).unwrap()
    });
    assert!(a == b);
    let values = decode::<u32>(a.values()).unwrap();
    assert!((0..3001).filter(|&row| is_valid(row)).all(|row| values[row] == row as u32 % 7));
    assert_eq!(decode_bytes(a.validity().unwrap()).unwrap()[..375], validity[..375]);
}

#[test]
fn bitmaps_need_a_bit_for_each_row() {
    assert!(encode(U8, &[0; 8], Some(&[0xff])).unwrap().validity().is_none());
    assert!(encode(U8, &[0; 9], Some(&[0xff])).is_err());
    assert!(encode_booleans(8, &[1], None).is_ok() && encode_booleans(9, &[1], None).is_err());
    assert!(encode(U16, &[0; 3], None).is_err());
}

#[test]
fn a_damaged_frame_is_refused_or_decodes_in_bounds() {
    let mut rng = Rng::with_seed(7);
    let mut n_decoded = 0;
    for &ty in Type::ALL.iter().cycle().take(66) {
        let rows = bytes_of(ty, &mixed_rows(ty, 5000, &mut rng));
        let frame = encode(ty, &rows, None).unwrap().to_frame().unwrap();
        for _ in 0..300 {
            let mut frame = frame.clone();
            let reach = rng.choice([400, frame.len()]).unwrap().min(frame.len());
            frame[rng.usize(..reach)] ^= 1 << rng.u8(..8);
            let Ok(column) = Column::from_frame(&frame) else { continue };
            if column.decoding_bytes() < 1 << 20 {
                let len = decode_bytes(column.values()).unwrap().len();
                assert_eq!(len as u64, column.values().decoded_bytes());
                n_decoded += 1;
            }
        }
    }
    assert!(n_decoded > 5000);
}
