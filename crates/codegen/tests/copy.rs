//! What each variant makes of a tile copy, and every way in which lowering says no.

use insta::assert_snapshot;
use warpfuse_codegen::copy::Element::{F16, F32, U8};
use warpfuse_codegen::copy::Stride::{Fixed, Runtime};
use warpfuse_codegen::copy::{
    Cache, CopyError, Edge, Element, MemoryLayout, RegisterLayout, Scope, Split, Swizzle, Tile,
    TileCopy, Variant,
};

const SQUARE: &[u32] = &[32, 32];
const OPERAND: &[u32] = &[16, 16];

fn dense() -> MemoryLayout {
    MemoryLayout::row_major().aligned(16)
}

fn array() -> Tile {
    let layout = MemoryLayout::strided(&[Runtime, Fixed(1)]).aligned(16).cached(Cache::Streaming);
    Tile::global(F32, SQUARE, layout)
}

fn stage() -> Tile {
    Tile::shared(F32, SQUARE, dense().swizzled(Swizzle::new(3, 4, 3)))
}

fn bricks(brick: [u32; 2]) -> Tile {
    Tile::registers(F32, SQUARE, RegisterLayout::bricks(SQUARE, &brick))
}

fn operand(layout: MemoryLayout) -> Tile {
    Tile::shared(F16, OPERAND, layout)
}

fn fragments(element: Element) -> Tile {
    Tile::registers(element, OPERAND, RegisterLayout::fragments(16, 16))
}

fn warp(src: Tile, dst: Tile) -> TileCopy {
    TileCopy::new(Scope::Warp, src, dst)
}

/// One line for each case: its name, and the error that lowering it for `sm_80` gives.
fn errors<const N: usize>(cases: [(&str, TileCopy); N]) -> String {
    cases.map(|(name, copy)| format!("{name}: {}", copy.lower("copy", 80).unwrap_err())).join("\n")
}

#[test]
fn each_variant_in_each_direction() {
    use Variant::{Fallback, GmemSmem, LdStMatrix, Reg};
    let view = || Tile::global(F32, SQUARE, MemoryLayout::strided(&[Runtime; 2]));
    let by_column = MemoryLayout::strided(&[Fixed(1), Fixed(16)]).aligned(16);
    let zero_fill = |copy: TileCopy| copy.with_runtime_extents(Edge::ZeroFill);
    let skip = |copy: TileCopy| copy.with_runtime_extents(Edge::Skip);
    let [bytes_in, bytes_out] = [Tile::global, Tile::shared].map(|at| at(U8, &[21, 48], dense()));
    for (name, variant, copy) in [
        ("load", GmemSmem, warp(array(), stage())),
        ("store", GmemSmem, TileCopy::new(Scope::Warpgroup, stage(), array())),
        ("uneven", GmemSmem, warp(bytes_in, bytes_out)),
        ("edge", GmemSmem, zero_fill(warp(array(), stage()))),
        ("rolled_edge", GmemSmem, skip(warp(stage(), view())).with_max_unroll(4)),
        ("load", LdStMatrix, warp(operand(dense()), fragments(F16))),
        ("store_transposed", LdStMatrix, warp(fragments(F16), operand(by_column))),
        ("load", Reg, warp(stage(), bricks([1, 32]))),
        ("store_edge", Reg, skip(warp(bricks([8, 4]), array()))),
        ("forced", Reg, warp(operand(dense()), fragments(F16)).force("reg".parse().unwrap())),
        ("global", Fallback, warp(array(), view())),
        ("forced", Fallback, warp(stage(), array()).force("fallback".parse().unwrap())),
    ] {
        let lowered = copy.lower(name, 90).unwrap();
        assert_eq!(lowered.variant(), variant, "{lowered}");
        assert_eq!(lowered.warning().is_some(), variant == Fallback, "{lowered}");
        assert_snapshot!(format!("{variant}_{name}"), lowered);
    }
}

