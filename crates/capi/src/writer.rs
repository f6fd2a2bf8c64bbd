//! Writing `.wf` files.

use std::ffi::{c_char, c_void};
use std::path::PathBuf;
use std::{ptr, sync::Mutex};

use warpfuse::file::{IfExists, NewArray, Output, Writer, check_name};

use crate::array::{Array, warpfuse_array};
use crate::device::{Worker, warpfuse_device};
use crate::handle::{self, Owned};
use crate::options::{self, warpfuse_options};
use crate::pointers;
use crate::status::{Failure, Result, guard, warpfuse_status};

/// A .wf file that is being written. It holds named arrays and attributes, under checksums. Threads
/// that share a writer take turns, and a forked child cannot use its parent's.
pub struct warpfuse_writer {
    worker: Owned<Worker>,
    path: PathBuf,
    file: Owned<Mutex<Writer<Output>>>,
}

/// Starts a file. Until it is closed, nothing appears at `path`, and any old file there stays as it
/// was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_writer_open(
    device: *const warpfuse_device,
    path: *const c_char,
    writer: *mut *mut warpfuse_writer,
) -> warpfuse_status {
    guard(|| {
        // SAFETY: the caller vouches for all three pointers.
        let (opened, worker, path) = unsafe {
            let opened = pointers::result(writer, ptr::null_mut(), "writer")?;
            (opened, Worker::of(device)?, pointers::path(path, "path")?)
        };
        check_name(path)?;
        let file =
            Output::create(path, IfExists::Replace).map_err(Into::into).and_then(Writer::new);
        let file = file.map_err(|error| Failure::from(error).about(path.display()))?;
        let (worker, file) = (Owned::new(worker), Owned::new(Mutex::new(file)));
        *opened = handle::give(warpfuse_writer { worker, path: path.into(), file });
        Ok(())
    })
}

/// Adds an array under a new name, in UTF-8. If `options` is NULL, there is no bound. An array in
/// GPU memory is compressed where it lies, after the work on its stream.
///
/// If the name, the array or the options are refused, the writer stays as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_write(
    writer: *mut warpfuse_writer,
    name: *const c_char,
    array: *const warpfuse_array,
    options: *const warpfuse_options,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer, and that nothing writes the values meanwhile.
    guard(|| unsafe {
        let (writer, name) = (handle::borrow(writer, "writer")?, pointers::text(name, "name")?);
        let (worker, options) = (writer.worker.get(), options::one(options)?);
        let array = Array::one(worker, array)?;
        let view = array.view()?;
        writer.with_file(|file| {
            let new = NewArray::of_view(name, &view, options)?;
            file.write_arrays(&worker.device, &[new], |_| Ok(())).map(drop)
        })
    })
}

/// Sets an attribute of the array called `name`, which has been written, or of the file if that is
/// NULL. Its value is any `size` bytes. Keys that start with "warpfuse." are reserved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_write_attribute(
    writer: *mut warpfuse_writer,
    name: *const c_char,
    key: *const c_char,
    value: *const c_void,
    size: usize,
) -> warpfuse_status {
    // SAFETY: the caller vouches for each pointer.
    guard(|| unsafe {
        let (name, key) = (pointers::optional_text(name, "name")?, pointers::text(key, "key")?);
        let value = pointers::values(value.cast::<u8>(), size, "value")?;
        handle::borrow(writer, "writer")?.with_file(|file| file.set_attribute(name, key, value))
    })
}

/// Completes the file, gives it its name, and waits until both are on disk. It frees the writer
/// even if it fails, and any old file then stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_writer_close(writer: *mut warpfuse_writer) -> warpfuse_status {
    guard(|| {
        pointers::check(writer, 1, "writer")?;
        // SAFETY: the caller gives up the handle.
        unsafe { handle::take(writer, "writer") }?.map_or(Ok(()), |writer| writer.finish())
    })
}

/// Frees a writer, unless it is NULL, and leaves nothing of its file behind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpfuse_writer_discard(writer: *mut warpfuse_writer) {
    // SAFETY: the caller gives up the handle.
    guard(|| unsafe { handle::take(writer, "writer") }.map(drop));
}

impl warpfuse_writer {
    fn with_file(
        &self,
        work: impl FnOnce(&mut Writer<Output>) -> warpfuse::Result<()>,
    ) -> Result<()> {
        let done = work(&mut *self.file.lock("writer")?);
        done.map_err(|error| Failure::from(error).about(self.path.display()))
    }

    fn finish(self) -> Result<()> {
        let committed = self.file.into_inner("writer")?.finish().and_then(|it| Ok(it.commit()?));
        committed.map(drop).map_err(|error| Failure::from(error).about(self.path.display()))
    }
}
