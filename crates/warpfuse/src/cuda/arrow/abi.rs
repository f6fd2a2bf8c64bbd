//! The C structs of an export or an import, and who frees what.
//!
//! A consumer may move any struct with `memcpy`, a child too, and release each from any thread. So
//! all that a struct points to is on the heap behind its own `private_data`.

use std::{ffi::c_void, ops::Range, ptr};

/// `ARROW_DEVICE_CUDA`.
const DEVICE_CUDA: i32 = 2;
/// `ARROW_DEVICE_CUDA_MANAGED`, which any device can read.
const DEVICE_CUDA_MANAGED: i32 = 13;

/// The C struct of this name: an array in the memory of a CUDA device, and the event that it is
/// ready at.
///
/// Give a consumer a pointer to it, or [write](ptr::write) it to the consumer's own struct.
/// Dropping it releases the array, unless a consumer has moved or released it.
///
/// A release frees the memory as `cudaFree` does, after the work that is queued on the device. So a
/// consumer need not wait for its own stream first. Any thread may release it, even once the
/// [`Gpu`](crate::cuda::Gpu) is gone, but a stream callback may not.
#[derive(Debug)]
#[repr(C)]
pub struct ArrowDeviceArray {
    array: ArrowArray,
    device_id: i64,
    device_type: i32,
    /// A pointer to a `CUevent`, which is itself a pointer.
    sync_event: *mut c_void,
    reserved: [i64; 3],
}

// SAFETY: it alone owns what it points to, all of which is `Send` if it is ours. The interface ties
// no array to a thread, so a producer's can be read and released on any.
unsafe impl Send for ArrowDeviceArray {}

#[derive(Debug)]
#[repr(C)]
pub(super) struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut ArrowArray,
    dictionary: *mut ArrowArray,
    release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    private_data: *mut c_void,
}

/// An array to export.
pub(super) struct Parts {
    pub len: usize,
    /// `None` if the nulls have not been counted.
    pub null_count: Option<usize>,
    /// The address of each buffer, or 0 for one that is absent or empty.
    pub buffers: Vec<u64>,
    pub children: Vec<Parts>,
    /// The values of a dictionary array.
    pub dictionary: Option<Box<Parts>>,
    /// What is dropped when the array is released.
    pub owner: Box<dyn Send>,
}

/// What an array's `private_data` points to.
struct Private {
    buffers: Vec<*const c_void>,
    /// Dropping a child releases it, unless the consumer has moved it out.
    _children: Vec<ArrowArray>,
    child_pointers: Vec<*mut ArrowArray>,
    /// None or one, which is released likewise.
    dictionary: Vec<ArrowArray>,
    /// The `CUevent` that `sync_event` points to. It is null in all but the outermost array.
    event: *mut c_void,
    _owner: Box<dyn Send>,
}

impl ArrowDeviceArray {
    /// Moves a producer's struct here, and marks the original as released.
    ///
    /// # Safety
    ///
    /// `source` must point to a valid struct of the interface, which the caller may write.
    pub unsafe fn from_raw(source: *mut Self) -> Self {
        // SAFETY: the interface lets a consumer move a struct in just this way.
        unsafe {
            let moved = source.read();
            (*source).array.release = None;
            moved
        }
    }

    pub(super) fn array(&self) -> &ArrowArray {
        &self.array
    }

    /// The event to wait for before reading it, if it has one. Fails, with the reason, if the
    /// device `ordinal` cannot read it.
    pub(super) fn event_on(&self, ordinal: usize) -> Result<Option<*mut c_void>, String> {
        let (kind, id) = (self.device_type, self.device_id);
        if self.array.release.is_none() {
            return Err("the array has been released".into());
        }
        if kind != DEVICE_CUDA_MANAGED && (kind, id) != (DEVICE_CUDA, ordinal as i64) {
            return Err(format!(
                "the array is on device {id} of type {kind}, not on CUDA device {ordinal}"
            ));
        }
        // SAFETY: a struct that is not released has no event, or points to one.
        Ok(unsafe { self.sync_event.cast::<*mut c_void>().as_ref() }.copied())
    }

