//! Decimal text to whole units and back, with no rounding on the way.

/// A literal in a column's units. One that does not fit an `i128` saturates, and is then beyond the
/// values of every column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Units {
    /// The most whole units that do not exceed it.
    pub(super) floor: i128,
    /// Whether it is exactly that many, with no fraction of a unit.
    pub(super) is_whole: bool,
}

impl Units {
    /// `numerator / denominator`. The denominator must be positive.
    pub(super) fn ratio(numerator: i128, denominator: i128) -> Self {
        Self { floor: numerator.div_euclid(denominator), is_whole: numerator % denominator == 0 }
    }

    /// A number such as `-1.5e3`, in units of 10^-`scale`.
    pub(super) fn parse(text: &str, scale: i32) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = whole.chars().chain(fraction.chars()).map(|digit| digit.to_digit(10));
        let digits = digits.collect::<Option<Vec<_>>>().filter(|digits| !digits.is_empty())?;

        let point =
            whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale);
        let (kept, dropped) = digits.split_at(point.clamp(0, digits.len() as i64) as usize);
        // Forty zeros saturate anything but zero.
        let zeros = (kept.len() as i64..point).take(40).map(|_| &0);
        let push = |sum: i128, &digit: &u32| sum.saturating_mul(10).saturating_add(digit.into());
        let magnitude = kept.iter().chain(zeros).fold(0, push);
        let is_whole = dropped.iter().all(|&digit| digit == 0);
        let floor =
            if text.starts_with('-') { -magnitude - i128::from(!is_whole) } else { magnitude };
        Some(Self { floor, is_whole })
    }
}

/// `units` of 10^-`scale`, with every digit.
pub(super) fn decimal_text(units: i128, scale: i32) -> String {
    let n_places = scale.unsigned_abs() as usize;
    if scale <= 0 {
        return format!("{units}{}", "0".repeat(if units == 0 { 0 } else { n_places }));
    }
    let digits = format!("{:01$}", units.unsigned_abs(), n_places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - n_places);
    format!("{}{whole}.{fraction}", if units < 0 { "-" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_floored_exactly() {
        for (text, scale, floor, is_whole) in [
            ("60", 0, 60, true),
            ("60.5", 0, 60, false),
            ("-60.5", 0, -61, false),
            ("-0.001", 2, -1, false),
            ("+.0700", 2, 7, true),
            ("1.5E3", 2, 150_000, true),
            ("1250", -2, 12, false),
            ("9007199254740993.000000000000000000000000000001", 0, 9_007_199_254_740_993, false),
            ("1e-2000000000", 0, 0, false),
            ("0e2000000000", 0, 0, true),
            ("-1e2000000000", 0, -i128::MAX, true),
        ] {
            assert_eq!(Units::parse(text, scale), Some(Units { floor, is_whole }), "{text}");
        }
        for text in ["", "-", ".", "1e", "1.2.3", "--1", "1 2", "0x10"] {
            assert_eq!(Units::parse(text, 0), None, "{text}");
        }
    }

    #[test]
    fn decimals_keep_their_places() {
        let texts = [(-5, 2), (0, 2), (12_345, 2), (7, 0), (7, -2), (0, -2)]
            .map(|(n, s)| decimal_text(n, s));
        assert_eq!(texts, ["-0.05", "0.00", "123.45", "7", "700", "0"]);
    }
}
