//! Times lowered global → shared → global tile copies of 1 GiB against the driver's own copy.
//!
//! It fails if a result is wrong, or if no configuration reaches 90% of the driver's bandwidth.

use anyhow::{Result, ensure};
use warpfuse::cuda::{Compiler, Context, DeviceBuffer, Stream};
use warpfuse_bench::timing::{self, N_GPU_CALLS, device_time};
use warpfuse_codegen::copy::HEADERS;
use warpfuse_tests::copy::RoundTrip;

const ROW_LENGTH: u32 = 1 << 14;
const N_VALUES: u32 = 1 << 28;
const REQUIRED_PERCENT: f64 = 90.0;

fn main() -> Result<()> {
    let context = Context::new(0)?;
    let (stream, compiler) = (Stream::new(&context)?, Compiler::new(&context)?);
    let mut rng = fastrand::Rng::with_seed(1);
    let values: Vec<u32> = (0..N_VALUES).map(|_| rng.u32(..u32::MAX)).collect();
    let mut copied = vec![0; values.len()];
    let src = DeviceBuffer::from_slice(&stream, &values)?;
    let mut dst = DeviceBuffer::<u32>::uninit(&context, values.len())?;

    println!("{}: GB/s read plus written, median of {N_GPU_CALLS} runs", context.name());
    let plain = bandwidth(&stream, || Ok(stream.copy(&src, &mut dst)?))?;
    let report = |name: &dyn std::fmt::Display, gbps: f64, verdict: &str| {
        println!("{name:<44} {gbps:>6.0} {:>6.1}%  {verdict}", 100.0 * gbps / plain);
    };
    report(&"plain copy", plain, "");

    let (mut best, mut n_wrong) = (0f64, 0);
    for trip in RoundTrip::ALL {
        let kernel = compiler.compile(&trip.source(ROW_LENGTH), HEADERS, &[], RoundTrip::ENTRY)?;
        let (n_ctas, shared_bytes) = (trip.n_ctas(N_VALUES), trip.shared_bytes() as usize);
        stream.fill_u32(&mut dst, u32::MAX)?;
        let gbps = bandwidth(&stream, || {
            let (from, to) = (stream.read(&src)?, stream.write(&mut dst)?);
            let args = [from.arg(), to.arg()];
            // SAFETY: the kernel takes two arrays, and these CTAs cover `N_VALUES` of each.
            Ok(unsafe { kernel.launch(&stream, n_ctas, trip.n_threads(), shared_bytes, &args) }?)
        })?;
        stream.download(&dst, &mut copied)?;
        let is_right = copied == values;
        report(trip, gbps, if is_right { "correct" } else { "WRONG" });
        best = best.max(gbps);
        n_wrong += usize::from(!is_right);
    }
    let again = bandwidth(&stream, || Ok(stream.copy(&src, &mut dst)?))?;
    report(&"plain copy, again", again, "");

    let percent = 100.0 * best / plain.max(again);
    ensure!(n_wrong == 0, "{n_wrong} configurations gave a wrong result");
    println!("The best tile copy reaches {percent:.1}% of the faster plain copy.");
    ensure!(percent >= REQUIRED_PERCENT, "that is under {REQUIRED_PERCENT}%");
    Ok(())
}

/// GB/s, read plus written.
fn bandwidth(stream: &Stream, queue_copy: impl FnMut() -> warpfuse::Result<()>) -> Result<f64> {
    Ok(timing::gbps(8 * u64::from(N_VALUES), device_time(stream, N_GPU_CALLS, queue_copy)?))
}
