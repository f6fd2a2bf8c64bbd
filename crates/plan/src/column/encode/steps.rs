//! The steps that one stream passes through.

use std::fmt::{self, Display, Formatter};

use crate::column::Type;

/// How a stream becomes a tree. Whatever its rows are, they all come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// The type of its rows.
    pub ty: Type,
    /// Whether they are `f64` that become `f32`. Subnormal `f32` are exceptions.
    pub narrows: bool,
    /// How floats become integers. It is `None` for integers, and only for those.
    pub floats: Option<Floats>,
    /// What integers of 32 or 64 bits are divided by.
    pub factor: Option<Factor>,
    /// The type of 32 bits that integers of 64 then become, which takes half the work.
    pub short: Option<Type>,
    /// The dictionary whose codes they then become.
    pub dictionary: Option<Dictionary>,
    /// Whether they are cut into runs, whose values then take the packing. No run crosses a chunk.
    pub has_runs: bool,
    /// How they are packed.
    pub packing: Packing,
    /// Whether the further streams that it gives rise to are packed without patches. This is set
    /// for every further stream, so that streams do not nest without end.
    pub has_plain_streams: bool,
}

/// A way from floats to integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the fields are those of the nodes")]
pub enum Floats {
    /// The digits of an `alp` node. A float whose digits reach 2⁵¹, or 2²² for `f32`, is an
    /// exception.
    Decimals { e: u8, f: u8 },
    /// The left parts of an `alprd` node, which have up to 16 bits.
    Split { right_bits: u8 },
    /// Their bits.
    Bits,
}

/// The integers are `remainder` plus a multiple of `divisor`, which is from 2 to the greatest
/// signed integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type describes both")]
pub struct Factor {
    pub divisor: u64,
    pub remainder: u64,
}

/// A dictionary of all the values that a stream has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dictionary {
    /// It has values that lie close together, in their order from `first`. Its codes are `u16`.
    Dense {
        /// The least value that it can have.
        first: u64,
        /// How many it can have: a multiple of 32, up to 2¹⁶. Any other value is an exception.
        span: u32,
        /// The distance from `first` of a value that it always has, so that it is never empty.
        known: u32,
    },
    /// It has any values of 32 or 64 bits, in their order, and its codes have their type. It is
    /// left out if there are none, or [too many](super::hashed_capacity).
    Hashed,
}

/// How chunks of integers are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// What is packed.
    pub delta: Delta,
    /// The window that each chunk takes if it can, so that all may share a reference and a width.
    /// For the codes of a dictionary with no runs or deltas, the window over all the codes takes
    /// its place.
    pub usual: Option<Window>,
    /// Patches are tried only for a chunk that would be wider than this without them.
    pub patch_above: u8,
    /// Whether the integers are ordered as signed even if their type is not, as patches are.
    pub is_signed: bool,
}

/// Whether rows or their differences are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delta {
    /// The rows.
    None,
    /// The differences between neighbouring rows, as signed integers. A chunk's first row has no
    /// neighbour before it, and takes the second row's difference so that it is no outlier.
    Signed,
    /// The same in zigzag form.
    ZigZag,
}

/// The keys from `first` that fit `width` bits. A *key* is an integer's bits with the sign bit
/// flipped if it is signed, so that keys sort as unsigned. A window never reaches past the greatest
/// key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type describes both")]
pub struct Window {
    pub first: u64,
    pub width: u32,
}

impl Steps {
    /// The steps that only pack integers of `ty`.
    pub fn packed(ty: Type, packing: Packing) -> Self {
        let (floats, factor, dictionary) = (None, None, None);
        Self {
            ty,
            narrows: false,
            floats,
            factor,
            short: None,
            dictionary,
            has_runs: false,
            packing,
            has_plain_streams: false,
        }
    }

    /// The steps of the positions of its marks or exceptions, or of the values of its dictionary.
    pub fn of_rising(&self, ty: Type) -> Self {
        Self::further(ty, Packing { delta: Delta::Signed, ..self.further_packing() })
    }

    /// The steps of the values of its patches or exceptions. Those of floats are packed as their
    /// bits.
    pub fn of_patches(&self, ty: Type) -> Self {
        let steps = Self::further(ty, Packing { is_signed: true, ..self.further_packing() });
        Self { floats: ty.is_float().then_some(Floats::Bits), ..steps }
    }

    /// These steps, adjusted for deriving the streams of their exceptions. Only floats have so many
    /// exceptions that those streams are worth patching.
    pub fn for_exceptions(&self) -> Self {
        Self { has_plain_streams: self.has_plain_streams || !self.ty.is_float(), ..*self }
    }

    /// The steps of the values of its runs.
    pub fn of_runs(&self) -> Self {
        Self::further(self.code_type(), self.packing)
    }

    fn further(ty: Type, packing: Packing) -> Self {
        Self { has_plain_streams: true, ..Self::packed(ty, packing) }
    }

    fn further_packing(&self) -> Packing {
        if self.has_plain_streams {
            Packing::PLAIN
        } else {
            Packing { patch_above: 0, ..Packing::PLAIN }
        }
    }

