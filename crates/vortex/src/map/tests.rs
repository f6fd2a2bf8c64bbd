//! Encodings and corners that the sample files lack, against Vortex's decoding of the same array.

mod compound;
mod text;

use vortex_array::arrays::{
    BoolArray, ConstantArray, DecimalArray, DictArray, MaskedArray, PrimitiveArray,
};
use vortex_array::dtype::{DType, DecimalDType, NativePType, Nullability::Nullable, PType};
use vortex_array::extension::datetime::{TimeUnit, Timestamp};
use vortex_array::scalar::Scalar;
use vortex_array::validity::Validity;
use vortex_array::{ArrayRef, ExecutionCtx, IntoArray, VortexSessionExecute};
use vortex_datetime_parts::DateTimeParts;
use vortex_fastlanes::{BitPackedData, Delta, FoR, RLE};
use vortex_runend::RunEnd;
use vortex_sparse::Sparse;
use vortex_zigzag::ZigZag;
use warpfuse::column::to_arrow;

use crate::{Result, arrow, file::session, map};

const LEN: i64 = 3000;

fn context() -> ExecutionCtx {
    session().create_execution_ctx()
}

fn plain<T: NativePType>(row: impl Fn(i64) -> T) -> PrimitiveArray {
    PrimitiveArray::from_iter((0..LEN).map(row))
}

fn numbers<T: NativePType>(row: impl Fn(i64) -> T) -> ArrayRef {
    plain(row).into_array()
}

fn nullable<T: NativePType>(row: impl Fn(i64) -> T) -> PrimitiveArray {
    PrimitiveArray::from_option_iter((0..LEN).map(|i| (i % 11 != 3).then(|| row(i))))
}

fn packed(array: ArrayRef, width: u8) -> Result<ArrayRef> {
    Ok(BitPackedData::encode(&array, width, &mut context())?.into_array())
}

/// Checks the array and slices of it. Vortex must decode just `unmapped` of the whole array, and no
/// more than bitmaps besides of a slice.
#[track_caller]
fn check(array: impl IntoArray, outline: &str, unmapped: &[&str]) -> Result<()> {
    let (session, array) = (session(), array.into_array());
    let data_type = arrow::field(&session, "", array.dtype())?.data_type().clone();
    for rows in [0..array.len(), 1024..2048, 1029..2999, 5..6] {
        let slice = array.slice(rows.clone())?;
        let super::Mapped { column, coverage } = super::column(&session, &slice)?;
        let (column, mut found) = (column.unwrap(), Vec::from_iter(coverage.unmapped));
        if rows.start == 0 {
            assert_eq!(column.outline(), outline);
            assert_eq!(found, unmapped);
        }
        found.retain(|what| !what.starts_with("nulls of") && !unmapped.contains(&what.as_str()));
        assert!(found.is_empty(), "rows {rows:?} leave {found:?} to Vortex");
        let (found, expected) = (to_arrow(&column, &data_type)?, arrow::decode(&session, slice)?);
        assert!(*found == *expected, "rows {rows:?} as {}", column.outline());
    }
    Ok(())
}

#[test]
fn packed_bytes_are_shared_and_a_slice_holds_only_its_own() -> Result<()> {
    let array = packed(numbers(|i| if i % 500 == 0 { 9999 } else { i as u32 % 32 }), 5)?;
    let mapped = super::column(&session(), &array.slice(1024..2048)?)?;
    let column = mapped.column.unwrap();
    let (ours, theirs) = (column.values().buffers()[0], &array.buffers()[0]);
    assert!(std::ptr::eq(ours.as_ref(), &theirs[5 * 128..10 * 128]));
    check(array, "patched(bitpacked, load, load)", &[])
}

#[test]
fn widths_and_references_for_each_chunk() -> Result<()> {
    let rows = numbers(|i| (i % 1024 * (i / 1024) + i / 2999 * 99_999) as i32);
    let blocked = BitPackedData::encode_blocked(&rows, &[0, 10, 11], &mut context())?;
    check(blocked, "patched(bitpacked, load, load)", &[])?;

    let references = PrimitiveArray::from_iter([-7, i32::MAX, 1 << 20]).into_array();
    let child = packed(numbers(|i| (i % 100 + i / 2000 * (i % 2) * 900) as i32), 7)?;
    check(
        FoR::try_new_chunked(child, references, 0)?,
        "for(patched(bitpacked, load, load), load)",
        &[],
    )
}

