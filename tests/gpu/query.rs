//! The query and inlined decoders on a GPU, through the public API, against Arrow and the CPU.

use std::sync::LazyLock;

use rayon::prelude::*;
use warpfuse::column::{Column, Tree};
use warpfuse::cuda::{Arg, DeviceBuffer, DeviceSlice, Executor, Gpu, Graph, Stream};
use warpfuse::query::{Comparison, Query};
use warpfuse::{Device, Error, Result};
use warpfuse_tests::query::flights::Flights;
use warpfuse_tests::query::{Backend, Case, Found, Outcome, edges, inline, outcome, random, tpch};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(0).unwrap());

/// Runs the cases side by side, each on a stream of its own.
struct Resident;

impl Backend for Resident {
    fn run(&self, cases: &[Case], executor: Executor) -> Vec<Outcome> {
        cases.par_iter().map(|case| run(case, executor).unwrap()).collect()
    }
}

/// All the buffers of a case are views of one allocation.
fn run(case: &Case, executor: Executor) -> Result<Outcome> {
    let (stream, mut bytes) = (Stream::new(GPU.context())?, Vec::new());
    let placed = map_buffers(&case.groups, |buffer| {
        let start = bytes.len().next_multiple_of(256) + case.buffer_offset;
        bytes.resize(start, 0);
        bytes.extend(buffer);
        Ok(start as u64..bytes.len() as u64)
    })?;
    let memory = DeviceBuffer::<u8>::from_slice(&stream, &bytes)?;
    let groups = map_buffers(&placed, |at| Ok(memory.slice(at.start as usize..at.end as usize)?))?;

    let mut scan = GPU.scan(&case.query, &groups, executor, &stream)?;
    // The second run must not add to the first.
    scan.enqueue(&stream)?;
    scan.enqueue(&stream)?;
    let rows = case.rows_in(scan.selections().map(|bitmap| stream.download_vec(&bitmap).unwrap()));
    Ok(outcome(scan.answer(&stream)).map(|found| Found { rows, ..found }))
}

fn map_buffers<'a, B, C: warpfuse::column::Buffer>(
    groups: &'a [Vec<Column<B>>],
    mut convert: impl FnMut(&'a B) -> Result<C>,
) -> Result<Vec<Vec<Column<C>>>> {
    groups.iter().map(|group| group.iter().map(|it| it.try_map(&mut convert)).collect()).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn random_expressions_agree() {
    Resident.check(&random::expressions(0..40), Executor::Specialised);
    Resident.check(&random::expressions(40..80), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_conditions_on_text() {
    Resident.check(&random::expressions(0..8), Executor::Auto);
}

#[test]
#[ignore = "needs a GPU"]
fn flights_agree_with_arrow() {
    let (flights, gpu) = (Flights::read(), Device::from(GPU.clone()));
    let (cases, expected): (Vec<_>, Vec<_>) = flights.cases(0..16).into_iter().unzip();
    let outcomes = Resident.run(&cases, Executor::Auto);
    cases.par_iter().zip(expected).zip(outcomes).for_each(|((case, expected), resident)| {
        let query = &case.query;
        assert_eq!(resident.unwrap(), expected, "{query:?}");
        assert_eq!(case.on(&gpu).unwrap(), expected, "{query:?}");
        let from_file = flights.file().table("flights").unwrap().query(&gpu, query, 1 << 30);
        assert_eq!(outcome(Ok(from_file.unwrap())).unwrap(), expected, "{query:?}");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn edges_and_random_trees_agree() {
    let known = edges::known().into_iter().map(|(case, _)| case).collect();
    let long = vec![edges::crowded(), edges::rounding(3_000_000)];
    let cases = [long, known, edges::widths(), edges::every_kind(), random::cases(0..24)].concat();
    Resident.check(&cases, Executor::Specialised);
    Resident.check(&random::cases(40..48), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_query() {
    let q6 = Case::new(tpch::q6().with_selection(), vec![tpch::generate(0.01)[0].encode()]);
    Resident.check(&[vec![q6], random::cases(0..2)].concat(), Executor::Specialised);
}

#[test]
#[ignore = "needs a GPU"]
fn a_new_constant_compiles_nothing_and_a_query_can_be_replayed() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;
    let host = [vec![warpfuse::column::encode(&Vec::from_iter(0..100_000), None)?]];
    let groups = map_buffers(&host, |bytes| Ok(DeviceBuffer::from_slice(&stream, bytes)?))?;
    let below = |limit: i64| {
        gpu.scan(&Query::new().filter(0, Comparison::Lt, limit), &groups, Executor::Auto, &stream)
    };
    assert!(below(5)?.answer(&stream).is_err());
    let n_compiled = gpu.compiler().stats().misses;

    for (limit, count) in [(-1 << 40, 0), (777, 777), (1 << 40, 100_000)] {
        let mut scan = below(limit)?;
        let graph = Graph::capture(&stream, || scan.enqueue(&stream))?;
        for _ in 0..2 {
            // SAFETY: the query and its columns outlive the wait in `answer`.
            unsafe { graph.replay(&stream) }?;
            assert_eq!(scan.answer(&stream)?.count, count);
        }
    }
    assert_eq!(gpu.compiler().stats().misses, n_compiled);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_inlined_columns() {
    let check = |hosts: [inline::Host; 3]| {
        let (stream, expected) = (Stream::new(GPU.context())?, inline::rows(&hosts));
        let upload = |tree: &inline::Host| {
            tree.try_map(&mut |bytes| Ok::<_, Error>(DeviceBuffer::from_slice(&stream, bytes)?))
        };
        let trees: Vec<Tree<_>> = hosts.iter().map(upload).collect::<Result<_>>()?;
        let mut decoder = GPU.inline_decoder(&trees, &stream)?;
        let kernel =
            GPU.compiler().compile(inline::SOURCE, &decoder.headers(), &[], "interleave")?;
        let words = DeviceBuffer::<u64>::zeroed(&stream, expected.len())?;
        // SAFETY: the kernel writes three words for each row, and the download waits for it.
        unsafe { decoder.launch(&kernel, &stream, 2, 96, 0, &[Arg::of(&words.device_ptr())]) }?;
        assert_eq!(stream.download_vec(&words)?, expected);
        Result::Ok(())
    };
    (0..3).into_par_iter().map(inline::trees).try_for_each(check).unwrap();
}
