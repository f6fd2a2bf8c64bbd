//! The fusion spec: everything that decides which kernel is compiled.

use std::{fmt, str::FromStr};

use crate::{DType, Error, Result, dtype::by_name, error::invalid};

/// The stages that are fused into one kernel. Shapes and bounds are not part of it, so changing
/// them never compiles anything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WarpFusionSpec {
    dtype: DType,
    predictor: Predictor,
    coder: Coder,
    elems_per_lane: u8,
}

impl WarpFusionSpec {
    /// A spec with the default coder and blocks of 1,024 values.
    pub fn new(dtype: DType, predictor: Predictor) -> Self {
        Self { dtype, predictor, coder: Coder::default(), elems_per_lane: 32 }
    }

    /// The specs that most programs use, all with the default coder and block size: f32 and f64 with
    /// every built-in predictor, and f16 and bf16 with the adaptive ones.
    pub fn defaults() -> impl Iterator<Item = Self> {
        DType::ALL.iter().filter(|dtype| dtype.is_float()).flat_map(|&dtype| {
            let is_default =
                move |predictor: &&Predictor| dtype.size() > 2 || predictor.is_adaptive();
            let predictors = Predictor::BUILT_IN.iter().filter(is_default);
            predictors.map(move |predictor| Self::new(dtype, predictor.clone()))
        })
    }

    /// The same spec with another coder.
    #[must_use]
    pub fn with_coder(self, coder: Coder) -> Self {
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

    /// A block's values over the 32 lanes of the warp that owns it.
    pub fn elems_per_lane(&self) -> usize {
        self.elems_per_lane.into()
    }

    /// A block's extents, as `[z, y, x]`.
    pub fn block_extents(&self) -> [usize; 3] {
        match self.predictor.block_shape() {
            BlockShape::Line => [1, 1, 32 * self.elems_per_lane()],
            BlockShape::Square => [1, 32, 32],
            BlockShape::Cube => [8, 8, 16],
        }
    }

    /// The extents, as `[z, y, x]`, of the bricks of 32 values that a block is cut into.
    pub fn brick_extents(&self) -> [usize; 3] {
        match self.predictor.block_shape() {
            BlockShape::Line => [1, 1, 32],
            BlockShape::Square => [1, 8, 4],
            BlockShape::Cube => [2, 4, 4],
        }
    }
}

impl fmt::Display for WarpFusionSpec {
    /// Writes `type/predictor/coder/elems_per_lane`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}", self.dtype, self.predictor, self.coder, self.elems_per_lane)
    }
}

impl FromStr for WarpFusionSpec {
    type Err = Error;

    /// Reads `type/predictor[/coder[/elems_per_lane]]`, with a built-in predictor.
    fn from_str(text: &str) -> Result<Self> {
        let malformed = || invalid!("'{text}' is not a spec like f32/lorenzo3d or f64/none/fast/8");
        let parts: Vec<&str> = text.split('/').collect();
        let [dtype, predictor, rest @ ..] = &parts[..] else { return Err(malformed()) };
        let spec = Self::new(dtype.parse()?, predictor.parse()?);
        match rest {
            [] => Ok(spec),
            [coder] => Ok(spec.with_coder(coder.parse()?)),
            [coder, elems] => spec
                .with_coder(coder.parse()?)
                .with_elems_per_lane(elems.parse().map_err(|_| malformed())?),
            _ => Err(malformed()),
        }
    }
}

/// Replaces each quantised value by its difference from a guess made from its neighbours.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Predictor {
    /// No guess: for data with no order, such as trained weights.
    None,
    /// The previous value in row-major order.
    Lorenzo1D,
    /// Differences along the last two axes.
    Lorenzo2D,
    /// Differences along the last three axes.
    Lorenzo3D,
    /// For each line of values: none, the previous value, or a line through the previous two.
    Adaptive1D,
    /// For each square of values: differences, once or twice, along the axes where they help.
    Adaptive2D,
    /// The same for each cube of values.
    Adaptive3D,
    /// A predictor that another crate supplies.
    External(ExternalPredictor),
}

