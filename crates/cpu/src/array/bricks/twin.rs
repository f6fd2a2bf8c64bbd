//! The CPU side of a predictor that another crate supplies, and the checks that it must pass.

use std::{any::type_name, array, iter::zip};

use warpfuse_plan::{
    BlockShape, DType, Error, ExternalPredictor, Predictor, Result, WarpFusionSpec,
};

use super::geometry::{LANES, clear_padding};
use crate::Code;

/// The Rust side of a predictor: a reversible transform of one block.
///
/// A block is whole, padding included, and in row-major order: 8 × 8 × 16 codes for a cube,
/// 32 × 32 for a square and `32 × elems_per_lane` for a line. Residuals at padding are not stored,
/// so the predictor must be *causal*: a residual may depend only on codes that lie no further along
/// any axis than its own. Both functions must take any codes without panicking.
///
/// ```
/// use warpfuse_cpu::{BlockPredictor, Code, PredictorTwin};
/// use warpfuse_plan::BlockShape;
///
/// /// Predicts interleaved pairs, such as complex numbers.
/// struct Pairs;
///
/// impl BlockPredictor for Pairs {
///     fn forward<C: Code>(block: &mut [C]) {
///         for i in (2..block.len()).rev() {
///             block[i] = block[i].wrapping_sub(block[i - 2]);
///         }
///     }
///
///     fn inverse<C: Code>(block: &mut [C]) {
///         for i in 2..block.len() {
///             block[i] = block[i].wrapping_add(block[i - 2]);
///         }
///     }
/// }
///
/// assert!(PredictorTwin::of::<Pairs>(BlockShape::Line).is_ok());
/// ```
pub trait BlockPredictor {
    /// Replaces codes with residuals. Those near zero, as signed numbers, take the fewest bits.
    fn forward<C: Code>(block: &mut [C]);
    /// Replaces residuals with codes.
    fn inverse<C: Code>(block: &mut [C]);
}

/// A [`BlockPredictor`] that has been probed, for codes of every width.
#[derive(Clone, Copy, Debug)]
pub struct PredictorTwin {
    block_shape: BlockShape,
    pub(crate) narrow: Transforms<u32>,
    pub(crate) wide: Transforms<u64>,
}

impl PredictorTwin {
    /// The twin of `P` for blocks of `block_shape`.
    ///
    /// # Errors
    /// If, on sample blocks, `inverse` does not undo `forward` or the predictor is not causal.
    pub fn of<P: BlockPredictor>(block_shape: BlockShape) -> Result<Self> {
        let twin = Self { block_shape, narrow: Transforms::of::<P>(), wide: Transforms::of::<P>() };
        let predictor = Predictor::External(ExternalPredictor::new("probe", 0, block_shape)?);
        let spec = WarpFusionSpec::new(DType::F32, predictor);
        for spec in
            (1..=LANES).filter_map(|n_bricks| spec.clone().with_elems_per_lane(n_bricks).ok())
        {
            let whole = spec.block_extents();
            twin.narrow.probe(whole).and_then(|()| twin.wide.probe(whole)).map_err(|flaw| {
                Error::InvalidArgument(format!("predictor {} {flaw}", type_name::<P>()))
            })?;
        }
        Ok(twin)
    }

    /// The shape of the blocks that it was probed on.
    pub fn block_shape(&self) -> BlockShape {
        self.block_shape
    }
}

/// A predictor's functions for one width of code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transforms<C> {
    pub forward: fn(&mut [C]),
    pub inverse: fn(&mut [C]),
}

impl<C: Code> Transforms<C> {
    fn of<P: BlockPredictor>() -> Self {
        Self { forward: P::forward, inverse: P::inverse }
    }

    /// Tries a whole block, then blocks clipped along each axis, with codes of several sizes.
    fn probe(&self, whole: [usize; 3]) -> std::result::Result<(), String> {
        let clipped = (0..3).flat_map(|axis| {
            // Every cut within the first two bricks of a line, and a spread of the others.
            let cuts = (1..whole[axis]).filter(|&cut| cut <= 2 * LANES || cut % 31 == 0);
            cuts.map(move |cut| array::from_fn(|i| if i == axis { cut } else { whole[i] }))
        });
        let mut state = 1u64;
        for inside in [whole].into_iter().chain(clipped) {
            for n_bits in [3, C::BITS / 2, C::BITS] {
                let random = |_| {
                    state = state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ 1;
                    C::truncate(state).signed_shr(C::BITS - n_bits)
                };
                let codes = (0..whole.iter().product()).map(random).collect();
                let Some(at) = self.first_mismatch(codes, whole, inside) else { continue };
                let place = format!("{}-bit code {at} of a {whole:?} block", C::BITS);
                return Err(if inside == whole {
                    format!("is not reversible: inverse does not give back {place}")
                } else {
                    format!("is not causal: {place} depends on residuals outside {inside:?}")
                });
            }
        }
        Ok(())
    }

    /// The first position inside the array at which a round trip changes `codes`.
    fn first_mismatch(
        &self,
        mut codes: Vec<C>,
        whole: [usize; 3],
        inside: [usize; 3],
    ) -> Option<usize> {
        let mut block = codes.clone();
        (self.forward)(&mut block);
        clear_padding(&mut block, whole, inside);
        (self.inverse)(&mut block);
        clear_padding(&mut block, whole, inside);
        clear_padding(&mut codes, whole, inside);
        zip(codes, block).position(|(before, after)| before != after)
    }
}
