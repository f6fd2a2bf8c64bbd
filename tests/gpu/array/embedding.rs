//! What a program that embeds the codec relies on.

use warpfuse::Bound::{Absolute, Relative};
use warpfuse::cuda::{
    self, DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, Graph, PinnedBuffer, Status, Stream,
};
use warpfuse::{CodecError, Coder, Device, Error, Predictor, Result};
use warpfuse_plan::Layout;
use warpfuse_tests::array::{Backend, Case, smooth, transform::resolved};

use super::{Resident, gpu};

#[path = "../../../crates/warpfuse/examples/custom_predictor/interleaved.rs"]
mod interleaved;

fn field(shape: &[usize]) -> Case<f32> {
    Case::new(&smooth(shape), shape, Relative(1e-3))
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_replays_a_round_trip_on_new_values() -> Result<()> {
    replay_round_trips(field(&[50, 70, 90]))
}

#[test]
#[ignore = "needs a GPU"]
fn a_prepared_call_takes_the_choice_of_max_from_its_options() -> Result<()> {
    let (gpu, shape) = (gpu(), [50, 70, 90]);
    let case = Case::new(&resolved::<f32>(shape), &shape, Relative(1e-3));
    let case = case.with(|options| options.with_coder(Coder::Max));
    let error = gpu.compressor::<f32>(&shape, &case.options).unwrap_err();
    assert!(error.to_string().contains("best_predictor"), "{error}");

    let stream = Stream::new(gpu.context())?;
    let mut values = DeviceBuffer::uninit(gpu.context(), case.buffer.len())?;
    stream.upload(&case.buffer, &mut values)?;
    let predictor = gpu.best_predictor(&values, &shape, &case.options, &stream)?;
    assert_eq!(predictor, Predictor::Transform3D);
    replay_round_trips(case.with(|options| options.with_predictor(predictor)))
}

fn replay_round_trips(mut case: Case<f32>) -> Result<()> {
    let gpu = gpu();
    let (context, stream) = (gpu.context(), Stream::new(gpu.context())?);
    let compressor = gpu.compressor::<f32>(&case.shape, &case.options)?;
    let decompressor = gpu.decompressor::<f32>(compressor.descriptor())?;
    let mut values = DeviceBuffer::uninit(context, case.buffer.len())?;
    let mut decoded = DeviceBuffer::uninit(context, case.buffer.len())?;
    let mut frame = DeviceBuffer::uninit(context, compressor.max_frame_len())?;
    let mut scratch = DeviceBuffer::uninit(context, compressor.scratch_len())?;
    let mut statuses = DeviceBuffer::<Status>::uninit(context, 2)?;
    let graph = Graph::capture(&stream, || {
        compressor.enqueue(
            &values,
            &mut frame,
            &mut scratch,
            &mut statuses.slice_mut(..1)?,
            &stream,
        )?;
        decompressor.enqueue(&frame, &mut decoded, &mut statuses.slice_mut(1..)?, &stream)
    })?;

    for scale in [1.0, -300.0, 0.0] {
        case.buffer.iter_mut().for_each(|value| *value *= scale);
        stream.upload(&case.buffer, &mut values)?;
        // SAFETY: every buffer outlives the downloads below, which wait for the replay.
        unsafe { graph.replay(&stream) }?;
        let expected = case.reference_frame();
        for status in stream.download_vec(&statuses)? {
            assert_eq!(status.result()?, expected.len());
        }
        assert!(stream.download_vec(&frame.slice(..expected.len())?)? == expected);
        assert!(stream.download_vec(&decoded)? == warpfuse::decompress::<f32>(&expected)?.values);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn repeated_calls_take_nothing_from_the_driver_and_little_scratch() -> Result<()> {
    let (gpu, case) = (Gpu::with_compiler(gpu().compiler().clone())?, field(&[64, 128, 128]));
    let stream = Stream::new(gpu.context())?;
    let values = DeviceBuffer::from_slice(&stream, &case.buffer)?;
    let round_trip = || -> Result<u64> {
        let frame = gpu.compress(&values, &case.shape, &case.options, &stream)?;
        assert!(stream.download_vec(&frame)? == case.reference_frame());
        assert_eq!(gpu.decompress::<f32>(&frame, &stream)?.shape, case.shape);
        Ok(gpu.pool().stats().driver_allocations)
    };
    let after_first = round_trip()?;
    assert_eq!([round_trip()?, round_trip()?], [after_first; 2]);
    let scratch_len = gpu.compressor::<f32>(&case.shape, &case.options)?.scratch_len();
    assert!(100 * scratch_len <= size_of_val(&case.buffer[..]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_full_pool_is_worked_around_or_recovered_from() -> Result<()> {
    let (gpu, case) = (Gpu::with_compiler(gpu().compiler().clone())?, field(&[64, 128, 128]));
    let (stream, expected) = (Stream::new(gpu.context())?, case.reference_frame());
    let values = DeviceBuffer::from_slice(&stream, &case.buffer)?;
    let compress_within = |limit| {
        gpu.pool().set_limit(Some(limit));
        gpu.compress(&values, &case.shape, &case.options, &stream)
    };
    let starved = compress_within(expected.len() / 2);
    assert!(matches!(starved, Err(Error::Cuda(cuda::Error::OutOfMemory { .. }))), "{starved:?}");
    // This has room for the frame, but not for the worst case.
    assert!(stream.download_vec(&compress_within(expected.len() * 5 / 4)?)? == expected);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn misaligned_frames_and_short_scratch_are_refused() -> Result<()> {
    let (gpu, case) = (gpu(), field(&[5000]));
    let stream = Stream::new(gpu.context())?;
    let is_refusal = |error| matches!(error, Error::Codec(CodecError::InvalidArgument(_)));
    let shifted = [&[0], &case.reference_frame()[..]].concat();
    let mut frame = DeviceBuffer::from_slice(&stream, &shifted)?;
    assert!(gpu.decompress::<f32>(&frame.slice(1..)?, &stream).is_err_and(is_refusal));
    let over = gpu.decompress_within::<f32>(&frame.slice(1..)?, 19_999, &stream);
    assert!(matches!(over, Err(Error::Codec(CodecError::OverLimit { needed: 20_000, .. }))));

    let values = DeviceBuffer::from_slice(&stream, &case.buffer)?;
    let compressor = gpu.compressor::<f32>(&case.shape, &case.options)?;
    assert!(
        compressor.compress(&values, &mut frame.slice_mut(1..)?, &stream).is_err_and(is_refusal)
    );
    let mut scratch = DeviceBuffer::uninit(gpu.context(), compressor.scratch_len() - 1)?;
    let mut status = DeviceBuffer::uninit(gpu.context(), 1)?;
    let queued = compressor.enqueue(&values, &mut frame, &mut scratch, &mut status, &stream);
    assert!(queued.is_err_and(is_refusal));
    assert!(stream.download_vec(&frame)? == shifted);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_empty_array_needs_no_kernel() -> Result<()> {
    let gpu = Gpu::new(0)?;
    field(&[4, 0]).check(&Resident::on(&gpu));
    assert_eq!(gpu.compiler().stats(), cuda::CacheStats::default());

    let (empty, other) = (field(&[4, 0]).descriptor(), field(&[4, 5]).reference_frame());
    assert!(Resident::on(&gpu).decompress::<f32>(&empty, &other, &mut [], &Layout::Dense).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn host_arrays_of_many_slabs_give_the_same_frame() -> Result<()> {
    let device = Device::from(gpu().clone());
    for shape in [&[21_000_001][..], &[5001, 4099], &[17, 1100, 1030]] {
        let case = field(shape);
        let expected = case.check(&device);

        let mut values = PinnedBuffer::from_slice(gpu().context(), &case.buffer)?;
        let mut frame = PinnedBuffer::zeroed(gpu().context(), expected.frame.len())?;
        let mut compress =
            |len| device.compress_into(&values[..], shape, &case.options, &mut frame[..len]);
        let (needed, available) = (expected.frame.len() as u64, expected.frame.len() as u64 / 2);
        let error = compress(available as usize).unwrap_err();
        assert_eq!(error.to_string(), CodecError::OutputTooSmall { needed, available }.to_string());
        compress(expected.frame.len())?;
        assert!(frame[..] == expected.frame);
        device.decompress_into(&frame, &mut values[..])?;
        assert!(values[..] == expected.decoded);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_external_predictor_matches_its_twin() -> Result<()> {
    let predictor = interleaved::register()?;
    let case = Case::line(&smooth::<f32>(&[100_001]), Absolute(1e-2));
    case.with(|options| options.with_predictor(predictor)).check(&Resident::on(gpu()));
    Ok(())
}
