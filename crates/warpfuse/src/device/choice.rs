//! A device as a user names it.

use std::{env, str::FromStr};

use crate::{CodecError, Device, Result, error::invalid};

/// `auto`, `prefer-cuda`, `cpu`, `cuda` or `cuda:N`, as given in an option or an environment
/// variable.
///
/// ```
/// use warpfuse::DeviceChoice;
///
/// assert_eq!("cuda".parse(), Ok(DeviceChoice::Cuda(0)));
/// assert_eq!("cpu".parse::<DeviceChoice>()?.open()?.to_string(), "cpu");
/// # Ok::<(), warpfuse::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// [`Device::auto`].
    #[default]
    Auto,
    /// The same, [preferring the GPU](Device::preferring_gpu).
    #[display("prefer-cuda")]
    PreferCuda,
    /// [`Device::cpu`].
    Cpu,
    /// [`Device::cuda`], with this ordinal.
    #[display("cuda:{_0}")]
    Cuda(usize),
}

impl DeviceChoice {
    /// The choice in the variable `WARPFUSE_DEVICE`, for programs that have no option for it.
    ///
    /// # Errors
    /// If the variable is set, and names no device.
    pub fn from_env() -> Result<Self> {
        match &*env::var_os("WARPFUSE_DEVICE").unwrap_or_default().to_string_lossy() {
            "" => Ok(Self::default()),
            name => name.parse().map_err(|e| invalid(format!("WARPFUSE_DEVICE is {name:?}: {e}"))),
        }
    }

    /// The device that was chosen.
    ///
    /// # Errors
    /// If it is a GPU that is not there.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto => Ok(Device::auto()),
            Self::PreferCuda => Ok(Device::auto().preferring_gpu()),
            Self::Cpu => Ok(Device::cpu()),
            Self::Cuda(ordinal) => Device::cuda(ordinal),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = CodecError;

    fn from_str(text: &str) -> std::result::Result<Self, CodecError> {
        let unknown = || {
            CodecError::InvalidArgument("choose from auto, prefer-cuda, cpu, cuda or cuda:N".into())
        };
        match text {
            "auto" => Ok(Self::Auto),
            "prefer-cuda" => Ok(Self::PreferCuda),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
                .map(Self::Cuda)
                .ok_or_else(unknown),
        }
    }
}
