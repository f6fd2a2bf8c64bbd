//! Sizes past 32 bits. These need 40 GiB of device memory.

use warpfuse::cuda::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Stream};
use warpfuse::{Bound, Options, Result};
use warpfuse_tests::array::{Case, noise, smooth};

use super::gpu;

/// Repeats `period` to fill `shape`, round-trips it by both paths, and checks both ends and the
/// values around each multiple of 2³⁰. Gives the frame's length.
fn round_trip(period: &[f32], shape: &[usize], bound: Bound) -> Result<usize> {
    let (gpu, n_values) = (gpu(), shape.iter().product::<usize>());
    let stream = Stream::new(gpu.context())?;
    let expected =
        warpfuse::decompress::<f32>(&Case::line(period, bound).reference_frame())?.values;
    let source = DeviceBuffer::from_slice(&stream, period)?;
    let mut values = DeviceBuffer::uninit(gpu.context(), n_values)?;
    let compressor = gpu.compressor::<f32>(shape, &Options::new(bound))?;
    let mut frame_len = 0;

    for is_two_pass in [true, false] {
        for start in (0..n_values).step_by(period.len()) {
            let len = period.len().min(n_values - start);
            stream.copy(&source.slice(..len)?, &mut values.slice_mut(start..start + len)?)?;
        }
        let measured = compressor.measure(&values, &stream)?;
        frame_len = measured.frame_len();
        let mut frame = DeviceBuffer::zeroed(&stream, frame_len)?;
        if is_two_pass {
            measured.pack(&mut frame)?;
        } else {
            assert_eq!(compressor.compress(&values, &mut frame, &stream)?, frame_len);
        }
        drop(measured);
        stream.fill_bytes(&mut values, 0xff)?;
        gpu.decompressor::<f32>(compressor.descriptor())?.decompress(
            &frame,
            &mut values,
            &stream,
        )?;

        for middle in (0..n_values).step_by(1 << 30).chain([n_values]) {
            let window = middle.saturating_sub(50_000)..n_values.min(middle + 50_000);
            for (idx, value) in window.clone().zip(stream.download_vec(&values.slice(window)?)?) {
                assert_eq!(value.to_bits(), expected[idx % period.len()].to_bits(), "value {idx}");
            }
        }
    }
    Ok(frame_len)
}

#[test]
#[ignore = "needs a GPU"]
fn more_than_2_to_the_32_values_round_trip() -> Result<()> {
    let period = smooth(&[3_000_017]);
    round_trip(&period, &[(1 << 32) + 5], Bound::Absolute(0.1))?;
    round_trip(&period, &[1030, 2048, 2048], Bound::Absolute(0.1))?;
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_frame_over_4_gib_round_trips() -> Result<()> {
    assert!(
        round_trip(&noise(3_000_017), &[(1 << 30) + 70_001], Bound::Absolute(1e-30))? > 1 << 32
    );
    Ok(())
}
