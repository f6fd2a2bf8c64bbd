//! The keyword arguments of `compress` and `save`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpfuse::{Bound, Options};

use crate::dtype::Kind;
use crate::error::{Result, invalid};

/// The tuple `(abs, rel, fill, coder, exact_extremes, padded)`.
pub struct Request(Option<f64>, Option<f64>, Vec<f64>, String, bool, bool);

// The derived form would hide each error behind the number of its field.
impl FromPyObject<'_, '_> for Request {
    type Error = PyErr;

    fn extract(request: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (absolute, relative, fill, coder, exact_extremes, padded) = request.extract()?;
        Ok(Self(bound(absolute)?, bound(relative)?, fills(fill)?, coder, exact_extremes, padded))
    }
}

/// Python counts `True` as a number, and it would silently allow an error of 1.
fn bound(value: pyo3::Bound<'_, PyAny>) -> PyResult<Option<f64>> {
    if value.extract::<bool>().is_ok() {
        return Err(PyTypeError::new_err(format!("a bound must be a number, not {value}")));
    }
    value.extract()
}

/// None, one number, or a collection of them, such as the array that a netCDF attribute is.
fn fills(value: pyo3::Bound<'_, PyAny>) -> PyResult<Vec<f64>> {
    if value.len().is_ok() && !value.is_instance_of::<PyBytes>() {
        return value.try_iter()?.map(|item| item?.extract()).collect();
    }
    Ok(Vec::from_iter(value.extract::<Option<f64>>()?))
}

impl Request {
    pub fn options(&self) -> Result<Options> {
        let Self(absolute, relative, fills, coder, exact_extremes, padded) = self;
        let bound = match (*absolute, *relative) {
            (None, None) => Bound::Lossless,
            (Some(bound), None) => Bound::Absolute(bound),
            (None, Some(fraction)) => Bound::Relative(fraction),
            (Some(_), Some(_)) => return Err(invalid("give abs or rel, but not both")),
        };
        let options = Options::new(bound).with_coder(coder.parse()?);
        let options = fills.iter().copied().fold(options, Options::with_fill);
        let options = if *padded { options.with_zero_padding() } else { options };
        Ok(if *exact_extremes { options.with_exact_extremes() } else { options })
    }
}

/// Fails unless arrays of `dtype` can be compressed as `request` says.
#[pyfunction]
pub fn check_options(request: Request, dtype: &str) -> Result<()> {
    let kind = Kind::named(dtype)?;
    kind.check_fits_a_frame()?;
    request.options()?.descriptor(kind.ty.dtype(), &[])?;
    Ok(())
}
