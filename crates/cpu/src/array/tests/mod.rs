//! Tests of the codec as a whole. They are in the crate so that they can choose the instruction set.
//!
//! A value of any type is held here as its bits, in a `u64`.

use half::{bf16, f16};
use warpfuse_plan::{
    Bound, DType, Descriptor, Element, Frame, Layout, Result, Tolerance, with_element,
};

mod agreement;
mod bound;
mod calls;
mod case;
mod damage;
#[cfg(target_arch = "x86_64")]
mod float_mode;
mod lossless;
mod reference;
mod regions;
mod survey;
mod transform;

const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];

/// The stored bits of a float's mantissa and its greatest exponent.
fn m_and_x(dtype: DType) -> (i32, i32) {
    match dtype {
        DType::F16 => (10, 15),
        DType::BF16 => (7, 127),
        DType::F32 => (23, 127),
        _ => (52, 1023),
    }
}

/// Whether it is a float that has a sign.
fn has_magnitudes(dtype: DType) -> bool {
    dtype.is_float() || dtype.to_string().starts_with("f8_") && dtype != DType::F8E8M0
}

fn sign_bit(dtype: DType) -> u64 {
    1 << (8 * dtype.size() - 1)
}

fn truncate(dtype: DType, bits: u64) -> u64 {
    bits & (sign_bit(dtype) | (sign_bit(dtype) - 1))
}

/// The float nearest to `value`, or an integer that wraps around. For an 8-bit float that is its magnitude.
fn nearest(dtype: DType, value: f64) -> u64 {
    match dtype {
        DType::F16 => f16::from_f64(value).to_bits().into(),
        DType::BF16 => bf16::from_f64(value).to_bits().into(),
        DType::F32 => (value as f32).to_bits().into(),
        DType::F64 => value.to_bits(),
        _ if has_magnitudes(dtype) => (value.abs() as u64 & 0x7f) | u64::from(value < 0.0) << 7,
        _ => truncate(dtype, value as i128 as u64),
    }
}

fn typed<T: Element>(values: &[u64]) -> Vec<T> {
    let read = |bits: &u64| bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()]);
    values.iter().map(read).collect()
}

fn untyped<T: Element>(values: &[T]) -> Vec<u64> {
    let bits = |value| {
        bytemuck::bytes_of::<T>(value).iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte))
    };
    values.iter().map(bits).collect()
}

fn descriptor(spec: &str, shape: &[usize]) -> Descriptor {
    Descriptor::new(spec.parse().unwrap(), shape).unwrap()
}

fn absolute(dtype: DType, bound: f64) -> Tolerance {
    Tolerance::new(dtype, Bound::Absolute(bound), &[]).unwrap()
}

fn encode(descriptor: &Descriptor, tolerance: &Tolerance, values: &[u64]) -> Vec<u8> {
    encode_from(descriptor, tolerance, values, &Layout::Dense)
}

fn encode_from(
    descriptor: &Descriptor,
    tolerance: &Tolerance,
    buffer: &[u64],
    layout: &Layout,
) -> Vec<u8> {
    let twin = case::twin_of(descriptor.spec());
    with_element!(descriptor.spec().dtype(), T => {
        crate::compress(descriptor, tolerance, &typed::<T>(buffer), layout, twin).unwrap()
    })
}

fn decode(frame: &[u8]) -> Result<Vec<u64>> {
    let frame = Frame::parse(frame)?;
    decode_over(&frame, &vec![!0; frame.header().descriptor.n_values()], &Layout::Dense)
}

/// What `buffer` holds after a frame is decoded into it.
fn decode_over(frame: &Frame, buffer: &[u64], layout: &Layout) -> Result<Vec<u64>> {
    let spec = frame.header().descriptor.spec();
    with_element!(spec.dtype(), T => {
        let mut buffer = typed::<T>(buffer);
        crate::decompress(frame, &mut buffer, layout, case::twin_of(spec))?;
        Ok(untyped(&buffer))
    })
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.err().expect("the call fails").to_string();
    assert!(message.contains(cause), "{message}");
}

/// Shows only the first difference.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::LowerHex>(found: &[T], expected: &[T], context: &str) {
    assert_eq!(found.len(), expected.len(), "the lengths differ: {context}");
    if let Some(at) = std::iter::zip(found, expected).position(|(a, b)| a != b) {
        panic!("item {at} is {:#x}, not {:#x}: {context}", found[at], expected[at]);
    }
}
