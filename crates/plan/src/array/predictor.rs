//! Predictors, and the shapes of the blocks that they work in.

use std::{fmt, str::FromStr};

use self::Method::{Grid, Spectrum};
use super::transform::Transform;
use crate::listed::{by_id, by_name, listed};
use crate::{Error, Result, error::invalid};

/// Defines [`Predictor`] from a list of each built-in one's id, name, block shape and method.
macro_rules! predictors {
    ($($(#[$doc:meta])* $variant:ident = $id:literal $name:literal $shape:ident $method:expr,)*) => {
        /// Replaces each quantised value by its difference from a guess made from its neighbours.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Predictor {
            $($(#[$doc])* $variant,)*
            /// A predictor that another crate supplies.
            External(ExternalPredictor),
        }

        impl Predictor {
            /// Every predictor that needs no registration.
            pub const BUILT_IN: &[Self] = &[$(Self::$variant),*];

            fn facts(&self) -> (u8, &str, BlockShape, Method) {
                match self {
                    $(Self::$variant => ($id, $name, BlockShape::$shape, $method),)*
                    Self::External(own) => {
                        (Self::EXTERNAL_ID, &own.name, own.block_shape, Grid(Prediction::External))
                    }
                }
            }
        }
    };
}

predictors! {
    /// No guess: for data with no order, such as trained weights.
    None = 0 "none" Line Grid(Prediction::None),
    /// The previous value in row-major order.
    Lorenzo1D = 1 "lorenzo1d" Line Grid(Prediction::Lorenzo),
    /// Differences along the last two axes.
    Lorenzo2D = 2 "lorenzo2d" Square Grid(Prediction::Lorenzo),
    /// Differences along the last three axes.
    Lorenzo3D = 3 "lorenzo3d" Cube Grid(Prediction::Lorenzo),
    /// For each line of values: none, the previous value, or a line through the previous two.
    Adaptive1D = 4 "adaptive1d" Line Grid(Prediction::Adaptive),
    /// For each square of values: differences, once or twice, along the axes where they help.
    Adaptive2D = 5 "adaptive2d" Square Grid(Prediction::Adaptive),
    /// The same for each cube of values.
    Adaptive3D = 6 "adaptive3d" Cube Grid(Prediction::Adaptive),
    /// A transform of each tile of a plane, for floats under a bound. It brings the coder `max`.
    Transform2D = 7 "transform2d" Plane Spectrum(Transform::Planes),
    /// The same for each cube of values.
    Transform3D = 8 "transform3d" LargeCube Spectrum(Transform::Cubes),
}

/// What a predictor works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The codes of values on the grid.
    Grid(Prediction),
    /// A whole block's frequencies.
    Spectrum(Transform),
}

/// How codes are predicted, whatever the block shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Prediction {
    None,
    Lorenzo,
    Adaptive,
    External,
}

impl Predictor {
    pub(crate) const EXTERNAL_ID: u8 = 255;

    /// Whether each block records a choice of its own.
    pub fn is_adaptive(&self) -> bool {
        self.method() == Grid(Prediction::Adaptive)
    }

    /// Whether it codes a block's frequencies. Compressing its output again can add to the error.
    pub fn is_transform(&self) -> bool {
        matches!(self.method(), Spectrum(_))
    }

    /// The shape of the blocks that it predicts within.
    pub fn block_shape(&self) -> BlockShape {
        self.facts().2
    }

    pub(crate) fn method(&self) -> Method {
        self.facts().3
    }

    pub(crate) fn id(&self) -> u8 {
        self.facts().0
    }

    pub(crate) fn from_id(id: u8) -> Result<Self> {
        by_id("predictor", Self::BUILT_IN, id, Self::id)
    }
}

impl fmt::Display for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::External(external) = self {
            return write!(f, "{}@{}", external.name, external.version);
        }
        f.pad(self.facts().1)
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
    /// Unless `name` is 1 to 64 ASCII letters, digits, `.`, `_` or `-`, and the blocks are lines,
    /// squares or cubes.
    pub fn new(name: &str, version: u32, block_shape: BlockShape) -> Result<Self> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=Self::MAX_NAME_LEN).contains(&name.len()) || !name.chars().all(allowed) {
            return Err(invalid!(
                "predictor name {name:?} is not 1 to {} letters, digits, '.', '_' or '-'",
                Self::MAX_NAME_LEN
            ));
        }
        if matches!(block_shape, BlockShape::Plane | BlockShape::LargeCube) {
            return Err(invalid!("only a transform can have a {block_shape} for a block"));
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

listed! {
    /// The shape of the blocks that an array is cut into. Each block is coded alone.
    #[non_exhaustive]
    pub enum BlockShape as "block shape" {
        /// `32 × elems_per_lane` consecutive values of the flattened array.
        Line = 0 "line",
        /// 32 × 32 values, with all axes but the last folded into one.
        Square = 1 "square",
        /// 8 × 8 × 16 values, with all axes but the last two folded into one.
        Cube = 2 "cube",
        /// 64 × 64 values, folded as squares are. Only a transform has these.
        Plane = 3 "plane",
        /// 16 × 16 × 16 values, folded as cubes are. Only a transform has these.
        LargeCube = 4 "large cube",
    }
}

impl BlockShape {
    /// The number of axes that a block spans.
    pub const fn rank(self) -> usize {
        match self {
            Self::Line => 1,
            Self::Square | Self::Plane => 2,
            Self::Cube | Self::LargeCube => 3,
        }
    }
}
