//! Lossless columns on the CPU: an encoder that picks a tree, and a decoder for every tree.
//!
//! A call works on one column and one thread. Callers run columns side by side.

#![deny(clippy::wildcard_enum_match_arm)]

mod bit_packing;
mod choose;
pub(crate) mod chunks;
pub(crate) mod decode;
pub mod derive;
mod encode;
mod extremes;
mod spans;
#[cfg(test)]
mod tests;
pub(crate) mod word;

pub use choose::Sample;
pub use decode::{decode, decode_bytes, decode_into};
pub use encode::{
    Plain, encode, encode_booleans, encode_offsets, encode_text, encode_wide, with_nulls,
};
pub use extremes::{extremes, extremes_of_keys};
