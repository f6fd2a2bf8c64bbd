//! Adds a predictor from outside warpfuse, and uses it on the GPU if there is one.

mod interleaved;

use warpfuse::{Bound, Device, Options};

fn main() -> warpfuse::Result<()> {
    let chirp = |i: i32| (f64::from(i).powi(2) * 1e-8).sin_cos();
    let values: Vec<f64> = (0..100_000).map(chirp).flat_map(<[f64; 2]>::from).collect();
    let shape = [values.len()];

    let device = Device::auto().preferring_gpu();
    let built_in = Options::new(Bound::Absolute(1e-4));
    let custom = built_in.clone().with_predictor(interleaved::register()?);
    let baseline = device.compress(&values, &shape, &built_in)?;
    let frame = device.compress(&values, &shape, &custom)?;
    println!("{device}: {} bytes, against {} with Lorenzo", frame.len(), baseline.len());

    let decoded = device.decompress::<f64>(&frame)?.values;
    assert!(values.iter().zip(decoded).all(|(a, b)| (a - b).abs() <= 1e-4));
    assert!(2 * frame.len() < baseline.len());
    assert!(frame == warpfuse::compress(&values, &shape, &custom)?, "the two halves disagree");
    Ok(())
}

#[test]
fn runs() -> warpfuse::Result<()> {
    main()
}
