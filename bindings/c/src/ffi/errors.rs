//! How a failure reaches C.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    /// A step runs on a game's own thread, which a call from there would wait for.
    pub(super) static IS_IN_STEP: Cell<bool> = const { Cell::new(false) };
}

/// Whether a call has worked. If not, `plugsync_last_error` says why.
#[repr(i32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It has.
    Ok = 0,
    /// It has not.
    Error = 1,
}

/// Turns a panic into its message.
pub(super) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        text.unwrap_or("plugsync has failed").into()
    })
}

/// Runs the body of a function, and lets no panic out.
pub(super) fn guard(body: impl FnOnce() -> Result<(), String>) -> Outcome {
    let result = if IS_IN_STEP.get() { Err("a step must not call plugsync".into()) } else { catch(body).flatten() };
    let Err(why) = result else { return Outcome::Ok };
    // While a thread ends, its storage may be gone already.
    _ = LAST_ERROR.try_with(|error| error.replace(CString::new(why.replace('\0', " ")).unwrap_or_default()));
    Outcome::Error
}

/// Why this thread's last failed call has failed. The text is valid until its next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn plugsync_last_error() -> *const c_char {
    LAST_ERROR.try_with(|error| error.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
