//! The C types and constants of DLPack 1.3.

use std::ffi::{CStr, c_int, c_void};

use pyo3::ffi::PyObject;

/// The version of the tensors that are asked for and made. Later ones add only types and devices.
pub const VERSION: Version = Version { major: 1, minor: 0 };

// Kinds of device.
pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const CUDA_HOST: i32 = 3;
pub const CUDA_MANAGED: i32 = 13;

// Kinds of value.
pub const INT: u8 = 0;
pub const UINT: u8 = 1;
pub const FLOAT: u8 = 2;
pub const BFLOAT: u8 = 4;
pub const COMPLEX: u8 = 5;
pub const BOOL: u8 = 6;
pub const FLOAT8_E3M4: u8 = 7;
pub const FLOAT8_E4M3: u8 = 8;
pub const FLOAT8_E4M3B11FNUZ: u8 = 9;
pub const FLOAT8_E4M3FN: u8 = 10;
pub const FLOAT8_E4M3FNUZ: u8 = 11;
pub const FLOAT8_E5M2: u8 = 12;
pub const FLOAT8_E5M2FNUZ: u8 = 13;
pub const FLOAT8_E8M0FNU: u8 = 14;
pub const FLOAT4_E2M1FN: u8 = 17;

// Flags of a versioned tensor.
pub const READ_ONLY: u64 = 1;
pub const IS_COPIED: u64 = 2;

/// The `stream` argument that names CUDA's legacy default stream, whose handle is 1 as well.
pub const LEGACY_STREAM: usize = 1;
/// What a consumer names if it wants nothing to be ordered.
pub const NO_STREAM: isize = -1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Device {
    pub kind: i32,
    pub ordinal: i32,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

/// `DLTensor`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawTensor {
    pub data: *mut c_void,
    pub device: Device,
    pub ndim: i32,
    pub data_type: DataType,
    pub shape: *const i64,
    /// In elements. Null means row-major.
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensor`, from before version 1.
#[repr(C)]
pub struct Legacy {
    pub tensor: RawTensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`. Every major version keeps the fields before `tensor`.
#[repr(C)]
pub struct Versioned {
    pub version: Version,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: RawTensor,
}

/// What the two kinds of managed tensor have in common.
pub trait Managed: Sized {
    /// The name of a capsule that owns one.
    const NAME: &CStr;
    /// The name of a capsule whose consumer has taken it over.
    const USED_NAME: &CStr;

    /// Hands it back to its producer.
    ///
    /// # Safety
    /// `this` must be live and the caller's, and is neither afterwards.
    unsafe fn delete(this: *mut Self);
}

macro_rules! managed {
    ($type:ty, $name:literal, $used_name:literal) => {
        impl Managed for $type {
            const NAME: &CStr = $name;
            const USED_NAME: &CStr = $used_name;

            unsafe fn delete(this: *mut Self) {
                // SAFETY: the caller owns the tensor, so this is the one call of its deleter.
                unsafe { (*this).deleter.map_or((), |deleter| deleter(this)) }
            }
        }
    };
}
managed!(Legacy, c"dltensor", c"used_dltensor");
managed!(Versioned, c"dltensor_versioned", c"used_dltensor_versioned");

/// `DLPackExchangeAPI`: a library's functions for lending with no call into Python. Each gives 0,
/// or sets an exception. Every major version keeps the first two fields.
#[repr(C)]
pub struct Exchange {
    pub version: Version,
    /// The table of an earlier version, or null.
    pub previous: *const Self,
    allocate: *const c_void,
    pub lend: unsafe extern "C" fn(*mut PyObject, *mut *mut Versioned) -> c_int,
    adopt: *const c_void,
    describe: *const c_void,
    pub current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}

impl Exchange {
    /// The name of a capsule that points to one.
    pub const NAME: &CStr = c"dlpack_exchange_api";
}
