//! Turns Ctrl-C into a flag while a game's processes run, so that they are ended before this one is.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::cli::live::StopSignals;

/// Once this is dropped, a signal ends the program at once again.
pub(super) struct Interruption(Arc<AtomicBool>);

impl Interruption {
    pub(super) fn catch() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut signals = runtime.block_on(async { StopSignals::catch() })?;
        let flag = Arc::new(AtomicBool::new(false));
        let watched = Arc::downgrade(&flag);
        thread::Builder::new().spawn(move || {
            loop {
                runtime.block_on(signals.next());
                match watched.upgrade() {
                    Some(flag) => flag.store(true, Ordering::Relaxed),
                    None => std::process::exit(1),
                }
            }
        })?;
        Ok(Self(flag))
    }

    pub(super) fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_happened(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
