//! What a column's numbers stand for: how a literal becomes one, and how one is shown.

use arrow_schema::{DataType, TimeUnit};

use super::{
    calendar::{DAY, END_OF_DAY, SECOND, format_instant, parse_instant, parse_time},
    number::{Units, decimal_text},
};
use crate::query::{Comparison, Scalar};

#[derive(Clone, Copy, Debug)]
pub(super) enum Domain<'a> {
    Boolean,
    /// Units of 10^-`scale`. Integers and durations have a scale of 0.
    Number {
        scale: i32,
    },
    /// Floats of up to 32 bits.
    Single,
    /// Floats of 64 bits.
    Double,
    /// Units of `nanos` since 1970 began. `format` is how one is shown.
    Instant {
        nanos: i128,
        zone: Option<&'a str>,
        format: &'static str,
    },
    /// Units of `nanos` since midnight.
    Time {
        nanos: i128,
    },
}

/// A result as text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shown {
    /// Every digit of a number, a date or time in ISO 8601, `true`, `false` or `null`.
    pub text: String,
    /// Whether JSON needs it in quotes, as it does dates, times, NaN and the infinities.
    pub is_string: bool,
}

impl<'a> Domain<'a> {
    pub(super) fn of(data_type: &'a DataType) -> Option<Self> {
        use DataType::*;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        };
        let date = |nanos| Self::Instant { nanos, zone: None, format: "%F" };
        Some(match data_type {
            Boolean => Self::Boolean,
            Float16 | Float32 => Self::Single,
            Float64 => Self::Double,
            Decimal32(_, scale)
            | Decimal64(_, scale)
            | Decimal128(_, scale)
            | Decimal256(_, scale) => Self::Number { scale: (*scale).into() },
            Date32 => date(DAY),
            Date64 => date(nanos(&TimeUnit::Millisecond)),
            Timestamp(unit, zone) => {
                let format = if zone.is_some() { "%FT%T%.fZ" } else { "%FT%T%.f" };
                Self::Instant { nanos: nanos(unit), zone: zone.as_deref(), format }
            }
            Time32(unit) | Time64(unit) => Self::Time { nanos: nanos(unit) },
            other if other.is_integer() || matches!(other, Duration(_)) => {
                Self::Number { scale: 0 }
            }
            _ => return None,
        })
    }

    /// The domain of a sum, unless it has none.
    pub(super) fn of_sum(self) -> Option<Self> {
        match self {
            Self::Number { .. } => Some(self),
            Self::Boolean | Self::Single | Self::Double => Some(Self::Number { scale: 0 }),
            Self::Instant { .. } | Self::Time { .. } => None,
        }
    }

    /// The domain of a sum of products, given [those of the sums](Self::of_sum).
    pub(super) fn times(self, other: Self) -> Self {
        Self::Number { scale: self.scale() + other.scale() }
    }

    /// A comparison of the stored numbers that selects the rows which compare so with `literal`.
    #[deny(clippy::wildcard_enum_match_arm)]
    pub(super) fn comparison(
        self,
        how: Comparison,
        literal: &str,
    ) -> Result<(Comparison, Scalar), String> {
        let float = || literal.parse::<f64>().map_err(|_| "it is not a number");
        let Units { floor, is_whole } = match self {
            Self::Double => return Ok((how, float()?.into())),
            // Rounding lets 0.1 find the f32 that is shown as 0.1. A number that would round to 0
            // or to infinity is compared as it is.
            Self::Single => {
                let single = literal.parse::<f32>().ok().filter(|it| it.is_finite() && *it != 0.0);
                return Ok((how, single.map_or_else(float, |single| Ok(single.into()))?.into()));
            }
            Self::Number { scale } => match Units::parse(literal, scale) {
                Some(units) => units,
                // Infinity and NaN need no scale.
                None => return Ok((how, float()?.into())),
            },
            Self::Boolean => match literal.to_ascii_lowercase().as_str() {
                "false" => Units::ratio(0, 1),
                "true" => Units::ratio(1, 1),
                number => Units::parse(number, 0).ok_or("it is not true or false")?,
            },
            Self::Instant { nanos, zone, .. } => match literal.parse::<f64>() {
                Ok(end) if end.is_infinite() => {
                    Units::ratio(end.signum() as i128 * infinity(nanos), 1)
                }
                _ => Units::ratio(parse_instant(literal, zone)?, nanos),
            },
            Self::Time { nanos } => Units::ratio(parse_time(literal)?, nanos),
        };
        Ok(match how {
            _ if is_whole => (how, floor.into()),
            Comparison::Lt | Comparison::Le => (Comparison::Le, floor.into()),
            Comparison::Gt | Comparison::Ge => (Comparison::Gt, floor.into()),
            // No row equals a literal that lies between two units. None equals NaN either, so
            // comparing with NaN selects the same rows.
            Comparison::Eq | Comparison::Ne => (how, f64::NAN.into()),
            other => return Err(format!("{other:?} takes only a value that the column can hold")),
        })
    }

    pub(super) fn show(self, value: Option<Scalar>) -> Shown {
        let bare = |text| Shown { text, is_string: false };
        let string = |text| Shown { text, is_string: true };
        match (self, value) {
            (_, Some(Scalar::Float(float))) if float.is_nan() => string("NaN".into()),
            (_, Some(Scalar::Float(float))) if float.is_infinite() => {
                string(if float < 0.0 { "-Infinity" } else { "Infinity" }.into())
            }
            (Self::Single, Some(Scalar::Float(float))) => bare(format!("{:?}", float as f32)),
            (_, Some(Scalar::Float(float))) => {
                bare(format!("{:?}", float / 10f64.powi(self.scale())))
            }
            (Self::Boolean, Some(Scalar::Int(bit))) => bare((bit != 0).to_string()),
            (_, Some(Scalar::Int(units))) => self
                .time_text(units)
                .map_or_else(|| bare(decimal_text(units, self.scale())), string),
            _ => bare("null".into()),
        }
    }

    /// The text of a date or a time. It is `None` for other domains, and outside the calendar or
    /// the day.
    fn time_text(self, units: i128) -> Option<String> {
        match self {
            Self::Instant { nanos, format, .. } => {
                let end = || if units < 0 { "-Infinity" } else { "Infinity" }.into();
                let text = format_instant(units.checked_mul(nanos)?, format);
                text.or_else(|| (units.abs() == infinity(nanos)).then(end))
            }
            Self::Time { nanos } if units == DAY / nanos => Some(END_OF_DAY.into()),
            Self::Time { nanos } if (0..DAY / nanos).contains(&units) => {
                format_instant(units * nanos, "%T%.f")
            }
            Self::Time { .. }
            | Self::Boolean
            | Self::Number { .. }
            | Self::Single
            | Self::Double => None,
        }
    }

    fn scale(self) -> i32 {
        if let Self::Number { scale } = self { scale } else { 0 }
    }
}

/// What DuckDB and PostgreSQL store for an infinite date or timestamp: the greatest integer.
fn infinity(nanos: i128) -> i128 {
    if nanos == DAY { i32::MAX.into() } else { i64::MAX.into() }
}
