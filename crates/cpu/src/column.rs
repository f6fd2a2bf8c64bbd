//! Lossless columns on the CPU: an encoder that picks a tree, and a decoder for every tree.
//!
//! A call works on one column and one thread. Callers run columns side by side.

mod bit_packing;
mod chunks;
mod decode;
mod encode;
mod scan;
#[cfg(test)]
mod tests;
mod word;

pub use decode::{decode, decode_bytes, decode_into};
pub use encode::{encode, encode_booleans};
pub use scan::{Scanned, scan};
