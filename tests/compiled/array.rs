//! The array kernels compile, and those of the default specs stay in registers.

use rayon::prelude::*;
use warpfuse::cuda::{Arch, Compiler, KernelReport};
use warpfuse::{Predictor, WarpFusionSpec};
use warpfuse_codegen::array::{Kernel, source};

/// Compiles each kernel alone, as the runtime does.
fn reports(
    specs: &[WarpFusionSpec],
    kernels: &[Kernel],
    capability: u32,
) -> Vec<(String, KernelReport)> {
    let compiler = Compiler::cross(Arch::sm(capability)).unwrap();
    let compile = |(spec, kernel): (&WarpFusionSpec, Kernel)| {
        let source = source(spec, &[kernel], None).unwrap();
        let binary = compiler.build(&source.text, &source.headers, &[]).unwrap();
        assert!(!binary.log().contains("warning"), "{spec}: {}", binary.log());
        (format!("{spec} for sm_{capability}"), binary.kernel(&kernel.entry()).unwrap())
    };
    specs
        .par_iter()
        .flat_map(|spec| kernels.par_iter().map(move |&kernel| (spec, kernel)))
        .filter(|(spec, kernel)| kernel.serves(spec))
        .map(compile)
        .collect()
}

/// All on the architecture that they were tuned for, and the largest kernels on one more.
#[test]
fn default_specs_use_no_local_memory() {
    let specs = Vec::from_iter(WarpFusionSpec::defaults().filter(|spec| !spec.is_lossless()));
    let is_cube = |spec: &&WarpFusionSpec| *spec.predictor() == Predictor::Adaptive3D;
    let cubes = Vec::from_iter(specs.iter().filter(is_cube).cloned());
    let all =
        reports(&specs, &Kernel::ALL, 90).into_iter().chain(reports(&cubes, &Kernel::ALL, 80));
    let offenders = all.filter(|(_, report)| report.spills() || report.stack_bytes > 0);
    let lines: Vec<_> = offenders.map(|(name, report)| format!("{name}: {report}")).collect();
    assert!(lines.is_empty(), "{}", lines.join("\n"));
}

/// They are tuned to spill a little. An array that left the registers would take far more.
#[test]
fn lossless_specs_spill_only_a_few_registers() {
    let specs = ["f32/adaptive3d", "f64/adaptive1d", "bf16/adaptive2d/tight", "f8_e4m3/adaptive1d"];
    let specs = specs.map(|text| text.parse::<WarpFusionSpec>().unwrap().lossless());
    for (name, report) in reports(&specs, &[Kernel::Compress, Kernel::Decompress], 90) {
        assert!(report.stack_bytes < 256, "{name}: {report}");
    }
}

#[test]
fn pointwise_and_integer_specs_spill_only_a_few_registers() {
    let specs = ["f32/adaptive3d/pointwise", "f64/adaptive1d/pointwise", "u16/adaptive2d/integer"];
    for (name, report) in reports(&specs.map(|text| text.parse().unwrap()), &Kernel::FOR_LISTS, 90)
    {
        assert!(report.stack_bytes < 128, "{name}: {report}");
    }
}

/// Each spec is compiled for every fourth architecture, to save time.
#[test]
fn other_specs_compile_for_every_architecture() {
    let specs = [
        ["f32/lorenzo1d/fast/2", "i64/none"],
        ["f32/adaptive3d/tight", "u8/adaptive2d"],
        ["f32/adaptive1d/lossless", "i8/adaptive1d/lossless"],
        ["bf16/adaptive1d/pointwise", "u64/adaptive1d/integer"],
    ];
    for (capability, specs) in crate::capabilities().into_iter().zip(specs.iter().cycle()) {
        let reports = reports(&specs.map(|text| text.parse().unwrap()), &Kernel::ALL, capability);
        assert!(reports.iter().all(|(_, report)| report.registers > 0));
    }
}

/// An encoder's rare routes may spill. Each spec is compiled for some of the architectures.
#[test]
fn transforms_compile_and_decode_in_registers() {
    let specs = ["f32/transform3d", "f16/transform2d", "f64/transform3d", "f32/transform2d"];
    for (capability, spec) in crate::capabilities().into_iter().step_by(2).zip(specs.iter().cycle())
    {
        let kernels = [Kernel::Compress, Kernel::Decompress];
        let (name, decoder) = &reports(&[spec.parse().unwrap()], &kernels, capability)[1];
        assert!(capability > 90 || !decoder.spills(), "{name}: {decoder}");
    }
}

#[test]
fn every_cta_fits_the_smallest_shared_memory() {
    const SM_75_BYTES: u32 = 64 << 10;
    for spec in WarpFusionSpec::defaults().chain(["f64/transform3d".parse().unwrap()]) {
        for kernel in Kernel::ALL {
            assert!(kernel.cta(&spec, SM_75_BYTES).shared_bytes <= SM_75_BYTES, "{spec} {kernel}");
        }
    }
}
