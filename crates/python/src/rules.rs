//! The library's rules for bounds: which pattern a name follows, and what a relative bound comes
//! to when the blocks of an array are in many processes.

use pyo3::prelude::*;
use warpfuse::file::{BoundRule, Checkpoint};
use warpfuse::{Bound, Options, RangeFinder, value_range};

use crate::error::{Result, invalid};
use crate::options::Amounts;
use crate::tensor::Tensor;

/// The names that a pattern matches, given its bound.
#[pyfunction]
pub fn names_matching(mut names: Vec<String>, rule: (String, Amounts)) -> Result<Vec<String>> {
    let rule = bound_rule(&rule)?;
    names.retain(|name| rule.matches(name));
    Ok(names)
}

/// For each name, the position of the rule that it follows.
#[pyfunction]
pub fn rule_for_each(
    names: Vec<String>,
    rules: Vec<(String, Amounts)>,
) -> Result<Vec<Option<usize>>> {
    let rules = rules.iter().map(bound_rule).collect::<Result<Vec<_>>>()?;
    let names = names.iter().map(String::as_str);
    let checkpoint = Checkpoint::new(Options::default(), &rules, names.clone())?;
    Ok(names.map(|name| checkpoint.rule_idx_for(name)).collect())
}

pub fn bound_rule((pattern, amounts): &(String, Amounts)) -> Result<BoundRule> {
    Ok(BoundRule::new(pattern, amounts.bound()?))
}

/// The few least and greatest values of one block of an array. Given those of all its blocks,
/// [`resolve_relative`] finds the same bound as it would from the whole array.
#[pyfunction]
pub fn outermost(py: Python<'_>, values: &Tensor) -> Result<Vec<f64>> {
    if values.kind.name != "float64" || !values.geometry.is_dense() {
        return Err(invalid("the values must be float64, with no gaps"));
    }
    let values = bytemuck::try_cast_slice::<_, f64>(values.host_span()?).unwrap_or_default();
    let mut finder = RangeFinder::new(&[])?;
    py.detach(|| finder.add(values))?;
    Ok(finder.outermost())
}

/// The absolute bound that is this fraction of the range of the valid values.
#[pyfunction]
pub fn resolve_relative(fraction: f64, values: Vec<f64>) -> Result<f64> {
    Ok(Bound::Relative(fraction).resolve(value_range(&values, [])?))
}
