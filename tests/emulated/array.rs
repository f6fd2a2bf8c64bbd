//! The array kernels, against the CPU twin.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use bytemuck::{bytes_of, cast_slice};
use warpfuse::{Bound, Coder, DType, Descriptor, FrameInfo, Predictor, Result, WarpFusionSpec};
use warpfuse_codegen::array::{self, Buffers, Call, Job, Kernel, Params, Pass, Status, Step};
use warpfuse_plan::{Access, Addressing, Layout, Region, Tolerance};
use warpfuse_tests::array::{Backend, Case, Number, Path, mutants, smooth};
use warpfuse_tests::emulator::{Buffer, Launch, Module};

/// Runs the same steps as the runtime does, with dirty scratch and a new schedule each time.
struct Emulator {
    /// Builds the kernels for one array, or for a list.
    build: fn(&WarpFusionSpec, bool) -> Arc<Module>,
    resident_ctas: u32,
    shared_limit: u32,
    seed: Cell<u64>,
}

struct Memory {
    descriptor: Descriptor,
    values: Buffer,
    frame: Buffer,
    scratch: Buffer,
    status: Buffer,
}

impl Emulator {
    fn new() -> Self {
        Self { build: cached_module, resident_ctas: 3, shared_limit: 227 << 10, seed: Cell::new(0) }
    }

    /// Runs a pass over arrays of one spec, and gives what it says of each.
    fn launch(
        &self,
        pass: Pass,
        spec: &WarpFusionSpec,
        arrays: &[(Job, &Memory)],
    ) -> Vec<Result<usize>> {
        let jobs = Vec::from_iter(arrays.iter().map(|array| array.0));
        let geometry = |kernel: Kernel| {
            Result::<_>::Ok((kernel.cta(spec, self.shared_limit), self.resident_ctas))
        };
        let call = Call::new(pass, jobs, geometry).unwrap();
        let table = Buffer::from_slice(&call.table().concat()).misaligned(8).read_only();
        let (address, n_jobs) = (table.address(), arrays.len() as u32);
        for &step in call.steps() {
            let (kernel, cta, n_ctas, cta_ends) = match step {
                Step::Fill { address, word, n_words } => {
                    assert!(arrays.iter().any(|array| array.1.fill(address, word, n_words)));
                    continue;
                }
                Step::Launch { kernel, cta, n_ctas, cta_ends_at } => {
                    (kernel, cta, n_ctas, address + cta_ends_at)
                }
            };
            let launch = Launch {
                n_ctas,
                n_threads: cta.n_threads,
                shared_bytes: cta.shared_bytes,
                resident_ctas: self.resident_ctas,
                seed: self.seed.replace(self.seed.get() + 1),
            };
            let module = (self.build)(spec, n_jobs > 1);
            let result = match n_jobs {
                1 => module.launch(&kernel.entry(), launch, &[cast_slice(call.jobs())]),
                _ => module.launch(
                    &kernel.list_entry(),
                    launch,
                    &[bytes_of(&address), bytes_of(&cta_ends), bytes_of(&n_jobs)],
                ),
            };
            result.unwrap_or_else(|fault| panic!("{pass:?} of {spec}: {fault}"));
        }
        arrays.iter().map(|array| Ok(array.1.status.to_vec::<Status>()[0].result()?)).collect()
    }

    fn run(&self, pass: Pass, job: Job, memory: &Memory) -> Result<usize> {
        self.launch(pass, memory.descriptor.spec(), &[(job, memory)]).remove(0)
    }
}

fn tolerance_of<T: Number>(case: &Case<T>) -> Result<Tolerance> {
    let options = &case.options;
    let plain = Tolerance::new(T::DTYPE, options.bound(), options.fills())?;
    let tolerance = if options.has_exact_extremes() { plain.with_exact_extremes() } else { plain };
    Ok(if options.has_zero_padding() { tolerance.with_padding() } else { tolerance })
}

impl Memory {
    fn new(descriptor: &Descriptor, values: Buffer, frame: Buffer) -> Self {
        let scratch = Buffer::garbage(array::scratch_len(descriptor)).misaligned(8);
        let status = Buffer::garbage(size_of::<Status>());
        Self { descriptor: descriptor.clone(), values, frame: frame.misaligned(4), scratch, status }
    }

    fn job(&self, pass: Pass, tolerance: &Tolerance, layout: &Layout) -> Result<Job> {
        let access = if pass == Pass::Decompress { Access::Write } else { Access::Read };
        let n_values = self.values.n_bytes() / self.descriptor.spec().dtype().size();
        let addressing = Addressing::new(&self.descriptor, layout, n_values, access)?;
        self.job_with(
            pass,
            Params::new(&self.descriptor, tolerance, &addressing),
            addressing.offset(),
        )
    }

    fn job_with(&self, pass: Pass, params: Params, offset: usize) -> Result<Job> {
        let buffers = Buffers {
            values: self.values.address() + (offset * self.descriptor.spec().dtype().size()) as u64,
            frame: self.frame.address(),
            frame_capacity: self.frame.n_bytes() as u64,
            scratch: self.scratch.address(),
            status: self.status.address(),
            is_aligned: 0,
        };
        Ok(Job::new(pass, &self.descriptor, params, buffers)?)
    }

