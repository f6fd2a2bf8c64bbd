//! The column kernels, against the CPU decoder.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ops::Range;

use warpfuse::CodecError;
use warpfuse::cuda::{Executor, Fallback};
use warpfuse_codegen::column::{Call, Geometry, Kernel};
use warpfuse_plan::column::schedule::{Limits, Pass, SCRATCH_ALIGNMENT, Schedule, Work};
use warpfuse_plan::column::{Code, Column, LAYOUTS, Tree, Type};
use warpfuse_tests::column::{
    Backend, Case, Decoded, Host, catalogue, mutants, random, text, workloads,
};
use warpfuse_tests::emulator::{Buffer, Launch, Module};

/// Makes the launches that the runtime does, with dirty scratch and a new order each time.
#[derive(Default)]
struct Emulator {
    limits: Limits,
    geometry: Geometry,
    seed: Cell<u64>,
}

impl Emulator {
    fn run(&self, call: &Call) {
        let kernels = call.all_launches().iter().map(|launch| &launch.kernel);
        let specialised: BTreeSet<_> = kernels.filter(|k| !Kernel::GENERAL.contains(k)).collect();
        let (general, specialised) = (build(&Kernel::GENERAL), build(specialised));
        let work = Buffer::from_slice(call.work()).read_only();
        for launch in call.launches(Pass::Bind).chain(call.launches(Pass::Decode)) {
            let module =
                if Kernel::GENERAL.contains(&launch.kernel) { &general } else { &specialised };
            let (shared_bytes, seed) =
                (launch.shared_bytes, self.seed.replace(self.seed.get() + 1));
            let geometry =
                Launch { shared_bytes, seed, ..Launch::new(launch.n_ctas, launch.n_threads) };
            let (work, n_jobs) = launch.arguments(work.address());
            let arguments = [bytemuck::bytes_of(&work), bytemuck::bytes_of(&n_jobs)];
            let outcome =
                module.as_ref().unwrap().launch(&launch.kernel.entry(), geometry, &arguments);
            outcome.unwrap_or_else(|fault| panic!("columns {:?}: {fault}", launch.columns));
        }
    }
}

pub(super) fn build<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> Option<Module> {
    let sources: Vec<_> = kernels.into_iter().map(Kernel::source).collect();
    let text: String = sources.iter().map(|source| source.text.as_str()).collect();
    Some(Module::build(&text, &sources.first()?.headers).unwrap())
}

impl Backend for Emulator {
    fn decode(&self, cases: &[Case], executor: Executor) -> Vec<Decoded> {
        let mut buffers = Vec::new();
        let place = |case: &Case| {
            let tree = case.tree.try_map(&mut |bytes| {
                let buffer = Buffer::from_slice(bytes).misaligned(case.buffer_offset).read_only();
                let addresses = buffer.address()..buffer.address() + bytes.len() as u64;
                buffers.push(buffer);
                Ok::<_, CodecError>(addresses)
            });
            (tree.unwrap(), Buffer::from_slice(&case.canvas()))
        };
        let columns: Vec<_> = cases.iter().map(place).collect();
        let schedule_at = |scratch| {
            let mut schedule = Schedule::new(scratch, self.limits);
            let fallbacks =
                columns.iter().zip(cases).enumerate().map(|(idx, ((tree, canvas), case))| {
                    let output = canvas.address() + case.output_offset as u64;
                    schedule.add(idx, tree, output..output + tree.decoded_bytes()).unwrap()
                });
            (fallbacks.collect::<Vec<_>>(), schedule)
        };
        let scratch = Buffer::garbage(schedule_at(SCRATCH_ALIGNMENT).1.scratch_bytes() as usize);
        let (fallbacks, schedule) = schedule_at(scratch.address());
        self.run(&Call::new(&schedule, executor, self.geometry).unwrap());

        for ((case, (_, canvas)), fallbacks) in cases.iter().zip(&columns).zip(&fallbacks) {
            if let [Fallback::Cpu { .. }] = fallbacks[..] {
                assert!(self.limits.n_rows < u32::MAX, "{fallbacks:?}");
                canvas.write(
                    case.output_offset,
                    &warpfuse_cpu::column::decode_bytes(&case.tree).unwrap(),
                );
            }
        }
        let canvases = columns.iter().map(|(_, canvas)| canvas.to_vec());
        canvases.zip(fallbacks).map(|(canvas, fallbacks)| Decoded { canvas, fallbacks }).collect()
    }
}

/// The geometry of a long column, in which a warp takes several chunks.
fn long_shares(n_warps: u32) -> Emulator {
    Emulator { geometry: Geometry { n_warps, chunks_per_warp: Some(3) }, ..Default::default() }
}

#[test]
fn every_width_unpacks() {
    Emulator::default().check(&catalogue::widths());
}

#[test]
fn every_cast_takes_patches() {
    Emulator::default().check(&catalogue::casts());
}

#[test]
fn widened_floats_keep_their_bits() {
    Emulator::default().check(&catalogue::widened());
}

#[test]
fn slices_start_and_end_anywhere() {
    Emulator::default().check(&catalogue::slices());
    long_shares(1).check(&catalogue::slices());
}

#[test]
fn contents_out_of_range_give_the_cpus_rows() {
    Emulator::default().check(&catalogue::bounds());
    long_shares(1).check(&catalogue::bounds());
}

#[test]
fn unsorted_positions_stay_in_bounds() {
    Emulator::default().check(&catalogue::disorder());
    long_shares(2).check(&catalogue::disorder());
}

#[test]
fn text_decodes_to_its_offsets_and_bytes() {
    let (cases, expected): (Vec<_>, Vec<_>) = text::encoded().into_iter().unzip();
    for (case, expected) in cases.iter().zip(expected) {
        assert!(
            warpfuse_cpu::column::decode_bytes(&case.tree).unwrap() == expected,
            "{}",
            case.tree
        );
    }
    Emulator::default().check(&cases);
}