    /// The type of the floats that become integers.
    pub fn float_type(&self) -> Type {
        if self.narrows { Type::F32 } else { self.ty }
    }

    /// The type of the integers as they are made and divided.
    pub fn integer_type(&self) -> Type {
        match self.floats {
            None => self.ty,
            Some(Floats::Decimals { .. }) => self.float_type().signed(),
            Some(Floats::Split { .. }) => Type::U16,
            Some(Floats::Bits) => self.float_type().unsigned(),
        }
    }

    /// Their type once they are shortened, if they are.
    pub fn short_type(&self) -> Type {
        self.short.unwrap_or(self.integer_type())
    }

    /// Their type after the dictionary.
    pub fn code_type(&self) -> Type {
        match self.dictionary {
            Some(Dictionary::Dense { .. }) => Type::U16,
            Some(Dictionary::Hashed) | None => self.short_type(),
        }
    }

    /// The type of what is packed.
    pub fn packed_type(&self) -> Type {
        match self.packing.delta {
            Delta::None => self.code_type(),
            Delta::Signed => self.code_type().signed(),
            Delta::ZigZag => self.code_type().unsigned(),
        }
    }

    /// The bit that is flipped in a packed integer to make its [key](Window), or 0 if it is ordered
    /// as unsigned.
    pub fn sign(&self) -> u64 {
        let ty = self.packed_type();
        u64::from(ty.is_signed() || self.packing.is_signed) << (ty.bits() - 1)
    }

    /// Whether any row can be an exception.
    pub fn has_exceptions(&self) -> bool {
        self.narrows
            || matches!(self.floats, Some(Floats::Decimals { .. }))
            || self.factor.is_some()
            || self.short.is_some()
            || matches!(self.dictionary, Some(Dictionary::Dense { .. }))
    }

    /// Whether the window over all the codes of a dictionary takes the place of the usual one.
    pub fn has_usual_codes(&self) -> bool {
        let Packing { delta, usual, .. } = self.packing;
        self.dictionary.is_some() && usual.is_some() && !self.has_runs && delta == Delta::None
    }

    /// What a chunk holds if every row of it is a hole.
    pub fn filler(&self) -> u64 {
        let is_as_packed = self.packing.delta == Delta::None && self.dictionary.is_none();
        self.packing.usual.filter(|_| is_as_packed).map_or(0, |usual| usual.first ^ self.sign())
    }
}

impl Packing {
    /// Each chunk takes the window that holds all its rows.
    pub const PLAIN: Self =
        Self { delta: Delta::None, usual: None, patch_above: 64, is_signed: false };
}

impl Factor {
    /// The constants `[shift, inverse, least, span]`, which divide integers of `ty` exactly without
    /// a division instruction.
    ///
    /// Subtract the remainder from a row, shift it right by `shift` with its sign if it has one,
    /// and multiply it by `inverse`. The row was a multiple if only zeros were shifted out and the
    /// product is at most `span` past `least`. The product is then the quotient.
    pub fn constants(self, ty: Type) -> [u64; 4] {
        let shift = self.divisor.trailing_zeros();
        let odd = self.divisor >> shift;
        // An odd number is its own inverse in the low three bits, and each step of Newton's method
        // doubles the number of correct bits.
        let refined =
            |inverse: u64, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse)));
        let most = (ty.mask() >> u32::from(ty.is_signed())) / self.divisor;
        let (least, span) =
            if ty.is_signed() { (most.wrapping_neg(), 2 * most) } else { (0, most) };
        [shift.into(), (0..5).fold(odd, refined), least, span].map(|it| it & ty.mask())
    }
}

impl Window {
    /// The narrowest window from `least` that has `greatest`.
    #[inline(always)]
    pub fn spanning(least: u64, greatest: u64) -> Self {
        Self { first: least, width: u64::BITS - (greatest - least).leading_zeros() }
    }

    /// The distance of its last key from its first.
    #[inline(always)]
    pub fn span(self) -> u64 {
        u64::MAX.unbounded_shr(u64::BITS - self.width)
    }
}

impl Display for Steps {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let steps = [
            self.narrows.then(|| "as f32".to_owned()),
            self.floats.map(|floats| match floats {
                Floats::Decimals { e, f } => format!("decimals of {} places", e - f),
                Floats::Split { right_bits } => format!("split above {right_bits} bits"),
                Floats::Bits => "bits".to_owned(),
            }),
            self.factor.map(|factor| format!("divided by {}", factor.divisor)),
            self.short.map(|ty| format!("as {ty}")),
            self.dictionary.map(|_| "dictionary".to_owned()),
            self.has_runs.then(|| "runs".to_owned()),
            (self.packing.delta != Delta::None).then(|| "delta".to_owned()),
            (self.packing.delta == Delta::ZigZag).then(|| "zigzag".to_owned()),
            Some(
                if self.packing.usual.is_some() { "packed alike" } else { "packed by chunk" }
                    .to_owned(),
            ),
        ];
        write!(f, "{}: {}", self.ty, Vec::from_iter(steps.into_iter().flatten()).join(", "))
    }
}
