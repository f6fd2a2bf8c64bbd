//! The fusion spec: everything that decides which kernel is compiled.

use std::{fmt, str::FromStr};

use super::{
    predictor::Method,
    transform::Transform,
    wide::{self, Keys},
};
use crate::{
    BlockShape, Bound, DType, Error, Prediction, Predictor, Result, error::invalid, listed::listed,
};

/// The most components that a point of an array can have.
pub const MAX_COMPONENTS: usize = 16;

/// The stages that are fused into one kernel. Extents and the amounts of bounds are not part of it,
/// so changing them never compiles anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WarpFusionSpec {
    dtype: DType,
    pub(super) quantiser: Quantiser,
    predictor: Predictor,
    coder: Coder,
    elems_per_lane: u8,
    n_components: u8,
}

impl WarpFusionSpec {
    /// A spec with the default coder and block size. A transform has the coder `max` instead. Since
    /// it takes only floats, integers get what [`without_transform`](Self::without_transform)
    /// gives.
    pub fn new(dtype: DType, predictor: Predictor) -> Self {
        let quantiser = Quantiser::Uniform;
        let coder = if predictor.is_transform() { Coder::Max } else { Coder::default() };
        let spec = Self { dtype, quantiser, predictor, coder, elems_per_lane: 32, n_components: 1 };
        if dtype.is_float() { spec } else { spec.without_transform() }
    }

    /// The same spec, but with `tight` and the adaptive predictor of as many axes in place of a
    /// transform.
    #[must_use]
    pub fn without_transform(self) -> Self {
        let predictor = match self.predictor.method() {
            Method::Grid(_) => return self,
            Method::Spectrum(Transform::Planes) => Predictor::Adaptive2D,
            Method::Spectrum(Transform::Cubes) => Predictor::Adaptive3D,
        };
        Self { predictor, coder: Coder::Tight, ..self }
    }

    /// The spec that a lossless call uses in its place. An adaptive predictor then looks for
    /// [what exact values have in common](crate::Coder), and takes no bound. A transform is first
    /// replaced by an adaptive predictor.
    #[must_use]
    pub fn lossless(self) -> Self {
        let spec = self.without_transform();
        if spec.predictor.is_adaptive() {
            Self { quantiser: Quantiser::Exact, ..spec }
        } else {
            spec
        }
    }

    /// The spec that a call with this kind of bound uses in its place. A transform takes only an
    /// absolute or a relative one, and otherwise gives way as
    /// [`without_transform`](Self::without_transform) says.
    #[must_use]
    pub fn under(self, bound: Bound) -> Self {
        let quantiser = match bound {
            Bound::Lossless => return self.lossless(),
            Bound::Pointwise { .. } if self.dtype.is_float() => Quantiser::Pointwise,
            _ if self.dtype.is_integer() => Quantiser::Integer,
            _ => return Self { quantiser: Quantiser::Uniform, ..self },
        };
        Self { quantiser, ..self.without_transform() }
    }

    /// The same spec with a quantiser, if that suits its type and its predictor.
    pub(super) fn with_quantiser(self, quantiser: Quantiser) -> Option<Self> {
        let suits = match quantiser {
            Quantiser::Uniform => true,
            Quantiser::Exact => self.predictor.is_adaptive(),
            Quantiser::Pointwise => self.dtype.is_float() && !self.predictor.is_transform(),
            Quantiser::Integer => self.dtype.is_integer(),
        };
        suits.then_some(Self { quantiser, ..self })
    }

    /// Whether its bounds are pointwise.
    pub fn is_pointwise(&self) -> bool {
        self.quantiser == Quantiser::Pointwise
    }

    /// Whether its frames may state their extremes.
    #[doc(hidden)]
    pub fn may_have_extremes(&self) -> bool {
        match self.quantiser {
            Quantiser::Uniform => self.dtype.is_float(),
            Quantiser::Exact => false,
            Quantiser::Pointwise | Quantiser::Integer => true,
        }
    }

    /// Whether it can only be lossless. Any other spec is lossless under a bound of 0.
    pub fn is_lossless(&self) -> bool {
        self.quantiser == Quantiser::Exact
    }

