//! What NVRTC makes of the query kernels and of inlined decoders. No GPU is needed.

use std::ops::Range;

use rayon::prelude::*;
use warpfuse::CodecError;
use warpfuse::cuda::{Arch, Compiler, KernelReport};
use warpfuse_codegen::column::{Geometry, InlineCall};
use warpfuse_codegen::query::{QueryCall, QueryKernel};
use warpfuse_plan::column::schedule::{Limits, Schedule};
use warpfuse_plan::query::QuerySchedule;
use warpfuse_tests::query::flights::Flights;
use warpfuse_tests::query::{Case, edges, inline, random, tpch};

fn anywhere(bytes: &[u8]) -> Range<u64> {
    4096..4096 + bytes.len() as u64
}

fn kernels(case: &Case) -> Vec<QueryKernel> {
    let (program, groups) = case.placed(anywhere);
    let schedule = QuerySchedule::new(&program, &groups, 1, 256, Limits::default()).unwrap();
    let call = QueryCall::new(&program, &schedule, Geometry::default()).unwrap();
    call.launches.into_iter().map(|launch| launch.kernel).collect()
}

fn report(text: &str, headers: &[(&str, &str)], entry: &str) -> KernelReport {
    let binary = Compiler::cross(Arch::sm(90)).unwrap().build(text, headers, &[]).unwrap();
    binary.kernel(entry).unwrap()
}

#[test]
fn query_kernels_do_not_spill() {
    let q6 = Case::new(tpch::q6(), vec![tpch::generate(0.01)[0].encode()]);
    let flights = Flights::read().cases(0..3).into_iter().map(|(case, _)| case);
    let cases = [q6, edges::rounding(3000)].into_iter().chain(flights).chain(random::cases(0..8));
    let kernels: Vec<_> = cases.flat_map(|case| kernels(&case)).collect();
    let spills = kernels.par_iter().map(QueryKernel::source).filter_map(|source| {
        let report = report(&source.text, &source.headers, QueryKernel::ENTRY);
        (report.stack_bytes > 0).then(|| format!("{report}\n{}", source.text))
    });
    let spills: String = spills.collect();
    assert!(spills.is_empty(), "{spills}");
}

#[test]
fn every_kind_of_column_compiles() {
    let kernels: Vec<_> = edges::every_kind().iter().flat_map(kernels).collect();
    kernels.par_iter().map(QueryKernel::source).for_each(|source| {
        assert!(report(&source.text, &source.headers, QueryKernel::ENTRY).registers <= 128);
    });
}

#[test]
fn a_query_compiles_for_every_architecture() {
    let source = kernels(&edges::rounding(3000))[0].source();
    crate::capabilities().into_par_iter().for_each(|capability| {
        let compiler = Compiler::cross(Arch::sm(capability)).unwrap();
        compiler.build(&source.text, &source.headers, &[]).unwrap();
    });
}

#[test]
fn the_baselines_of_q6_compile() {
    assert_eq!(report(tpch::BASELINES, warpfuse_kernels::HEADERS, "plain_q6").stack_bytes, 0);
}

#[test]
fn inlined_values_stay_in_registers() {
    let histogram = include_str!("../../crates/warpfuse/examples/histogram/histogram.cu");
    let prices: Vec<_> = (0..5000).map(|row| (row * 7919 % 9000) as f32 / 100.0).collect();
    let prices = warpfuse::column::encode(&prices, None).unwrap().values().clone();
    for (text, entry, trees) in
        [(histogram, "histogram", &[prices][..]), (inline::SOURCE, "interleave", &inline::trees(0))]
    {
        let place = |tree: &inline::Host| tree.try_map(&mut |bytes| Ok(anywhere(bytes)));
        let trees: Vec<_> = trees.iter().map(place).collect::<Result<_, CodecError>>().unwrap();
        let mut schedule = Schedule::new(256, Limits::default());
        let call = InlineCall::new(&mut schedule, &Vec::from_iter(&trees)).unwrap();
        assert_eq!(report(text, &call.headers(), entry).stack_bytes, 0, "{entry}");
    }
}
