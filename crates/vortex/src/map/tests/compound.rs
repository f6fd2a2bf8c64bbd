//! Columns of several trees: wide decimals, lists and structs.

use vortex_array::arrays::{FixedSizeListArray, ListArray, NullArray, StructArray};
use vortex_decimal_byte_parts::DecimalByteParts;

use super::*;

fn some_nulls() -> Validity {
    Validity::from_iter((0..LEN).map(|i| i % 7 > 0))
}

#[test]
fn decimals_of_over_64_bits_have_two_halves() -> Result<()> {
    let dtype = DecimalDType::new(38, 2);
    let scattered = |i: i64| (i as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (high, low) = (nullable(|i| (i % 5 - 2) as i8).into_array(), numbers(scattered));
    let parts = DecimalByteParts::try_new_with_lower_parts(high, vec![low], dtype)?;
    check(parts, "wide(cast(load), weighted(load, cast(load)))", &[])?;

    let rows = (0..LEN).map(|i| i128::from(scattered(i)) * i128::from(i - 1500));
    let plain = DecimalArray::from_iter(rows, dtype).into_array();
    check(plain.clone(), "wide(load, load)", &["vortex.decimal"])?;
    let dict = DictArray::try_new(packed(numbers(|i| (i * 7 % 2000) as u16), 11)?, plain)?;
    check(dict, "wide(dict(bitpacked, load), dict(bitpacked, load))", &["vortex.decimal"])
}

#[test]
fn lists_and_structs_hold_mapped_columns() -> Result<()> {
    let offsets = PrimitiveArray::from_iter((0..=LEN as u32).map(|i| 9 + i / 3 * 2)).into_array();
    let items = nullable(|i| i as f32).into_array();
    let lists = ListArray::new(items, offsets, some_nulls(), &mut context()).into_array();
    let outline = "list(offsets(load, load), load)";
    check(lists.clone(), outline, &["nulls of vortex.primitive"])?;

    let items = PrimitiveArray::from_iter(0..2 * LEN).into_array();
    let pairs = FixedSizeListArray::new(items, 2, some_nulls(), LEN as usize).into_array();
    let fields = [("lists", lists), ("pairs", pairs)];
    check(
        StructArray::try_from_iter_with_validity(fields, some_nulls())?,
        &format!("struct({outline}, list(offsets(constant, load), load))"),
        &["nulls of vortex.primitive"],
    )
}

#[test]
fn one_field_with_no_tree_leaves_the_whole_struct_to_vortex() -> Result<()> {
    let fields = [("row", numbers(|i| i)), ("none", NullArray::new(LEN as usize).into_array())];
    let mapped = map::column(&session(), &StructArray::from_fields(&fields)?.into_array())?;
    assert!(mapped.column.is_none());
    assert_eq!((mapped.coverage.mapped_bytes, mapped.coverage.unmapped_bytes), (0, 8 * LEN as u64));
    Ok(())
}