    /// The specs that most programs use, all with the default coder and block size: f32 and f64
    /// with every built-in predictor but the transforms, f16 and bf16 with the adaptive ones, and
    /// the [lossless](Self::lossless) forms of the adaptive ones.
    pub fn defaults() -> impl Iterator<Item = Self> {
        DType::ALL.iter().filter(|dtype| dtype.is_float()).flat_map(|&dtype| {
            let is_default = move |predictor: &&Predictor| {
                predictor.is_adaptive() || dtype.size() > 2 && !predictor.is_transform()
            };
            let predictors = Predictor::BUILT_IN.iter().filter(is_default);
            let specs = predictors.map(move |predictor| Self::new(dtype, predictor.clone()));
            specs.clone().chain(specs.map(Self::lossless).filter(Self::is_lossless))
        })
    }

    /// The same spec with another coder. A transform keeps `max`, and with any other predictor
    /// `max` means `tight`.
    #[must_use]
    pub fn with_coder(self, coder: Coder) -> Self {
        let coder = match (self.predictor.is_transform(), coder) {
            (true, _) => Coder::Max,
            (false, Coder::Tight | Coder::Max) => Coder::Tight,
            (false, Coder::Fast) => Coder::Fast,
        };
        Self { coder, ..self }
    }

    /// The same spec with blocks of `32 × elems_per_lane` values. Smaller blocks give finer random
    /// access, at a cost in size and speed.
    ///
    /// # Errors
    /// Unless `elems_per_lane` is 32 or, for a predictor whose blocks are lines, 1, 2, 4, 8 or 16.
    pub fn with_elems_per_lane(self, elems_per_lane: usize) -> Result<Self> {
        match (elems_per_lane, self.predictor.block_shape()) {
            (32, _) | (1 | 2 | 4 | 8 | 16, BlockShape::Line) => {
                Ok(Self { elems_per_lane: elems_per_lane as u8, ..self })
            }
            (_, BlockShape::Line) => {
                Err(invalid!("elems_per_lane is {elems_per_lane}, not 1, 2, 4, 8, 16 or 32"))
            }
            _ => Err(invalid!(
                "elems_per_lane is {elems_per_lane}, but predictor {} needs 32",
                self.predictor
            )),
        }
    }

    /// The same spec for an array whose last axes hold `n_components` values for each point, such
    /// as its coordinates or colours. Each block then has one component of its points. The kernels
    /// stay the same.
    ///
    /// # Errors
    /// Unless `n_components` is from 1 to 16.
    pub fn with_components(self, n_components: usize) -> Result<Self> {
        if !(1..=MAX_COMPONENTS).contains(&n_components) {
            return Err(invalid!(
                "a point has 1 to {MAX_COMPONENTS} components, not {n_components}"
            ));
        }
        Ok(Self { n_components: n_components as u8, ..self })
    }

    /// The values of each point, which are predicted apart.
    pub fn n_components(&self) -> usize {
        self.n_components.into()
    }

    /// The type of the values.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// What turns codes into residuals.
    pub fn predictor(&self) -> &Predictor {
        &self.predictor
    }

    /// What turns residuals into bytes.
    pub fn coder(&self) -> Coder {
        self.coder
    }

    /// The values of a block that each of the threads that own it holds.
    pub fn elems_per_lane(&self) -> usize {
        self.elems_per_lane.into()
    }

    /// A block's extents, as `[z, y, x]`.
    pub fn block_extents(&self) -> [usize; 3] {
        let Codec::Wide(..) = Codec::of(self) else { return self.part_extents() };
        let n_values = wide::BLOCK_BYTES / self.dtype.size();
        match self.predictor.block_shape().rank() {
            1 => [1, 1, n_values],
            2 => [1, n_values / 64, 64],
            _ => [8, n_values / 512, 64],
        }
    }

    /// The extents of the parts that a wide block is cut into. Any other block is its own part.
    #[doc(hidden)]
    pub fn part_extents(&self) -> [usize; 3] {
        match self.predictor.block_shape() {
            BlockShape::Line => [1, 1, 32 * self.elems_per_lane()],
            BlockShape::Square => [1, 32, 32],
            BlockShape::Cube => [8, 8, 16],
            BlockShape::Plane => [1, 64, 64],
            BlockShape::LargeCube => [16, 16, 16],
        }
    }

    /// The extents, as `[z, y, x]`, of the bricks of 32 values that a block is cut into.
    pub fn brick_extents(&self) -> [usize; 3] {
        match self.predictor.block_shape() {
            BlockShape::Line => [1, 1, 32],
            BlockShape::Square => [1, 8, 4],
            BlockShape::Cube => [2, 4, 4],
            BlockShape::Plane => [1, 32, 1],
            BlockShape::LargeCube => [16, 1, 2],
        }
    }
}

