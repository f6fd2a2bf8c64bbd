//! What NVRTC makes of the column kernels. No GPU is needed.

use std::collections::BTreeSet;

use rayon::prelude::*;
use warpfuse::cuda::{Arch, Compiler, Executor, KernelReport, precompile_recipes};
use warpfuse_codegen::column::{Call, Geometry, Kernel};
use warpfuse_plan::column::schedule::{Pass, Schedule};
use warpfuse_tests::column::{Host, encoding, random, text, workloads};

fn report(kernel: &Kernel, capability: u32) -> KernelReport {
    let (compiler, source) = (Compiler::cross(Arch::sm(capability)).unwrap(), kernel.source());
    compiler.build(&source.text, &source.headers, &[]).unwrap().kernel(&kernel.entry()).unwrap()
}

fn specialised(tree: &Host) -> Vec<Kernel> {
    let (schedule, _) = Schedule::preview(tree).unwrap();
    let call = Call::new(&schedule, Executor::Specialised, Geometry::default()).unwrap();
    call.launches(Pass::Decode).map(|launch| launch.kernel.clone()).collect()
}

#[test]
fn the_interpreter_fits_64_registers() {
    for kernel in Kernel::GENERAL.iter().filter(|&kernel| *kernel != Kernel::TextInterpreter) {
        let report = report(kernel, 90);
        #[expect(clippy::wildcard_enum_match_arm, reason = "no other kernel may spill")]
        let most_stack = match kernel {
            Kernel::Interpreter => 16,
            Kernel::ByteInterpreter => 8,
            _ => 0,
        };
        assert!(report.registers <= 64 && report.stack_bytes <= most_stack, "{report}");
    }
}

#[test]
fn the_kernels_compile_for_every_architecture() {
    let patched_alp = specialised(&workloads::COMMON[6].tree(100_000));
    crate::capabilities().into_par_iter().for_each(|capability| {
        let mut kernels = Kernel::GENERAL.iter().chain(&patched_alp);
        assert!(kernels.all(|kernel| report(kernel, capability).registers > 0));
    });
}

#[test]
fn specialised_kernels_hardly_spill() {
    let workloads = workloads::COMMON.iter().chain(workloads::OTHERS).map(|w| w.tree(100_000));
    let text = text::encoded().into_iter().map(|(case, _)| case);
    let random = random::cases(0..20).into_iter().chain(text).map(|case| case.tree);
    let trees = workloads.chain(workloads::table(30, 20_000)).chain(random);
    let kernels = trees.flat_map(|tree| specialised(&tree)).chain([Kernel::TextInterpreter]);
    let kernels = BTreeSet::from_iter(kernels);
    let spills = kernels.par_iter().filter_map(|kernel| {
        let report = report(kernel, 90);
        let text = format!("{report}\n{}", kernel.source().text);
        (report.stack_bytes > 0).then_some((report.stack_bytes, text))
    });
    // Patched deltas of 16 bits spill one register.
    let (n_bytes, reports): (Vec<_>, String) = spills.unzip();
    assert!(n_bytes.iter().sum::<u32>() <= 8, "{reports}");
}

#[test]
fn the_encoders_kernels_compile_for_every_architecture_and_hardly_spill() {
    let recipes = Vec::from_iter(encoding::cases(0..6, 6000).iter().map(|case| case.recipe));
    let architectures = Vec::from_iter(crate::capabilities().into_iter().map(Arch::sm));
    let bundles = architectures.par_iter().map(|&arch| {
        precompile_recipes(&[arch], &recipes[..if arch == Arch::sm(90) { 6 } else { 1 }]).unwrap()
    });
    for bundle in bundles.collect::<Vec<_>>() {
        for report in bundle.binaries().flat_map(|binary| binary.kernels()) {
            assert!(report.stack_bytes <= 256, "{report}");
        }
    }
}
