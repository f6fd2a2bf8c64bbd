//! Lowered tile copies, against the host reference.

use warpfuse_codegen::copy::Variant;
use warpfuse_tests::copy::{Device, RoundTrip, catalogue, check_cases, check_mma, random_cases};
use warpfuse_tests::emulator::{Buffer, Launch, Module};

const SM: u32 = 90;

struct Emulator(Module);

impl Device for Emulator {
    const TALLIES: bool = true;

    fn build(source: &str) -> Self {
        Self(Module::build(source, &[("copy.cuh", &header_with_tallies())]).unwrap())
    }

    fn sm() -> u32 {
        SM
    }

    fn run(&self, entry: &str, n_threads: u32, shared_bytes: u32, buffers: &mut [Vec<u8>]) {
        let emulated: Vec<_> = buffers.iter().map(|bytes| Buffer::from_slice(bytes)).collect();
        let arguments: Vec<_> = emulated.iter().map(Buffer::arg).collect();
        let launch = Launch { shared_bytes, ..Launch::new(1, n_threads) };
        self.0.launch(entry, launch, &arguments).unwrap_or_else(|fault| panic!("{entry}: {fault}"));
        buffers.iter_mut().zip(&emulated).for_each(|(bytes, buffer)| *bytes = buffer.to_vec());
    }
}

/// `copy.cuh`, with each of the four functions that touch memory counting its bytes.
fn header_with_tallies() -> String {
    let (_, text) = warpfuse_kernels::HEADERS.iter().find(|(name, _)| *name == "copy.cuh").unwrap();
    let mut text = text.to_string();
    for (function, tally, n_bytes) in [
        (" T load(", 0, "sizeof(T)"),
        (" void store(", 1, "sizeof(T)"),
        (" load_fragments(", 0, "N * sizeof(T)"),
        (" store_fragments(", 1, "N * sizeof(T)"),
    ] {
        let start = text.find(function).expect(function);
        let body = start + text[start..].find('{').unwrap() + 1;
        let tally = format!("(u32*)cta_shared_memory() + {tally}");
        text.insert_str(body, &format!("atomicAdd({tally}, {n_bytes});"));
    }
    text
}

#[test]
fn every_variant_matches_the_reference_in_each_direction() {
    check_cases::<Emulator>(&catalogue(SM));
}

#[test]
fn random_layouts_move_each_element_once_and_nothing_else() {
    let cases = random_cases(0..300);
    let lowered: Vec<_> = cases.iter().map(|case| case.lower(SM)).collect();
    for &variant in Variant::ALL {
        let widths = lowered.iter().filter(|l| l.variant() == variant).map(|l| l.partition()[2]);
        let n_cases = widths.filter(|&width| width > 1 || variant == Variant::Fallback).count();
        assert!(n_cases >= 15, "only {n_cases} cases exercise {variant}");
    }
    check_cases::<Emulator>(&cases);
}

#[test]
fn ldmatrix_feeds_mma() {
    check_mma::<Emulator>();
}

#[test]
fn the_benchmark_copies_its_whole_array() {
    const ROW_LENGTH: u32 = 4096;
    let values: Vec<u32> = (0..128 * ROW_LENGTH).collect();
    for trip in RoundTrip::ALL {
        let module = Module::build(&trip.source(ROW_LENGTH), &[]).unwrap();
        let (src, dst) = (Buffer::from_slice(&values), Buffer::garbage(4 * values.len()));
        let launch = Launch::new(trip.n_ctas(values.len() as u32), trip.n_threads());
        let launch = Launch { shared_bytes: trip.shared_bytes(), ..launch };
        module.launch(RoundTrip::ENTRY, launch, &[src.arg(), dst.arg()]).unwrap();
        assert!(dst.to_vec::<u32>() == values, "{trip}");
    }
}
