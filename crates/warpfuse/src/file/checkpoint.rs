//! Which bound each array of a checkpoint gets.

use std::str::FromStr;

use wildmatch::WildMatch;

use super::invalid;
use crate::{Bound, Error, Options, Result, StoredType};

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
/// character. It parses from `PATTERN=exact`, `PATTERN=abs:E`, `PATTERN=rel:E`,
/// `PATTERN=pointwise:E` or `PATTERN=pointwise:E,abs:E`.
#[derive(Clone, Debug)]
pub struct BoundRule {
    pattern: WildMatch,
    bound: Bound,
}

impl Checkpoint {
    /// Gives the arrays called `names` these options, with the bound of the first rule that
    /// matches.
    ///
    /// # Errors
    /// If a rule matches no name, or is exact but matches only names that earlier rules with a
    /// bound take. A misspelt or misplaced pattern would lose what it was meant to keep.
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
                    "the pattern '{pattern}' keeps nothing exact, since the first match wins: \
                     put it first"
                )));
            }
        }
        Ok(checkpoint)
    }

    /// The options for one array.
    ///
    /// Integers are mostly counts, indices or masks. So they stay exact unless their rule spells
    /// out some of their own name, which follows the last `.` or `/`: `*.image` and `im*` do, but
    /// `*` and `model.*` do not. An array also stays exact if its type does not take its bound, or
    /// if it has one value: that is a setting, such as a learning rate, and would get no smaller.
    pub fn options_for(&self, name: &str, ty: impl Into<StoredType>, shape: &[usize]) -> Options {
        let (ty, bound) = (ty.into(), self.bound_for(name));
        let is_named = self.rule_for(name).is_some_and(|rule| rule.names(name));
        let is_setting = shape.iter().all(|&extent| extent == 1);
        if is_setting || !ty.takes(bound) || !(ty.dtype().is_float() || is_named) {
            return self.options.lossless();
        }
        let options = if ty.dtype().is_float() {
            self.options.clone()
        } else {
            self.options.with_fills_of(ty.dtype())
        };
        options.with_bound(bound)
    }

    /// The position of the rule that gives `name` its bound, if one does.
    pub fn rule_idx_for(&self, name: &str) -> Option<usize> {
        self.rules.iter().position(|rule| rule.pattern.matches(name))
    }

    fn rule_for(&self, name: &str) -> Option<&BoundRule> {
        self.rule_idx_for(name).map(|idx| &self.rules[idx])
    }

    fn bound_for(&self, name: &str) -> Bound {
        self.rule_for(name).map_or(self.options.bound(), |rule| rule.bound)
    }
}

impl BoundRule {
    /// The rule that gives `bound` to the names that match `pattern`.
    pub fn new(pattern: &str, bound: Bound) -> Self {
        Self { pattern: WildMatch::new(pattern), bound }
    }

    /// Whether the pattern matches all of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.pattern.matches(name)
    }

    /// Whether the pattern would stop matching `path` if its last part were blanked out.
    fn names(&self, path: &str) -> bool {
        let (parents, own) = path.split_at(path.rfind(['.', '/']).map_or(0, |at| at + 1));
        !self.pattern.matches(&String::from_iter(parents.chars().chain(own.chars().map(|_| '\0'))))
    }
}

impl FromStr for BoundRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rule = text.rsplit_once('=').and_then(|(pattern, bound)| {
            let mut amounts = [("abs", None), ("rel", None), ("pointwise", None)];
            for part in bound.split(',').filter(|_| bound != "exact") {
                let (kind, amount) = part.split_once(':')?;
                let unset = amounts.iter_mut().find(|it| it.0 == kind && it.1.is_none())?;
                unset.1 = Some(amount.parse().ok()?);
            }
            Some((pattern, amounts.map(|(_, amount)| amount)))
        });
        let form =
            "write PATTERN=exact, PATTERN=abs:E, PATTERN=rel:E or PATTERN=pointwise:E[,abs:E]";
        let (pattern, [abs, rel, pointwise]) = rule.ok_or_else(|| invalid(form.into()))?;
        Ok(Self::new(pattern, Bound::new(abs, rel, pointwise)?))
    }
}