    /// The owner of `root` must keep `event` alive.
    pub(super) fn new(root: Parts, device_ordinal: usize, event: *mut c_void) -> Self {
        let array = ArrowArray::new(root, event);
        // SAFETY: `ArrowArray::new` has just pointed `private_data` at a `Private`.
        let sync_event = unsafe { &raw mut (*array.private_data.cast::<Private>()).event }.cast();
        let device_id = device_ordinal as i64;
        Self { array, device_id, device_type: DEVICE_CUDA, sync_event, reserved: [0; 3] }
    }
}

impl ArrowArray {
    fn new(parts: Parts, event: *mut c_void) -> Self {
        let Parts { len, null_count, buffers, children, dictionary, owner } = parts;
        let mut children: Vec<_> =
            children.into_iter().map(|child| Self::new(child, ptr::null_mut())).collect();
        let pointer = |address| ptr::with_exposed_provenance(address as usize);
        let mut private = Box::new(Private {
            buffers: buffers.into_iter().map(pointer).collect(),
            child_pointers: children.iter_mut().map(ptr::from_mut).collect(),
            _children: children,
            dictionary: Vec::from_iter(
                dictionary.map(|values| Self::new(*values, ptr::null_mut())),
            ),
            event,
            _owner: owner,
        });
        let n_children = private.child_pointers.len() as i64;
        Self {
            length: len as i64,
            null_count: null_count.map_or(-1, |count| count as i64),
            offset: 0,
            n_buffers: private.buffers.len() as i64,
            n_children,
            buffers: private.buffers.as_mut_ptr(),
            children: match n_children {
                0 => ptr::null_mut(),
                _ => private.child_pointers.as_mut_ptr(),
            },
            dictionary: private.dictionary.first_mut().map_or(ptr::null_mut(), ptr::from_mut),
            release: Some(release),
            private_data: Box::into_raw(private).cast(),
        }
    }
}

/// These read a struct that is not released, whose counts and pointers therefore agree.
impl ArrowArray {
    /// The range of its buffers' rows that belongs to it.
    pub(super) fn rows(&self) -> Range<usize> {
        self.offset as usize..(self.offset + self.length) as usize
    }

    /// The address of a buffer, or 0 if it has no such.
    pub(super) fn buffer(&self, idx: usize) -> u64 {
        if (idx as i64) < self.n_buffers {
            // SAFETY: it has so many buffers.
            unsafe { *self.buffers.add(idx) }.addr() as u64
        } else {
            0
        }
    }

    /// The address of its validity, unless it is known to have no nulls.
    pub(super) fn validity(&self) -> Option<u64> {
        Some(self.buffer(0)).filter(|&address| address != 0 && self.null_count != 0)
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: it has so many children, which live as long as it does.
        (0..self.n_children as usize).map(|idx| unsafe { &**self.children.add(idx) })
    }

    pub(super) fn dictionary(&self) -> Option<&Self> {
        // SAFETY: it has none, or one that lives as long as it does.
        unsafe { self.dictionary.as_ref() }
    }
}

impl Drop for ArrowArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: a struct that has its callback has been neither moved from nor released.
            unsafe { release(self) }
        }
    }
}

/// # Safety
///
/// `array` must be the one live copy of a struct that [`ArrowArray::new`] made.
unsafe extern "C" fn release(array: *mut ArrowArray) {
    // SAFETY: only that copy owns the box, and it is marked as released.
    unsafe {
        (*array).release = None;
        drop(Box::from_raw((*array).private_data.cast::<Private>()));
    }
}

#[cfg(test)]
mod tests {
    use std::{mem::offset_of, sync::Arc, thread};

    use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
    use arrow_array::{Array, ArrayRef, BooleanArray, Int32Array, StructArray};

    use super::*;

    /// Host memory in place of a device's. Each array that is not yet released holds a clone.
    type Memory = Arc<[u32; 5]>;

