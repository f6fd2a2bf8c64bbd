//! Array frames, decoded whole and in a box. Their values are then compressed again.

#![no_main]

use std::iter::zip;

use warpfuse::{Bound, Device, Element, FrameInfo, Options};
use warpfuse_fuzz::{MAX_LEN, region, seeds};
use warpfuse_plan::{Header, with_element};

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::array();
    },
    |frame: &[u8]| {
        let Ok(info) = FrameInfo::read(frame) else { return };
        let descriptor = info.descriptor();
        if descriptor.raw_len() as u64 <= MAX_LEN {
            with_element!(descriptor.spec().dtype(), T => decode::<T>(frame, &info));
        }
    }
);

fn decode<T: Element>(frame: &[u8], info: &FrameInfo) {
    let shape = info.descriptor().shape();
    let (device, ranges) = (Device::cpu(), region::pick(shape, frame));
    let part = device.decompress_region::<T>(frame, &ranges);
    if let Ok(whole) = device.decompress::<T>(frame) {
        region::check(&part.unwrap().values, &ranges, &whole.values, shape);
        encode(&whole.values, frame, info);
    }
}

/// Compresses `values` as their frame's header says, and requires that they keep its bound. A raw
/// block lets the fuzzer choose each of them.
fn encode<T: Element>(values: &[T], frame: &[u8], info: &FrameInfo) {
    let (spec, fills) = (info.descriptor().spec(), info.fills());
    let bound = if T::DTYPE.is_float() { info.bound() } else { 0.0 };
    let mut options = Options::new(Bound::Absolute(bound))
        .with_predictor(spec.predictor().clone())
        .with_coder(spec.coder())
        .with_elems_per_lane(spec.elems_per_lane());
    if Header::parse(frame).unwrap().guarantee.extremes.is_some() {
        options = options.with_exact_extremes();
    }
    let options = fills.iter().fold(options, |options, &fill| options.with_fill(fill));
    // A header may have fills that no caller could ask for.
    let Ok(again) = warpfuse::compress(values, info.descriptor().shape(), &options) else { return };

    for (before, after) in zip(values, &warpfuse::decompress::<T>(&again).unwrap().values) {
        let [before, after] = [before, after].map(bits);
        let [x, y] = [before, after].map(|bits| T::DTYPE.value_of(bits));
        let is_near = bound > 0.0 && (x - y).abs() <= bound;
        let holds = before == after || is_near && fills.contains(&x) == fills.contains(&y);
        assert!(holds, "{x:?} came back as {y:?} under {options:?}");
    }
}

fn bits<T: Element>(value: &T) -> u64 {
    bytemuck::bytes_of(value).iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
}
