//! Checked access to C's memory. Each function needs a pointer that is null, misaligned, or valid for `count` items.

use std::ffi::{CStr, c_char};

fn check<T>(pointer: *const T, name: &str) -> Result<(), String> {
    match pointer {
        _ if pointer.is_null() => Err(format!("`{name}` is null")),
        _ if !pointer.is_aligned() => Err(format!("`{name}` is not aligned to {} bytes", align_of::<T>())),
        _ => Ok(()),
    }
}

pub(super) unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T], String> {
    if count == 0 {
        return Ok(&[]);
    }
    check(pointer, name)?;
    // SAFETY: it is not null or misaligned, and so the caller vouches for it.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

pub(super) unsafe fn read<T: Copy>(pointer: *const T, name: &str) -> Result<T, String> {
    // SAFETY: the caller's promise is the same.
    Ok(unsafe { slice(pointer, 1, name) }?[0])
}

/// `None` if the pointer is null.
pub(super) unsafe fn text(pointer: *const c_char, name: &str) -> Result<Option<String>, String> {
    // SAFETY: it is not null, and so the caller vouches that it leads to text with a zero at its end.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_str());
    text.map(|text| text.map(String::from).map_err(|_| format!("`{name}` is not UTF-8"))).transpose()
}

pub(super) unsafe fn required_text(pointer: *const c_char, name: &str) -> Result<String, String> {
    // SAFETY: the caller's promise is the same.
    unsafe { text(pointer, name) }?.ok_or_else(|| format!("`{name}` is null"))
}

/// Memory to write to, which C need not have initialized.
pub(super) struct Output<'a, T> {
    pointer: *mut T,
    capacity: usize,
    name: &'a str,
}

impl<'a, T: Copy> Output<'a, T> {
    pub(super) unsafe fn new(pointer: *mut T, capacity: usize, name: &'a str) -> Result<Self, String> {
        if capacity > 0 {
            check(pointer, name)?;
        }
        Ok(Self { pointer, capacity, name })
    }

    pub(super) fn reserve(&self, count: usize) -> Result<(), String> {
        let Self { capacity, name, .. } = self;
        if count > *capacity { Err(format!("`{name}` has room for {capacity}, and needs {count}")) } else { Ok(()) }
    }

    pub(super) fn write(&mut self, first: usize, items: &[T]) -> Result<(), String> {
        self.reserve(first.saturating_add(items.len()))?;
        if !items.is_empty() {
            // SAFETY: the range is within the capacity that the caller of `new` vouched for, and `items` is Rust's own.
            unsafe { self.pointer.add(first).copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        }
        Ok(())
    }

    pub(super) fn set(&mut self, item: T) -> Result<(), String> {
        self.write(0, &[item])
    }
}
