//! Tells the user why the filter failed.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::io::{self, Write};
use std::mem;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Id, Library, call};
use crate::Result;

type Text = *const c_char;
/// `H5Epush2`.
type Push = unsafe extern "C" fn(Id, Text, Text, c_uint, Id, Id, Id, Text, ...) -> c_int;

const NAME: &CStr = c"warpfuse";
/// `H5E_DEFAULT`: this thread's stack of errors.
const DEFAULT_STACK: Id = 0;
/// How long a message is not repeated for.
const QUIET: Duration = Duration::from_secs(1);

impl Library {
    /// Puts a message on HDF5's stack of errors, where h5py may find it. netCDF and h5repack never
    /// show that stack, and newer libraries ignore what a chunk's call adds to it. So the message
    /// also goes to standard error, unless the same one has just gone there for another chunk.
    pub fn report(self, message: &str) {
        static LAST: Mutex<Option<(String, Instant)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        if !last.as_ref().is_some_and(|(text, time)| text == message && time.elapsed() < QUIET) {
            *last = Some((message.into(), Instant::now()));
            writeln!(io::stderr(), "{message}").ok();
        }
        drop(last);
        self.push_error(message).ok();
    }

    fn push_error(self, message: &str) -> Result<()> {
        let ([class, major, minor], message) = (self.error_ids()?, CString::new(message)?);
        let (name, format) = (NAME.as_ptr(), c"%s".as_ptr());
        // SAFETY: the types are those of the header, each text is a C string that outlives the
        // call, and the format takes one string.
        unsafe {
            let push = mem::transmute::<*mut c_void, Push>(self.symbol("H5Epush2\0")?);
            push(DEFAULT_STACK, name, name, 0, class, major, minor, format, message.as_ptr());
        }
        Ok(())
    }

    /// Our class of errors, with its major and minor message. HDF5's own are not used, because
    /// their ids are global variables, and the loader may have moved those out of the library and
    /// into the program.
    ///
    /// Any HDF5 call that freed these ids would also clear the stack of errors. So each library
    /// gets one set, which it frees when it closes, and another only if it is opened again.
    fn error_ids(self) -> Result<[Id; 3]> {
        static KNOWN: Mutex<BTreeMap<usize, [Id; 3]>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the types are those of the header, and it takes any id.
        let is_valid =
            |&id: &Id| matches!(unsafe { call!(self, H5Iis_valid(id => Id) -> c_int) }, Ok(1..));
        if let Some(&ids) = known.get(&self.0.addr()).filter(|ids| ids.iter().all(is_valid)) {
            return Ok(ids);
        }
        let (name, version) = (NAME.as_ptr(), CString::new(env!("CARGO_PKG_VERSION"))?);
        // SAFETY: the types are those of the header, and each text is a C string that outlives its
        // call.
        let ids = unsafe {
            let class = call!(self, H5Eregister_class(
                name => Text, name => Text, version.as_ptr() => Text
            ) -> Id)?;
            let create = |kind: c_int, text: Text| call!(self, H5Ecreate_msg(class => Id, kind => c_int, text => Text) -> Id);
            [class, create(0, c"Filter".as_ptr())?, create(1, c"Failed".as_ptr())?]
        };
        known.insert(self.0.addr(), ids);
        Ok(ids)
    }
}
