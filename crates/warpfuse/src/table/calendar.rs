//! Dates and times as text, and as nanoseconds since 1970 began.

use arrow_array::{
    temporal_conversions::as_datetime_with_timezone, timezone::Tz, types::TimestampSecondType,
};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

/// In nanoseconds.
pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;

pub(super) const END_OF_DAY: &str = "24:00:00";

const FORMS: &str = "it is not like 2013-01-31, 2013-01-31 17:30:00 or 2013-01-31T17:30-05:00";

/// The instant that `text` names. Without an offset it is in `zone`, or in UTC if there is none.
pub(super) fn parse_instant(text: &str, zone: Option<&str>) -> Result<i128, String> {
    let text = text.replacen(' ', "T", 1);
    let formats = ["%FT%T%.f", "%FT%R"];
    let with_offset = |format| DateTime::parse_from_str(&text, &format!("{format}%#z")).ok();
    if let Some(time) = formats.into_iter().find_map(with_offset) {
        return Ok(nanos(time.naive_utc()));
    }
    let time = formats.iter().find_map(|format| NaiveDateTime::parse_from_str(&text, format).ok());
    let midnight = || text.parse::<NaiveDate>().ok().map(NaiveDateTime::from);
    let local = nanos(time.or_else(midnight).ok_or(FORMS)?);
    let Some(name) = zone.filter(|name| !name.is_empty()) else { return Ok(local) };
    let unknown = || format!("the column's zone, {name:?}, is unknown; add an offset such as Z");
    let zone: Tz = name.parse().map_err(|_| unknown())?;

    // No zone changes its clocks twice in two days, so only these two offsets can apply.
    let candidates = [local - DAY, local + DAY].map(|near| local - offset_at(zone, near));
    let mut instants = candidates.to_vec();
    instants.retain(|&instant| instant + offset_at(zone, instant) == local);
    instants.dedup();
    match instants[..] {
        [only] => Ok(only),
        // A date is its first instant, even where the clocks skip or repeat its midnight.
        _ if time.is_none() => Ok(candidates[0]),
        [] => Err(format!("the clocks of {name:?} skip that time; add an offset")),
        _ => Err(format!("the clocks of {name:?} show that time twice; add an offset")),
    }
}

/// The nanoseconds since midnight that `text` names.
pub(super) fn parse_time(text: &str) -> Result<i128, String> {
    if text == END_OF_DAY {
        return Ok(DAY);
    }
    let time: NaiveTime = text.parse().map_err(|_| "it is not like 17:30:00")?;
    Ok(i128::from(time.num_seconds_from_midnight()) * SECOND + i128::from(time.nanosecond()))
}

/// An instant in UTC, unless it lies outside the calendar.
pub(super) fn format_instant(nanos: i128, format: &str) -> Option<String> {
    let seconds = nanos.div_euclid(SECOND).try_into().ok()?;
    let time = DateTime::from_timestamp(seconds, nanos.rem_euclid(SECOND) as u32)?;
    Some(time.format(format).to_string())
}

fn nanos(time: NaiveDateTime) -> i128 {
    let time = time.and_utc();
    i128::from(time.timestamp()) * SECOND + i128::from(time.timestamp_subsec_nanos())
}

/// How far the clocks of `zone` are ahead of UTC at an instant.
fn offset_at(zone: Tz, instant: i128) -> i128 {
    let time =
        as_datetime_with_timezone::<TimestampSecondType>(instant.div_euclid(SECOND) as i64, zone);
    time.map_or(0, |time| i128::from(time.fixed_offset().offset().local_minus_utc()) * SECOND)
}
