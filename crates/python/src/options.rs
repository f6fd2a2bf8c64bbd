//! The keyword arguments of `compress` and `save`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpfuse::{Bound, Options};

use crate::dtype::Kind;
use crate::error::{Result, invalid};

/// The tuple `(abs, rel, fill, coder)`.
pub struct Request(Option<f64>, Option<f64>, Option<f64>, String);

// The derived form would hide each error behind the number of its field.
impl FromPyObject<'_, '_> for Request {
    type Error = PyErr;

    fn extract(request: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (absolute, relative, fill, coder) = request.extract()?;
        Ok(Self(bound(absolute)?, bound(relative)?, fill, coder))
    }
}

/// Python counts `True` as a number, and it would silently allow an error of 1.
fn bound(value: pyo3::Bound<'_, PyAny>) -> PyResult<Option<f64>> {
    if value.extract::<bool>().is_ok() {
        return Err(PyTypeError::new_err(format!("a bound must be a number, not {value}")));
    }
    value.extract()
}

impl Request {
    pub fn options(&self) -> Result<Options> {
        let Self(absolute, relative, fill, coder) = self;
        let bound = match (*absolute, *relative) {
            (None, None) => Bound::Lossless,
            (Some(bound), None) => Bound::Absolute(bound),
            (None, Some(fraction)) => Bound::Relative(fraction),
            (Some(_), Some(_)) => return Err(invalid("give abs or rel, but not both")),
        };
        let options = Options::new(bound).with_coder(coder.parse()?);
        Ok(fill.iter().fold(options, |options, &fill| options.with_fill(fill)))
    }
}

/// Fails unless arrays of `dtype` can be compressed as `request` says.
#[pyfunction]
pub fn check_options(request: Request, dtype: &str) -> Result<()> {
    request.options()?.descriptor(Kind::named(dtype)?.in_frame()?, &[])?;
    Ok(())
}
