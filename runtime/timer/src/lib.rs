//! Makes time-outs accurate to a millisecond on Windows.
//!
//! There, a wait for a socket, a channel or a condition variable times out only at the system's next tick, every 15.6 ms.
//! `std::thread::sleep` uses a high-resolution timer instead, since Windows 10, version 1803. So a thread sleeps, and
//! wakes whoever waits. `timeBeginPeriod` would not do, since Windows 11 ignores it while a program's window is hidden.

use std::io;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

/// Whether this system's time-outs need a [`HighResolutionTimer`].
pub const ARE_TIMEOUTS_COARSE: bool = cfg!(windows);
/// How often a [`HighResolutionTimer`] fires.
pub const RESOLUTION: Duration = Duration::from_millis(1);

/// Calls a function every millisecond, until it is dropped.
pub struct HighResolutionTimer {
    _is_alive: Arc<()>,
}

impl HighResolutionTimer {
    /// Starts the timer's thread.
    pub fn start(wake: impl Fn() + Send + 'static) -> io::Result<Self> {
        let is_alive = Arc::new(());
        let watched = Arc::downgrade(&is_alive);
        thread::Builder::new().name("plugsync-timer".into()).spawn(move || {
            while Weak::strong_count(&watched) > 0 {
                wake();
                thread::sleep(RESOLUTION);
            }
        })?;
        Ok(Self { _is_alive: is_alive })
    }
}
