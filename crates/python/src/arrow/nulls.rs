//! Polars gives a column of the null type a buffer, which the C interface does not have. Other
//! consumers ignore it, but Arrow's crate refuses the whole table.

use std::ptr;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::DataType;

/// The leading fields of the interface's `ArrowArray`, which `FFI_ArrowArray` keeps private.
#[repr(C)]
struct Head {
    _length_nulls_and_offset: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    _buffers: *const (),
    children: *const *mut Head,
}

/// Hides that buffer at any depth. The producer still owns it, and frees it as before.
///
/// # Safety
/// `array` must be live, and its children must be as the C interface lays them out.
pub unsafe fn hide_buffers(array: &mut FFI_ArrowArray, data_type: &DataType) {
    // SAFETY: both structs have the interface's layout, and the caller answers for the rest.
    unsafe { visit(&mut *ptr::from_mut(array).cast(), data_type) }
}

unsafe fn visit(array: &mut Head, data_type: &DataType) {
    use DataType::*;
    let fields = match data_type {
        Null => return array.n_buffers = 0,
        Struct(fields) => &fields[..],
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            std::slice::from_ref(item)
        }
        _ => &[],
    };
    for (idx, field) in (0..array.n_children as usize).zip(fields) {
        // SAFETY: a live array has this many children, and nothing else refers to them, since they
        // were handed over with it.
        unsafe { visit(&mut **array.children.add(idx), field.data_type()) };
    }
}
