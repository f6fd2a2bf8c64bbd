//! The array kernels, against the CPU twin.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use warpfuse::{Bound, Descriptor, Result, WarpFusionSpec};
use warpfuse_codegen::array::{self, Buffers, Call, Kernel, Params, Pass, Status, Step};
use warpfuse_plan::{Access, Addressing, Layout, Region, Tolerance};
use warpfuse_tests::array::{Backend, Case, Number, Path, mutants, smooth};
use warpfuse_tests::emulator::{Buffer, Launch, Module};

/// Runs the same steps as the runtime does, with dirty scratch and a new schedule each time.
struct Emulator {
    build: fn(&WarpFusionSpec) -> Arc<Module>,
    resident_ctas: u32,
    shared_limit: u32,
    seed: Cell<u64>,
}

struct Memory {
    values: Buffer,
    frame: Buffer,
    scratch: Buffer,
    status: Buffer,
}

impl Emulator {
    fn new() -> Self {
        Self { build: cached_module, resident_ctas: 3, shared_limit: 227 << 10, seed: Cell::new(0) }
    }

    fn run<T>(
        &self,
        pass: Pass,
        descriptor: &Descriptor,
        tolerance: &Tolerance,
        layout: &Layout,
        memory: &Memory,
    ) -> Result<usize> {
        let access = if pass == Pass::Decompress { Access::Write } else { Access::Read };
        let n_values = memory.values.n_bytes() / size_of::<T>();
        let addressing = Addressing::new(descriptor, layout, n_values, access)?;
        let params = Params::new(descriptor, tolerance, &addressing);
        self.launch(pass, descriptor, &params, addressing.offset() * size_of::<T>(), memory)
    }

    fn launch(
        &self,
        pass: Pass,
        descriptor: &Descriptor,
        params: &Params,
        byte_offset: usize,
        memory: &Memory,
    ) -> Result<usize> {
        let buffers = Buffers {
            values: memory.values.address() + byte_offset as u64,
            frame: memory.frame.address(),
            frame_capacity: memory.frame.n_bytes() as u64,
            scratch: memory.scratch.address(),
            status: memory.status.address(),
            is_aligned: 0,
        };
        let call = Call::new(pass, descriptor, params, buffers)?;
        call.for_each_step(|step| match step {
            Step::Fill { address, word, n_words } => {
                memory.fill(address, word, n_words);
                Ok(())
            }
            Step::Launch(kernel) => {
                assert_ne!(descriptor.n_values(), 0, "an empty array launched {kernel}");
                let cta = kernel.cta(descriptor.spec(), self.shared_limit);
                let launch = Launch {
                    grid: call.n_ctas(kernel, cta, self.resident_ctas),
                    block: cta.n_threads,
                    shared_bytes: cta.shared_bytes,
                    resident_ctas: self.resident_ctas,
                    seed: self.seed.replace(self.seed.get() + 1),
                };
                (self.build)(descriptor.spec()).launch(&kernel.entry(), launch, &call.arguments())
            }
        })
        .unwrap_or_else(|fault| panic!("{pass:?} of {descriptor:?}: {fault}"));
        Ok(memory.status.to_vec::<Status>()[0].result()?)
    }
}

impl Memory {
    fn new(descriptor: &Descriptor, values: Buffer, frame: Buffer) -> Self {
        let scratch = Buffer::garbage(array::scratch_len(descriptor)).misaligned(8);
        let status = Buffer::garbage(size_of::<Status>());
        Self { values, frame: frame.misaligned(4), scratch, status }
    }

    fn fill(&self, address: u64, word: u32, n_words: usize) {
        let holds =
            |buffer: &&Buffer| address.wrapping_sub(buffer.address()) < buffer.n_bytes() as u64;
        let buffer = [&self.frame, &self.scratch, &self.status].into_iter().find(holds).unwrap();
        buffer.write((address - buffer.address()) as usize, &vec![word; n_words]);
    }
}

impl Backend for Emulator {
    const PATHS: &[Path] = &[Path::OnePass, Path::TwoPass];

    fn compress<T: Number>(&self, case: &Case<T>, path: Path, frame: &mut [u8]) -> Result<usize> {
        let descriptor = case.options.descriptor(T::DTYPE, &case.shape)?;
        let mut tolerance = Tolerance::new(T::DTYPE, case.options.bound(), case.options.fills())?;
        if case.options.has_exact_extremes() {
            tolerance = tolerance.with_exact_extremes();
        }
        let values = Buffer::from_slice(&case.buffer).read_only();
        let memory = Memory::new(&descriptor, values, Buffer::from_slice(frame));
        let run = |pass| self.run::<T>(pass, &descriptor, &tolerance, &case.layout, &memory);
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
        self.run::<T>(Pass::Decompress, descriptor, &unused, layout, &memory)?;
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
        self.launch(Pass::Region, descriptor, &params, offset * size_of::<T>(), &memory)?;
        values.copy_from_slice(&memory.values.to_vec());
        Ok(())
    }
}

fn cached_module(spec: &WarpFusionSpec) -> Arc<Module> {
    type Slot = Arc<OnceLock<Arc<Module>>>;
    static MODULES: LazyLock<Mutex<HashMap<WarpFusionSpec, Slot>>> = LazyLock::new(Mutex::default);
    let slot = Arc::clone(MODULES.lock().unwrap().entry(spec.clone()).or_default());
    Arc::clone(slot.get_or_init(|| {
        let source = array::source(spec, &Kernel::ALL, Some(interleaved::CUDA)).unwrap();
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
    fn with_a_coarse_step(spec: &WarpFusionSpec) -> Arc<Module> {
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
