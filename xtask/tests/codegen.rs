//! `cargo xtask codegen`, run as a user would.

use std::process::Command;

fn codegen(arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.arg("codegen").args(arguments.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn each_form_prints_its_subject() {
    for (arguments, expected) in [
        ("f32/lorenzo3d", "warpfuse_decompress("),
        ("array f64/none --kernel scan --emit ptx --arch sm_80", ".target sm_80"),
        ("f32/none --kernel scan --emit regs", " registers, "),
        ("copy f16 16x16 shared,align=16 registers,fragments", "with ldmatrix.x4\n"),
        ("copy f16 8x8 registers,splits=t8:4xt4:1.r2:1 shared,align=16", "with stmatrix.x1\n"),
        ("copy f16 8x8 registers,fragments shared,align=16 --arch sm_80", "needs sm_90"),
        ("copy u32 32x32 global,streaming,align=16 registers,bricks=8x4", "<4, tile::STREAMING>"),
        ("copy u8 9x64 global,align=8,strides=_x1 shared,align=8 --scope cta:72", "[1, 72, 8]"),
        ("copy u32 256 global shared,swizzle=3:4:3 --edge skip --max-unroll 2", "first += 2"),
        ("copy u32 256 global shared --force fallback", "warning: "),
        ("column bitpacked:u16[9](width=3)", "unpack:u16 3 bits at"),
        ("column bitpacked:u16[9](width=3)", "unpack<u16>(stage.source.op, chunk, rows);"),
        ("column bitpacked:u16[9](width=3)", " registers, "),
        ("column load:u16[9] --interpreter --emit regs", "warpfuse_interpret: "),
        ("column load:u8[9] --interpreter --emit regs", "warpfuse_interpret_bytes: "),
        ("column dict:u8[9](load:u16,load:u8[40000]) --emit plan", "read from global memory"),
    ] {
        let output = codegen(arguments).unwrap();
        assert!(output.contains(expected), "{arguments}:\n{output}");
    }
}

#[test]
fn bad_arguments_are_named() {
    for (arguments, expected) in [
        ("", "Usage:"),
        ("--emit ptx", "<SPEC>"),
        ("f32", "is not a spec"),
        ("f32/none --kernel zip", "possible values: survey, settle, compress"),
        ("column load:u8", "expected a length in brackets"),
        ("copy f32 8x global shared", "cannot read the shape"),
        ("copy f32 8 local shared", "is not global, shared or registers"),
        ("copy f32 8 global,fast shared", "\"fast\" is not"),
        ("copy f32 8 global shared,swizzle=3", "BITS:BASE:SHIFT"),
        ("copy f32 8 global registers", "registers need"),
        ("copy f32 8 global registers,splits=q8:1", "\"q8:1\" is not"),
        ("copy f32 8 global shared --force reg", "`reg` was forced but declines"),
    ] {
        let error = codegen(arguments).unwrap_err();
        assert!(error.contains(expected), "{arguments}:\n{error}");
    }
}

#[test]
fn the_manual_shows_what_is_printed() {
    for page in [include_str!("../../docs/columns.md"), include_str!("../../docs/tile-copies.md")] {
        let page = page.replace("\\\n", "");
        let (_, example) = page.split_once("$ cargo xtask codegen ").unwrap();
        let (arguments, shown) = example.split("```").next().unwrap().split_once('\n').unwrap();
        // Only the last argument is ever in quotes.
        let (plain, quoted) = arguments.split_once('\'').unwrap_or((arguments, ""));
        let output = codegen(&format!("{plain} {}", quoted.replace([' ', '\''], ""))).unwrap();
        assert!(output.starts_with(shown), "{arguments}:\n{output}");
    }
}
