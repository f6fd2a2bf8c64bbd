//! The codec of `max`, which `docs/transform.md` defines.
//!
//! ```text
//! values ─passes─ coefficients ─quantise─┬─ list ─────────────────────┬─ words
//!                                        └─ passes ─ compare ─ list ──┘
//! ```
//!
//! All arithmetic is in a fixed order of fused multiply-adds, which a GPU repeats exactly.

mod decoder;
mod encoder;
mod geometry;
mod list;
mod passes;
mod scale;
mod spectrum;
mod stream;

use warpfuse_plan::{Guarantee, transform::Transform};

use self::{
    decoder::Decoder,
    encoder::Encoder,
    scale::{Scale, Value},
};
use super::codec::{BlockDecoder, BlockEncoder, Codec};

/// What the blocks of a frame have in common.
pub(super) struct Setup<T: Value> {
    shape: Transform,
    scale: Scale<T>,
}

impl<T: Value> Setup<T> {
    pub fn new(guarantee: &Guarantee, is_padded: bool, shape: Transform) -> Self {
        Self { shape, scale: Scale::new(guarantee, is_padded) }
    }
}

impl<T: Value> Codec<T::Bits> for Setup<T> {
    fn encoder(&self) -> Box<dyn BlockEncoder<T::Bits> + '_> {
        Box::new(Encoder::new(self.scale, self.shape))
    }

    fn decoder(&self) -> Box<dyn BlockDecoder<T::Bits> + '_> {
        Box::new(Decoder::new(self.scale, self.shape))
    }
}