impl Predictor {
    /// Every predictor that needs no registration.
    pub const BUILT_IN: &[Self] = &[
        Self::None,
        Self::Lorenzo1D,
        Self::Lorenzo2D,
        Self::Lorenzo3D,
        Self::Adaptive1D,
        Self::Adaptive2D,
        Self::Adaptive3D,
    ];

    /// Whether each block records a choice of its own.
    pub fn is_adaptive(&self) -> bool {
        matches!(self, Self::Adaptive1D | Self::Adaptive2D | Self::Adaptive3D)
    }

    /// The shape of the blocks that it predicts within.
    pub fn block_shape(&self) -> BlockShape {
        match self {
            Self::None | Self::Lorenzo1D | Self::Adaptive1D => BlockShape::Line,
            Self::Lorenzo2D | Self::Adaptive2D => BlockShape::Square,
            Self::Lorenzo3D | Self::Adaptive3D => BlockShape::Cube,
            Self::External(external) => external.block_shape,
        }
    }
}

impl fmt::Display for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.pad("none"),
            Self::Lorenzo1D => f.pad("lorenzo1d"),
            Self::Lorenzo2D => f.pad("lorenzo2d"),
            Self::Lorenzo3D => f.pad("lorenzo3d"),
            Self::Adaptive1D => f.pad("adaptive1d"),
            Self::Adaptive2D => f.pad("adaptive2d"),
            Self::Adaptive3D => f.pad("adaptive3d"),
            Self::External(external) => write!(f, "{}@{}", external.name, external.version),
        }
    }
}

impl FromStr for Predictor {
    type Err = Error;

    /// Reads the name of a built-in predictor.
    fn from_str(name: &str) -> Result<Self> {
        by_name("predictor", Self::BUILT_IN, name)
    }
}

/// What a frame records of a predictor from another crate. It never records code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ExternalPredictor {
    name: String,
    version: u32,
    block_shape: BlockShape,
}

impl ExternalPredictor {
    pub(crate) const MAX_NAME_LEN: usize = 64;

    /// Names a predictor.
    ///
    /// # Errors
    /// Unless `name` is 1 to 64 ASCII letters, digits, `.`, `_` or `-`.
    pub fn new(name: &str, version: u32, block_shape: BlockShape) -> Result<Self> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=Self::MAX_NAME_LEN).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(invalid!(
                "predictor name {name:?} is not 1 to {} letters, digits, '.', '_' or '-'",
                Self::MAX_NAME_LEN
            ));
        }
        Ok(Self { name: name.to_owned(), version, block_shape })
    }

    /// The name that it is registered under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The revision of its arithmetic.
    pub fn version(&self) -> u32 {
        self.version
    }
}

/// The shape of the blocks that an array is cut into. Each block is coded alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockShape {
    /// `32 × elems_per_lane` consecutive values of the flattened array.
    Line,
    /// 32 × 32 values, with all axes but the last folded into one.
    Square,
    /// 8 × 8 × 16 values, with all axes but the last two folded into one.
    Cube,
}

impl BlockShape {
    /// The number of axes that a block spans.
    pub const fn rank(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Square => 2,
            Self::Cube => 3,
        }
    }
}

/// Turns a block's residuals into bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coder {
    /// Bit planes, with all-zero words dropped.
    #[default]
    Fast,
    /// A Rice code for each 32 values: a quarter or so smaller, but slower.
    Tight,
}

impl Coder {
    /// Every coder, from the fastest to the one that gives the smallest frames.
    pub const ALL: &[Self] = &[Self::Fast, Self::Tight];
}

impl fmt::Display for Coder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fast => "fast",
            Self::Tight => "tight",
        })
    }
}

impl FromStr for Coder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        by_name("coder", Self::ALL, name)
    }
}
