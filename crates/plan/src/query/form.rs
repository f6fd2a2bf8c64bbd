//! A program without its constants: all that its kernel's source depends on.

use super::{Accumulator, Comparison};
use crate::column::Type;

/// What a query does, to inputs that are numbered in order of first use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// What each input holds.
    pub inputs: Vec<Input>,
    /// What a selected row must pass.
    pub test: Test,
    /// One for each aggregate, and one more for each sum of 128-bit integers.
    pub accumulators: Vec<Accumulator>,
    /// Whether a bitmap of the selected rows is written.
    pub has_selection: bool,
}

/// What an input holds beside its nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The rows of a tree.
    Numbers(Type),
    /// The bits of a bitmap.
    Booleans,
    /// Nothing.
    Nulls,
}

/// What a row passes or fails. A null fails every test but `Null`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant describes its fields")]
pub enum Test {
    /// Every one of these.
    All(Vec<Test>),
    /// At least one of these.
    Any(Vec<Test>),
    /// The input is null.
    Null(usize),
    /// The input is not null.
    Valid(usize),
    /// The input, which is the verdicts on some text, is 1.
    Verdict(usize),
    /// The input's key lies in the range at `idx` of [`Program::ranges`](super::Program::ranges).
    Range { input: usize, idx: usize },
    /// The input's key lies in the set at `idx` of [`Program::sets`](super::Program::sets).
    Set { input: usize, idx: usize },
    /// The comparison holds between two inputs. If they are scaled first, `factors` is the index of
    /// their pair in [`Program::factors`](super::Program::factors).
    Pair { inputs: [usize; 2], how: Comparison, factors: Option<usize> },
}

impl Input {
    /// The type of its values. A boolean is a `u8` of 0 or 1.
    pub fn ty(self) -> Type {
        match self {
            Self::Numbers(ty) => ty,
            Self::Booleans | Self::Nulls => Type::U8,
        }
    }
}

impl Test {
    /// The tests in it that have no others inside them, in order.
    pub fn leaves(&self) -> Vec<&Self> {
        if let Self::All(parts) | Self::Any(parts) = self {
            return parts.iter().flat_map(Self::leaves).collect();
        }
        vec![self]
    }

    /// The inputs whose values it reads itself.
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::All(_) | Self::Any(_) | Self::Null(_) | Self::Valid(_) => &[],
            Self::Verdict(input) | Self::Range { input, .. } | Self::Set { input, .. } => {
                std::slice::from_ref(input)
            }
            Self::Pair { inputs, .. } => inputs,
        }
    }
}
