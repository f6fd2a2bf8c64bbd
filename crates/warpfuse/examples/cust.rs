//! Compresses and decodes a field that lives in cust's buffers, on a cust stream.
//!
//! ```text
//! cargo run --release -p warpfuse --features cust --example cust
//! ```

#![forbid(unsafe_code)]

use std::error::Error;

use cust::prelude::{DeviceBuffer, Stream, StreamFlags};
use warpfuse::cuda::Gpu;
use warpfuse::{Bound, Options};

const SHAPE: [usize; 2] = [1000, 1500];
const BOUND: f64 = 1e-3;

fn main() -> Result<(), Box<dyn Error>> {
    // The program's own context, stream and data.
    let _context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let field = waves();
    let values = DeviceBuffer::from_slice(&field)?;

    // warpfuse uses the same primary context, and compiles its kernels here.
    let gpu = Gpu::new(0)?;
    let compressor = gpu.compressor::<f32>(&SHAPE, &Options::new(Bound::Absolute(BOUND)))?;
    let decompressor = gpu.decompressor::<f32>(compressor.descriptor())?;

    let mut frame = DeviceBuffer::<u8>::zeroed(compressor.max_frame_len())?;
    let frame_len = compressor.compress(&values, &mut frame, &stream)?;

    let mut decoded = DeviceBuffer::<f32>::zeroed(field.len())?;
    decompressor.decompress(&frame.index(..frame_len), &mut decoded, &stream)?;

    let within_bound = |(&a, b): (&f32, f32)| (f64::from(a) - f64::from(b)).abs() <= BOUND;
    if !field.iter().zip(decoded.as_host_vec()?).all(within_bound) {
        return Err(format!("a decoded value is off by more than {BOUND}").into());
    }
    println!("{} bytes became {frame_len}, every value within {BOUND}", size_of_val(&field[..]));
    Ok(())
}

fn waves() -> Vec<f32> {
    let row = |y| (0..SHAPE[1]).map(move |x| (x as f32 / 90.0).sin() + (y as f32 / 70.0).cos());
    (0..SHAPE[0]).flat_map(row).collect()
}
