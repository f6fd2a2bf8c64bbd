//! The query against Arrow and against known answers, and its kernels against the CPU.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{bytes_of, cast_slice};
use warpfuse::cuda::Executor;
use warpfuse::{CodecError, Device};
use warpfuse_codegen::column::{Call, Geometry, InlineCall, Kernel};
use warpfuse_codegen::query::{QueryCall, QueryKernel, max_shapes};
use warpfuse_plan::column::schedule::{Limits, Pass, SCRATCH_ALIGNMENT, Schedule};
use warpfuse_plan::query::{QuerySchedule, Totals};
use warpfuse_tests::emulator::{Buffer, Launch, Module};
use warpfuse_tests::query::flights::Flights;
use warpfuse_tests::query::{Backend, Case, Found, Outcome, edges, inline, outcome, random, tpch};

/// Makes the launches that the runtime does, with dirty scratch and a new order each time.
#[derive(Default)]
struct Emulator {
    limits: Limits,
    geometry: Geometry,
    seed: Cell<u64>,
}

/// The buffers of some trees.
#[derive(Default)]
struct Memory(Vec<Buffer>);

impl Memory {
    fn place(&mut self, bytes: &[u8], offset: usize) -> Range<u64> {
        let buffer = self.0.push_mut(Buffer::from_slice(bytes).misaligned(offset).read_only());
        buffer.address()..buffer.address() + bytes.len() as u64
    }

    fn read(&self, addresses: &Range<u64>) -> Vec<u8> {
        let is_it = |it: &&Buffer| it.address() == addresses.start;
        self.0.iter().find(is_it).map(Buffer::to_vec).unwrap_or_default()
    }
}

impl Emulator {
    fn launch(&self, n_ctas: u32, n_threads: u32, shared_bytes: u32) -> Launch {
        let seed = self.seed.replace(self.seed.get() + 1);
        Launch { shared_bytes, seed, ..Launch::new(n_ctas, n_threads) }
    }

    /// Does all that comes before a kernel that decodes in registers.
    fn prepare(&self, memory: &Memory, jobs: &Schedule, call: &Call, work: &Buffer, to: &Buffer) {
        for (address, bytes) in jobs.uploads() {
            to.write((address - to.address()) as usize, bytes);
        }
        for job in jobs.host_jobs() {
            let tree = job.tree.try_map(&mut |at| Ok::<_, CodecError>(memory.read(at))).unwrap();
            let rows = warpfuse_cpu::column::decode_bytes(&tree.slice(job.rows.clone()).unwrap());
            to.write((job.output.start - to.address()) as usize, &rows.unwrap());
        }
        let mut general = None;
        for launch in call.launches(Pass::Bind).chain(call.launches(Pass::Decode)) {
            let module = general.get_or_insert_with(|| super::column::build(&Kernel::GENERAL));
            let geometry = self.launch(launch.n_ctas, launch.n_threads, launch.shared_bytes);
            let (work, n_jobs) = launch.arguments(work.address());
            let arguments = [bytes_of(&work), bytes_of(&n_jobs)];
            module.as_ref().unwrap().launch(&launch.kernel.entry(), geometry, &arguments).unwrap();
        }
    }
}

/// One module for all the kernels, since starting the compiler takes most of its time.
fn build<'a>(
    kernels: impl Iterator<Item = &'a QueryKernel>,
) -> (Module, HashMap<&'a QueryKernel, String>) {
    let (mut text, mut headers, mut entries) = (String::new(), Vec::new(), HashMap::new());
    for kernel in kernels {
        let entry = format!("query{}", entries.len());
        entries.entry(kernel).or_insert_with(|| {
            let source = kernel.source();
            text += &source.text.replace(QueryKernel::ENTRY, &entry);
            headers = source.headers;
            entry
        });
    }
    (Module::build(&text, &headers).unwrap(), entries)
}