#[test]
fn runs_sparse_rows_and_zigzag() -> Result<()> {
    let steps = nullable(|i| (i / 40 * 7919 % 300) as f32);
    check(
        RLE::encode(steps.as_view(), &mut context())?,
        "slice(dict(for(cast(load), cast(load)), load))",
        &[],
    )?;
    let runs = RunEnd::encode(steps.into_array(), &mut context())?;
    check(runs, "runend(load, load)", &["nulls of vortex.runend"])?;

    let indices = PrimitiveArray::from_iter([5u16, 1024, 2500]).into_array();
    let values = PrimitiveArray::from_option_iter([Some(-1i16), None, Some(9)]).into_array();
    let null = Scalar::null(values.dtype().clone());
    for fill in [null, Scalar::primitive(-4i16, Nullable)] {
        let sparse =
            Sparse::try_new(indices.clone(), values.clone(), LEN as usize, fill, &mut context())?;
        check(sparse, "patched(constant, load, load)", &["nulls of vortex.sparse"])?;
    }
    check(ZigZag::try_new(packed(numbers(|i| i as u8 % 64), 6)?)?, "zigzag(bitpacked)", &[])
}

#[test]
fn nulls_in_every_place() -> Result<()> {
    let null = Scalar::null(DType::Primitive(PType::F64, Nullable));
    check(ConstantArray::new(null, LEN as usize), "constant", &[])?;
    let mask = Validity::from_iter((0..LEN).map(|i| i % 3 > 0));
    check(MaskedArray::try_new(numbers(|i| i), mask, &mut context())?, "load", &[])?;
    let values = PrimitiveArray::from_option_iter([Some(1.5f32), None, Some(-0.0)]).into_array();
    let dict = DictArray::try_new(nullable(|i| (i % 3) as u8).into_array(), values)?;
    check(dict, "dict(load, load)", &["nulls of vortex.dict"])?;
    // Bits that start inside a byte are shifted by Vortex.
    let flags = BoolArray::from_iter((0..LEN + 3).map(|i| (i % 7 > 0).then_some(i % 5 < 2)));
    check(flags.into_array().slice(3..3003)?, "load", &["nulls of vortex.bool", "vortex.bool"])
}

#[test]
fn timestamps_on_both_sides_of_1970() -> Result<()> {
    let parts = |unit, days, fractions| {
        let dtype = DType::Extension(Timestamp::new(unit, Nullable).erased());
        DateTimeParts::try_new(dtype, days, numbers(|i| (i * 57 - 86_000) as i32), fractions)
    };
    let days = || nullable(|i| (i * 10 - 15_000) as i16).into_array();
    let constant = ConstantArray::new(-5i8, LEN as usize).into_array();
    let whole = "for(weighted(cast(for(load)), cast(load)))";
    check(parts(TimeUnit::Nanoseconds, days(), constant.clone())?, &format!("for({whole})"), &[])?;
    let millis = numbers(|i| (i % 1000) as u16);
    check(
        parts(TimeUnit::Milliseconds, days(), millis)?,
        &format!("weighted(load, {whole})"),
        &[],
    )?;

    let unmapped = ["vortex.datetimeparts"];
    check(parts(TimeUnit::Microseconds, days(), numbers(|i| i as u32 * 300))?, "load", &unmapped)?;
    let far_days = nullable(|i| i as i32 * 99).into_array();
    check(parts(TimeUnit::Milliseconds, far_days, constant)?, "load", &unmapped)
}

#[test]
fn decimals_are_held_in_64_bits() -> Result<()> {
    let dtype = DecimalDType::new(30, 2);
    check(DecimalArray::from_iter((0..LEN).map(|i| -i as i16), dtype), "cast(load)", &[])?;
    let wide = DecimalArray::from_iter((0..LEN).map(|i| i128::from(i64::MIN + i)), dtype);
    check(wide, "load", &["vortex.decimal"])
}

#[test]
fn only_the_part_with_no_mapping_is_left_to_vortex() -> Result<()> {
    let deltas = Delta::try_from_primitive_array(&plain(|i| i as u64 * 3), &mut context())?;
    let codes = packed(numbers(|i| (i * 7 % 2000) as u16), 11)?;
    let dict = DictArray::try_new(codes.clone(), deltas.clone().into_array())?.into_array();
    let coverage = super::column(&session(), &dict)?.coverage;
    assert_eq!(coverage.mapped_bytes, codes.nbytes());
    assert_eq!(coverage.unmapped_bytes, deltas.into_array().nbytes());
    check(dict, "dict(bitpacked, load)", &["fastlanes.delta"])
}
