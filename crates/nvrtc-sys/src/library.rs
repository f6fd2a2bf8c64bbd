//! One loaded NVRTC library and its entry points.

use std::error::Error;
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};

use libloading::Library;

use crate::{NotFound, Search};

/// A loaded NVRTC. It can compile on several threads at once.
///
/// The library stays mapped until the process ends, because NVRTC registers exit handlers.
#[derive(Debug)]
pub struct Nvrtc {
    pub(crate) api: Api,
    version: Version,
    path: PathBuf,
}

/// A CUDA release, such as 12.9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Display)]
#[display("{major}.{minor}")]
pub struct Version {
    /// The CUDA major version.
    pub major: u32,
    /// The CUDA minor version.
    pub minor: u32,
}

impl Nvrtc {
    /// Loads the first usable NVRTC on this machine; see [`Search`].
    pub fn find(driver_major: Option<u32>) -> Result<Self, NotFound> {
        Search::from_env().load(driver_major)
    }

    /// The version that the library reports.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The library's file, or its bare name if the system loader found it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The compute capabilities that this release compiles for, as in `90` for `sm_90`.
    pub fn supported_archs(&self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: `count` is a valid place for the result.
        if unsafe { (self.api.nvrtcGetNumSupportedArchs)(&mut count) } != SUCCESS {
            return Vec::new();
        }
        let mut archs = vec![0; count as usize];
        // SAFETY: `archs` has the length that NVRTC just asked for.
        if unsafe { (self.api.nvrtcGetSupportedArchs)(archs.as_mut_ptr()) } != SUCCESS {
            return Vec::new();
        }
        archs
    }

    /// Loads the library at `path`, or says why it cannot be used.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        let api = Api::resolve(load_forever(path)?).map_err(describe)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid places for the results.
        let status = unsafe { (api.nvrtcVersion)(&mut major, &mut minor) };
        if status != SUCCESS {
            return Err(format!("nvrtcVersion failed with status {status}"));
        }
        Ok(Self { api, version: Version { major, minor }, path: path.to_owned() })
    }

    /// Loads the builtins library that lies beside this one, if there is one.
    ///
    /// NVRTC asks the system loader for it by name during the first compile. That fails for a
    /// folder the loader does not search, unless a library of that name is already loaded.
    pub(crate) fn load_builtins(&self) -> Result<(), String> {
        let name = format!("libnvrtc-builtins.so.{}", self.version);
        let real_path = self.path.canonicalize().ok();
        [Some(&self.path), real_path.as_ref()]
            .into_iter()
            .flatten()
            .map(|path| path.with_file_name(&name))
            .find(|sibling| self.path.is_absolute() && sibling.is_file())
            .map_or(Ok(()), |sibling| load_forever(&sibling).map(|_| ()))
    }
}

fn load_forever(path: &Path) -> Result<&'static Library, String> {
    // SAFETY: loading runs the library's initialisers. It is one that the user installed as part
    // of NVRTC, in a place named by their environment.
    let library = unsafe { Library::new(path.as_os_str()) }.map_err(describe)?;
    Ok(Box::leak(Box::new(library)))
}

/// The system loader's own words, which `libloading` keeps in the error's source.
fn describe(error: libloading::Error) -> String {
    error.source().map_or_else(|| error.to_string(), ToString::to_string)
}

pub(crate) type Status = c_int;
pub(crate) type Handle = *mut c_void;
pub(crate) const SUCCESS: Status = 0;

macro_rules! api {
    ($(fn $name:ident($($arg:ty),*) -> $ret:ty;)*) => {
        #[derive(Debug)]
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $(pub(crate) $name: unsafe extern "C" fn($($arg),*) -> $ret,)*
        }

        impl Api {
            fn resolve(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of nvrtc.h, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

api! {
    fn nvrtcVersion(*mut u32, *mut u32) -> Status;
    fn nvrtcGetErrorString(Status) -> *const c_char;
    fn nvrtcGetNumSupportedArchs(*mut u32) -> Status;
    fn nvrtcGetSupportedArchs(*mut u32) -> Status;
    fn nvrtcCreateProgram(
        *mut Handle, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char
    ) -> Status;
    fn nvrtcDestroyProgram(*mut Handle) -> Status;
    fn nvrtcCompileProgram(Handle, c_int, *const *const c_char) -> Status;
    fn nvrtcGetProgramLogSize(Handle, *mut usize) -> Status;
    fn nvrtcGetProgramLog(Handle, *mut u8) -> Status;
    fn nvrtcGetPTXSize(Handle, *mut usize) -> Status;
    fn nvrtcGetPTX(Handle, *mut u8) -> Status;
    fn nvrtcGetCUBINSize(Handle, *mut usize) -> Status;
    fn nvrtcGetCUBIN(Handle, *mut u8) -> Status;
}