impl Backend for Emulator {
    fn run(&self, cases: &[Case], executor: Executor) -> Vec<Outcome> {
        let max_shapes = max_shapes(executor);
        let mut memory = Memory::default();
        let plan = |case: &Case| {
            let (program, groups) = case.placed(|bytes| memory.place(bytes, case.buffer_offset));
            let at = |at| QuerySchedule::new(&program, &groups, max_shapes, at, self.limits);
            let n_bytes = at(SCRATCH_ALIGNMENT).unwrap().earlier.scratch_bytes();
            let scratch = Buffer::garbage(n_bytes as usize);
            let schedule = at(scratch.address()).unwrap();
            let call = QueryCall::new(&program, &schedule, self.geometry).unwrap();
            assert!(call.launches.len() <= max_shapes.saturating_add(1));
            (Totals::new(program.form()), scratch, schedule, call)
        };
        let planned: Vec<_> = cases.iter().map(plan).collect();
        let launches = planned.iter().flat_map(|(.., call)| &call.launches);
        let (module, entries) = build(launches.map(|launch| &launch.kernel));

        let run = |(case, (totals, scratch, schedule, call)): (
            &Case,
            &(Totals, Buffer, QuerySchedule, QueryCall),
        )| {
            let offset = |address: u64| (address - scratch.address()) as usize;
            let words = offset(schedule.totals.start)..offset(schedule.totals.end);
            scratch.write(words.start, &vec![0u8; words.len()]);
            let work = Buffer::from_slice(call.earlier.work()).read_only();
            self.prepare(&memory, &schedule.earlier, &call.earlier, &work, scratch);
            for launch in &call.launches {
                assert!(launch.shared_bytes <= 48 << 10);
                let geometry = self.launch(launch.n_ctas, launch.n_threads, launch.shared_bytes);
                let (work, n_parts) = launch.arguments(work.address());
                let arguments = [bytes_of(&work), bytes_of(&n_parts), cast_slice(&call.constants)];
                let ran = module.launch(&entries[&launch.kernel], geometry, &arguments);
                ran.unwrap_or_else(|fault| panic!("{:?}: {fault}", case.query));
            }
            let (bytes, mut totals) = (scratch.to_vec::<u8>(), totals.clone());
            totals.merge(&bytemuck::pod_collect_to_vec(&bytes[words]));
            let bitmap = |at: &Range<u64>| bytes[offset(at.start)..offset(at.end)].to_vec();
            let rows = case.rows_in(schedule.selections.iter().map(bitmap));
            Ok(Found { count: totals.count(), values: totals.values()?, rows })
        };
        cases.iter().zip(&planned).map(run).collect()
    }
}

/// The geometry of a long query, in which a warp takes several chunks.
fn long_shares(n_warps: u32) -> Emulator {
    Emulator { geometry: Geometry { n_warps, chunks_per_warp: Some(3) }, ..Default::default() }
}

#[test]
fn edges_have_their_known_answers() {
    let (cases, expected): (Vec<_>, Vec<_>) = edges::known().into_iter().unzip();
    for (case, expected) in cases.iter().zip(expected) {
        assert_eq!(case.on(&Device::cpu()), expected, "{case:?}");
    }
    Emulator::default().check(&cases, Executor::Specialised);
}

#[test]
fn flights_agree_with_arrow() {
    let flights = Flights::read();
    let (mut file, cpu) = (flights.file(), Device::cpu());
    let (cases, expected): (Vec<_>, Vec<_>) = flights.cases(0..150).into_iter().unzip();
    assert!(expected.iter().filter(|found| (1..27_004).contains(&found.count)).count() > 60);
    for (case, expected) in cases.iter().zip(expected) {
        let from_file = file.table("flights").unwrap().query(&cpu, &case.query, 1 << 30).unwrap();
        assert_eq!(outcome(Ok(from_file)).unwrap(), expected, "{:?}", case.query);
        assert_eq!(case.on(&cpu).unwrap(), expected, "{:?}", case.query);
    }
    Emulator::default().check(&cases[..6], Executor::Auto);
}

#[test]
fn q6_has_duckdbs_answer() {
    let case = Case::new(tpch::q6(), vec![tpch::generate(0.01)[0].encode()]);
    let revenue = tpch::known_revenue(0.01).map(Into::into);
    assert_eq!(case.on(&Device::cpu()).unwrap().values, [revenue]);
    long_shares(4).check(&[case], Executor::Specialised);
}

#[test]
fn q12_counts_what_a_plain_loop_does() {
    let shipments = tpch::shipments(0.005, 1, 1 << 16).remove(0);
    let case = Case::new(tpch::q12(), vec![shipments.encode_for_q12()]);
    assert_eq!(case.on(&Device::cpu()).unwrap().count, shipments.q12_count());
    assert!(shipments.q12_count() > 100);
    long_shares(4).check(&[case], Executor::Specialised);
}