    /// Returns whether the words are here.
    fn fill(&self, address: u64, word: u32, n_words: usize) -> bool {
        let holds =
            |buffer: &&Buffer| address.wrapping_sub(buffer.address()) < buffer.n_bytes() as u64;
        let found = [&self.frame, &self.scratch, &self.status].into_iter().find(holds);
        found.map(|to| to.write((address - to.address()) as usize, &vec![word; n_words])).is_some()
    }
}

impl Backend for Emulator {
    const PATHS: &[Path] = &[Path::OnePass, Path::TwoPass];

    fn compress<T: Number>(&self, case: &Case<T>, path: Path, frame: &mut [u8]) -> Result<usize> {
        let mut descriptor = case.options.descriptor(T::DTYPE, &case.shape)?;
        if descriptor.spec().coder() == Coder::Tight {
            // Only the public calls choose for `max`.
            descriptor = FrameInfo::read(&case.reference_frame())?.descriptor().clone();
        }
        let tolerance = tolerance_of(case)?;
        let values = Buffer::from_slice(&case.buffer).read_only();
        let memory = Memory::new(&descriptor, values, Buffer::from_slice(frame));
        let run = |pass| self.run(pass, memory.job(pass, &tolerance, &case.layout)?, &memory);
        let frame_len = match path {
            Path::OnePass => run(Pass::Compress)?,
            Path::TwoPass => {
                let measured = run(Pass::Measure)?;
                assert_eq!(run(Pass::Pack)?, measured);
                measured
            }
        };
        frame.copy_from_slice(&memory.frame.to_vec());
        Ok(frame_len)
    }

    fn decompress<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        let frame = Buffer::from_slice(frame).read_only();
        let memory = Memory::new(descriptor, Buffer::from_slice(values), frame);
        let unused = Tolerance::lossless(T::DTYPE);
        self.run(Pass::Decompress, memory.job(Pass::Decompress, &unused, layout)?, &memory)?;
        values.copy_from_slice(&memory.values.to_vec());
        Ok(())
    }

    fn decompress_region<T: Number>(
        &self,
        descriptor: &Descriptor,
        frame: &[u8],
        ranges: &[Range<usize>],
        values: &mut [T],
        layout: &Layout,
    ) -> Result<()> {
        let region = Region::new(descriptor, ranges)?;
        let (offset, strides) = region.placement(layout, values.len())?;
        let (params, list) = Params::for_region(descriptor, ranges, &strides, &region.blocks()?)?;
        let memory = Memory {
            scratch: Buffer::from_slice(&list).read_only(),
            ..Memory::new(
                descriptor,
                Buffer::from_slice(values),
                Buffer::from_slice(frame).read_only(),
            )
        };
        self.run(Pass::Region, memory.job_with(Pass::Region, params, offset)?, &memory)?;
        values.copy_from_slice(&memory.values.to_vec());
        Ok(())
    }
}

fn cached_module(spec: &WarpFusionSpec, takes_list: bool) -> Arc<Module> {
    type Slot = Arc<OnceLock<Arc<Module>>>;
    static MODULES: LazyLock<Mutex<HashMap<(WarpFusionSpec, bool), Slot>>> =
        LazyLock::new(Mutex::default);
    let key = (spec.clone().with_components(1).unwrap(), takes_list);
    let slot = Arc::clone(MODULES.lock().unwrap().entry(key).or_default());
    Arc::clone(slot.get_or_init(|| {
        let source = if takes_list { array::list_source } else { array::source };
        let source = source(spec, &Kernel::ALL, Some(interleaved::CUDA)).unwrap();
        Arc::new(Module::build(&source.text, &source.headers).unwrap())
    }))
}

#[path = "../../crates/warpfuse/examples/custom_predictor/interleaved.rs"]
mod interleaved;

warpfuse_tests::array_cases!(Emulator::new());

#[test]
fn bytes_do_not_depend_on_the_schedule_or_the_size_of_a_cta() {
    for n_blocks in [1, 8, 9, 16, 75] {
        let case = Case::line(&smooth::<f32>(&[1024 * n_blocks - 5]), Bound::Relative(1e-3));
        for (resident_ctas, shared_limit) in [(1, 227 << 10), (2, 48 << 10), (7, 20 << 10)] {
            case.check(&Emulator { resident_ctas, shared_limit, ..Emulator::new() });
        }
    }
}

