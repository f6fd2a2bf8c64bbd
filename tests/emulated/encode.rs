//! The kernels of the column encoder, against the CPU's.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::bytes_of;
use rayon::prelude::*;
use warpfuse_codegen::column::{EncodeCall, Kernel, sampling};
use warpfuse_cpu::column::Sample;
use warpfuse_plan::column::encode::wire::{Input, Outcome};
use warpfuse_plan::column::encode::{EncodeSchedule, SampleLayout, Source};
use warpfuse_tests::column::encoding::{Case, Rows, cases};
use warpfuse_tests::emulator::{Buffer, Launch};

/// The buffers end with the last row, so a read past it is a fault.
fn place(rows: &Rows) -> (Input, [Option<Buffer>; 2]) {
    let buffers = [Some(&rows.values), rows.validity.as_ref()]
        .map(|bytes| Some(Buffer::from_slice(bytes?).read_only()));
    let (size, first_bit) = (rows.ty.map_or(0, |ty| ty.size()), (rows.n_skipped % 8) as u8);
    let address = |idx: usize, size| {
        let skipped = if size == 0 { rows.n_skipped / 8 } else { rows.n_skipped * size };
        buffers[idx].as_ref().map_or(0, |buffer| buffer.address() + skipped as u64)
    };
    let input = Input {
        values: address(0, size),
        validity: address(1, 0),
        n_rows: rows.len as u32,
        stride: size as u16,
        first_bit: if size == 0 { first_bit } else { 0 },
        first_valid_bit: first_bit,
    };
    (input, buffers)
}

/// Makes the launches of a call whose work is to be in `work`.
fn run(call: &EncodeCall, work: &Buffer) {
    work.write(0, &call.work);
    let kernels = Vec::from_iter(BTreeSet::from_iter(
        call.launches.iter().map(|it| Kernel::Encode(it.kernel)),
    ));
    let modules =
        Vec::from_par_iter(kernels.par_chunks(16).map(|some| crate::column::build(some).unwrap()));
    let module_of = BTreeMap::from_iter(
        kernels.iter().enumerate().map(|(idx, kernel)| (kernel.entry(), &modules[idx / 16])),
    );
    for (launch, seed) in call.launches.iter().zip(0..) {
        let geometry = Launch {
            shared_bytes: launch.shared_bytes,
            seed,
            ..Launch::new(launch.n_ctas, launch.n_threads)
        };
        let ((work, n_jobs), entry) = (launch.arguments(work.address()), launch.kernel.entry());
        let outcome =
            module_of[&entry].launch(&entry, geometry, &[bytes_of(&work), bytes_of(&n_jobs)]);
        outcome.unwrap_or_else(|fault| panic!("{:?}: {fault}", launch.kernel));
    }
}

fn encode(cases: &[Case]) -> Vec<Vec<u8>> {
    let (inputs, _buffers): (Vec<_>, Vec<_>) = cases.iter().map(|case| place(&case.rows)).unzip();
    let room = |Case { rows, .. }: &Case| {
        Source::max_frame_len(rows.ty, rows.len as u64, rows.validity.is_some())
    };
    let outputs = Vec::from_iter(cases.iter().map(|case| Buffer::garbage(room(case) as usize)));
    let sources =
        Vec::from_iter(cases.iter().zip(inputs).zip(&outputs).map(|((case, input), output)| {
            Source { input, recipe: &case.recipe, output: output.address(), has_extremes: false }
        }));
    let sizes = EncodeSchedule::new(&sources, [128; 3]);
    let work = Buffer::garbage(EncodeCall::max_work_len(&sizes));
    let zeroed = Buffer::zeroed(sizes.zeroed.end as usize - 128);
    let rest = Buffer::garbage(sizes.rest.end as usize - 128);
    let schedule = EncodeSchedule::new(&sources, [&work, &zeroed, &rest].map(Buffer::address));
    run(&EncodeCall::new(&schedule).unwrap(), &work);

    let zeroed = zeroed.to_vec::<u8>();
    let outcomes = zeroed.chunks(size_of::<Outcome>()).map(bytemuck::pod_read_unaligned::<Outcome>);
    outputs
        .iter()
        .zip(outcomes)
        .map(|(output, outcome)| output.to_vec()[..outcome.frame_len as usize].to_vec())
        .collect()
}

#[test]
fn random_columns_get_the_cpus_frames() {
    // The long ones have further streams that have further streams.
    let cases = [cases(0..300, 6000), cases(300..340, 50_000)].concat();
    cases.iter().zip(encode(&cases)).for_each(|(case, frame)| case.check(&frame));

    let recipes: String = cases.iter().map(|case| format!("{:?}", case.recipe)).collect();
    let steps = [
        "narrows: true",
        "Decimals",
        "Split",
        "Bits",
        "Factor",
        "short: Some(U32)",
        "short: Some(I32)",
        "Dense",
        "Hashed",
        "has_runs: true",
        "Signed",
        "ZigZag",
        "Window",
    ];
    assert_eq!(Vec::from_iter(steps.into_iter().filter(|step| !recipes.contains(step))), [""; 0]);
}

#[test]
fn samples_give_the_cpus_recipes() {
    let cases = cases(1000..1100, 20_000);
    let (inputs, _buffers): (Vec<_>, Vec<_>) = cases.iter().map(|case| place(&case.rows)).unzip();
    let layout = SampleLayout::new(cases.iter().map(|case| case.rows.ty).zip(inputs));
    let copies = Buffer::garbage(layout.n_bytes());
    let call = sampling(&layout.chunks(copies.address())).unwrap();
    run(&call, &Buffer::garbage(call.work.len()));
    let copies = copies.to_vec();
    for (idx, Case { seed, rows, own_recipe, .. }) in cases.iter().enumerate() {
        let [values, validity] = layout.split(idx, &copies);
        let sample = Sample { ty: rows.ty, n_rows: rows.len as u64, values, validity };
        assert_eq!(sample.recipe(), *own_recipe, "seed {seed}");
    }
}
