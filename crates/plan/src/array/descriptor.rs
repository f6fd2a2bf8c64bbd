//! A spec together with a shape: all that a back end needs to know before it sees data.

use crate::{
    DType, Element, Number, Predictor, Result, Tiling, WarpFusionSpec, error::invalid, header,
    index,
};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 32;

/// Kernels number blocks with 31 bits, which allows 2⁴¹ values in the default specs.
const MAX_BLOCKS: usize = i32::MAX as usize;

/// The least percentages of its bricks and of its blocks that an array must fill for a block shape to
/// be chosen. Padding costs bits only in bricks that hold values, but it costs time in all.
const MIN_BRICK_USE: u128 = 85;
const MIN_BLOCK_USE: u128 = 50;
/// The least percentage of lossless weights that must lie in whole blocks.
const MIN_WHOLE_BLOCK_USE: u128 = 98;

/// A spec and a shape. It fixes which kernel runs and how large its buffers must be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    spec: WarpFusionSpec,
    shape: Vec<usize>,
    /// A call needs it a dozen times, which would add up in a batch.
    pub(super) tiling: Tiling,
}

impl Descriptor {
    /// Describes an array of `shape`, slowest axis first. The empty shape holds one value.
    ///
    /// # Errors
    /// If the shape has more than 32 axes, or more values than can be addressed.
    pub fn new(spec: WarpFusionSpec, shape: &[usize]) -> Result<Self> {
        if shape.len() > MAX_RANK {
            return Err(invalid!("the shape has {} axes; the limit is {MAX_RANK}", shape.len()));
        }
        // Zero extents are left out, so that no product of some of the extents can overflow, and
        // the margin leaves room for the header and the index.
        let n_bytes = shape
            .iter()
            .try_fold(spec.dtype().size(), |product, &extent| product.checked_mul(extent.max(1)));
        let fits = n_bytes.is_some_and(|n_bytes| n_bytes <= isize::MAX as usize / 2);
        let tiling = fits.then(|| Tiling::new(&spec, shape));
        match tiling.filter(|tiling| tiling.n_blocks() <= MAX_BLOCKS) {
            Some(tiling) => Ok(Self { spec, shape: shape.to_vec(), tiling }),
            None => Err(invalid!("the shape {shape:?} is too large for one frame")),
        }
    }

    /// Describes an array with the adaptive predictor of the most axes whose bricks and blocks it
    /// fills well. Its frame is never longer than 1.01 × the raw bytes + 1 KiB.
    ///
    /// # Errors
    /// As for [`Descriptor::new`].
    pub fn auto(dtype: DType, shape: &[usize]) -> Result<Self> {
        let with = |predictor| Self::new(WarpFusionSpec::new(dtype, predictor), shape);
        let fills_blocks = |descriptor: &Self| {
            let Tiling { extents, block, .. } = Tiling::of(descriptor);
            let fills = |unit: [usize; 3], percent: u128| {
                let padded = (0..3).map(|axis| extents[axis].next_multiple_of(unit[axis]) as u128);
                100 * descriptor.n_values() as u128 >= percent * padded.product::<u128>().max(1)
            };
            fills(descriptor.spec.brick_extents(), MIN_BRICK_USE) && fills(block, MIN_BLOCK_USE)
        };
        [Predictor::Adaptive3D, Predictor::Adaptive2D]
            .into_iter()
            .find_map(|predictor| with(predictor).ok().filter(fills_blocks))
            .map_or_else(|| with(Predictor::Adaptive1D), Ok)
    }

    /// The same for a lossless array. Only whole wide blocks can be entropy coded. So the types that are
    /// nearly always weights give up axes until they fill those.
    ///
    /// # Errors
    /// As for [`Descriptor::new`].
    #[doc(hidden)]
    pub fn auto_lossless(dtype: DType, shape: &[usize]) -> Result<Self> {
        let most_axes = Self::auto(dtype, shape)?.spec.predictor().block_shape().rank();
        let holds_weights = matches!(dtype, DType::BF16 | DType::I8)
            || matches!(Number::of(dtype), Number::Float8(_));
        let with = |predictor| Self::new(WarpFusionSpec::new(dtype, predictor).lossless(), shape);
        let suits = |descriptor: &Self| {
            let Tiling { extents, block, .. } = Tiling::of(descriptor);
            let in_whole: usize =
                (0..3).map(|axis| extents[axis] - extents[axis] % block[axis]).product();
            let fills =
                100 * in_whole as u128 >= MIN_WHOLE_BLOCK_USE * descriptor.n_values() as u128;
            descriptor.spec.predictor().block_shape().rank() <= most_axes
                && (fills || !holds_weights)
        };
        [Predictor::Adaptive3D, Predictor::Adaptive2D]
            .into_iter()
            .find_map(|predictor| with(predictor).ok().filter(suits))
            .map_or_else(|| with(Predictor::Adaptive1D), Ok)
    }

    /// The spec.
    pub fn spec(&self) -> &WarpFusionSpec {
        &self.spec
    }

    /// The extents, slowest axis first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of values.
    pub fn n_values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The bytes that the values take uncompressed.
    pub fn raw_len(&self) -> usize {
        self.n_values() * self.spec.dtype().size()
    }

    /// The most bytes that a frame of this spec can take, whatever the values.
    pub fn max_frame_len(&self) -> usize {
        let header_len = header::fixed_len(self) + header::MAX_OPTIONAL_LEN;
        header_len + index::len(Tiling::of(self).n_blocks()) + self.max_payload_len()
    }

    /// The bytes of the blocks if all are raw.
    pub(crate) fn max_payload_len(&self) -> usize {
        // Only the last block can have values that do not fill whole words.
        self.raw_len().next_multiple_of(4)
    }

    /// Checks that the values are of type `T`.
    pub fn check_element<T: Element>(&self) -> Result<()> {
        match self.spec.dtype() {
            dtype if dtype == T::DTYPE => Ok(()),
            dtype => Err(invalid!("the array holds {dtype}, but the buffer holds {}", T::DTYPE)),
        }
    }
}
