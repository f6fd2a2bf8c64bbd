//! Compiling one program, with every string and status checked.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use crate::library::{Api, Handle, Nvrtc, SUCCESS, Status};

/// What to compile.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    /// The file name that diagnostics give to `source`.
    pub name: &'a str,
    /// CUDA C++ text.
    pub source: &'a str,
    /// The headers that `#include` can reach, as name and text.
    pub headers: &'a [(&'a str, &'a str)],
    /// NVRTC's options, one in each string.
    pub options: &'a [&'a str],
}

/// Which result to take from a compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// Machine code. The options must name a real architecture (`sm_XX`).
    Cubin,
    /// PTX text, without a trailing NUL.
    Ptx,
}

/// The result of a compile that succeeded.
#[derive(Clone, Debug)]
pub struct Output {
    /// The cubin or the PTX.
    pub image: Vec<u8>,
    /// Warnings, and ptxas's report if the options asked for it.
    pub log: String,
}

/// A compile that failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}\n{log}")]
pub struct CompileError {
    /// The call that failed with NVRTC's name for the status, or what was wrong with the input.
    pub reason: String,
    /// NVRTC's diagnostics; empty if the compile never started.
    pub log: String,
}

impl Nvrtc {
    /// Compiles `program`. No GPU is needed.
    pub fn compile(&self, program: &Program<'_>, kind: OutputKind) -> Result<Output, CompileError> {
        let before_compile = |reason| CompileError { reason, log: String::new() };
        let unit = Unit::new(&self.api, program).map_err(before_compile)?;
        let image = unit.compile(program.options).and_then(|()| unit.image(kind));
        let log = unit.log().unwrap_or_else(|reason| reason);
        match image {
            Ok(image) => Ok(Output { image, log }),
            Err(reason) => Err(CompileError { reason, log }),
        }
    }
}

/// An `nvrtcProgram`, destroyed on drop.
struct Unit<'a> {
    api: &'a Api,
    handle: Handle,
}

impl<'a> Unit<'a> {
    fn new(api: &'a Api, program: &Program<'_>) -> Result<Self, String> {
        let source = c_string("the source", program.source)?;
        let name = c_string("the program's name", program.name)?;
        let names = CStrings::new("a header's name", program.headers.iter().map(|h| h.0))?;
        let texts = CStrings::new("a header", program.headers.iter().map(|h| h.1))?;
        let mut handle = ptr::null_mut();
        // SAFETY: every string ends in NUL and outlives the call, which copies them. Both lists
        // have `count` entries.
        let status = unsafe {
            (api.nvrtcCreateProgram)(
                &mut handle,
                source.as_ptr(),
                name.as_ptr(),
                texts.count,
                texts.pointers.as_ptr(),
                names.pointers.as_ptr(),
            )
        };
        check(api, "nvrtcCreateProgram", status)?;
        Ok(Self { api, handle })
    }

    fn compile(&self, options: &[&str]) -> Result<(), String> {
        let options = CStrings::new("an option", options.iter().copied())?;
        // SAFETY: the handle is live, and the list has `count` strings that end in NUL.
        let status = unsafe {
            (self.api.nvrtcCompileProgram)(self.handle, options.count, options.pointers.as_ptr())
        };
        check(self.api, "nvrtcCompileProgram", status)
    }

    fn image(&self, kind: OutputKind) -> Result<Vec<u8>, String> {
        let api = self.api;
        let image = match kind {
            OutputKind::Cubin => {
                self.read("nvrtcGetCUBIN", api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)?
            }
            OutputKind::Ptx => {
                without_nul(self.read("nvrtcGetPTX", api.nvrtcGetPTXSize, api.nvrtcGetPTX)?)
            }
        };
        if image.is_empty() {
            return Err(format!("these options produce no {kind:?} output"));
        }
        Ok(image)
    }

    fn log(&self) -> Result<String, String> {
        let api = self.api;
        let log =
            self.read("nvrtcGetProgramLog", api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)?;
        Ok(String::from_utf8_lossy(&without_nul(log)).into_owned())
    }

    /// Fetches a result through one of NVRTC's pairs of size and content calls.
    fn read(
        &self,
        call: &str,
        get_size: unsafe extern "C" fn(Handle, *mut usize) -> Status,
        get_bytes: unsafe extern "C" fn(Handle, *mut u8) -> Status,
    ) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the handle is live and `size` is a valid place for the result.
        check(self.api, call, unsafe { get_size(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        if size > 0 {
            // SAFETY: `bytes` has the size that the other call of the pair reported.
            check(self.api, call, unsafe { get_bytes(self.handle, bytes.as_mut_ptr()) })?;
        }
        Ok(bytes)
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live and is not used again. The call fails only for a dead one.
        unsafe { (self.api.nvrtcDestroyProgram)(&mut self.handle) };
    }
}

/// A `const char *[]` and the strings that it points to.
struct CStrings {
    _owners: Vec<CString>,
    pointers: Vec<*const c_char>,
    count: c_int,
}

impl CStrings {
    fn new<'a>(what: &str, texts: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let owners = texts.map(|text| c_string(what, text)).collect::<Result<Vec<_>, _>>()?;
        let count = owners.len().try_into().map_err(|_| "too many headers or options")?;
        let pointers = owners.iter().map(|text| text.as_ptr()).collect();
        Ok(Self { _owners: owners, pointers, count })
    }
}

fn c_string(what: &str, text: &str) -> Result<CString, String> {
    CString::new(text).map_err(|nul| format!("{what} has a NUL at byte {}", nul.nul_position()))
}

fn without_nul(mut text: Vec<u8>) -> Vec<u8> {
    while text.pop_if(|last| *last == 0).is_some() {}
    text
}

fn check(api: &Api, call: &str, status: Status) -> Result<(), String> {
    if status == SUCCESS {
        return Ok(());
    }
    // SAFETY: NVRTC returns a static string for every status, including unknown ones.
    let name = unsafe { CStr::from_ptr((api.nvrtcGetErrorString)(status)) };
    Err(format!("{call} failed with {}", name.to_string_lossy()))
}
