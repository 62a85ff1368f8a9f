//! What the modules share that take operations.
//!
//! Under each of them the authority puts all turns in one order. They differ in when it does, in what it sends, and in
//! what the other copies show meanwhile.

mod arbiter;
mod briefing;
mod channel;
mod petitioner;
mod referee;
mod throttle;

use plugsync_workspace_model::{NodeId, Operation, Rulebook, Tick, Time, Verdict};
use serde::{Deserialize, Serialize};

use crate::wire::Malformed;
use crate::{Context, Timer};
pub(crate) use arbiter::Arbiter;
pub(crate) use briefing::Brief;
pub(crate) use channel::Channel;
pub(crate) use petitioner::Petitioner;
pub(crate) use referee::{Referee, Schedule, Slot};
pub(crate) use throttle::Throttle;

/// No copy runs more ticks than this in one go, so that a frame's work is bounded however long the network was down.
pub(crate) const MOST_TICKS_AT_ONCE: Tick = 240;

/// Those on one player's operations, in order, each with its operation's number.
pub(crate) type Verdicts = Vec<(u64, Verdict)>;

/// An operation on its way to the authority, which knows whose it is and counts them.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Intent<'a> {
    /// The tick after which its sender would have it run. One that has passed means at once.
    pub(crate) tick: Tick,
    seen: Tick,
    bytes: &'a [u8],
}

impl<'a> Intent<'a> {
    pub(crate) fn of(operation: &'a Operation, tick: Tick) -> Self {
        Self { tick, seen: operation.seen, bytes: &operation.bytes }
    }

    pub(crate) fn enrol(self, from: NodeId, cx: &mut Context<'_>) -> Result<Operation, Malformed> {
        cx.enrol(from, self.seen, self.bytes)
    }
}

/// Sets a timer for when the next tick is due.
pub(crate) fn await_tick(rules: &Rulebook, timer: Timer, cx: &mut Context<'_>) {
    let next = rules.time_of(rules.tick_at(cx.now()) + 1);
    if next < Time::MAX {
        cx.set_timer(next, timer);
    }
}

/// The messages between [`Petitioner`] and [`Arbiter`].
#[derive(Serialize, Deserialize)]
enum Note {
    /// Followed by a channel's header and items.
    Channel,
    /// Followed by a [`Brief`].
    Brief,
}
