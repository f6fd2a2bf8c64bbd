//! Lowered tile copies as machine code: what it holds, and what it does on a GPU.

use std::process::Command;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use rayon::prelude::*;
use warpfuse_codegen::copy::HEADERS;
use warpfuse_runtime::{Arch, Arg, Binary, Compiler, Context, DeviceBuffer, Stream};
use warpfuse_tests::copy::{
    Case, Device, RoundTrip, catalogue, check_cases, check_mma, random_cases, source,
};

/// Enough to share the cost of the headers, and few enough to keep every core busy.
const CASES_PER_COMPILE: usize = 8;
const BUFFER_ALIGN_BYTES: usize = 256;

static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::new(0).unwrap());

struct Gpu {
    compiler: Compiler,
    binary: Arc<Binary>,
    stream: Stream,
}

impl Device for Gpu {
    fn build(source: &str) -> Self {
        let compiler = Compiler::new(&CONTEXT).unwrap();
        Self { binary: build(&compiler, source), compiler, stream: Stream::new(&CONTEXT).unwrap() }
    }

    fn sm() -> u32 {
        CONTEXT.arch().capability()
    }

    fn run(&self, entry: &str, n_threads: u32, shared_bytes: u32, buffers: &mut [Vec<u8>]) {
        let (mut packed, mut starts) = (Vec::new(), Vec::new());
        for buffer in &*buffers {
            starts.push(packed.len());
            packed.extend(buffer);
            packed.resize(packed.len().next_multiple_of(BUFFER_ALIGN_BYTES), 0);
        }
        let launch = || {
            let function = self.compiler.load(&self.binary, entry)?;
            let mut memory = DeviceBuffer::<u8>::from_slice(&self.stream, &packed)?;
            let access = self.stream.write(&mut memory)?;
            let pointers: Vec<_> =
                starts.iter().map(|&at| access.device_ptr() + at as u64).collect();
            let args: Vec<_> = pointers.iter().map(Arg::of).collect();
            // SAFETY: the kernel takes one pointer for each buffer, and the emulator's run of the
            // same case shows that it stays within them.
            unsafe { function.launch(&self.stream, 1, n_threads, shared_bytes as usize, &args) }?;
            drop(access);
            self.stream.download_vec(&memory)
        };
        let packed = launch().unwrap_or_else(|error| panic!("{entry}: {error}"));
        for (buffer, start) in buffers.iter_mut().zip(starts) {
            *buffer = packed[start..][..buffer.len()].to_vec();
        }
    }
}

fn build(compiler: &Compiler, source: &str) -> Arc<Binary> {
    compiler.build(source, HEADERS, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn check_in_parallel(cases: &[Case]) {
    cases.par_chunks(CASES_PER_COMPILE).for_each(check_cases::<Gpu>);
}

#[test]
#[ignore = "needs a GPU"]
fn every_variant_matches_the_reference_in_each_direction_sanitize() {
    check_in_parallel(&catalogue(Gpu::sm()));
}

#[test]
#[ignore = "needs a GPU"]
fn random_layouts_match_the_reference() {
    check_in_parallel(&random_cases(0..300));
}

#[test]
#[ignore = "needs a GPU"]
fn ldmatrix_feeds_mma_sanitize() {
    check_mma::<Gpu>();
}

#[test]
fn machine_code_has_wide_accesses_and_matrix_instructions() {
    let compiler = Compiler::cross(Arch::sm(90)).unwrap();
    catalogue(90).par_chunks(4 * CASES_PER_COMPILE).for_each(|cases| {
        let binary = build(&compiler, &source(cases, 90));
        let listing = disassemble(&binary);
        for Case { name, instructions, .. } in cases {
            assert_holds(&listing, name, instructions.iter().map(String::as_str));
            assert_eq!(binary.kernel(name).unwrap().stack_bytes, 0, "{name} uses local memory");
        }
    });
}

/// If the compiler skipped shared memory, the benchmark would measure something easier.
#[test]
fn the_benchmark_goes_through_shared_memory_16_bytes_at_a_time() {
    let compiler = Compiler::cross(Arch::sm(90)).unwrap();
    RoundTrip::ALL.par_iter().for_each(|trip| {
        let listing = disassemble(&build(&compiler, &trip.source(16_384)));
        assert_holds(&listing, RoundTrip::ENTRY, ["STS.128", "LDS.128"]);
    });
}

fn disassemble(binary: &Binary) -> String {
    let cubin = tempfile::NamedTempFile::new().unwrap();
    fs::write(&cubin, binary.image()).unwrap();
    let program = env::var_os("WARPFUSE_NVDISASM").unwrap_or_else(|| "nvdisasm".into());
    let output = Command::new(program).arg("--print-code").arg(cubin.path()).output();
    let output = output.expect("no nvdisasm: set WARPFUSE_NVDISASM, or use `cargo xtask test`");
    assert!(output.status.success(), "nvdisasm: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_holds<'a>(listing: &str, entry: &str, opcodes: impl IntoIterator<Item = &'a str>) {
    let label = format!("{entry}:");
    let code = listing.split("\n.text.").find(|code| code.starts_with(&label)).expect(entry);
    for opcode in opcodes {
        let mut words = code.split_whitespace().map(|word| word.trim_end_matches(".CONSTANT"));
        assert!(words.any(|word| word == opcode), "no {opcode} in {code}");
    }
}
