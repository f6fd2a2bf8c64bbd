//! Tests of the codec as a whole. They are in the crate so that they can choose the instruction set.

mod agreement;
mod bound;
mod calls;
mod case;
mod damage;
mod reference;

use warpfuse_plan::{Bound, Descriptor, Frame, Layout, Result, Tolerance};

use crate::{Code, float::Float};

fn bits<F: Float>(value: F) -> u64 {
    value.bits().to_u64()
}

fn float<F: Float>(bits: u64) -> F {
    F::from_bits(F::Code::truncate(bits))
}

fn descriptor<F: Float>(predictor: &str, shape: &[usize]) -> Descriptor {
    Descriptor::new(format!("{}/{predictor}", F::DTYPE).parse().unwrap(), shape).unwrap()
}

fn absolute<F: Float>(bound: f64) -> Tolerance {
    Tolerance::new(F::DTYPE, Bound::Absolute(bound), None).unwrap()
}

fn encode<F: Float>(descriptor: &Descriptor, tolerance: &Tolerance, values: &[F]) -> Vec<u8> {
    let twin = case::twin_of(descriptor.spec());
    crate::compress(descriptor, tolerance, values, &Layout::Dense, twin).unwrap()
}

fn decode<F: Float>(frame: &[u8]) -> Result<Vec<F>> {
    let frame = Frame::parse(frame)?;
    let descriptor = &frame.header().descriptor;
    let mut values = vec![float(!0); descriptor.n_values()];
    crate::decompress(&frame, &mut values, &Layout::Dense, case::twin_of(descriptor.spec()))?;
    Ok(values)
}

/// Compares bit for bit, and shows only the first difference.
#[track_caller]
fn assert_same<T: bytemuck::Pod + std::fmt::Debug>(found: &[T], expected: &[T], context: &str) {
    let differs = |(a, b)| bytemuck::bytes_of::<T>(a) != bytemuck::bytes_of::<T>(b);
    assert_eq!(found.len(), expected.len(), "the lengths differ: {context}");
    if let Some(at) = std::iter::zip(found, expected).position(differs) {
        panic!("item {at} is {:?}, not {:?}: {context}", found[at], expected[at]);
    }
}
