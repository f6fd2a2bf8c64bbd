//! Lossless columns on the CPU: a decoder for every encoding tree.
//!
//! A call works on one column and one thread. Callers run columns side by side.

mod bit_packing;
mod chunks;
mod decode;
#[cfg(test)]
mod tests;
mod word;

pub use decode::{decode, decode_bytes, decode_into};
