//! Compresses a field that lives in cudarc's slices on one cudarc stream, and decodes it on
//! another. The host waits only at the end: cudarc's events keep the two streams in order.
//!
//! ```text
//! cargo run --release -p warpfuse --features cudarc --example cudarc
//! ```

#![forbid(unsafe_code)]

use std::error::Error;

use cudarc::driver::CudaContext;
use warpfuse::cuda::{DeviceBuffer, Gpu, Status};
use warpfuse::{Bound, Options};

const SHAPE: [usize; 2] = [1000, 1500];
const BOUND: f64 = 1e-3;

fn main() -> Result<(), Box<dyn Error>> {
    // This comes first because it gives an error where there is no driver, and cudarc panics.
    let gpu = Gpu::new(0)?;
    let compressor = gpu.compressor::<f32>(&SHAPE, &Options::new(Bound::Absolute(BOUND)))?;
    let decompressor = gpu.decompressor::<f32>(compressor.descriptor())?;
    let mut compressed = DeviceBuffer::<Status>::uninit(gpu.context(), 1)?;
    let mut decompressed = DeviceBuffer::<Status>::uninit(gpu.context(), 1)?;

    // The program's own streams and data, in the same primary context.
    let context = CudaContext::new(0)?;
    let (writer, reader) = (context.new_stream()?, context.new_stream()?);
    let field = waves();
    let values = writer.clone_htod(&field)?;

    let mut frame = writer.alloc_zeros::<u8>(compressor.max_frame_len())?;
    let mut scratch = writer.alloc_zeros::<u8>(compressor.scratch_len())?;
    compressor.enqueue(&values, &mut frame, &mut scratch, &mut compressed, &writer)?;

    let mut decoded = reader.alloc_zeros::<f32>(field.len())?;
    decompressor.enqueue(&frame, &mut decoded, &mut decompressed, &reader)?;

    let frame_len = Status::wait(&compressed, &writer)?;
    Status::wait(&decompressed, &reader)?;

    let within_bound = |(&a, b): (&f32, f32)| (f64::from(a) - f64::from(b)).abs() <= BOUND;
    if !field.iter().zip(reader.clone_dtoh(&decoded)?).all(within_bound) {
        return Err(format!("a decoded value is off by more than {BOUND}").into());
    }
    println!("{} bytes became {frame_len}, every value within {BOUND}", size_of_val(&field[..]));
    Ok(())
}

fn waves() -> Vec<f32> {
    let row = |y| (0..SHAPE[1]).map(move |x| (x as f32 / 90.0).sin() + (y as f32 / 70.0).cos());
    (0..SHAPE[0]).flat_map(row).collect()
}
