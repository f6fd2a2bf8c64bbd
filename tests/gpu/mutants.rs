//! Mutated frames on a GPU. Kernels are compiled side by side, and launched from one thread.

use std::sync::LazyLock;

use rayon::prelude::*;
use warpfuse::cuda::Executor;
use warpfuse_codegen::array::Kernel;
use warpfuse_runtime::{ArrayLauncher, ArrayProgram};
use warpfuse_tests::column::Backend;
use warpfuse_tests::{array, column};

use crate::column::GPU;

/// The columns in a batch.
const BATCH: usize = 100;

/// The compiler keeps what it has built, whichever launcher asked for it.
static COMPILED: LazyLock<()> = LazyLock::new(|| {
    let arrays = || {
        array::mutants::descriptors().par_iter().for_each(|descriptor| {
            let program = ArrayProgram { spec: descriptor.spec().clone(), external_policy: None };
            let launcher = ArrayLauncher::new(GPU.compiler().clone(), program);
            launcher.prepare(&[Kernel::Decompress, Kernel::Region], 1).unwrap();
        });
    };
    let (originals, prepare) = (column::mutants::specialised_originals(), |executor, tree| {
        GPU.column_decoder(executor).prepare(tree).unwrap();
    });
    let specialised = || originals.par_iter().for_each(|tree| prepare(Executor::Specialised, tree));
    rayon::join(arrays, || {
        rayon::join(|| prepare(Executor::Interpreter, &originals[0]), specialised)
    });
});

/// Checks frames, of which 70% are arrays, 20% interpreted columns and 10% specialised ones.
fn check(n_frames: u64) {
    LazyLock::force(&COMPILED);
    array::mutants::check(&crate::array::Resident::on(&GPU), 0..n_frames * 7 / 10);

    let kinds = [
        (Executor::Interpreter, column::mutants::cases as fn(_) -> _, n_frames / 5),
        (Executor::Specialised, column::mutants::specialised_cases, n_frames / 10),
    ];
    for (executor, make, n_cases) in kinds {
        let cases: Vec<_> =
            (0..n_cases).into_par_iter().flat_map_iter(|n| make(n..n + 1)).collect();
        for batch in cases.chunks(BATCH) {
            crate::column::Resident.check_with(batch, executor);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn ten_thousand_mutants_decode_as_on_the_cpu() {
    check(10_000);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_some_mutants() {
    check(400);
}
