//! A device as a user names it.

use std::str::FromStr;

use crate::{CodecError, Device, Result};

/// `auto`, `cpu`, `cuda` or `cuda:N`, as given in an option or an environment variable.
///
/// ```
/// use warpfuse::DeviceChoice;
///
/// assert_eq!("cuda".parse(), Ok(DeviceChoice::Cuda(0)));
/// assert_eq!("cpu".parse::<DeviceChoice>()?.open()?.to_string(), "cpu");
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// [`Device::auto`].
    #[default]
    Auto,
    /// [`Device::cpu`].
    Cpu,
    /// [`Device::cuda`], with this ordinal.
    Cuda(usize),
}

impl DeviceChoice {
    /// The device that was chosen.
    ///
    /// # Errors
    /// If it is a GPU that is not there.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto => Ok(Device::auto()),
            Self::Cpu => Ok(Device::cpu()),
            Self::Cuda(ordinal) => Device::cuda(ordinal),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = CodecError;

    fn from_str(text: &str) -> std::result::Result<Self, CodecError> {
        let unknown =
            || CodecError::InvalidArgument("choose from auto, cpu, cuda or cuda:N".into());
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
                .map(Self::Cuda)
                .ok_or_else(unknown),
        }
    }
}