#[test]
fn every_width_and_kind_is_partial() {
    Emulator::default()
        .check(&[edges::widths(), edges::every_kind()].concat(), Executor::Specialised);
}

#[test]
fn float_sums_depend_on_no_geometry() {
    let cases = [edges::rounding(20_000)];
    Emulator::default().check(&cases, Executor::Specialised);
    long_shares(1).check(&cases, Executor::Specialised);
    long_shares(2).check(&cases, Executor::Interpreter);
}

#[test]
fn random_trees_agree_in_registers() {
    let cases = [random::cases(0..14), vec![edges::crowded()]].concat();
    Emulator::default().check(&cases, Executor::Specialised);
    long_shares(2).check(&random::cases(20..34), Executor::Auto);
}

#[test]
fn random_expressions_agree() {
    Emulator::default().check(&random::expressions(0..30), Executor::Specialised);
    long_shares(2).check(&random::expressions(30..60), Executor::Interpreter);
}

#[test]
fn random_trees_agree_under_low_limits() {
    let limits = Limits { n_rows: 2100, table_bytes: 64, table_rows: 1000, n_patches: 500 };
    let emulator = Emulator { limits, ..Default::default() };
    emulator.check(&random::cases(100..115), Executor::Auto);
    emulator.check(&random::cases(115..140), Executor::Interpreter);
}

/// Runs `kernel` of `source` over the trees, in CTAs that do not divide their chunks.
fn run_inline(source: &str, kernel: &str, trees: &[inline::Host], spare: u32, args: &[&[u8]]) {
    let mut memory = Memory::default();
    let place = |tree: &inline::Host| tree.try_map(&mut |b| Ok(memory.place(b, 0)));
    let trees: Vec<_> = trees.iter().map(place).collect::<Result<_, CodecError>>().unwrap();
    let plan = |at| {
        let mut schedule = Schedule::new(at, Limits::default());
        (InlineCall::new(&mut schedule, &Vec::from_iter(&trees)).unwrap(), schedule)
    };
    let scratch = Buffer::garbage(plan(SCRATCH_ALIGNMENT).1.scratch_bytes() as usize);
    let (call, schedule) = plan(scratch.address().max(SCRATCH_ALIGNMENT));
    let (emulator, work) =
        (Emulator::default(), Buffer::from_slice(call.earlier.work()).read_only());
    emulator.prepare(&memory, &schedule, &call.earlier, &work, &scratch);

    let plan = work.address() + call.plan_at;
    let launch = emulator.launch(2, 96, call.shared_bytes(3) + spare);
    let module = Module::build(source, &call.headers()).unwrap();
    module.launch(kernel, launch, &[&[bytes_of(&plan)], args].concat()).unwrap();
}

#[test]
fn the_histogram_example_counts_every_row() {
    let source = include_str!("../../crates/warpfuse/examples/histogram/histogram.cu");
    let value =
        |row: u32| if row % 500 == 7 { 1.0 / 3.0 } else { (row * 7919 % 9000) as f32 / 100.0 };
    let values: Vec<_> = (0..20_001).map(value).collect();
    let tree = warpfuse::column::encode(&values, None).unwrap().values().clone();
    assert!(tree.outline().contains("alp"), "{tree}");
    let mut expected = [0u32; 40];
    values.iter().for_each(|value| expected[((value / 2.0) as usize).min(39)] += 1);

    let bins = Buffer::zeroed(4 * 40);
    run_inline(
        source,
        "histogram",
        &[tree],
        4 * 40,
        &[bytes_of(&2f32), bytes_of(&40u32), bins.arg()],
    );
    assert_eq!(bins.to_vec::<u32>(), expected);
}

#[test]
fn inlined_columns_line_up() {
    for trees in (0..4).map(inline::trees) {
        let expected = inline::rows(&trees);
        let output = Buffer::garbage(8 * expected.len());
        run_inline(inline::SOURCE, "interleave", &trees, 0, &[output.arg()]);
        assert_eq!(output.to_vec::<u64>(), expected, "{trees:?}");
    }
}
