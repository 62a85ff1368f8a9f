//! Keeps the ticks of the rules in step with the clock.

use plugsync_workspace_model::{Rulebook, Tick, Time};

use crate::{Context, Timer};

/// No copy runs more ticks than this in one go, so that a frame's work is bounded however long the network was down.
pub(crate) const MAX_TICKS_AT_ONCE: Tick = 240;

/// Sets a timer for when the next tick is due.
pub(crate) fn set_tick_timer(rules: &Rulebook, timer: Timer, cx: &mut Context<'_>) {
    let next = rules.time_of(rules.tick_at(cx.now()) + 1);
    if next < Time::MAX {
        cx.set_timer(next, timer);
    }
}