#[test]
fn each_reason_to_decline() {
    let load = |src, dst| warp(src, dst).force(Variant::LdStMatrix);
    let from = |layout| load(operand(layout), fragments(F16));
    let into_bricks = |brick: [u32; 2]| {
        let layout = RegisterLayout::bricks(OPERAND, &brick);
        load(operand(dense()), Tile::registers(F16, OPERAND, layout))
    };
    assert_snapshot!(errors([
        ("gmem_smem's spaces", warp(stage(), stage()).force(Variant::GmemSmem)),
        ("reg's spaces", warp(array(), stage()).force(Variant::Reg)),
        ("ldstmatrix's spaces", load(array(), bricks([8, 4]))),
        ("target", load(fragments(F16), operand(dense()))),
        ("element width", load(Tile::shared(F32, OPERAND, dense()), fragments(F32))),
        ("run-time extents", from(dense()).with_runtime_extents(Edge::Skip)),
        ("partial warp", into_bricks([1, 16])),
        ("not fragments", into_bricks([1, 8])),
        ("misaligned tile", from(dense().aligned(8))),
        ("misaligned rows", from(MemoryLayout::strided(&[Fixed(20), Fixed(1)]).aligned(16))),
        ("swizzle", from(dense().swizzled(Swizzle::new(2, 3, 3)))),
        ("different owners", warp(bricks([8, 4]), bricks([4, 8]))),
    ]));
}

#[test]
fn mismatched_tiles_are_errors() {
    let into = |element, shape: &[u32]| warp(array(), Tile::shared(element, shape, dense()));
    assert_snapshot!(errors([
        ("type", into(F16, SQUARE)),
        ("type of the same size", into(Element::U32, SQUARE)),
        ("extent", into(F32, &[32, 16])),
        ("rank", into(F32, &[1024])),
    ]));
}

#[test]
fn invalid_descriptions_are_errors() {
    let shaped =
        |shape: &[u32]| warp(Tile::global(U8, shape, dense()), Tile::shared(U8, shape, dense()));
    let into = |layout| warp(array(), Tile::shared(F32, SQUARE, layout));
    let strided = |strides: &[_]| into(MemoryLayout::strided(strides));
    let swizzled = |bits, base, shift| into(dense().swizzled(Swizzle::new(bits, base, shift)));
    let swizzled_rows =
        |stride| into(MemoryLayout::strided(&[stride, Fixed(1)]).swizzled(Swizzle::new(3, 4, 3)));
    let dealt = |rows, columns| {
        let layout = RegisterLayout::new(vec![vec![rows], vec![columns]]);
        warp(array(), Tile::registers(F32, SQUARE, layout))
    };
    assert_snapshot!(errors([
        ("no axes", shaped(&[])),
        ("empty", shaped(&[4, 0])),
        ("huge", shaped(&[u32::MAX; 8])),
        ("large CTA", TileCopy::new(Scope::Cta(1025), array(), stage())),
        ("no steps", warp(array(), stage()).with_max_unroll(0)),
        ("few strides", strided(&[Fixed(1)])),
        ("long stride", strided(&[Fixed(i64::MIN), Fixed(1)])),
        ("overlap", strided(&[Fixed(31), Fixed(1)])),
        ("odd alignment", into(dense().aligned(24))),
        ("small alignment", into(dense().aligned(2))),
        ("cached shared memory", into(dense().cached(Cache::Streaming))),
        ("short shift", swizzled(3, 4, 2)),
        ("long shift", swizzled(3, 4, u32::MAX)),
        ("small chunks", swizzled(3, 1, 3)),
        ("swizzled run-time stride", swizzled_rows(Runtime)),
        ("swizzled gigabytes", swizzled_rows(Fixed(1 << 30))),
        ("uneven bricks", warp(array(), bricks([8, 5]))),
        ("too many threads", warp(array(), bricks([4, 4]))),
        ("skipped threads", dealt(Split::threads(32, 2), Split::registers(32, 1))),
        ("repeated registers", dealt(Split::registers(32, 1), Split::registers(32, 1))),
    ]));
}

#[test]
fn only_an_identifier_names_the_function() {
    for name in ["", "1st", "copy()", "a b", "é"] {
        let result = warp(array(), stage()).lower(name, 90);
        assert!(matches!(result, Err(CopyError::Invalid { part: "function name", .. })), "{name}");
    }
}

#[test]
fn variants_parse_from_their_names() {
    for &variant in Variant::ALL {
        assert_eq!(variant.to_string().parse(), Ok(variant));
    }
    assert_snapshot!(
        "tma".parse::<Variant>().unwrap_err(),
        @r#"invalid variant: "tma" is not one of gmem_smem, ldstmatrix, reg, fallback"#
    );
}