#[test]
fn offsets_and_tokens_agree_whatever_their_contents() {
    Emulator::default().check_with(&text::cases(0..150), Executor::Interpreter);
    long_shares(2).check_with(&text::cases(150..300), Executor::Interpreter);
    long_shares(8).check_with(&text::cases(0..40), Executor::Specialised);
}

#[test]
fn each_limit_has_a_way_round() {
    catalogue::check_limits(&Emulator::default(), Executor::Specialised);
    catalogue::check_limits(&long_shares(8), Executor::Interpreter);
}

#[test]
fn the_benchmarks_columns_decode() {
    let workloads = workloads::COMMON.iter().chain(workloads::OTHERS);
    long_shares(2).check(&workloads.map(|w| w.tree(60_000).into()).collect::<Vec<_>>());
    let table: Vec<_> = workloads::table(30, 5000).into_iter().map(Case::from).collect();
    Emulator::default().check_with(&table, Executor::Auto);
}

#[test]
fn random_trees_agree_when_interpreted() {
    for (first, emulator) in [(0, Emulator::default()), (300, long_shares(2))] {
        for seed in (first..first + 300).step_by(20) {
            emulator.check_with(&random::cases(seed..seed + 20), Executor::Interpreter);
        }
    }
}

/// So the tests around this one run a new encoding or op as soon as it exists, or this fails.
#[test]
fn random_trees_have_every_encoding_and_op() {
    let (mut ids, mut codes) = (BTreeSet::new(), BTreeSet::new());
    for Case { tree, .. } in
        [0..50, 300..350].into_iter().flat_map(random::cases).chain(catalogue::widened())
    {
        for job in Schedule::preview(&tree).unwrap().0.jobs() {
            let Work::Decode(plan) = &job.work else { continue };
            codes.extend(plan.stages().flat_map(|(_, steps)| steps).map(|step| step.op.code()));
        }
        // A frame's header and nodes have 32 bytes each, and a node starts with its id.
        let frame = Column::from(tree.clone()).to_frame().unwrap();
        ids.extend(frame.chunks(32).skip(1).take(frame[6].into()).map(|node| node[0]));
        assert_eq!(Column::from_frame(&frame).unwrap().values().to_string(), tree.to_string());
        let parsed: Tree<Range<u64>> = tree.to_string().parse().unwrap();
        assert_eq!(parsed.to_string(), tree.to_string());
    }
    assert_eq!(Vec::from_iter(ids), Vec::from_iter(LAYOUTS.iter().map(|layout| layout.id)));
    assert_eq!(Vec::from_iter(codes), Code::ALL);
}

#[test]
fn trees_of_bytes_have_an_interpreter_of_their_own() {
    let cases = random::byte_cases(0..60);
    let call = Call::new(
        &Schedule::preview(&cases[0].tree).unwrap().0,
        Executor::Interpreter,
        Geometry::default(),
    );
    assert!(
        call.unwrap().all_launches().iter().any(|launch| launch.kernel == Kernel::ByteInterpreter)
    );
    Emulator::default().check_with(&cases, Executor::Interpreter);
    long_shares(2).check_with(&cases, Executor::Interpreter);
}

#[test]
fn random_trees_agree_when_specialised() {
    Emulator::default().check_with(&random::cases(0..50), Executor::Specialised);
    long_shares(2).check_with(&random::cases(300..350), Executor::Specialised);
}

#[test]
fn random_trees_agree_under_low_limits() {
    let limits = Limits { n_rows: 2100, table_bytes: 64, ..Limits::default() };
    let emulator = Emulator { limits, ..Default::default() };
    let fallbacks = emulator.check_with(&random::cases(1000..1150), Executor::Interpreter).concat();
    assert!(fallbacks.iter().any(|fallback| matches!(fallback, Fallback::Split { .. })));
    assert!(fallbacks.iter().any(|fallback| matches!(fallback, Fallback::GlobalTable { .. })));
}

#[test]
fn mutants_decode_as_on_the_cpu() {
    Emulator::default().check_with(&mutants::cases(0..100), Executor::Interpreter);
    Emulator::default().check_with(&mutants::specialised_cases(0..50), Executor::Specialised);
}

/// Row numbers that need 64 bits reach the kernels through slices of nodes that have no buffers.
#[test]
fn rows_past_32_bits_decode() {
    let (len, far) = (1 << 41, (1 << 40) + 1000);
    let positions = || Host::sequence(Type::U64, 500, far - 90, 7).unwrap();
    let values = || Host::sequence(Type::U64, 500, 1, 1).unwrap();
    let count = Host::sequence(Type::U64, len, 5, 3).unwrap();
    let trees = [
        count.clone().patched(positions(), values()),
        count.delta(Host::sequence(Type::U64, len / 1024, 0, 11).unwrap()),
        Host::run_end(len, positions(), values()),
    ];
    // The CPU decoder would hold every base of the deltas, so that column is worked out here.
    let [patched, deltas, runs] = trees.map(|tree| tree.unwrap().slice(far..far + 3000).unwrap());
    let emulator = Emulator::default();
    emulator.check(&[patched.into(), runs.into()]);

    let sum =
        |row: u64| row / 1024 * 11 + (row / 1024 * 1024..=row).map(|i| 5 + 3 * i).sum::<u64>();
    let expected: Vec<_> = (far..far + 3000).flat_map(|row| sum(row).to_le_bytes()).collect();
    let decoded = emulator.decode(&[deltas.into()], Executor::Interpreter);
    assert!(decoded[0].canvas.starts_with(&expected));
}
