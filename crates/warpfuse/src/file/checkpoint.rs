//! Which bound each array of a checkpoint gets.

use std::str::FromStr;

use wildmatch::WildMatch;

use super::invalid;
use crate::{Bound, DType, Error, Options, Result};

/// The options for a set of named arrays that are stored together, such as a model's.
///
/// ```
/// use warpfuse::{Bound, DType, Options, file::Checkpoint};
///
/// let (options, rules) = (Options::new(Bound::Absolute(1e-3)), ["*.bias=exact".parse()?]);
/// let checkpoint = Checkpoint::new(options, &rules, ["a.weight", "a.bias", "lr"])?;
/// let bound = |name, shape: &[usize]| checkpoint.options_for(name, DType::F32, shape).bound();
///
/// assert_eq!(bound("a.weight", &[64, 64]), Bound::Absolute(1e-3));
/// assert_eq!((bound("a.bias", &[64]), bound("lr", &[])), (Bound::Lossless, Bound::Lossless));
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoint {
    options: Options,
    rules: Vec<BoundRule>,
}

/// A bound for the arrays whose names match a pattern, in which `*` is any text and `?` is any
/// character. It parses from `PATTERN=exact`, `PATTERN=abs:E` or `PATTERN=rel:E`.
#[derive(Clone, Debug)]
pub struct BoundRule {
    pattern: WildMatch,
    bound: Bound,
}

impl Checkpoint {
    /// Gives the arrays called `names` these options, with the bound of the first rule that matches.
    ///
    /// # Errors
    /// If a rule matches no name, or is exact but matches only names that earlier rules with a bound
    /// take. A misspelt or misplaced pattern would lose what it was meant to keep.
    pub fn new<'a>(
        options: Options,
        rules: &[BoundRule],
        names: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Result<Self> {
        let checkpoint = Self { options, rules: rules.to_vec() };
        for BoundRule { pattern, bound } in rules {
            let mut names = names.clone().into_iter().filter(|it| pattern.matches(it)).peekable();
            if names.peek().is_none() {
                return Err(invalid(format!("the pattern '{pattern}' matches no tensor")));
            }
            if *bound == Bound::Lossless && !names.any(|it| checkpoint.bound_for(it) == *bound) {
                return Err(invalid(format!(
                    "the pattern '{pattern}' keeps nothing exact, since the first match wins: put it first"
                )));
            }
        }
        Ok(checkpoint)
    }

    /// The options for one array.
    ///
    /// Only floats of 16 bits or more take a bound, since integers are counts, indices or masks, and
    /// narrower floats are quantised already. An array of one value stays exact too: it is a setting,
    /// such as a learning rate, and would get no smaller.
    pub fn options_for(&self, name: &str, dtype: DType, shape: &[usize]) -> Options {
        if !dtype.is_float() || shape.iter().all(|&extent| extent == 1) {
            return self.options.lossless();
        }
        self.options.clone().with_bound(self.bound_for(name))
    }

    fn bound_for(&self, name: &str) -> Bound {
        let rule = self.rules.iter().find(|rule| rule.pattern.matches(name));
        rule.map_or(self.options.bound(), |rule| rule.bound)
    }
}

impl BoundRule {
    /// The rule that gives `bound` to the names that match `pattern`.
    pub fn new(pattern: &str, bound: Bound) -> Self {
        Self { pattern: WildMatch::new(pattern), bound }
    }
}

impl FromStr for BoundRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let amount = |text: &str| text.parse().ok().filter(|e: &f64| e.is_finite() && *e >= 0.0);
        let rule = text.rsplit_once('=').and_then(|(pattern, bound)| {
            let bound = match bound.split_once(':') {
                Some(("abs", text)) => Bound::Absolute(amount(text)?),
                Some(("rel", text)) => Bound::Relative(amount(text)?),
                _ => (bound == "exact").then_some(Bound::Lossless)?,
            };
            Some(Self::new(pattern, bound))
        });
        let form = "write PATTERN=exact, PATTERN=abs:E or PATTERN=rel:E, with E at least 0";
        rule.ok_or_else(|| invalid(form.into()))
    }
}
