//! The header is what the sources give, and the Fortran module and the manual cover all of it.

use std::{env, fs};

const HEADER: &str = include_str!("../include/warpfuse.h");

#[test]
fn the_header_is_up_to_date() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let bindings = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
    let mut fresh = Vec::new();
    bindings.unwrap().write(&mut fresh);
    if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return fs::write("include/warpfuse.h", fresh).unwrap();
    }
    let remedy = "run `cargo xtask test --accept-snapshots -p warpfuse-capi`";
    assert!(fresh == HEADER.as_bytes(), "include/warpfuse.h is stale: {remedy}");
}

#[test]
fn fortran_has_each_constant_with_its_value() {
    let fortran = fs::read_to_string("fortran/warpfuse/constants.inc").unwrap();
    let theirs = fortran.lines().filter_map(|line| line.split_once(":: ")?.1.split_once(" = "));
    let ours = code().filter_map(|line| match line.strip_prefix("#define ") {
        Some(definition) => definition.split_once(' '),
        None => line.trim_end_matches(',').split_once(" = "),
    });
    let [mut theirs, mut ours] = [Vec::from_iter(theirs), Vec::from_iter(ours)];
    theirs.sort_unstable();
    ours.sort_unstable();
    assert_eq!(theirs, ours);
}

#[test]
fn fortran_and_the_manual_have_each_function() {
    let fortran = fs::read_to_string("fortran/warpfuse/calls.inc").unwrap();
    let manual = fs::read_to_string("../../docs/c.md").unwrap();
    let names = code().filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let names = Vec::from_iter(names.filter(|name| name.starts_with("warpfuse_")));
    assert!(names.len() > 20);
    for name in names {
        assert!(fortran.contains(&format!("name=\"{name}\"")), "the Fortran module lacks {name}");
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}

/// The header's lines that are not comments.
fn code() -> impl Iterator<Item = &'static str> {
    HEADER.lines().map(str::trim).filter(|line| !line.starts_with("//"))
}
