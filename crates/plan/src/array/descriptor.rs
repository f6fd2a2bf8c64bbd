//! A spec together with a shape: all that a back end needs to know before it sees data.

use super::tiling::split_components;
use crate::{
    DType, Element, MAX_COMPONENTS, Meaning, Number, Predictor, Result, Tiling, WarpFusionSpec,
    error::invalid, header, index,
};

/// The most axes that an array can have.
pub const MAX_RANK: usize = 32;

/// Kernels number blocks with 31 bits, which allows 2⁴¹ values in the default specs.
const MAX_BLOCKS: usize = i32::MAX as usize;

/// The least percentages of its bricks and of its blocks that an array must fill for a block shape
/// to be chosen. Padding costs bits only in bricks that hold values, but it costs time in all.
const MIN_BRICK_USE: u128 = 85;
const MIN_BLOCK_USE: u128 = 50;
/// The least percentage of a lossless array of model weights that must lie in whole blocks for a
/// block shape to be chosen.
const MIN_WHOLE_BLOCK_USE: u128 = 98;

/// Short last axes are components only if that leaves this many points for each. With fewer, the
/// heads of their blocks would outweigh the gain.
const MIN_POINTS_PER_COMPONENT: usize = 32;

/// A spec and a shape. It fixes which kernel runs and how large its buffers must be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    spec: WarpFusionSpec,
    shape: Vec<usize>,
    meaning: Option<Meaning>,
    /// Worked out once, because a call needs it a dozen times and a batch has many calls.
    pub(super) tiling: Tiling,
}

impl Descriptor {
    /// Describes an array of `shape`, slowest axis first. The empty shape holds one value.
    ///
    /// # Errors
    /// If the shape has more than 32 axes or more values than can be addressed, or if its last axes
    /// do not hold the spec's components.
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
        let Some(tiling) = tiling.filter(|tiling| tiling.n_blocks() <= MAX_BLOCKS) else {
            return Err(invalid!("the shape {shape:?} is too large for one frame"));
        };
        let n_components = spec.n_components();
        if split_components(shape, n_components).1.iter().product::<usize>() != n_components {
            return Err(invalid!("the shape {shape:?} does not end in {n_components} components"));
        }
        Ok(Self { spec, shape: shape.to_vec(), meaning: None, tiling })
    }

    /// The same, saying what the values stand for. That changes only the header.
    ///
    /// # Errors
    /// If they are not of the meaning's type, or complex numbers have no last axis of extent 2.
    pub fn with_meaning(self, meaning: Option<Meaning>) -> Result<Self> {
        let (dtype, shape) = (self.spec.dtype(), &self.shape);
        match meaning {
            Some(it) if it.dtype() != dtype || it.is_complex() && shape.last() != Some(&2) => {
                Err(invalid!("{shape:?} values of {dtype} cannot stand for {it}"))
            }
            _ => Ok(Self { meaning, ..self }),
        }
    }

    /// The components that an array's points seem to have: the values along its last axes, as long
    /// as those are too short to fill squares or cubes.
    pub fn auto_components(shape: &[usize]) -> usize {
        let (mut n_components, mut points) = (1, shape);
        while let [before @ .., last @ 1..=MAX_COMPONENTS] = points {
            let more = n_components * last;
            let n_points = before.iter().fold(1, |n: usize, &extent| n.saturating_mul(extent));
            if more > MAX_COMPONENTS
                || n_points < MIN_POINTS_PER_COMPONENT * more
                || Self::filling(DType::U8, points, 1).is_some()
            {
                break;
            }
            (n_components, points) = (more, before);
        }
        n_components
    }

    /// The array in cubes, or else in squares, if its points fill the bricks and blocks well.
    fn filling(dtype: DType, shape: &[usize], n_components: usize) -> Option<Self> {
        let fills_blocks = |descriptor: &Self| {
            let Tiling { extents, block, .. } = Tiling::of(descriptor);
            let fills = |unit: [usize; 3], percent: u128| {
                let padded = (0..3).map(|axis| extents[axis].next_multiple_of(unit[axis]) as u128);
                100 * descriptor.n_points() as u128 >= percent * padded.product::<u128>().max(1)
            };
            fills(descriptor.spec.brick_extents(), MIN_BRICK_USE) && fills(block, MIN_BLOCK_USE)
        };
        [Predictor::Adaptive3D, Predictor::Adaptive2D].into_iter().find_map(|predictor| {
            let spec = WarpFusionSpec::new(dtype, predictor).with_components(n_components);
            Self::new(spec.ok()?, shape).ok().filter(fills_blocks)
        })
    }

    /// Describes an array with [the components that it seems to have](Self::auto_components), and
    /// the adaptive predictor of the most axes whose bricks and blocks it fills well. Its frame is
    /// never longer than 1.01 × the raw bytes + 1 KiB.
    ///
    /// # Errors
    /// As for [`Descriptor::new`].
    pub fn auto(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::auto_with(dtype, shape, Self::auto_components(shape), false)
    }

    /// Like [`auto`](Self::auto), but with the components given, and for an array that may be
    /// lossless.
    ///
    /// Only a whole wide block can be entropy coded. So a lossless array of a type that nearly
    /// always holds model weights (bf16, i8 or an 8-bit float) gets blocks of fewer axes, if that
    /// is what it takes for nearly all its values to lie in whole blocks.
    ///
    /// # Errors
    /// As for [`Descriptor::new`].
    #[doc(hidden)]
    pub fn auto_with(
        dtype: DType,
        shape: &[usize],
        n_components: usize,
        is_lossless: bool,
    ) -> Result<Self> {
        let with = |predictor| {
            let spec = WarpFusionSpec::new(dtype, predictor).with_components(n_components)?;
            Self::new(if is_lossless { spec.lossless() } else { spec }, shape)
        };
        let rank = |descriptor: &Self| descriptor.spec.predictor().block_shape().rank();
        let most_axes = match Self::filling(dtype, shape, n_components) {
            Some(filling) if !is_lossless => return Ok(filling),
            Some(filling) => rank(&filling),
            None => return with(Predictor::Adaptive1D),
        };
        let holds_weights = matches!(dtype, DType::BF16 | DType::I8)
            || matches!(Number::of(dtype), Number::Float8(_));
        let suits = |descriptor: &Self| {
            let Tiling { extents, block, .. } = Tiling::of(descriptor);
            let in_whole: usize =
                (0..3).map(|axis| extents[axis] - extents[axis] % block[axis]).product();
            let fills =
                100 * in_whole as u128 >= MIN_WHOLE_BLOCK_USE * descriptor.n_points() as u128;
            rank(descriptor) <= most_axes && (fills || !holds_weights)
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

    /// What the values stand for, unless they are plain numbers.
    pub fn meaning(&self) -> Option<Meaning> {
        self.meaning
    }

    /// The extents of what the values stand for, which lack the axis of a complex number's parts.
    pub fn logical_shape(&self) -> &[usize] {
        &self.shape[..self.shape.len() - usize::from(self.meaning.is_some_and(Meaning::is_complex))]
    }

    fn n_points(&self) -> usize {
        self.tiling.extents.iter().product()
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
        // Only the last block of each component can have values that do not fill whole words.
        (self.n_points() * self.spec.dtype().size()).next_multiple_of(4) * self.spec.n_components()
    }

    /// Checks that the values are of type `T`.
    pub fn check_element<T: Element>(&self) -> Result<()> {
        match self.spec.dtype() {
            dtype if dtype == T::DTYPE => Ok(()),
            dtype => Err(invalid!("the array holds {dtype}, but the buffer holds {}", T::DTYPE)),
        }
    }
}
