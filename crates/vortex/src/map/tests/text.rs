//! Text and bytes in each encoding that has a mapping, and in some that have none.

use arrow_array::{StringArray, cast::AsArray};
use arrow_schema::DataType;
use vortex_array::arrays::{VarBinArray, VarBinViewArray};
use vortex_buffer::ByteBuffer;
use vortex_fsst::{fsst_compress, fsst_train_compressor};
use vortex_onpair::{DEFAULT_CONFIG, onpair_compress};

use super::*;

const TEXT: DType = DType::Utf8(Nullable);
const LOADED: &str = "text(offsets(load, load), load)";
const TOKENS: &str = "text(offsets(load, load), tokens(load, load, load, load))";

/// Some rows are null, some are empty, and the others are not ASCII.
fn sentence(i: i64) -> Option<String> {
    (i % 11 != 3).then(|| format!("étape {} de {}. ", i % 97, i / 9).repeat(i as usize % 4))
}

fn views(len: i64, row: impl Fn(i64) -> Option<String>) -> ArrayRef {
    VarBinViewArray::from_iter_nullable_str((0..len).map(row)).into_array()
}

fn plain_text(len: i64) -> ArrayRef {
    VarBinArray::from_iter((0..len).map(sentence), TEXT).into_array()
}

#[test]
fn offsets_are_mapped_and_views_are_loaded() -> Result<()> {
    check(plain_text(LEN), LOADED, &[])?;
    let bytes = (0..LEN).map(|i| Some(vec![0xff; i as usize % 5]));
    check(VarBinArray::from_iter(bytes, DType::Binary(Nullable)), LOADED, &[])?;
    check(views(LEN, sentence), LOADED, &["vortex.varbinview"])
}

#[test]
fn a_null_row_may_hold_bytes_that_are_not_text() -> Result<()> {
    let offsets = PrimitiveArray::from_iter(0..=LEN as u32).into_array();
    let bytes = ByteBuffer::from_iter((0..LEN).map(|i| [b'a', 0xff][i as usize % 2]));
    let valid = Validity::from_iter((0..LEN).map(|i| i % 2 == 0));
    let array = VarBinArray::new(offsets, bytes, TEXT, valid, &mut context()).into_array();
    let column = map::column(&session(), &array)?.column.unwrap();
    let expected = StringArray::from_iter((0..LEN).map(|i| (i % 2 == 0).then_some("a")));
    assert!(to_arrow(&column, &DataType::Utf8)?.as_string::<i32>() == &expected);
    Ok(())
}

#[test]
fn pairs_are_tokens() -> Result<()> {
    let pairs = onpair_compress(&views(LEN, sentence), DEFAULT_CONFIG, &mut context())?;
    let mapped =
        |array| Ok::<_, crate::Error>(map::column(&session(), array)?.coverage.mapped_bytes);
    assert_eq!(mapped(&pairs)?, pairs.nbytes());
    assert!(mapped(&pairs.slice(0..10)?)? < pairs.nbytes() / 2);
    check(pairs, TOKENS, &[])
}

#[test]
fn symbols_and_escaped_bytes_are_tokens() -> Result<()> {
    let words = views(LEN, |i| (i % 11 != 3).then(|| "ab".repeat(i as usize % 9)));
    let symbols = fsst_train_compressor(&words, &mut context())?;
    check(fsst_compress(&words, &symbols, &mut context())?, TOKENS, &[])?;
    let escaped =
        "text(offsets(load, load), tokens(patched(cast(load), load, load), load, load, load))";
    check(fsst_compress(&views(LEN, sentence), &symbols, &mut context())?, escaped, &[])?;
    // An escaped byte may itself be the escape's code.
    let bytes = (0..LEN).map(|i| [b'a', b'b', 0xff, 0xff, 0, 0xff][..i as usize % 7].to_vec());
    let bytes = VarBinViewArray::from_iter_bin(bytes).into_array();
    check(fsst_compress(&bytes, &symbols, &mut context())?, escaped, &[])
}

#[test]
fn a_dictionary_is_keyed_whatever_holds_its_values() -> Result<()> {
    let codes = packed(nullable(|i| (i * 7 % 50) as u16).into_array(), 6)?;
    let dict = |values| DictArray::try_new(codes.clone(), values);
    let keyed = |bytes| format!("keyed(tokens(bitpacked, load, offsets(load, load), {bytes}))");
    let nulls = "nulls of vortex.dict";
    check(dict(plain_text(50))?, &keyed("load"), &[nulls])?;
    check(dict(views(50, sentence))?, &keyed("load"), &[nulls, "vortex.varbinview"])?;
    let pairs = onpair_compress(&plain_text(50), DEFAULT_CONFIG, &mut context())?;
    check(dict(pairs)?, &keyed("tokens(load, load, load, load)"), &[nulls])
}

#[test]
fn constants_and_runs_are_keyed() -> Result<()> {
    let keyed = |keys| format!("keyed(tokens({keys}, load, offsets(load, load), load))");
    for value in [Scalar::utf8("même", Nullable), Scalar::utf8("", Nullable), Scalar::null(TEXT)] {
        check(ConstantArray::new(value, LEN as usize), &keyed("constant"), &[])?;
    }
    let ends = PrimitiveArray::from_iter((1..=30u16).map(|run| run * 100)).into_array();
    let runs = RunEnd::try_new(ends, plain_text(30), &mut context())?;
    check(runs, &keyed("runend(load, sequence)"), &["nulls of vortex.runend"])
}

#[test]
fn sparse_text_is_mapped_if_the_other_rows_have_no_bytes() -> Result<()> {
    let indices = PrimitiveArray::from_iter((0..30u16).map(|i| i * 97 + 5)).into_array();
    let sparse =
        |fill| Sparse::try_new(indices.clone(), plain_text(30), LEN as usize, fill, &mut context());
    let (outline, nulls) =
        ("text(offsets(patched(constant, load, load), load), load)", "nulls of vortex.sparse");
    check(sparse(Scalar::null(TEXT))?, outline, &[nulls])?;
    check(sparse(Scalar::utf8("", Nullable))?, outline, &[nulls])?;
    check(sparse(Scalar::utf8("none", Nullable))?, LOADED, &[nulls, "vortex.sparse"])
}
