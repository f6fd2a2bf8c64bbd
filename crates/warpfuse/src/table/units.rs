//! Brings two columns to one unit, so that their stored numbers can be compared.

use arrow_schema::{DataType, Field};

use super::{domain::Domain, query::value_type};
use crate::{Result, error::invalid};

/// What a stored number counts.
#[derive(PartialEq)]
enum Quantity {
    Truth,
    Number,
    Duration,
    TimeOfDay,
    /// A date, or a time that has no zone.
    LocalTime,
    Instant,
}

/// What each column's stored numbers must be multiplied by to have the same unit.
pub(super) fn common_unit(left: &Field, right: &Field) -> Result<[u64; 2]> {
    let refused = |why: &str| {
        let [a, b] = [left, right].map(|it| format!("{:?} ({})", it.name(), it.data_type()));
        invalid(format!("cannot compare {a} with {b}: {why}"))
    };
    let units = unit(value_type(left.data_type())).zip(unit(value_type(right.data_type())));
    let ((_, days_a, digits_a), (_, days_b, digits_b)) = match units {
        Some((a, b)) if a.0 == b.0 => (a, b),
        Some(((Quantity::LocalTime, ..), (Quantity::Instant, ..)))
        | Some(((Quantity::Instant, ..), (Quantity::LocalTime, ..))) => {
            return Err(refused("only one has a time zone"));
        }
        _ => return Err(refused("they hold different things")),
    };
    let factor = |is_days: bool, other_is_days: bool, digits: i32| {
        let power = 10i64.checked_pow((digits - digits_a.min(digits_b)) as u32)?;
        power
            .checked_mul(if is_days && !other_is_days { 86_400 } else { 1 })
            .map(i64::cast_unsigned)
    };
    let factors = factor(days_a, days_b, digits_a).zip(factor(days_b, days_a, digits_b));
    factors.map(Into::into).ok_or_else(|| refused("their scales are too far apart"))
}

/// What one stored unit is: its quantity, whether it has a factor of 86,400 because it is a day,
/// and its power of ten. Times count nanoseconds, so a second has the power 9.
fn unit(data_type: &DataType) -> Option<(Quantity, bool, i32)> {
    let time = |quantity, nanos: i128| match nanos.ilog10() {
        digits @ ..=9 => (quantity, false, digits as i32),
        _ => (quantity, true, 9),
    };
    if let DataType::Duration(unit) = data_type {
        let (_, is_days, digits) = self::unit(&DataType::Timestamp(*unit, None))?;
        return Some((Quantity::Duration, is_days, digits));
    }
    Some(match Domain::of(data_type)? {
        Domain::Boolean => (Quantity::Truth, false, 0),
        Domain::Number { scale } => (Quantity::Number, false, -scale),
        Domain::Single | Domain::Double => (Quantity::Number, false, 0),
        Domain::Time { nanos } => time(Quantity::TimeOfDay, nanos),
        Domain::Instant { nanos, zone: None | Some(""), .. } => time(Quantity::LocalTime, nanos),
        Domain::Instant { nanos, .. } => time(Quantity::Instant, nanos),
    })
}
