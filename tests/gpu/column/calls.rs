//! What the calls promise besides the right rows.

use std::time::Duration;

use warpfuse::Result;
use warpfuse::column::{self, Type};
use warpfuse::cuda::{
    ColumnBatch, Compiler, DeviceBuffer, DeviceSlice, DeviceSliceMut, Executor, Fallback, Gpu,
    Graph, Stream,
};
use warpfuse_tests::column::{Host, workloads};

use super::{GPU, general_bundle, upload};

fn assert_decoded(batch: &ColumnBatch, tree: &Host, stream: &Stream) -> Result<()> {
    let found = stream.download_vec(&batch.outputs().next().unwrap())?;
    assert!(found == warpfuse_cpu::column::decode_bytes(tree)?, "wrong rows of {tree}");
    Ok(())
}

fn output_for(tree: &Host, stream: &Stream) -> Result<DeviceBuffer<u8>> {
    Ok(DeviceBuffer::zeroed(stream, tree.decoded_bytes() as usize)?)
}

#[test]
#[ignore = "needs a GPU"]
fn the_default_starts_on_the_interpreter_and_switches() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let (stream, decoder) = (Stream::new(gpu.context())?, gpu.column_decoder(Executor::default()));
    let host = workloads::COMMON[4].tree(400_000);
    let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
    let mut batch = decoder.bind([(&tree, output.view_mut())], &stream)?;
    assert_eq!(batch.reports()[0].executor, Some(Executor::Interpreter));
    for _ in 0..6000 {
        batch.enqueue(&stream)?;
        assert_decoded(&batch, &host, &stream)?;
        if batch.reports()[0].executor == Some(Executor::Specialised) {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    assert_eq!((batch.reports()[0].executor, batch.n_launches()), (Some(Executor::Specialised), 1));

    // Other buffers and another length need no new kernel.
    let (host, compiled) = (workloads::COMMON[4].tree(90_000), gpu.compiler().stats());
    let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
    let mut batch = decoder.bind([(&tree, output.view_mut())], &stream)?;
    assert_eq!(batch.reports()[0].executor, Some(Executor::Specialised));
    batch.enqueue(&stream)?;
    assert_eq!(gpu.compiler().stats(), compiled);
    assert_decoded(&batch, &host, &stream)
}

#[test]
#[ignore = "needs a GPU"]
fn a_batch_is_captured_and_runs_on_another_stream() -> Result<()> {
    let (stream, other) = (Stream::new(GPU.context())?, Stream::new(GPU.context())?);
    let host = workloads::COMMON[1].tree(400_000);
    let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
    let decoder = GPU.column_decoder(Executor::Interpreter);

    let mut batch = decoder.bind([(&tree, output.view_mut())], &stream)?;
    batch.enqueue(&other)?;
    assert_decoded(&batch, &host, &other)?;
    drop(batch);

    stream.fill_bytes(&mut output, 0)?;
    let mut batch = decoder.bind([(&tree, output.view_mut())], &stream)?;
    let graph = Graph::capture(&stream, || batch.enqueue(&stream))?;
    // SAFETY: the batch and its buffers outlive the download, which waits for the replay.
    unsafe { graph.replay(&stream) }?;
    assert_decoded(&batch, &host, &stream)
}

#[test]
#[ignore = "needs a GPU"]
fn a_column_over_32_bits_of_rows_is_split() -> Result<()> {
    let (stream, len) = (Stream::new(GPU.context())?, (1u64 << 32) + 5);
    let marks = Host::sequence(Type::U64, 3, len - 1030, 514)?;
    let host =
        Host::sequence(Type::U8, len, 1, 3)?.patched(marks, Host::constant(Type::U8, 3, 0)?)?;
    let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
    for executor in [Executor::Interpreter, Executor::Specialised] {
        stream.fill_bytes(&mut output, 0xa5)?;
        let mut batch = GPU.column_decoder(executor).bind([(&tree, output.view_mut())], &stream)?;
        batch.enqueue(&stream)?;
        assert!(matches!(batch.reports()[0].fallbacks[..], [Fallback::Split { n_parts: 2, .. }]));
        drop(batch);
        for start in [0, (1 << 31) - 2000, len - 4000] {
            let found =
                stream.download_vec(&output.slice(start as usize..start as usize + 4000)?)?;
            let expected = column::decode::<u8>(&host.clone().slice(start..start + 4000)?)?;
            assert!(found == expected, "{executor:?} has wrong rows from {start}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_cpu_is_the_last_resort() -> Result<()> {
    let no_room = Gpu::new(0)?;
    no_room.pool().set_limit(Some(4096));
    let builder = Compiler::builder().nvrtc_path("/no/such/folder").disk_cache(None);
    let no_compiler = Gpu::with_compiler(builder.for_context(GPU.context())?)?;

    let host = workloads::COMMON[1].tree(4_000_000);
    for (gpu, words) in [(no_room, "out of memory"), (no_compiler, "NVRTC")] {
        let stream = Stream::new(gpu.context())?;
        let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
        let mut batch =
            gpu.column_decoder(Executor::Auto).bind([(&tree, output.view_mut())], &stream)?;
        batch.enqueue(&stream)?;
        assert_decoded(&batch, &host, &stream)?;
        let report = &batch.reports()[0];
        let is_explained =
            matches!(&report.fallbacks[..], [Fallback::Cpu { why, .. }] if why.contains(words));
        assert!(is_explained && report.executor.is_none(), "{report:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_bundle_is_enough_to_prepare_and_to_decode() -> Result<()> {
    let builder = Compiler::builder().nvrtc_path("/no/such/folder").disk_cache(None);
    let bare = Gpu::with_compiler(builder.for_context(GPU.context())?)?;
    bare.compiler().add_bundle(general_bundle()?);
    let (stream, host) = (Stream::new(bare.context())?, workloads::COMMON[4].tree(400_000));
    let (tree, mut output) = (upload(&host, &stream)?, output_for(&host, &stream)?);
    assert!(bare.column_decoder(Executor::Specialised).prepare(&tree).is_err());

    let decoder = bare.column_decoder(Executor::Auto);
    decoder.prepare(&tree)?;
    let mut batch = decoder.bind([(&tree, output.view_mut())], &stream)?;
    batch.enqueue(&stream)?;
    assert_eq!(batch.reports()[0].executor, Some(Executor::Interpreter));
    assert_decoded(&batch, &host, &stream)
}

#[test]
#[ignore = "needs a GPU"]
fn outputs_are_allocated_or_checked() -> Result<()> {
    let (stream, decoder) =
        (Stream::new(GPU.context())?, GPU.column_decoder(Executor::Interpreter));
    let hosts = [Host::sequence(Type::U16, 3, 5, 2)?, Host::constant(Type::F64, 0, 0)?];
    let trees = [upload(&hosts[0], &stream)?, upload(&hosts[1], &stream)?];
    let outputs = decoder.decode(&trees, &stream)?;
    assert_eq!(stream.download_vec(&outputs[0].view().cast::<u16>()?)?, [5, 7, 9]);
    assert!(outputs[1].is_empty());

    let mut output = DeviceBuffer::<u8>::zeroed(&stream, 8)?;
    for (bytes, words) in [(0..5, "its output has 5"), (1..7, "not aligned to 2")] {
        let error = decoder.bind([(&trees[0], output.slice_mut(bytes)?)], &stream).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    Ok(())
}
