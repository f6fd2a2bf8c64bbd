//! What an array's numbers stand for, where its element type does not say.

use std::{fmt, num::NonZeroU32, str::FromStr};

use crate::{DType, Error, Result, error::invalid};

/// NumPy's names for the units of time. A header stores a unit as its position here. The first
/// stands for no unit.
const UNITS: [&str; 14] =
    ["", "Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"];

/// A type whose values are coded as those of a [`DType`]. It displays as a file names it, such as
/// `c64` or `datetime64[ns]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// Complex numbers, as pairs of `f32` along a last axis of extent 2.
    Complex64,
    /// The same with `f64`.
    Complex128,
    /// Ticks since 1970, as `i64`.
    Instant(Tick),
    /// Numbers of ticks, as `i64`.
    Duration(Tick),
}

/// A length of time, such as 10 ms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tick {
    unit_idx: u8,
    n_units: NonZeroU32,
}

impl Meaning {
    /// The type that the values are coded as.
    pub fn dtype(self) -> DType {
        match self {
            Self::Complex64 => DType::F32,
            Self::Complex128 => DType::F64,
            Self::Instant(_) | Self::Duration(_) => DType::I64,
        }
    }

    /// Whether a value has two parts.
    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// Its field in a header.
    pub(crate) fn to_bits(self) -> u64 {
        let of = |tick: Tick| u64::from(tick.unit_idx) << 8 | u64::from(tick.n_units.get()) << 32;
        match self {
            Self::Complex64 => 1,
            Self::Complex128 => 2,
            Self::Instant(tick) => 3 | of(tick),
            Self::Duration(tick) => 4 | of(tick),
        }
    }

    pub(crate) fn from_bits(bits: u64) -> Result<Self> {
        let tick = Tick::new((bits >> 8) as u8 as usize, (bits >> 32) as u32);
        let times = tick.into_iter().flat_map(|tick| [Self::Instant(tick), Self::Duration(tick)]);
        let mut known = [Self::Complex64, Self::Complex128].into_iter().chain(times);
        let unknown = || Error::Unsupported(format!("the meaning {bits:#x}"));
        known.find(|meaning| meaning.to_bits() == bits).ok_or_else(unknown)
    }
}

impl Tick {
    fn new(unit_idx: usize, n_units: u32) -> Option<Self> {
        let is_known = unit_idx < UNITS.len() && (unit_idx > 0 || n_units == 1);
        let n_units = NonZeroU32::new(n_units).filter(|_| is_known)?;
        Some(Self { unit_idx: unit_idx as u8, n_units })
    }

    /// Reads what [`Display`](fmt::Display) writes.
    fn parse(text: &str) -> Option<Self> {
        let inner = text.trim_start_matches('[').trim_end_matches(']');
        let unit = inner.trim_start_matches(|c: char| c.is_ascii_digit());
        let n_units = inner[..inner.len() - unit.len()].parse().unwrap_or(1);
        let tick = Self::new(UNITS.iter().position(|&known| known == unit)?, n_units)?;
        (tick.to_string() == text).then_some(tick)
    }
}

impl fmt::Display for Tick {
    /// Writes the likes of `[s]` or `[10ms]`, and nothing if there is no unit.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (UNITS[usize::from(self.unit_idx)], self.n_units.get()) {
            ("", _) => Ok(()),
            (unit, 1) => write!(f, "[{unit}]"),
            (unit, n_units) => write!(f, "[{n_units}{unit}]"),
        }
    }
}

impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Complex64 => f.write_str("c64"),
            Self::Complex128 => f.write_str("c128"),
            Self::Instant(tick) => write!(f, "datetime64{tick}"),
            Self::Duration(tick) => write!(f, "timedelta64{tick}"),
        }
    }
}

impl FromStr for Meaning {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let tick_after = |start| Tick::parse(name.strip_prefix(start)?);
        let meaning = match &*name.to_lowercase() {
            "c64" => Some(Self::Complex64),
            "c128" => Some(Self::Complex128),
            _ => (tick_after("datetime64").map(Self::Instant))
                .or_else(|| tick_after("timedelta64").map(Self::Duration)),
        };
        meaning.ok_or_else(|| invalid!("{name:?} names no complex number and no time"))
    }
}