impl fmt::Display for WarpFusionSpec {
    /// Writes `type/predictor/coder/elems_per_lane`, then any quantiser but the usual one, as in
    /// `/lossless`, and then any components, as in `/x3`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.dtype, self.predictor, self.coder, self.elems_per_lane)?;
        if self.quantiser != Quantiser::Uniform {
            write!(f, "/{}", self.quantiser)?;
        }
        if self.n_components > 1 { write!(f, "/x{}", self.n_components) } else { Ok(()) }
    }
}

impl FromStr for WarpFusionSpec {
    type Err = Error;

    /// Reads `type/predictor[/coder[/elems_per_lane]][/quantiser][/xN]`, with a built-in predictor.
    fn from_str(text: &str) -> Result<Self> {
        let malformed = || invalid!("'{text}' is not a spec like f32/lorenzo3d or f64/none/fast/8");
        let number = |text: &str| text.parse().map_err(|_| malformed());
        let mut parts: Vec<&str> = text.split('/').collect();
        let components = parts.pop_if(|part| part.starts_with('x'));
        let quantiser = parts.pop_if(|part| part.parse::<Quantiser>().is_ok());
        let [dtype, predictor, rest @ ..] = &parts[..] else { return Err(malformed()) };
        let spec = Self::new(dtype.parse()?, predictor.parse()?);
        let spec = match rest {
            [] => spec,
            [coder] => spec.with_coder(coder.parse()?),
            [coder, elems] => {
                spec.with_coder(coder.parse()?).with_elems_per_lane(number(elems)?)?
            }
            _ => return Err(malformed()),
        };
        let spec = match quantiser.map_or(Ok(Quantiser::Uniform), str::parse)? {
            Quantiser::Exact => spec.lossless(),
            quantiser => spec.with_quantiser(quantiser).ok_or_else(|| {
                invalid!("the {quantiser} quantiser does not go with {dtype} and {predictor}")
            })?,
        };
        spec.with_components(components.map_or(Ok(1), |part| number(&part[1..]))?)
    }
}

listed! {
    /// Turns a block's residuals into bytes.
    ///
    /// Without a bound, every coder also drops low bits that are all zero, notices whole numbers,
    /// leaves out many zeros, and entropy codes bytes and the exponents of narrow floats where that
    /// is smaller.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Coder as "coder" {
        /// Bit planes, with all-zero words dropped.
        #[default]
        Fast = 0 "fast",
        /// A Rice code for each 32 values: a quarter or so smaller, but slower. It is never larger.
        Tight = 1 "tight",
        /// The smallest that warpfuse can do: a transform where a sample of the values shows that
        /// it beats `tight`, and `tight` elsewhere. On smooth fields it is several times smaller.
        /// Compressing its output again can add to the error.
        Max = 2 "max",
    }
}

listed! {
    /// How the error that a value may have depends on the value.
    pub enum Quantiser as "quantiser" {
        /// It does not: one absolute bound holds for all.
        Uniform = 0 "uniform",
        /// There is no error. Only an adaptive predictor has this.
        Exact = 1 "lossless",
        /// It is a fraction of a float's magnitude, or an absolute bound if that is more.
        Pointwise = 2 "pointwise",
        /// One absolute bound holds for all integers. Under [`Uniform`](Self::Uniform) they are
        /// exact.
        Integer = 3 "integer",
    }
}

/// How a spec's blocks are coded. Unlike the enums that users see, these are exhaustive, so a new
/// predictor or coder breaks the build of each back end that does not handle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// A warp owns a block. Its values become codes on a grid, which are predicted and then packed.
    Bricks(Quantiser, Prediction, Packing),
    /// A warp owns a block of several such parts, and may entropy code all its values instead.
    Wide(Keys, Packing),
    /// A CTA owns a block. It lists the coefficients of a transform, and corrections to their
    /// inverse.
    Transform(Transform),
}

/// How the residuals of bricks become words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Packing {
    BitPlanes,
    Rice,
}

impl Codec {
    /// The codec of a spec.
    pub fn of(spec: &WarpFusionSpec) -> Self {
        let packing = match spec.coder {
            Coder::Fast => Packing::BitPlanes,
            Coder::Tight | Coder::Max => Packing::Rice,
        };
        let is_wide = spec.is_lossless() && spec.elems_per_lane == 32;
        if is_wide && let Some(keys) = Keys::of(spec.dtype) {
            return Self::Wide(keys, packing);
        }
        match spec.predictor.method() {
            Method::Grid(prediction) => Self::Bricks(spec.quantiser, prediction, packing),
            Method::Spectrum(transform) => Self::Transform(transform),
        }
    }
}
