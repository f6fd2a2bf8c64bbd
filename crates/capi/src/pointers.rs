//! Turns the caller's pointers into references, after every check that an address allows.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::{path::Path, slice};

use crate::status::{Result, invalid};

/// A struct whose first field is the size that it had in the caller's header. That is how a later
/// release, with more fields, will know which of them are there.
///
/// # Safety
/// The first field must be a `usize`, and any bytes must be a valid value.
pub(crate) unsafe trait Growable {}

/// Fails unless `count` values could lie at `pointer`. `name` is the argument's name in the header.
pub(crate) fn check<T>(pointer: *const T, count: usize, name: &str) -> Result<()> {
    if pointer.is_null() {
        return Err(invalid(format!("{name} is NULL")));
    }
    if !pointer.is_aligned() {
        let alignment = align_of::<T>();
        return Err(invalid(format!("{name} is {pointer:p}, which is not aligned to {alignment}")));
    }
    let end = count.checked_mul(size_of::<T>()).and_then(|len| pointer.addr().checked_add(len));
    if end.is_none_or(|end| end > isize::MAX as usize) {
        return Err(invalid(format!("{name}, at {pointer:p}, would reach past the end of memory")));
    }
    Ok(())
}

/// Checks a place for a result, and sets it to `first`, which the caller finds there if the call
/// fails.
///
/// # Safety
/// `pointer` must be writable for `'a` if it passes [`check`].
pub(crate) unsafe fn result<'a, T>(pointer: *mut T, first: T, name: &str) -> Result<&'a mut T> {
    check(pointer, 1, name)?;
    // SAFETY: it is aligned and writable, and holds a value before it is borrowed.
    unsafe {
        pointer.write(first);
        Ok(&mut *pointer)
    }
}

/// # Safety
/// If `pointer` passes [`check`], it must have `count` structs of the size that the first declares.
pub(crate) unsafe fn structs<'a, T: Growable>(
    pointer: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(pointer, count, name)?;
    for idx in 0..count {
        // SAFETY: the structs before this one have our size, so this is the first field of one.
        let (found, size) = (unsafe { pointer.add(idx).cast::<usize>().read() }, size_of::<T>());
        if found != size {
            let name = if count == 1 { name.into() } else { format!("{name}[{idx}]") };
            return Err(invalid(format!(
                "the struct_size of {name} is {found}, but must be its sizeof, which is {size} in \
                 this release"
            )));
        }
    }
    // SAFETY: each has the size of a `T`, and any bytes are one.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// # Safety
/// As for [`structs`], and they must be writable.
pub(crate) unsafe fn structs_mut<'a, T: Growable>(
    pointer: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    // SAFETY: the caller vouches for the pointer, and the shared borrow ends before the other
    // starts.
    unsafe {
        let is_empty = structs(pointer, count, name)?.is_empty();
        Ok(if is_empty { &mut [] } else { slice::from_raw_parts_mut(pointer, count) })
    }
}

/// # Safety
/// If `pointer` passes [`check`], it must have `count` values that stay unchanged for `'a`.
pub(crate) unsafe fn values<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(pointer, count, name)?;
    // SAFETY: the check passed, and the caller vouches for the rest.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// The first `count` items of a struct's list. The others must be 0, since a count that was
/// forgotten would otherwise lose data without a word.
pub(crate) fn leading<'a, T: Default + PartialEq>(
    list: &'a [T],
    count: usize,
    (list_name, count_name): (&str, &str),
) -> Result<&'a [T]> {
    let Some((used, unused)) = list.split_at_checked(count) else {
        return Err(invalid(format!("{count_name} is {count}, but at most {} fit", list.len())));
    };
    match unused.iter().position(|item| *item != T::default()) {
        Some(idx) => Err(invalid(format!(
            "{count_name} is {count}, but {list_name}[{}] is set",
            count + idx
        ))),
        None => Ok(used),
    }
}

/// # Safety
/// `pointer` must be null, or a string that stays unchanged for `'a`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller vouches for the string.
    let text = unsafe { path(pointer, name) }?;
    text.to_str().ok_or_else(|| invalid(format!("{name} is {text:?}, which is not UTF-8")))
}

/// # Safety
/// As for [`text`].
pub(crate) unsafe fn optional_text<'a>(
    pointer: *const c_char,
    name: &str,
) -> Result<Option<&'a str>> {
    // SAFETY: the caller vouches for the string.
    (!pointer.is_null()).then(|| unsafe { text(pointer, name) }).transpose()
}

/// # Safety
/// As for [`text`].
pub(crate) unsafe fn path<'a>(pointer: *const c_char, name: &str) -> Result<&'a Path> {
    check(pointer, 1, name)?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes()).as_ref())
}
