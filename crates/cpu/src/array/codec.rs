//! What turns one block into words and back, and the choice of it for a frame.

use half::{bf16, f16};
use warpfuse_plan::{
    self as plan, Block, Element, Header, Prediction, Quantiser, Result, transform::Transform,
};

use super::bricks::grid::{Exact, Grid, Halves, Steps};
use super::bricks::stages::Stages;
use super::{PredictorTwin, transform::Setup, view::View, wide::Wide, words::Fault, words::Word};
use crate::bits::Bits;

/// What the blocks of one frame have in common. Each thread makes its own encoder or decoder.
pub(super) trait Codec<B>: Sync {
    fn encoder(&self) -> Box<dyn BlockEncoder<B> + '_>;
    fn decoder(&self) -> Box<dyn BlockDecoder<B> + '_>;
}

pub(super) trait BlockEncoder<B>: Send {
    /// Writes a block at the start of `out`, and returns its size. There must be room for it raw,
    /// and for [`Writer::SLACK`](super::words::Writer::SLACK).
    fn encode(&mut self, view: &View<B>, block: &Block, out: &mut [Word]) -> usize;
}

pub(super) trait BlockDecoder<B> {
    /// Decodes the block in the first `n_words` of `words`, which are not trusted. Its values are in
    /// the row-major order of a whole block, and those at padding mean nothing.
    fn decode(
        &mut self,
        block: &Block,
        words: &[Word],
        n_words: usize,
    ) -> std::result::Result<&[B], Fault>;
}

/// The bits of a value, with what the floats of their size need.
pub(super) trait Coded: Bits {
    /// Their grid under a bound.
    type Lossy: Grid<Bits = Self>;

    /// The transform codec of a frame, if its type is a float of this size.
    fn transform(
        header: &Header,
        is_padded: bool,
        shape: Transform,
    ) -> Option<Box<dyn Codec<Self>>>;
}

macro_rules! coded {
    ($($bits:ty: $lossy:ty, [$($float:ty),*];)*) => {$(
        impl Coded for $bits {
            type Lossy = $lossy;

            fn transform(_header: &Header, _is_padded: bool, _shape: Transform) -> Option<Box<dyn Codec<Self>>> {
                $(if _header.descriptor.spec().dtype() == <$float>::DTYPE {
                    return Some(Box::new(Setup::<$float>::new(&_header.guarantee, _is_padded, _shape)));
                })*
                None
            }
        }
    )*};
}

coded! {
    u8: Exact<u8>, [];
    u16: Halves, [f16, bf16];
    u32: Steps<f32>, [f32];
    u64: Steps<f64>, [f64];
}

/// The codec of a frame. `twin` must be given exactly if its predictor is external. Only an
/// encoder heeds `is_padded`.
pub(super) fn codec_of<B: Coded>(
    header: &Header,
    is_padded: bool,
    twin: Option<&PredictorTwin>,
) -> Result<Box<dyn Codec<B>>> {
    let (spec, bound) = (header.descriptor.spec(), header.guarantee.bound);
    match plan::Codec::of(spec) {
        plan::Codec::Bricks(Quantiser::Uniform | Quantiser::Exact, prediction, packing) => {
            let policies = (prediction, packing, twin);
            Ok(match B::Lossy::lossy(spec.dtype(), bound) {
                Some(grid) => Box::new(Stages::new(header, grid, policies)?),
                None => Box::new(Stages::new(header, Exact::new(spec.dtype()), policies)?),
            })
        }
        plan::Codec::Wide(keys, packing) => {
            let policies = (Prediction::Adaptive, packing, twin);
            let parts = Stages::new(header, Exact::new(spec.dtype()), policies)?;
            Ok(Box::new(Wide::new(spec, keys, Box::new(parts))))
        }
        plan::Codec::Transform(shape) => {
            Ok(B::transform(header, is_padded, shape)
                .expect("a spec has a transform only for floats"))
        }
    }
}
