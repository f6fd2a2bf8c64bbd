//! Many arrays in one launch, against the CPU's single calls.

use warpfuse::Bound::{Absolute, Lossless, Relative};
use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Graph, Stream};
use warpfuse::{CodecError, Coder, DType, Device, Error, Options, Result, bf16};

use super::{gpu, views::Twin};

/// Arrays of several specs, among them more of one spec than a warp has lanes.
fn mixture(stream: &Stream) -> Vec<(Twin, Options)> {
    let mut arrays = vec![
        (Twin::smooth::<f32>(stream, &[24, 40, 64], None), Options::new(Relative(1e-3))),
        (Twin::smooth::<f32>(stream, &[0, 5], None), Options::new(Absolute(0.1))),
        (Twin::smooth::<f32>(stream, &[], None), Options::default()),
        (
            Twin::smooth::<f32>(stream, &[16, 16, 32], Some(&[-2000, 70, 2])),
            Options::new(Absolute(0.5)),
        ),
        (Twin::noise(stream, DType::F32, &[70_000], None), Options::new(Absolute(1e-30))),
        (Twin::smooth::<bf16>(stream, &[64, 96], None), Options::default()),
        (Twin::smooth::<bf16>(stream, &[128, 32], None), Options::new(Relative(1e-2))),
        (Twin::smooth::<f64>(stream, &[9], None), Options::default()),
    ];
    let max = Options::new(Relative(1e-2)).with_coder(Coder::Max);
    arrays.extend([32, 48].map(|n| (Twin::smooth::<f32>(stream, &[n, 32, 32], None), max.clone())));
    arrays.extend((0..40).map(|idx| {
        let bound = [Lossless, Absolute(0.01), Relative(1e-4)][idx % 3];
        (Twin::smooth::<f32>(stream, &[1 + 397 * idx], None), Options::new(bound))
    }));
    // Neighbours of one shape, which are alike or differ in one thing.
    let (shape, lossless) = (&[40, 64], Options::default);
    arrays.extend([
        (Twin::smooth::<f32>(stream, shape, None), lossless()),
        (Twin::noise(stream, DType::F32, shape, None), lossless()),
        (Twin::noise(stream, DType::F32, shape, Some(&[1, 40])), lossless()),
        (Twin::noise(stream, DType::I32, shape, None), lossless()),
        (Twin::smooth::<f32>(stream, shape, None), Options::new(Absolute(0.1))),
        (Twin::smooth::<f32>(stream, shape, None), Options::new(Absolute(0.2))),
    ]);
    arrays
}

fn frame_on_the_cpu((array, options): &(Twin, Options)) -> Vec<u8> {
    Device::cpu().compress_view(&array.on_host(), options).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_batch_has_the_frames_and_values_of_single_calls() -> Result<()> {
    let (gpu, stream) = (gpu(), &Stream::new(gpu().context())?);
    let mut arrays = mixture(stream);
    let expected = Vec::from_iter(arrays.iter().map(frame_on_the_cpu));
    let shared = |options| arrays.iter().map(|it| &it.1).find(|&first| first == options).unwrap();
    let views = Vec::from_iter(
        arrays.iter().map(|(it, options)| (it.on_gpu(gpu, stream), shared(options))),
    );
    // The first call guesses too little room for the noise, and the second knows better.
    let mut made = [gpu.compress_many(&views, stream)?, gpu.compress_many(&views, stream)?];
    for frames in &made {
        let found = frames.iter().map(|(frame, _)| stream.download_vec(&frame).unwrap());
        assert!(found.eq(expected.iter().cloned()));
        let len: usize = expected.iter().map(Vec::len).sum();
        assert!(frames.buffer.len() <= len * 3 / 2 + 1024 * expected.len());
    }
    assert!(Device::cpu().compress_view(&views[0].0, views[0].1)? == expected[0]);

    let (on_host, on_gpu): (Vec<_>, Vec<_>) =
        arrays.iter_mut().map(|it| it.0.outputs(gpu, stream)).unzip();
    Device::cpu().decompress_many(expected.iter().map(Vec::as_slice).zip(on_host).collect())?;
    gpu.decompress_many(made[0].iter().zip(on_gpu).map(|((a, b), out)| (a, b, out)), stream)?;
    assert!(arrays.iter().all(|(array, _)| array.agrees(stream)));

    let at = made[1].frames[20].bytes.start;
    stream.fill_bytes(&mut made[1].buffer.slice_mut(at..at + 4)?, 0)?;
    let outs = arrays.iter_mut().map(|it| it.0.outputs(gpu, stream).1);
    let error =
        gpu.decompress_many(made[1].iter().zip(outs).map(|((a, b), out)| (a, b, out)), stream);
    assert!(error.unwrap_err().to_string().ends_with("in frame 20 of the batch"));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_bound_batch_replays_in_a_graph_and_a_short_buffer_fails_alone() -> Result<()> {
    let (gpu, stream) = (gpu(), &Stream::new(gpu().context())?);
    let arrays = mixture(stream);
    let expected = Vec::from_iter(arrays.iter().map(frame_on_the_cpu));
    let room = |(idx, frame): (usize, &Vec<u8>)| frame.len() - if idx == 4 { 4 } else { 0 };
    let buffers = expected
        .iter()
        .enumerate()
        .map(|it| DeviceBuffer::uninit(gpu.context(), room(it)).unwrap());
    let mut buffers = Vec::from_iter(buffers);
    let bound = arrays.iter().zip(&mut buffers);
    let bound =
        bound.map(|((array, options), to)| (array.on_gpu(gpu, stream), options, to.view_mut()));
    let mut batch = gpu.bind_compress(bound, stream)?;

    let graph = Graph::capture(stream, || batch.enqueue(stream))?;
    // SAFETY: the batch and its buffers outlive the wait below.
    (0..2).try_for_each(|_| unsafe { graph.replay(stream) })?;
    for (idx, result) in batch.wait(stream)?.into_iter().enumerate() {
        match result {
            Err(Error::Codec(CodecError::OutputTooSmall { needed, .. })) if idx == 4 => {
                assert_eq!(needed, expected[idx].len() as u64);
            }
            len => assert!(stream.download_vec(&buffers[idx].slice(..len?)?)? == expected[idx]),
        }
    }
    Ok(())
}
