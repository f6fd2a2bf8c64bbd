//! What a column's numbers stand for: how a literal becomes one, and how one is shown.

use anyhow::{Context, Result};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use warpfuse::query::{Comparison, Scalar};

use super::number::{Units, decimal_text};

/// In nanoseconds.
const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

#[derive(Clone, Copy, Debug)]
pub enum Domain {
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
        format: &'static str,
    },
    /// Units of `nanos` since midnight.
    Time {
        nanos: i128,
    },
}

/// A result as text.
pub struct Shown {
    pub text: String,
    /// Whether JSON needs it in quotes.
    is_string: bool,
}

impl Domain {
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::Second => SECOND,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        };
        Some(match data_type {
            Boolean => Self::Boolean,
            Float16 | Float32 => Self::Single,
            Float64 => Self::Double,
            Decimal32(_, scale)
            | Decimal64(_, scale)
            | Decimal128(_, scale)
            | Decimal256(_, scale) => Self::Number { scale: (*scale).into() },
            Date32 => Self::Instant { nanos: DAY, format: "%F" },
            Date64 => Self::Instant { nanos: nanos(&TimeUnit::Millisecond), format: "%F" },
            Timestamp(unit, None) => Self::Instant { nanos: nanos(unit), format: "%FT%T%.f" },
            Timestamp(unit, Some(_)) => Self::Instant { nanos: nanos(unit), format: "%FT%T%.fZ" },
            Time32(unit) | Time64(unit) => Self::Time { nanos: nanos(unit) },
            other if other.is_integer() || matches!(other, Duration(_)) => {
                Self::Number { scale: 0 }
            }
            _ => return None,
        })
    }

    /// The domain of a sum, unless it has none.
    pub fn of_sum(self) -> Option<Self> {
        match self {
            Self::Number { .. } => Some(self),
            Self::Boolean | Self::Single | Self::Double => Some(Self::Number { scale: 0 }),
            Self::Instant { .. } | Self::Time { .. } => None,
        }
    }

    /// The domain of a sum of products, given [those of the sums](Self::of_sum).
    pub fn times(self, other: Self) -> Self {
        Self::Number { scale: self.scale() + other.scale() }
    }

    /// A comparison of the stored numbers that selects the rows which compare so with `literal`.
    pub fn comparison(self, how: Comparison, literal: &str) -> Result<(Comparison, Scalar)> {
        let float = || literal.parse::<f64>().context("it is not a number");
        let Units { floor, is_whole } = match self {
            Self::Double => return Ok((how, float()?.into())),
            // So 0.1 finds the f32 that is shown as 0.1. But no number becomes 0 or infinity.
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
                number => Units::parse(number, 0).context("it is not true or false")?,
            },
            Self::Instant { nanos, .. } => {
                let forms =
                    "it is not like 2013-01-31, 2013-01-31 17:30:00 or 2013-01-31T17:30-05:00";
                Units::ratio(instant(literal).context(forms)?, nanos)
            }
            Self::Time { nanos } => {
                let time: NaiveTime = literal.parse().ok().context("it is not like 17:30:00")?;
                let seconds = i128::from(time.num_seconds_from_midnight());
                Units::ratio(seconds * SECOND + i128::from(time.nanosecond()), nanos)
            }
        };
        Ok(match how {
            _ if is_whole => (how, floor.into()),
            Comparison::Lt | Comparison::Le => (Comparison::Le, floor.into()),
            Comparison::Gt | Comparison::Ge => (Comparison::Gt, floor.into()),
            // No row equals either the literal or NaN.
            _ => (how, f64::NAN.into()),
        })
    }

    pub fn show(self, value: Option<Scalar>) -> Shown {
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

    /// `None` unless this is a date or a time that the calendar has.
    fn time_text(self, units: i128) -> Option<String> {
        let (nanos, format) = match self {
            Self::Instant { nanos, format } => (units * nanos, format),
            Self::Time { nanos } if (0..DAY).contains(&(units * nanos)) => (units * nanos, "%T%.f"),
            _ => return None,
        };
        let seconds = nanos.div_euclid(SECOND).try_into().ok()?;
        let time = DateTime::from_timestamp(seconds, nanos.rem_euclid(SECOND) as u32)?;
        Some(time.format(format).to_string())
    }

    fn scale(self) -> i32 {
        if let Self::Number { scale } = self { scale } else { 0 }
    }
}

impl Shown {
    pub fn json(&self) -> String {
        if self.is_string { format!("\"{}\"", self.text) } else { self.text.clone() }
    }
}

/// Nanoseconds since 1970 began. A time with no offset is in UTC.
fn instant(text: &str) -> Option<i128> {
    let text = text.replacen(' ', "T", 1);
    let with_time = |format: &str| {
        let zoned = DateTime::parse_from_str(&text, &format!("{format}%#z"));
        zoned
            .map(|time| time.naive_utc())
            .or_else(|_| NaiveDateTime::parse_from_str(&text, format))
            .ok()
    };
    let midnight = || text.parse::<NaiveDate>().ok().map(NaiveDateTime::from);
    let time = ["%FT%T%.f", "%FT%R"].into_iter().find_map(with_time).or_else(midnight)?.and_utc();
    Some(i128::from(time.timestamp()) * SECOND + i128::from(time.timestamp_subsec_nanos()))
}