    /// Three integers whose middle one is null, and three booleans.
    fn table() -> (Memory, ArrowDeviceArray) {
        let memory = Arc::new([7, 8, 9, 0b101, 0b110]);
        let at = |idx: usize| ptr::from_ref(&memory[idx]).expose_provenance() as u64;
        let parts = |null_count, buffers, children| {
            let owner = Box::new(memory.clone());
            Parts { len: 3, null_count, buffers, children, dictionary: None, owner }
        };
        let columns =
            vec![parts(None, vec![at(3), at(0)], vec![]), parts(Some(0), vec![0, at(4)], vec![])];
        let event = ptr::without_provenance_mut(0xe0);
        let array = ArrowDeviceArray::new(parts(Some(0), vec![0], columns), 5, event);
        (memory, array)
    }

    fn expected() -> StructArray {
        let numbers: ArrayRef = Arc::new(Int32Array::from(vec![Some(7), None, Some(9)]));
        let flags: ArrayRef = Arc::new(BooleanArray::from(vec![false, true, true]));
        StructArray::try_from(vec![("numbers", numbers), ("flags", flags)]).unwrap()
    }

    fn n_unreleased(memory: &Memory) -> usize {
        Arc::strong_count(memory) - 1
    }

    /// Moves the struct out as a consumer does, into Arrow's own declaration of it.
    fn take(array: *mut ArrowArray) -> FFI_ArrowArray {
        // SAFETY: each caller passes a live struct.
        unsafe { FFI_ArrowArray::from_raw(array.cast()) }
    }

    fn import(array: FFI_ArrowArray, like: &dyn Array) -> arrow_data::ArrayData {
        let schema = FFI_ArrowSchema::try_from(like.data_type()).unwrap();
        // SAFETY: the buffers are in host memory, and hold an array of that type.
        unsafe { from_ffi(array, &schema) }.unwrap()
    }

    #[test]
    fn the_struct_is_laid_out_as_specified() {
        assert_eq!((size_of::<ArrowArray>(), size_of::<ArrowDeviceArray>()), (80, 128));
        let offsets = [
            offset_of!(ArrowDeviceArray, array),
            offset_of!(ArrowDeviceArray, device_id),
            offset_of!(ArrowDeviceArray, device_type),
            offset_of!(ArrowDeviceArray, sync_event),
            offset_of!(ArrowDeviceArray, reserved),
        ];
        assert_eq!(offsets, [0, 80, 88, 96, 104]);
        let (_, array) = table();
        assert_eq!((array.device_id, array.device_type, array.reserved), (5, 2, [0; 3]));
    }

    #[test]
    fn a_moved_array_keeps_its_rows_and_event_until_another_thread_releases_it() {
        let (memory, mut exported) = table();
        let (moved, event) = (take(&mut exported.array), exported.sync_event);
        drop(exported);
        assert_eq!([moved.child(0).null_count_opt(), moved.null_count_opt()], [None, Some(0)]);
        let imported = import(moved, &expected());
        assert_eq!(imported, expected().to_data());
        assert_eq!(imported.child_data()[0].buffers()[0].as_ptr(), memory.as_ptr().cast());
        // SAFETY: the array has not been released.
        assert_eq!((unsafe { *event.cast::<usize>() }, n_unreleased(&memory)), (0xe0, 3));

        thread::spawn(move || drop(imported)).join().unwrap();
        assert_eq!(n_unreleased(&memory), 0);
    }

    #[test]
    fn a_child_that_is_moved_out_outlives_its_parent() {
        let (memory, exported) = table();
        // SAFETY: the array has two children.
        let flags = take(unsafe { *exported.array.children.add(1) });
        drop(exported);
        assert_eq!(n_unreleased(&memory), 1);
        assert_eq!(import(flags, expected().column(1)), expected().column(1).to_data());
        assert_eq!(n_unreleased(&memory), 0);
    }

    #[test]
    fn a_release_in_place_marks_the_struct() {
        let (memory, mut exported) = table();
        // SAFETY: the struct is live.
        unsafe { exported.array.release.unwrap()(&mut exported.array) };
        assert_eq!((exported.array.release.is_none(), n_unreleased(&memory)), (true, 0));
    }
}
