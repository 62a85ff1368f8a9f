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
const PATIENCE: Duration = Duration::from_secs(60);
const GLANCE: Duration = Duration::from_millis(25);

/// The first thing that `look` finds, unless patience runs out.
fn poll<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match look() {
            None if Instant::now() < deadline => sleep(GLANCE),
            outcome => return outcome,
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    assert!(poll(|| is_so().then_some(())).is_some(), "waited in vain until {what}");
}
