//! The column kernels on a GPU, through the public API, against the CPU decoder.

mod calls;
mod device_arrays;
mod encode;

use std::sync::LazyLock;

use rayon::prelude::*;
use warpfuse::column::Tree;
use warpfuse::cuda::{Bundle, DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Gpu, Stream};
use warpfuse::{Error, Result};
use warpfuse_codegen::column::Kernel;
use warpfuse_runtime::bundle_of;
use warpfuse_tests::column::{Backend, Case, Decoded, Host, catalogue, random, text, workloads};

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(0).unwrap());

/// Decodes each batch on a stream of its own.
pub struct Resident;

impl Backend for Resident {
    fn decode(&self, cases: &[Case], executor: Executor) -> Vec<Decoded> {
        decode(cases, executor).unwrap()
    }
}

fn decode(cases: &[Case], executor: Executor) -> Result<Vec<Decoded>> {
    let (stream, decoder) = (Stream::new(GPU.context())?, GPU.column_decoder(executor));
    cases.par_iter().try_for_each(|case| decoder.prepare(&case.tree))?;

    let (mut owners, mut canvases) = (Vec::new(), Vec::new());
    for case in cases {
        let pad = |bytes: &Vec<u8>| [&vec![0; case.buffer_offset][..], bytes].concat();
        owners.push(upload(&case.tree.try_map(&mut |bytes| Ok::<_, Error>(pad(bytes)))?, &stream)?);
        canvases.push(DeviceBuffer::from_slice(&stream, &case.canvas())?);
    }
    let (mut trees, mut outputs) = (Vec::new(), Vec::new());
    for ((case, owner), canvas) in cases.iter().zip(&owners).zip(&mut canvases) {
        trees.push(
            owner.try_map(&mut |buffer| Ok::<_, Error>(buffer.slice(case.buffer_offset..)?))?,
        );
        outputs.push(canvas.slice_mut(case.output_offset..)?);
    }
    let mut batch = decoder.bind(trees.iter().zip(outputs), &stream)?;
    batch.enqueue(&stream)?;
    let reports = batch.reports();
    drop(batch);

    let results = cases.iter().zip(reports).zip(&canvases).map(|((case, report), canvas)| {
        if executor != Executor::Auto {
            assert_eq!(report.executor, (!case.tree.is_empty()).then_some(executor));
        }
        Ok(Decoded { canvas: stream.download_vec(canvas)?, fallbacks: report.fallbacks })
    });
    results.collect()
}

/// A bundle of only the kernels that are enough for every column.
fn general_bundle() -> Result<Bundle> {
    Ok(bundle_of(GPU.compiler(), Kernel::GENERAL.iter().map(Kernel::source))?)
}

fn upload(tree: &Host, stream: &Stream) -> Result<Tree<DeviceBuffer<u8>>> {
    tree.try_map(&mut |bytes| Ok(DeviceBuffer::from_slice(stream, bytes)?))
}

#[test]
#[ignore = "needs a GPU"]
fn every_width_cast_and_slice_decodes() {
    Resident.check(&[catalogue::widths(), catalogue::casts(), catalogue::slices()].concat());
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_contents_that_are_not_trusted() {
    Resident.check(&[catalogue::bounds(), catalogue::disorder()].concat());
    Resident.check_with(&random::cases(0..30), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_offsets_and_tokens() {
    Resident.check(&Vec::from_iter(text::encoded().into_iter().map(|(case, _)| case)));
    Resident.check_with(&text::cases(0..60), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn offsets_and_tokens_agree_whatever_their_contents() {
    Resident.check(&text::cases(0..60));
    Resident.check_with(&text::cases(60..1000), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn each_limit_has_a_way_round() {
    catalogue::check_limits(&Resident, Executor::Interpreter);
    catalogue::check_limits(&Resident, Executor::Specialised);
}

#[test]
#[ignore = "needs a GPU"]
fn random_trees_agree() {
    Resident.check(&random::cases(0..200));
    Resident.check_with(&random::byte_cases(0..100), Executor::Interpreter);
    Resident.check_with(&random::cases(200..1000), Executor::Interpreter);
}

#[test]
#[ignore = "needs a GPU"]
fn long_columns_and_wide_tables_decode() {
    // Together these have enough chunks that a warp of the interpreter takes several.
    let workloads = workloads::COMMON.par_iter().chain(workloads::OTHERS);
    Resident.check(&workloads.map(|w| w.tree(20_000_000).into()).collect::<Vec<_>>());
    let table: Vec<_> = workloads::table(100, 65_536).into_iter().map(Case::from).collect();
    Resident.check_with(&table, Executor::Auto);
}

#[test]
#[ignore = "needs a GPU"]
fn trees_in_host_memory_decode_as_on_the_cpu() {
    let mut table = workloads::table(20, 300_001);
    table.push(Host::constant(warpfuse::column::Type::U8, 0, 0).unwrap());
    let trees = table.iter().map(|tree| tree.try_map(&mut |bytes| Ok(&bytes[..])));
    let trees = trees.collect::<Result<Vec<_>>>().unwrap();
    let [on_gpu, on_cpu] = [GPU.clone().into(), warpfuse::Device::cpu()].map(|device| {
        let mut outputs: Vec<_> =
            trees.iter().map(|tree| vec![0; tree.decoded_bytes() as usize]).collect();
        let jobs = trees.iter().zip(outputs.iter_mut().map(Vec::as_mut_slice));
        device.decode_trees(&mut jobs.collect::<Vec<_>>()).unwrap();
        outputs
    });
    for ((tree, found), expected) in trees.iter().zip(on_gpu).zip(on_cpu) {
        assert!(found == expected, "{tree}");
    }
}
