//! Reading `.wf` files.

use std::ffi::{CString, c_char, c_void};
use std::{path::PathBuf, ptr};

use warpfuse::file::{Entry, Input, Reader, SharedFile, Wanted};

use crate::array::{Array, warpfuse_array};
use crate::device::{Worker, warpfuse_device};
use crate::handle::{self, Owned};
use crate::info::warpfuse_info;
use crate::pointers;
use crate::status::warpfuse_status::{self, WARPFUSE_ERROR_NOT_FOUND};
use crate::status::{Failure, Result, guard, invalid};

/// An open .wf file. Whatever it gives has passed its checksum. Threads and forked children may
/// read through it side by side.
pub struct warpfuse_reader {
    worker: Owned<Worker>,
    path: PathBuf,
    /// Each call reads with a clone, and so needs no lock.
    file: Reader<SharedFile>,
    /// The names of its arrays. A name with a zero byte cannot be spelt in C, and is left out.
    names: Vec<CString>,
}

/// Opens a file, and checks its directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_reader_open(
    device: *const warpfuse_device,
    path: *const c_char,
    reader: *mut *mut warpfuse_reader,
) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for all three pointers.
        let (opened, worker, path) = unsafe {
            let opened = pointers::result(reader, ptr::null_mut(), "reader")?;
            (opened, Owned::new(Worker::of(device)?), pointers::path(path, "path")?)
        };
        let file = Input::open(path).map_err(Into::into).and_then(|(file, _)| Reader::open(file));
        let file = file.map_err(|error| Failure::from(error).about(path.display()))?;
        let arrays = file.entries().iter().filter(|entry| entry.as_array().is_some());
        let names = arrays.filter_map(|entry| CString::new(&*entry.name).ok()).collect();
        *opened = handle::give(warpfuse_reader { worker, path: path.into(), file, names });
        Ok(())
    })
}

/// Gives the number of arrays in a file. Tables do not count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_reader_count(
    reader: *const warpfuse_reader,
    count: *mut usize,
) -> warpfuse_status {
    // SAFETY: the caller vouches for both pointers.
    guard(|| unsafe {
        let count = pointers::result(count, 0, "count")?;
        *count = handle::borrow(reader, "reader")?.names.len();
        Ok(())
    })
}

/// Gives the name of an array, by the order of writing. It is valid until the reader is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_reader_name(
    reader: *const warpfuse_reader,
    index: usize,
    name: *mut *const c_char,
) -> warpfuse_status {
    // SAFETY: the caller vouches for both pointers.
    guard(|| unsafe {
        let name = pointers::result(name, ptr::null(), "name")?;
        let names = &handle::borrow(reader, "reader")?.names;
        let past =
            || invalid(format!("the index is {index}, but there are {} arrays", names.len()));
        *name = names.get(index).ok_or_else(past)?.as_ptr();
        Ok(())
    })
}

/// Describes the array called `name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_reader_info(
    reader: *const warpfuse_reader,
    name: *const c_char,
    info: *mut warpfuse_info,
) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for all three pointers.
        let (reader, name, info) = unsafe {
            let info = &mut pointers::structs_mut(info, 1, "info")?[0];
            (handle::borrow(reader, "reader")?, pointers::text(name, "name")?, info)
        };
        let compressed_size = reader.entry(name)?.stored_len() as usize;
        let (array, layout) = (reader.file.array(name)?, reader.file.layout(name)?);
        *info = warpfuse_info {
            compressed_size,
            abs: array.absolute_bound(),
            pointwise: array.pointwise_bound().unwrap_or(0.0),
            ..warpfuse_info::new(&layout.ty, &layout.shape, &array.fills())
        };
        Ok(())
    })
}

/// Decodes the array called `name` into one of its type and shape, which may differ by axes of
/// extent 1. For an array in GPU memory, only compressed bytes cross the bus.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_read(
    reader: *const warpfuse_reader,
    name: *const c_char,
    array: *const warpfuse_array,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    unsafe { warpfuse_read_region(reader, name, ptr::null(), array) }
}

/// Decodes the box that has the shape of `array`, from only the parts of the file that hold it.
/// `start` is as for `warpfuse_decompress_region`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_read_region(
    reader: *const warpfuse_reader,
    name: *const c_char,
    start: *const usize,
    array: *const warpfuse_array,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer, and that nothing else uses the values meanwhile.
    guard(|| unsafe {
        let (reader, name) = (handle::borrow(reader, "reader")?, pointers::text(name, "name")?);
        let (worker, name) = (reader.worker.get(), &reader.entry(name)?.name);
        let array = Array::one(worker, array)?;
        let region = array.region(start)?;
        let wanted = (Wanted { name, region: region.as_deref() }, array.view_mut()?);
        let read = reader.file.clone().read_views(&worker.device, [wanted], |_| Ok(()));
        read.map_err(|error| {
            Failure::from(error).about(format!("{name:?} in {}", reader.path.display()))
        })
    })
}

/// Gives an attribute of the array called `name`, or of the file if that is NULL. Its `size` bytes
/// are not aligned and have no zero added. They are valid until the reader is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_read_attribute(
    reader: *const warpfuse_reader,
    name: *const c_char,
    key: *const c_char,
    value: *mut *const c_void,
    size: *mut usize,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    guard(|| unsafe {
        let value = pointers::result(value, ptr::null(), "value")?;
        let (size, key) = (pointers::result(size, 0, "size")?, pointers::text(key, "key")?);
        let reader = handle::borrow(reader, "reader")?;
        let attributes = match pointers::optional_text(name, "name")? {
            Some(name) => &reader.entry(name)?.attributes,
            None => reader.file.attributes(),
        };
        let missing = || reader.lacks(format!("there is no attribute {key:?}"));
        let bytes = attributes.get(key).ok_or_else(missing)?;
        (*value, *size) = (bytes.as_ptr().cast(), bytes.len());
        Ok(())
    })
}

/// Closes a reader, unless it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_reader_close(reader: *mut warpfuse_reader) {
    // SAFETY: the caller gives up the handle.
    guard(|| unsafe { handle::take(reader, "reader") }.map(drop));
}

impl warpfuse_reader {
    fn entry(&self, name: &str) -> Result<&Entry> {
        self.file.entry(name).map_err(|error| self.lacks(error.to_string()))
    }

    fn lacks(&self, message: String) -> Failure {
        Failure::new(WARPFUSE_ERROR_NOT_FOUND, message).about(self.path.display())
    }
}
