//! The error of every call.

use crate::{CodecError, cuda};

/// The result of a call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or a frame was refused. Another device would refuse it too.
    #[error(transparent)]
    Codec(#[from] CodecError),
    /// The frame or the options name a predictor that this process has not registered.
    #[error("predictor '{name}' version {version} is not built in, and has not been registered")]
    #[non_exhaustive]
    UnknownPredictor {
        /// Its name.
        name: String,
        /// Its version.
        version: u32,
    },
    /// The host has no room for the result.
    #[error("cannot allocate {0} bytes of host memory")]
    OutOfHostMemory(usize),
    /// An exact sum of a [query](crate::query) does not fit an `i128`.
    #[error("the sum that is aggregate {0} does not fit 128 bits")]
    Overflow(usize),
    /// The GPU, its driver or NVRTC failed, or is missing.
    #[error(transparent)]
    Cuda(cuda::Error),
}

impl From<cuda::Error> for Error {
    fn from(error: cuda::Error) -> Self {
        match error {
            cuda::Error::Codec(error) => Self::Codec(error),
            error => Self::Cuda(error),
        }
    }
}

/// A zeroed vector, or an error if a size that came from a frame is more than the host can give.
pub(crate) fn zeroed_vec<T: bytemuck::Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfHostMemory(len.saturating_mul(size_of::<T>())))
}
