//! Array frames, decoded whole and in a box.

#![no_main]

use warpfuse::{Device, Element, FrameInfo};
use warpfuse_fuzz::{MAX_LEN, region, seeds};
use warpfuse_plan::with_element;

libfuzzer_sys::fuzz_target!(
    init: {
        warpfuse_fuzz::start();
        seeds::array();
    },
    |frame: &[u8]| {
        let Ok(info) = FrameInfo::read(frame) else { return };
        let descriptor = info.descriptor();
        if descriptor.raw_len() as u64 <= MAX_LEN {
            with_element!(descriptor.spec().dtype(), T => decode::<T>(frame, descriptor.shape()));
        }
    }
);

fn decode<T: Element>(frame: &[u8], shape: &[usize]) {
    let (device, ranges) = (Device::cpu(), region::pick(shape, frame));
    let part = device.decompress_region::<T>(frame, &ranges);
    if let Ok(whole) = device.decompress::<T>(frame) {
        region::check(&part.unwrap().values, &ranges, &whole.values, shape);
    }
}
