//! The plans of trees, the CUDA that is specialised to them, and how they are launched.

use std::ops::Range;

use insta::assert_snapshot;
use warpfuse_codegen::column::{Call, Executor, Geometry, Kernel};
use warpfuse_plan::Result;
use warpfuse_plan::column::Tree;
use warpfuse_plan::column::schedule::{Limits, Pass, Schedule};

fn parse(text: &str) -> Tree<Range<u64>> {
    text.parse().unwrap()
}

/// The kernel of each launch that decodes the trees together.
fn kernels(trees: &[&str], executor: Executor) -> Vec<Kernel> {
    let (mut schedule, anywhere) = (Schedule::new(256, Limits::default()), 4096..1 << 40);
    for (idx, text) in trees.iter().enumerate() {
        let tree = parse(text).try_map(&mut |_| Result::Ok(anywhere.clone())).unwrap();
        schedule.add(idx, &tree, anywhere.clone()).unwrap();
    }
    let call = Call::new(&schedule, executor, Geometry::default()).unwrap();
    call.launches(Pass::Decode).map(|launch| launch.kernel.clone()).collect()
}

fn show(text: &str) -> String {
    let tree = parse(text);
    let (schedule, fallbacks) = Schedule::preview(&tree).unwrap();
    let notes: String = fallbacks.iter().map(|note| format!("note: {note}\n")).collect();
    let kernel = kernels(&[text], Executor::Specialised).pop().unwrap();
    format!("{tree}\n\n{schedule}{notes}\n{}", kernel.source().text)
}

#[test]
fn alp_patched_at_both_levels() {
    assert_snapshot!(show(
        "patched:f32[5000](alp:f32(e=2, f=0, for:i32(reference=-7,
            patched:i32(bitpacked:i32(width=12), load:u16[9], load:i32[9]))),
            bitpacked:u64[50](width=13), load:f32[50])"
    ));
}

#[test]
fn dictionary_of_patched_values() {
    assert_snapshot!(show(
        "dict:i64[5000](bitpacked:u8(width=7),
            cast:i64[100](patched:i16(bitpacked:i16(width=9), load:u8[2], load:i16[2])))"
    ));
}

#[test]
fn sliced_runs() {
    assert_snapshot!(show(
        "slice:u16[3000](start=1500,
            runend:u16[9000](sequence:u32[90](start=100, step=100), load:u16[90]))"
    ));
}

#[test]
fn sliced_deltas_with_widths_and_references_per_chunk() {
    assert_snapshot!(show(
        "slice:i64[3000](start=1500,
            delta:i64[9000](zigzag:i64(for:u64(bitpacked:u64, load:u64[9])), load:i64[9]))"
    ));
}

#[test]
fn real_doubles() {
    assert_snapshot!(show(
        "alprd:f64[5000](right_bits=52,
            dict:u16(bitpacked:u16(width=3), load:u16[8]), bitpacked:u64(width=52))"
    ));
}

#[test]
fn large_dictionary() {
    assert_snapshot!(show("dict:u32[5000](load:u16, bitpacked:u32[60000](width=20))"));
}

#[test]
fn wire_definitions() {
    assert_snapshot!(Kernel::Interpreter.source().headers.last().unwrap().1);
}

#[test]
fn the_interpreters_dispatch() {
    let headers = Kernel::Interpreter.source().headers;
    assert_snapshot!(headers.iter().find(|(name, _)| *name == "column/dispatch.cuh").unwrap().1);
}

#[test]
fn a_kernel_serves_any_length_width_reference_and_slice() {
    let trees = [
        "for:u32[9](reference=1, bitpacked:u32(width=3))",
        "slice:i32[70000](start=5, for:i32[90000](reference=-9, bitpacked:i32(width=30)))",
    ];
    assert_eq!(kernels(&trees, Executor::Specialised).len(), 1);
}

#[test]
fn small_columns_share_the_interpreters_launch() {
    let interpreted = |trees: &[&str], executor| -> Vec<_> {
        kernels(trees, executor).iter().map(|kernel| *kernel == Kernel::Interpreter).collect()
    };
    let (small, other, large) = ("load:u8[4193280]", "load:u16[9]", "load:u32[4193281]");
    assert_eq!(interpreted(&[small, other, large], Executor::Auto), [true, false]);
    assert_eq!(interpreted(&[small, large], Executor::Auto), [false, false]);
    assert_eq!(interpreted(&[small, other, large], Executor::Interpreter), [true]);
    assert_eq!(interpreted(&[small, other, large], Executor::Specialised), [false; 3]);
}