#[test]
fn one_launch_takes_arrays_of_different_shapes_and_bounds() {
    let arrays = [
        (9000, Bound::Relative(1e-3)),
        (0, Bound::Absolute(1.0)),
        (5, Bound::Absolute(0.1)),
        (40_000, Bound::Absolute(1e-9)),
        (0, Bound::Absolute(1.0)),
    ];
    let cases = arrays.map(|(len, bound)| Case::line(&smooth::<f32>(&[len]), bound));
    let run = |pass, memories: &[Memory; 5]| {
        let job = |case: &Case<f32>, memory: &Memory| {
            let decodes = pass == Pass::Decompress;
            let tolerance =
                if decodes { Tolerance::lossless(DType::F32) } else { tolerance_of(case)? };
            memory.job(pass, &tolerance, &case.layout)
        };
        let jobs =
            cases.iter().zip(memories).map(|(case, memory)| (job(case, memory).unwrap(), memory));
        let results =
            Emulator::new().launch(pass, cases[0].descriptor().spec(), &Vec::from_iter(jobs));
        results.into_iter().map(Result::unwrap).collect::<Vec<_>>()
    };
    for passes in [&[Pass::Compress][..], &[Pass::Measure, Pass::Pack]] {
        let memories = cases.each_ref().map(|case| {
            let frame = Buffer::garbage(case.reference_frame().len());
            Memory::new(&case.descriptor(), Buffer::from_slice(&case.buffer), frame)
        });
        for &pass in passes.iter().chain(&[Pass::Decompress]) {
            assert_eq!(run(pass, &memories), memories.each_ref().map(|it| it.frame.n_bytes()));
        }
        for (case, memory) in cases.iter().zip(memories) {
            let frame = case.reference_frame();
            assert_eq!(memory.frame.to_vec::<u8>(), frame);
            assert_eq!(
                memory.values.to_vec::<f32>(),
                warpfuse::decompress::<f32>(&frame).unwrap().values
            );
        }
    }
}

#[test]
fn a_sample_is_settled_and_weighed_as_on_the_cpu() {
    let mut case = Case::new(&smooth::<f32>(&[20, 40, 70]), &[20, 40, 70], Bound::Relative(1e-3));
    case.buffer[77] = -9999.0;
    for predictor in [Predictor::Adaptive3D, Predictor::Transform3D] {
        let descriptor = case.with(|options| options.with_predictor(predictor)).descriptor();
        let (values, dense) = (&case.buffer, &Layout::Dense);
        let run = |pass, (params, words): (Params, Vec<u32>)| {
            let memory = Memory {
                scratch: Buffer::from_slice(&words),
                ..Memory::new(
                    &descriptor,
                    Buffer::from_slice(values).read_only(),
                    Buffer::garbage(0),
                )
            };
            // These passes leave the status alone.
            _ = Emulator::new().run(pass, memory.job_with(pass, params, 0).unwrap(), &memory);
            memory.scratch.to_vec::<u32>()
        };
        let addressing = Addressing::new(&descriptor, dense, values.len(), Access::Read).unwrap();
        let params = |tolerance| Params::new(&descriptor, &tolerance, &addressing);

        let asked = tolerance_of(&case).unwrap();
        let scratch = run(Pass::Settle, (params(asked), vec![!0; Params::SETTLING_WORDS]));
        let settled = Params::settled_by(asked, scratch.first_chunk().unwrap());
        assert_eq!(settled, warpfuse_cpu::settle(&descriptor, &asked, values, dense).unwrap());

        let blocks = [29, 0, 7, 4, 17];
        let expected = warpfuse_cpu::weigh(&descriptor, &settled, values, dense, &blocks).unwrap();
        assert!(run(Pass::Weigh, params(settled).for_sample(&blocks)).ends_with(&expected));
    }
}

#[test]
fn mutants_decode_as_on_the_cpu() {
    mutants::check(&Emulator::new(), 0..400);
}

#[test]
fn an_external_predictor_matches_its_twin() {
    let predictor = interleaved::register().unwrap();
    let case = Case::line(&smooth::<f32>(&[5001]), Bound::Absolute(1e-2));
    case.with(|options| options.with_predictor(predictor)).check(&Emulator::new());
}

/// No value misses with the real step, so this builds kernels whose step is far too large.
#[test]
fn a_value_that_fails_its_check_is_stored_exactly() {
    fn with_a_coarse_step(spec: &WarpFusionSpec, _: bool) -> Arc<Module> {
        let source = array::source(spec, &Kernel::ALL, None).unwrap();
        let (name, grid) =
            source.headers.iter().find(|(name, _)| name.ends_with("/float_grid.cuh")).unwrap();
        let patched = grid.replace("Value(127) / 64", "Value(3)");
        assert_ne!(patched, *grid);
        let headers = [&source.headers[..], &[(name, &patched)]].concat();
        Arc::new(Module::build(&source.text, &headers).unwrap())
    }
    let emulator = Emulator { build: with_a_coarse_step, ..Emulator::new() };
    let mut case = Case::line(&smooth::<f32>(&[3000]), Bound::Absolute(0.01));
    case.buffer[1500] = f32::INFINITY;
    for &path in Emulator::PATHS {
        let mut frame = vec![0; case.descriptor().max_frame_len()];
        assert!(
            emulator.compress(&case, path, &mut frame).unwrap() > size_of_val(&case.buffer[..])
        );
        let decoded = warpfuse::decompress::<f32>(&frame).unwrap().values;
        assert!(case.buffer.iter().zip(decoded).all(|(&a, b)| a == b || (a - b).abs() < 0.01));
    }
}
