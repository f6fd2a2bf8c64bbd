//! The CUDA of queries and of inlined decoders, and how a query is launched.

use std::ops::Range;

use insta::assert_snapshot;
use warpfuse_codegen::column::{Geometry, InlineCall};
use warpfuse_codegen::query::QueryCall;
use warpfuse_plan::Result;
use warpfuse_plan::column::schedule::{DeviceTree, Limits, Pass, Schedule};
use warpfuse_plan::column::{Column, Kind, Tree};
use warpfuse_plan::query::Aggregate::*;
use warpfuse_plan::query::Comparison::*;
use warpfuse_plan::query::{Program, Query, QuerySchedule};

type Group = Vec<Column<Range<u64>>>;

fn tree(text: &str) -> DeviceTree {
    let tree: Tree<Range<u64>> = text.parse().unwrap();
    tree.try_map(&mut |_| Result::Ok(4096..1 << 40)).unwrap()
}

fn group(texts: &[&str]) -> Group {
    texts.iter().map(|text| tree(text).into()).collect()
}

fn call(query: &Query, groups: &[Group], max_shapes: usize) -> QueryCall {
    let program = Program::new(query, |idx| Result::Ok(Kind::of(&groups[0][idx]))).unwrap();
    let check = |group: &Group| {
        let inputs = program.columns().iter().map(|&idx| group[idx].clone()).collect();
        program.row_group(group[0].len(), inputs).unwrap()
    };
    let groups: Vec<_> = groups.iter().map(check).collect();
    let schedule = QuerySchedule::new(&program, &groups, max_shapes, 256, Limits::default());
    QueryCall::new(&program, &schedule.unwrap(), Geometry::default()).unwrap()
}

fn source(query: &Query, group: Group) -> String {
    call(query, &[group], 1).launches[0].kernel.source().text
}

#[test]
fn q6() {
    let lineitem = group(&[
        "for:i32[5000](reference=8036, bitpacked:i32(width=12))",
        "bitpacked:i64[5000](width=4)",
        "dict:i64[5000](bitpacked:u8(width=6), sequence:i64[50](start=100, step=100))",
        "bitpacked:i64[5000](width=24)",
    ]);
    let query = |last_day: i64, discount: f64| {
        let query = Query::new().between(0, 8766, last_day).between(1, discount, 7);
        query.filter(2, Lt, 2400).aggregate(SumOfProducts(3, 1))
    };
    let text = source(&query(9130, 5.0), lineitem.clone());
    assert_snapshot!(text);
    // Not even ranges that hold everything or nothing change the kernel.
    assert_eq!(source(&query(i64::MAX, f64::NAN), lineitem), text);
}

#[test]
fn floats_booleans_and_a_selection() {
    let mut columns = group(&[
        "patched:f32[800](alp:f32(e=2, f=0, bitpacked:i32(width=12)), load:u16[9], load:f32[9])",
        "runend:u16[800](load:u32[9], load:u16[9])",
    ]);
    columns.push(Column::booleans(800, tree("load:u8[100]")).unwrap());
    let query = Query::new().filter(2, Eq, true).filter(0, Ne, 1.5).with_selection();
    let query = [Sum(0), Min(1), Sum(1)].into_iter().fold(query, Query::aggregate);
    assert_snapshot!(source(&query, columns));
}

#[test]
fn inlined_decoder() {
    let trees = [
        tree("dict:f64[5000](bitpacked:u8(width=7), load:f64[100])"),
        tree("delta:i32[5000](bitpacked:i32(width=3), load:i32[5])"),
    ];
    let call = InlineCall::new(&mut Schedule::new(256, Limits::default()), &trees.each_ref());
    assert_snapshot!(call.unwrap().headers()[0].1);
}

#[test]
fn rare_shapes_share_a_kernel_through_scratch() {
    let groups = [
        "bitpacked:u32[9000](width=3)",
        "bitpacked:u32[9000](width=5)",
        "sequence:u32[10000](start=1, step=1)",
        "zigzag:u32[50](bitpacked:u32(width=5))",
    ];
    let groups = groups.map(|text| group(&[text]));
    let launches = [0, 1, 3].map(|max_shapes| {
        let call = call(&Query::new().aggregate(Sum(0)), &groups, max_shapes);
        let unpacks = call.launches.iter().filter(|it| it.kernel.source().text.contains("unpack"));
        (call.earlier.launches(Pass::Decode).count(), call.launches.len(), unpacks.count())
    });
    assert_eq!(launches, [(1, 1, 0), (1, 2, 1), (0, 3, 2)]);
}
