//! The fixed facts about one GPU.

use std::ffi::CStr;

use crate::driver::Driver;
use crate::{Arch, Dim3, Result};

// Values of `CUdevice_attribute`.
const MAX_GRID_DIM_X: u32 = 5;
const MAX_GRID_DIM_Y: u32 = 6;
const MAX_GRID_DIM_Z: u32 = 7;
const MULTIPROCESSOR_COUNT: u32 = 16;
const L2_CACHE_SIZE: u32 = 38;
const COMPUTE_CAPABILITY_MAJOR: u32 = 75;
const COMPUTE_CAPABILITY_MINOR: u32 = 76;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;

/// What the driver says about a device, read once for each context.
#[derive(Debug)]
pub(crate) struct Device {
    pub(crate) ordinal: usize,
    pub(crate) name: String,
    pub(crate) arch: Arch,
    pub(crate) sm_count: u32,
    pub(crate) max_ctas: Dim3,
    pub(crate) l2_bytes: usize,
    pub(crate) shared_bytes_per_cta: usize,
}

impl Device {
    /// Describes a `CUdevice`, whose value is its ordinal.
    pub(crate) fn query(driver: &Driver, device: u32) -> Result<Self> {
        let attribute = |name| {
            let mut value = 0;
            // SAFETY: `value` is a valid place for the result.
            unsafe { driver.cuDeviceGetAttribute(&mut value, name, device) }.map(|()| value)
        };
        let mut name = [0; 256];
        // SAFETY: the driver writes at most the given number of bytes, which leaves a final NUL.
        unsafe { driver.cuDeviceGetName(name.as_mut_ptr(), name.len() as u32 - 1, device) }?;
        let capability =
            10 * attribute(COMPUTE_CAPABILITY_MAJOR)? + attribute(COMPUTE_CAPABILITY_MINOR)?;
        Ok(Self {
            ordinal: device as usize,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            arch: Arch::sm(capability),
            sm_count: attribute(MULTIPROCESSOR_COUNT)?,
            max_ctas: Dim3 {
                x: attribute(MAX_GRID_DIM_X)?,
                y: attribute(MAX_GRID_DIM_Y)?,
                z: attribute(MAX_GRID_DIM_Z)?,
            },
            l2_bytes: attribute(L2_CACHE_SIZE)? as usize,
            shared_bytes_per_cta: attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        })
    }
}
