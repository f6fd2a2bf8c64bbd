//! What turns one block into words and back, and the choice of it for a frame.

use half::{bf16, f16};
use warpfuse_plan::{
    self as plan, Block, Element, Header, Packing, Prediction, Quantiser, Result,
    transform::Transform,
};

use super::bricks::grid::{Exact, Grid, Halves, Integers, Pointwise, Steps};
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
    /// Decodes the block in the first `n_words` of `words`, which are not trusted. Its values are
    /// in the row-major order of a whole block, and those at padding mean nothing.
    fn decode(
        &mut self,
        block: &Block,
        words: &[Word],
        n_words: usize,
    ) -> std::result::Result<&[B], Fault>;
}

/// The bits of a value, with the grids and the transform of the floats of that size.
pub(super) trait Coded: Bits {
    /// Their grids under an absolute and under a pointwise bound.
    type Uniform: Grid<Bits = Self>;
    type Pointwise: Grid<Bits = Self>;

    /// The transform codec of a frame, if its type is a float of this size.
    fn transform(
        header: &Header,
        is_padded: bool,
        shape: Transform,
    ) -> Option<Box<dyn Codec<Self>>>;
}

macro_rules! coded {
    ($($bits:ty: $uniform:ty, $pointwise:ty, [$($float:ty),*];)*) => {$(
        impl Coded for $bits {
            type Uniform = $uniform;
            type Pointwise = $pointwise;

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
    u8: Exact<u8>, Exact<u8>, [];
    u16: Halves, Pointwise<u16, f32>, [f16, bf16];
    u32: Steps<f32>, Pointwise<u32, f32>, [f32];
    u64: Steps<f64>, Pointwise<u64, f64>, [f64];
}

/// The codec of a frame. `twin` must be given exactly if its predictor is external. Only an
/// encoder heeds `is_padded`.
pub(super) fn codec_of<B: Coded>(
    header: &Header,
    is_padded: bool,
    twin: Option<&PredictorTwin>,
) -> Result<Box<dyn Codec<B>>> {
    let spec = header.descriptor.spec();
    match plan::Codec::of(spec) {
        plan::Codec::Bricks(quantiser, prediction, packing) => {
            let policies = (prediction, packing, twin);
            match quantiser {
                Quantiser::Uniform | Quantiser::Exact => bricks_on::<B::Uniform>(header, policies),
                Quantiser::Pointwise => bricks_on::<B::Pointwise>(header, policies),
                Quantiser::Integer => bricks_on::<Integers<B>>(header, policies),
            }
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

/// The codec of bricks on the grid `G`, or on the exact one if the frame's bound allows no error.
fn bricks_on<G: Grid>(
    header: &Header,
    policies: (Prediction, Packing, Option<&PredictorTwin>),
) -> Result<Box<dyn Codec<G::Bits>>> {
    let dtype = header.descriptor.spec().dtype();
    Ok(match G::lossy(dtype, &header.guarantee) {
        Some(grid) => Box::new(Stages::new(header, grid, policies)?),
        None => Box::new(Stages::new(header, Exact::new(dtype), policies)?),
    })
}
