//! Index expressions such as `thread / 8 * src_stride0 + thread % 8 * 4`, in their shortest form.

use std::fmt;

use super::digit::{Digit, Step};

/// A sum of multiples of the digits of one variable.
pub(super) struct Index {
    variable: &'static str,
    /// The name of the side whose run-time strides the terms use.
    side: &'static str,
    terms: Vec<Term>,
    n_values: u32,
}

/// `variable / divisor % extent * step`.
struct Term {
    divisor: u32,
    extent: u32,
    step: Step,
}

pub(super) const SIDE_NAMES: [&str; 2] = ["src", "dst"];

impl Index {
    /// The offset in memory, or index in the register array, on one side.
    pub fn offset(variable: &'static str, digits: &[Digit], side: usize) -> Self {
        Self::new(variable, SIDE_NAMES[side], digits, |digit| digit.steps[side])
    }

    /// The coordinate along one axis.
    pub fn coordinate(variable: &'static str, digits: &[Digit], axis: usize) -> Self {
        Self::new(variable, "", digits, |digit| match digit.along {
            Some((along, distance)) if along == axis => Step::fixed(distance),
            _ => Step::default(),
        })
    }

    fn new(
        variable: &'static str,
        side: &'static str,
        digits: &[Digit],
        step_of: impl Fn(&Digit) -> Step,
    ) -> Self {
        let mut terms: Vec<Term> = Vec::new();
        let mut divisor = 1;
        for digit in digits {
            let (extent, step) = (digit.extent, step_of(digit));
            match terms.last_mut() {
                Some(last) if last.step.times(last.extent) == step => last.extent *= extent,
                _ => terms.push(Term { divisor, extent, step }),
            }
            divisor *= extent;
        }
        terms.retain(|term| term.step.factor != 0);
        Self { variable, side, terms, n_values: divisor }
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    /// The number of terms with a run-time stride.
    pub fn n_strides(&self) -> usize {
        self.terms.iter().filter(|term| term.step.runtime_axis.is_some()).count()
    }

    /// Every bit that is set in any value of an index whose steps are all fixed.
    pub fn bits_used(&self) -> i64 {
        let value = |variable: u32| -> i64 {
            let part = |t: &Term| t.step.times(variable / t.divisor % t.extent).factor;
            self.terms.iter().map(part).sum()
        };
        (0..self.n_values).fold(0, |bits, variable| bits | value(variable))
    }

    /// Whether `u32` arithmetic would give a wrong sum.
    fn needs_64_bits(&self) -> bool {
        let reach: i64 = self.terms.iter().map(|t| t.step.factor.abs() * i64::from(t.extent)).sum();
        reach > i64::from(u32::MAX) || self.terms.iter().any(|term| term.step.factor < 0)
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return f.write_str("0");
        }
        let suffix = if self.needs_64_bits() { "LL" } else { "" };
        for (at, &Term { divisor, extent, step }) in self.terms.iter().rev().enumerate() {
            write!(f, "{}{}", if at > 0 { " + " } else { "" }, self.variable)?;
            if divisor > 1 {
                write!(f, " / {divisor}")?;
            }
            if divisor * extent < self.n_values {
                write!(f, " % {extent}")?;
            }
            if step.factor != 1 {
                write!(f, " * {}{suffix}", step.factor)?;
            }
            if let Some(axis) = step.runtime_axis {
                write!(f, " * {}_stride{axis}", self.side)?;
            }
        }
        Ok(())
    }
}

/// Adds up expressions, leaving out those that are zero.
pub(super) fn sum(parts: &[&dyn fmt::Display]) -> String {
    let parts: Vec<_> = parts.iter().map(ToString::to_string).filter(|part| part != "0").collect();
    if parts.is_empty() { "0".into() } else { parts.join(" + ") }
}
