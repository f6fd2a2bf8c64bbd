//! Times batches of arrays in device memory by the wall clock, from the call to the end of its wait.

use anyhow::{Result, ensure};
use warpfuse::cuda::{ArrayBatch, DeviceBuffer, DeviceSlice, DeviceSliceMut, Gpu, Stream};
use warpfuse::{ArrayView, Bound, Element, Geometry, Memory, Options, bf16};
use warpfuse_bench::timing::{N_GPU_CALLS, gbps, wall_time};
use warpfuse_tests::array::smooth;

/// One of the 24 layers of a transformer of half a billion parameters.
const LAYER: [&[usize]; 9] = [
    &[896, 896],
    &[128, 896],
    &[128, 896],
    &[896, 896],
    &[4864, 896],
    &[4864, 896],
    &[896, 4864],
    &[896],
    &[896],
];

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    println!("{}", gpu.context().name());
    let field = smooth::<f32>(&[128, 128]);
    batch(&gpu, &field, &[&[128, 128][..]; 1000], &Options::new(Bound::Absolute(0.1)))?;

    // The sum of twelve uniform numbers is nearly normal, as trained weights are.
    let mut rng = fastrand::Rng::with_seed(1);
    let mut weight = || bf16::from_f32(0.02 * ((0..12).map(|_| rng.f32()).sum::<f32>() - 6.0));
    let weights = Vec::from_iter((0..4864 * 896).map(|_| weight()));
    batch(&gpu, &weights, &LAYER.repeat(24), &Options::default())
}

/// Each array takes its values from the start of `values`.
fn batch<T: Element>(
    gpu: &Gpu,
    values: &[T],
    shapes: &[&[usize]],
    options: &Options,
) -> Result<()> {
    let (context, stream) = (gpu.context(), &Stream::new(gpu.context())?);
    let (mut inputs, mut frames, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    for shape in shapes {
        let descriptor = options.descriptor(T::DTYPE, shape)?;
        let bytes: &[u8] = bytemuck::cast_slice(&values[..descriptor.n_values()]);
        inputs.push(DeviceBuffer::from_slice(stream, bytes)?);
        frames.push(DeviceBuffer::<u8>::uninit(context, descriptor.max_frame_len())?);
        outputs.push(DeviceBuffer::<u8>::uninit(context, bytes.len())?);
    }
    let geometries = shapes.iter().map(|shape| Geometry::new(shape.to_vec(), None));
    let geometries = geometries.collect::<warpfuse::Result<Vec<_>>>()?;
    let views = inputs.iter().zip(&geometries).map(|(input, geometry)| {
        let span = Memory::Device(input.view(), gpu, stream);
        Ok((ArrayView::new(T::DTYPE.into(), geometry.clone(), span)?, options))
    });
    let views = views.collect::<Result<Vec<_>>>()?;
    let n_bytes = inputs.iter().map(|input| input.len() as u64).sum();
    let show = |what: &str, time| println!("{what}: {time:.1?}, {:.0} GB/s", gbps(n_bytes, time));
    println!("{} arrays of {}, {n_bytes} bytes in all", shapes.len(), T::DTYPE);

    show("compress_many", wall_time(N_GPU_CALLS, || gpu.compress_many(&views, stream).map(drop))?);
    let buffers = frames.iter_mut().map(DeviceSliceMut::view_mut);
    let bound = views.iter().zip(buffers).map(|((view, options), to)| (view.clone(), *options, to));
    let mut batch = gpu.bind_compress(bound, stream)?;
    let run = |batch: &mut ArrayBatch| {
        wall_time(N_GPU_CALLS, || {
            batch.enqueue(stream)?;
            batch.wait(stream)?.into_iter().try_for_each(|result| result.map(drop))
        })
    };
    show("a bound batch compresses", run(&mut batch)?);
    let descriptors = batch.descriptors().to_vec();
    drop(batch);

    let outs = outputs.iter_mut().zip(&geometries).map(|(output, geometry)| {
        let bytes = output.view_mut();
        let span = Memory::Device(bytes, gpu, stream);
        ArrayView::new(T::DTYPE.into(), geometry.clone(), span)
    });
    let bound = frames.iter().zip(&descriptors).zip(outs.collect::<warpfuse::Result<Vec<_>>>()?);
    let bound = bound.map(|((frame, descriptor), out)| (frame.view(), descriptor, out));
    show("a bound batch decompresses", run(&mut gpu.bind_decompress(bound, stream)?)?);

    let expected = warpfuse::compress(&values[..descriptors[0].n_values()], shapes[0], options)?;
    ensure!(stream.download_vec(&frames[0])?.starts_with(&expected), "a frame is not the CPU's");
    let decoded = warpfuse::decompress::<T>(&expected)?.values;
    ensure!(
        stream.download_vec(&outputs[0])? == bytemuck::cast_slice::<T, u8>(&decoded),
        "values differ"
    );
    Ok(())
}
