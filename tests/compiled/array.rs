//! The array kernels compile, and those of the default specs stay in registers.

use rayon::prelude::*;
use warpfuse::WarpFusionSpec;
use warpfuse::cuda::{Arch, Compiler, KernelReport};
use warpfuse_codegen::array::{Kernel, source};

/// Compiles each kernel alone, as the runtime does.
fn reports(specs: &[WarpFusionSpec], capability: u32) -> Vec<(String, KernelReport)> {
    let compiler = Compiler::cross(Arch::sm(capability)).unwrap();
    let compile = |(spec, kernel): (&WarpFusionSpec, Kernel)| {
        let source = source(spec, &[kernel], None).unwrap();
        let binary = compiler.build(&source.text, &source.headers, &[]).unwrap();
        assert!(!binary.log().contains("warning"), "{spec}: {}", binary.log());
        (format!("{spec} for sm_{capability}"), binary.kernel(&kernel.entry()).unwrap())
    };
    specs
        .par_iter()
        .flat_map(|spec| Kernel::ALL.map(|kernel| (spec, kernel)))
        .map(compile)
        .collect()
}

#[test]
fn default_specs_use_no_local_memory() {
    let specs: Vec<_> = WarpFusionSpec::defaults().collect();
    let all = [80, 90].into_iter().flat_map(|capability| reports(&specs, capability));
    let offenders = all.filter(|(_, report)| report.spills() || report.stack_bytes > 0);
    let lines: Vec<_> = offenders.map(|(name, report)| format!("{name}: {report}")).collect();
    assert!(lines.is_empty(), "{}", lines.join("\n"));
}

/// Each spec is compiled for every other architecture, to save time.
#[test]
fn other_specs_compile_for_every_architecture() {
    let specs = [["f32/lorenzo1d/fast/2", "i64/none"], ["f32/adaptive3d/tight", "u8/adaptive2d"]];
    for (capability, specs) in crate::capabilities().into_iter().zip(specs.iter().cycle()) {
        let reports = reports(&specs.map(|text| text.parse().unwrap()), capability);
        assert!(reports.iter().all(|(_, report)| report.registers > 0));
    }
}

#[test]
fn every_cta_fits_the_smallest_shared_memory() {
    const SM_75_BYTES: u32 = 64 << 10;
    for spec in WarpFusionSpec::defaults() {
        for kernel in Kernel::ALL {
            assert!(kernel.cta(&spec, SM_75_BYTES).shared_bytes <= SM_75_BYTES, "{spec} {kernel}");
        }
    }
}
