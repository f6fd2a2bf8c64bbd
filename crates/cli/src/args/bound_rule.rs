//! The value of `--bound-for`.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail};
use warpfuse::Bound;
use wildmatch::WildMatch;

use super::parse_bound;

/// A bound for the tensors whose names match a pattern.
#[derive(Clone, Debug)]
pub struct BoundRule {
    pub pattern: WildMatch,
    pub bound: Bound,
}

impl FromStr for BoundRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let form = "write PATTERN=exact, PATTERN=abs:E or PATTERN=rel:E, as in '*.bias=exact'";
        let (pattern, bound) = text.rsplit_once('=').context(form)?;
        let bound = match bound.split_once(':') {
            None if bound == "exact" => Bound::Lossless,
            Some(("abs", amount)) => Bound::Absolute(parse_bound(amount)?),
            Some(("rel", amount)) => Bound::Relative(parse_bound(amount)?),
            _ => bail!(form),
        };
        Ok(Self { pattern: WildMatch::new(pattern), bound })
    }
}
