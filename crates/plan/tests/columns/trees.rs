//! Each rule of a tree, with a case just inside it and one just outside, and the text form.

use warpfuse_plan::column::{MAX_DEPTH, Tree, Type};

use super::parse;

#[track_caller]
fn refused(text: &str, words: &str) {
    let error = parse(text).expect_err(text).to_string();
    assert!(error.contains(words), "{text}: {error}");
}

/// `inside` and `outside` each take the place of the `?` in `pattern`.
#[track_caller]
fn rule(pattern: &str, inside: &str, outside: &str, words: &str) {
    let text = pattern.replace('?', inside);
    assert_eq!(parse(&text).unwrap().to_string(), text);
    refused(&pattern.replace('?', outside), words);
}

#[test]
fn scalars_fit_their_nodes() {
    rule("constant:u8[?](value=0)", "72057594037927936", "72057594037927937", "at most");
    rule("constant:u8[1](value=?)", "255", "256", "the value 256 does not fit");
    rule("constant:i8[1](value=?)", "-128", "-129", "does not fit");
    rule("constant:f16[1](value=?)", "0xffff", "0x10000", "does not fit");
    rule("sequence:u16[1](start=?, step=1)", "65535", "65536", "the start");
    rule("sequence:u16[1](start=1, step=?)", "65535", "65536", "the step");
    rule("for:u8[1](reference=?, load:i8)", "255", "256", "the reference");
    rule("bitpacked:i16[1](width=?)", "16", "17", "the width 17 is over 16");
    rule("alp:f32[1](e=?, f=0, load:i32)", "10", "11", "the exponent 11 is over 10");
    rule("alp:f64[1](e=0, f=?, load:i64)", "23", "24", "the exponent 24 is over 23");
    rule("alprd:f32[1](right_bits=?, load:u8, load:u32)", "31", "32", "over 31");
    rule("weighted:u8[1](left=1, right=?, load:u8, load:u8)", "255", "256", "does not fit");
    rule("slice:u8[4](start=?, load:u8[9])", "5", "6", "ends at row 10");
    rule("slice:u8[4](start=?, load:u8[9])", "0", "-1", "ends at row");
}

#[test]
fn children_have_the_right_lengths() {
    rule("delta:u8[?](load:u8, load:u8[2])", "1025", "1024", "`bases` has 2 rows, but needs 1");
    rule("for:u8[?](load:u8, load:u8[2])", "2048", "2049", "`references` has 2 rows");
    rule("dict:u8[9](load:u8, load:u8[?])", "1", "0", "`values` has no rows");
    rule("dict:u8[9](load:u8?, load:u8)", "", "[8]", "`codes` has 8 rows");
    rule("runend:u8[9](load:u8[?], load:u8[?])", "1", "0", "`values` has no rows");
    rule("runend:u8[9](load:u8[?], load:u8[2])", "2", "3", "`ends` has 3 rows");
    rule("patched:u8[9](load:u8, load:u8[?], load:u8[2])", "2", "1", "`indices` has 1 rows");
    rule("patched:u8[9](load:u8?, load:u8, load:u8)", "", "[8]", "`child` has 8 rows");
    rule("alprd:f16[9](right_bits=1, load:u8?, load:u16)", "", "[8]", "`left` has 8 rows");
    rule("alp:f32[9](e=0, f=0, load:i32?)", "", "[10]", "`child` has 10 rows");
    rule("cast:u8[9](load:u64?)", "", "[10]", "`child` has 10 rows");
    rule("zigzag:i8[9](load:u8?)", "", "[10]", "`child` has 10 rows");
}

#[test]
fn types_agree() {
    rule("bitpacked:?[1]", "i32", "f32", "must be an integer");
    rule("zigzag:i32[1](load:?)", "u32", "u16", "`child` is u16, but must be u32 or i32");
    rule("dict:f32[1](load:?, load:f32)", "i16", "f16", "`codes` is f16");
    rule("dict:f32[1](load:u8, load:?)", "f32", "u32", "`values` is u32");
    rule("alp:f64[1](e=0, f=0, load:?)", "i64", "u64", "must be i64");
    rule("alp:?[1](e=0, f=0, load:i32)", "f32", "f16", "must be f32 or f64");
    rule("alprd:f64[1](right_bits=1, load:?, load:u64)", "u16", "u32", "must be u8 or u16");
    rule("weighted:i64[1](left=-1, right=1, load:?, load:u64)", "u16", "i16", "must be u8 or u16");
    rule("cast:f32[1](load:?)", "u32", "u16", "differ in size");
    rule("patched:u8[1](load:u8, load:u8, load:?)", "u8", "i8", "`values` is i8");
}

#[test]
fn buffers_are_long_enough() {
    let fits = |n_bytes: u64, make: &dyn Fn(std::ops::Range<u64>) -> warpfuse_plan::Result<_>| {
        let _: Tree<_> = make(0..n_bytes).unwrap();
        let error = make(0..n_bytes - 1).unwrap_err().to_string();
        assert!(error.contains(&format!("but needs {n_bytes}")), "{error}");
    };
    fits(18, &|values| Tree::load(Type::F16, 9, values));
    fits(2 * 3 * 128, &|packed| Tree::bit_packed(Type::U8, 1025, 3, packed));
    fits(3 * 4, &|offsets| Tree::bit_packed_per_chunk(Type::U8, 1025, offsets, 0..0));
    fits(9, &|values| parse("load:u8[9]")?.try_map(&mut |_| Ok(values.clone())));
}

#[test]
fn depth_is_bounded() {
    let deepest = (1..MAX_DEPTH).try_fold(parse("load:i8[1]").unwrap(), |tree, _| tree.zigzag());
    let deepest = deepest.unwrap();
    assert_eq!(parse(&deepest.to_string()).unwrap(), deepest);
    assert!(deepest.zigzag().unwrap_err().to_string().contains("24 nodes deep"));
    refused(&"zigzag:i8[1](".repeat(100_000), "24 nodes deep");
}

#[test]
fn bad_text_is_named() {
    refused("", "expected ':'");
    refused("load:u7[1]", "unknown column type 'u7'");
    refused("load:u8[x]", "expected a number at 'x]'");
    refused("load:u8[1] é", "expected the end at 'é'");
    refused("zip:u8[1]", "zip:u8[1]: there is no such encoding");
    refused("zigzag:u8[1]", "a child is missing");
    refused("zigzag:u8[1](load:u8", "expected ')'");
    refused("load:u8[1](load:u8)", "too many children");
    refused("load:u8[1](width=3)", "it takes no `width`");
    refused("constant:u8[1]", "`value` is missing");
    refused("bitpacked:u64[-1](width=256)", "`width` is over 255");
    refused("bitpacked:u64[-1](width=255)", "at most");
}
