mod folder;
mod games;
mod herds;
#[cfg(unix)]
mod lan;
mod monitor;
#[cfg(unix)]
mod postgres;
mod process;
mod relay;
mod traders;
mod transcript;

use std::net::{SocketAddr, UdpSocket};
use std::thread::sleep;
use std::time::{Duration, Instant};

pub use folder::{Folder, PROGRAM};
pub use games::{AVATARS, SPLIT, WALK, experiment, replaying};
pub use herds::{assert_herd_outlasts, herds};
#[cfg(unix)]
pub use lan::{Lan, Machine};
pub use monitor::Monitor;
#[cfg(unix)]
pub use postgres::Postgres;
pub use process::{Ended, Process};
pub use relay::Relay;
pub use traders::{ITEMS, MARKET, PLAYERS, Trader, Traders};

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

/// A UDP address on loopback that was free a moment ago, for a process that must come back at the same one.
pub fn free_address() -> SocketAddr {
    UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    assert!(poll(|| is_so().then_some(())).is_some(), "waited in vain until {what}");
}
