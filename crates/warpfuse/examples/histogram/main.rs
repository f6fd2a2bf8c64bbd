//! Decodes a compressed column inside a kernel of our own, which makes a histogram of it.

use warpfuse::cuda::{Arg, DeviceBuffer, Gpu, Stream};
use warpfuse::{Error, column};

const N_BINS: usize = 10;
const BIN_WIDTH: f32 = 8.0;

fn main() -> Result<(), Error> {
    let price = |row: u64| (row * 7919 % 90 * (row % 97)) as f32 / 100.0;
    let prices: Vec<f32> = (0..1_000_000).map(price).collect();
    let encoded = column::encode(&prices, None)?;
    println!("{} prices as {}", prices.len(), encoded.values().outline());

    let gpu = Gpu::new(0)?;
    let stream = Stream::new(gpu.context())?;
    let mut upload = |bytes: &Vec<u8>| Ok::<_, Error>(DeviceBuffer::from_slice(&stream, bytes)?);
    let tree = encoded.values().try_map(&mut upload)?;

    let mut decoder = gpu.inline_decoder([&tree], &stream)?;
    let source = include_str!("histogram.cu");
    let kernel = gpu.compiler().compile(source, &decoder.headers(), &[], "histogram")?;

    let mut bins = DeviceBuffer::<u32>::zeroed(&stream, N_BINS)?;
    let (output, n_bins) = (stream.write(&mut bins)?, N_BINS as u32);
    let args = [Arg::of(&BIN_WIDTH), Arg::of(&n_bins), output.arg()];
    // SAFETY: these follow the plan in the kernel's parameters. It writes `n_bins` words of the
    // spare shared memory and of the output.
    unsafe { decoder.launch(&kernel, &stream, gpu.context().sm_count(), 256, 4 * N_BINS, &args) }?;
    drop(output);

    let counts = stream.download_vec(&bins)?;
    for (bin, count) in counts.iter().enumerate() {
        println!("from {:>2}: {count}", bin as f32 * BIN_WIDTH);
    }
    let mut expected = [0; N_BINS];
    prices.iter().for_each(|price| expected[((price / BIN_WIDTH) as usize).min(N_BINS - 1)] += 1);
    assert_eq!(counts, expected);
    Ok(())
}
