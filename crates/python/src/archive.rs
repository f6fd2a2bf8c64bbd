//! The library's rules for the bounds of a dataset's variables, whose parts may be in many processes.

use pyo3::prelude::*;
use warpfuse::file::{BoundRule, Checkpoint};
use warpfuse::{Bound, Options, RangeFinder, value_range};

use crate::error::{Result, invalid};
use crate::tensor::Tensor;

/// For each name, the position of the rule that it follows. A rule is a pattern, and whether that
/// keeps its names exact.
#[pyfunction]
pub fn rule_for_each(names: Vec<String>, rules: Vec<(String, bool)>) -> Result<Vec<Option<usize>>> {
    let rule = |(pattern, is_exact): &(String, bool)| {
        BoundRule::new(pattern, if *is_exact { Bound::Lossless } else { Bound::Absolute(1.0) })
    };
    let (rules, names) = (Vec::from_iter(rules.iter().map(rule)), names.iter().map(String::as_str));
    let checkpoint = Checkpoint::new(Options::default(), &rules, names.clone())?;
    Ok(names.map(|name| checkpoint.rule_idx_for(name)).collect())
}

/// A few values that stand for a part of an array in [`resolve_relative`].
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
