//! The copy of libhdf5 that is calling the plugin.
//!
//! The wheels of h5py and netCDF4 each bring their own, and neither's symbols are global. An id
//! from one means nothing to the other, so each call finds its caller on the stack.

mod buffer;
mod report;

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

pub use buffer::Buffer;

use crate::Result;

/// `hid_t`, as it has been since HDF5 1.10.
pub type Id = i64;

/// Calls a function of a library, given each argument's type in C. It gives an error if the
/// function is missing or its result is negative. The types must be those of HDF5's header.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        $library.symbol(concat!(stringify!($name), "\0")).and_then(|symbol| {
            type Function = unsafe extern "C" fn($($type),*) -> $result;
            let result = std::mem::transmute::<*mut std::ffi::c_void, Function>(symbol)($($argument),*);
            if result < 0 { Err(concat!(stringify!($name), " failed").into()) } else { Ok(result) }
        })
    };
}
pub(crate) use call;

/// A handle from `dlopen`, which is never closed. If it is null, it stands for the global symbols.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

// SAFETY: any thread may use a handle.
unsafe impl Send for Library {}

/// A loaded file: the program, or one of its libraries.
struct Module {
    base: *mut c_void,
    path: *const libc::c_char,
}

impl Library {
    /// The nearest module on the stack that is not this plugin.
    pub fn calling() -> Self {
        /// The library of each return address so far, or `None` if it is ours or unknown. This is
        /// cached because `dladdr` searches a whole table of symbols. An open handle keeps its
        /// module at its address.
        static SEEN: Mutex<Vec<(usize, Option<Library>)>> = Mutex::new(Vec::new());

        let mut stack = [null_mut(); 8];
        // SAFETY: the array has room for that many addresses.
        let depth = unsafe { libc::backtrace(stack.as_mut_ptr(), stack.len() as _) };
        let mut seen = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
        let library_at = |&address: &*mut c_void| {
            let known = seen.iter().find(|it| it.0 == address.addr()).map(|it| it.1);
            known.unwrap_or_else(|| seen.push_mut((address.addr(), Self::other_at(address))).1)
        };
        stack.iter().take(depth as usize).find_map(library_at).unwrap_or(Self(null_mut()))
    }

    /// The address of a function, whose name ends in a zero byte.
    pub fn symbol(self, name: &str) -> Result<*mut c_void> {
        let name = CStr::from_bytes_with_nul(name.as_bytes())?;
        // SAFETY: the handle is open or is `RTLD_DEFAULT`, and the name is a C string.
        let symbol = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        if symbol.is_null() {
            let way = "link HDF5 as a shared library, or else with --whole-archive and -rdynamic";
            return Err(format!("the program's HDF5 does not export {name:?}; {way}").into());
        }
        Ok(symbol)
    }

    fn other_at(address: *mut c_void) -> Option<Self> {
        let (module, ours) =
            (Module::at(address)?, Module::at(std::ptr::from_ref(&crate::CLASS).cast())?);
        // This gives null for the program itself, whose symbols are the global ones.
        // SAFETY: the path is a C string of the loader's, and nothing new is loaded.
        let open = || unsafe { libc::dlopen(module.path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (module.base != ours.base).then(|| Self(open()))
    }
}

impl Module {
    fn at(address: *const c_void) -> Option<Self> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` takes any address, and fills the struct unless it gives 0.
        let info =
            unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }?;
        Some(Self { base: info.dli_fbase, path: info.dli_fname })
    }
}
