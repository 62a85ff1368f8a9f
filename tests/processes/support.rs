mod folder;
mod games;
mod monitor;
mod process;
mod relay;
mod transcript;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use folder::Folder;
pub use games::{AVATARS, SPLIT, WALK, experiment, replaying};
pub use monitor::Monitor;
pub use process::{Ended, Process};
pub use relay::Relay;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// Calls `look` until it finds something. `None` if the deadline passes first.
fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + DEADLINE;
    loop {
        match look() {
            None if Instant::now() < deadline => sleep(POLL_INTERVAL),
            outcome => return outcome,
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    assert!(poll(|| is_so().then_some(())).is_some(), "waited in vain until {what}");
}
