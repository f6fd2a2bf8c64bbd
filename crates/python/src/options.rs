//! The keyword arguments of `compress` and `save`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpfuse::{Bound, Options};

use crate::dtype::Kind;
use crate::error::Result;

/// The tuple `(abs, rel, fill, coder, exact_extremes, predictor, pointwise)`.
pub struct Request(Amounts, Vec<f64>, String, bool, Option<String>);

/// The triple `(abs, rel, pointwise)`.
pub struct Amounts(Option<f64>, Option<f64>, Option<f64>);

// A derived `FromPyObject` would replace each error with one that gives only the field's number.
impl FromPyObject<'_, '_> for Request {
    type Error = PyErr;

    fn extract(request: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (absolute, relative, fill, coder, extremes, predictor, pointwise) =
            request.extract()?;
        let amounts = Amounts(bound(absolute)?, bound(relative)?, bound(pointwise)?);
        Ok(Self(amounts, fills(fill)?, coder, extremes, predictor))
    }
}

impl FromPyObject<'_, '_> for Amounts {
    type Error = PyErr;

    fn extract(triple: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (absolute, relative, pointwise) = triple.extract()?;
        Ok(Self(bound(absolute)?, bound(relative)?, bound(pointwise)?))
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

impl Amounts {
    pub fn bound(&self) -> Result<Bound> {
        Ok(Bound::new(self.0, self.1, self.2)?)
    }
}

impl Request {
    pub fn options(&self) -> Result<Options> {
        let Self(amounts, fills, coder, exact_extremes, predictor) = self;
        let options = Options::new(amounts.bound()?).with_coder(coder.parse()?);
        let predictor = predictor.as_deref().map(str::parse).transpose()?;
        let options = predictor.into_iter().fold(options, Options::with_predictor);
        let options = fills.iter().copied().fold(options, Options::with_fill);
        Ok(if *exact_extremes { options.with_exact_extremes() } else { options })
    }
}

/// Fails unless arrays of `dtype` can be compressed as `request` says.
#[pyfunction]
pub fn check_options(request: Request, dtype: &str) -> Result<()> {
    let kind = Kind::named(dtype)?;
    kind.check_fits_a_frame()?;
    request.options()?.descriptor(&kind.ty, &[])?;
    Ok(())
}

/// The most bytes that a frame of this shape and type can take, with the predictor that is named or
/// else with any that a call may choose.
#[pyfunction]
pub fn max_frame_nbytes(shape: Vec<usize>, dtype: &str, request: Request) -> Result<usize> {
    let kind = Kind::named(dtype)?;
    kind.check_fits_a_frame()?;
    Ok(request.options()?.max_frame_len(&kind.ty, &shape)?)
}

/// A batch has one request for all its arrays, or one for each.
pub fn options_of(requests: &[Request]) -> Result<Vec<Options>> {
    requests.iter().map(Request::options).collect()
}
