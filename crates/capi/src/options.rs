//! The caller's options.

use std::ffi::{CStr, c_char};

use warpfuse::{Bound, Coder, Options};

use self::warpfuse_coder::*;
use crate::pointers::{self, Growable};
use crate::status::{Result, invalid};

/// The most fill values that an array can have.
pub const WARPFUSE_MAX_FILLS: usize = 8;

/// How small the data becomes, and how fast. Every coder keeps the bound.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum warpfuse_coder {
    /// For data that stays on the GPU.
    WARPFUSE_CODER_FAST = 0,
    /// Smaller, at nearly that speed.
    WARPFUSE_CODER_TIGHT = 1,
    /// The smallest, for disks and archives. Compressing its output again can add to the error.
    WARPFUSE_CODER_MAX = 2,
}

const CODERS: &[(warpfuse_coder, Coder)] = &[
    (WARPFUSE_CODER_FAST, Coder::Fast),
    (WARPFUSE_CODER_TIGHT, Coder::Tight),
    (WARPFUSE_CODER_MAX, Coder::Max),
];

/// How to compress. With no bound, every bit comes back. NaN and the infinities always do.
#[repr(C)]
pub struct warpfuse_options {
    /// sizeof(warpfuse_options).
    pub struct_size: usize,
    /// No error is greater than this.
    pub abs: f64,
    /// No error is greater than this fraction of the values' range. It goes with no other bound.
    pub rel: f64,
    /// No error is greater than this fraction of its own value's magnitude, or `abs` if that is
    /// more.
    pub pointwise: f64,
    /// Unless both are 0, the least and the greatest value that `rel` refers to. So the parts of
    /// one field can share a bound.
    pub range: [f64; 2],
    /// How many of `fills` are set. The others must be 0.
    pub n_fills: usize,
    /// Values that mark missing data. They come back exactly, and no other value becomes one.
    pub fills: [f64; WARPFUSE_MAX_FILLS],
    /// A `warpfuse_coder`.
    pub coder: i32,
    /// Unless it is 0, the least and the greatest value come back exactly, and none decodes outside
    /// them. Files and `rel` always do that.
    pub exact_extremes: i32,
    /// The name of a predictor, such as "transform3d". If it is empty, warpfuse chooses.
    pub predictor: [c_char; 32],
}

// SAFETY: it starts with its size, and has only numbers.
unsafe impl Growable for warpfuse_options {}

/// The options for one array, which are lossless if `options` is null.
///
/// # Safety
/// `options` must be null, or as the header describes.
pub(crate) unsafe fn one(options: *const warpfuse_options) -> Result<Options> {
    // SAFETY: the caller vouches for the struct.
    Ok(unsafe { list(options, usize::from(!options.is_null()), 1) }?.remove(0))
}

/// Options to cycle through: the same for all the arrays, or some for each.
///
/// # Safety
/// `options` must have `n_options` structs that are as the header describes.
pub(crate) unsafe fn list(
    options: *const warpfuse_options,
    n_options: usize,
    n_arrays: usize,
) -> Result<Vec<Options>> {
    if n_options == 0 {
        return Ok(vec![Options::default()]);
    }
    if n_options != 1 && n_options != n_arrays {
        return Err(invalid(format!("n_options is {n_options}, but must be 0, 1 or {n_arrays}")));
    }
    // SAFETY: the caller vouches for the structs.
    let list = unsafe { pointers::structs(options, n_options, "options") }?.iter().enumerate();
    list.map(|(idx, it)| it.translate().map_err(|it| it.in_list(idx, n_options))).collect()
}

impl warpfuse_options {
    fn translate(&self) -> Result<Options> {
        let given = |amount: f64| Some(amount).filter(|&amount| amount != 0.0);
        let bound = Bound::new(given(self.abs), given(self.rel), given(self.pointwise))?;
        let mut options = Options::new(bound).with_coder(coder_of(self.coder)?);
        if self.range != [0.0; 2] {
            options = options.with_range(self.range[0], self.range[1]);
        }
        if self.exact_extremes != 0 {
            options = options.with_exact_extremes();
        }
        let predictor = self.predictor.map(|letter| letter.to_ne_bytes()[0]);
        let predictor = CStr::from_bytes_until_nul(&predictor)
            .map_err(|_| invalid("the predictor's name does not end within its field"))?;
        if !predictor.is_empty() {
            options = options.with_predictor(predictor.to_string_lossy().parse()?);
        }
        let fills = pointers::leading(&self.fills, self.n_fills, ("fills", "n_fills"))?;
        Ok(fills.iter().copied().fold(options, Options::with_fill))
    }
}

fn coder_of(code: i32) -> Result<Coder> {
    let row = CODERS.iter().find(|row| row.0 as i32 == code);
    row.map(|row| row.1)
        .ok_or_else(|| invalid(format!("the coder is {code}, and not a warpfuse_coder")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_coder_has_a_code() {
        assert_eq!(Vec::from_iter(CODERS.iter().map(|row| row.1)), Coder::ALL);
    }
}
