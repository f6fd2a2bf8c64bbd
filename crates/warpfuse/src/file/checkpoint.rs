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
    /// If a rule matches no name, since a misspelt pattern would lose what it was meant to keep.
    pub fn new<'a>(
        options: Options,
        rules: &[BoundRule],
        names: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Result<Self> {
        let is_used = |rule: &BoundRule| names.clone().into_iter().any(|n| rule.pattern.matches(n));
        match rules.iter().find(|rule| !is_used(rule)) {
            Some(rule) => Err(invalid(format!("the pattern '{}' matches no tensor", rule.pattern))),
            None => Ok(Self { options, rules: rules.to_vec() }),
        }
    }

    /// The options for one array.
    ///
    /// Only floats take a bound, since integers are counts, indices or masks. An array of one value
    /// stays exact too: it is a setting, such as a learning rate, and would get no smaller.
    pub fn options_for(&self, name: &str, dtype: DType, shape: &[usize]) -> Options {
        if !dtype.is_float() || shape.iter().all(|&extent| extent == 1) {
            return self.options.lossless();
        }
        let rule = self.rules.iter().find(|rule| rule.pattern.matches(name));
        self.options.clone().with_bound(rule.map_or(self.options.bound(), |rule| rule.bound))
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
