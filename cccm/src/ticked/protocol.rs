//! What the authority and the players of a tick-based module share.

use plugsync_workspace_model::{NodeId, Store, Tick, Time, Turn};
use serde::{Deserialize, Serialize};

use crate::operations::{TurnSchedule, TurnSlot};
use crate::{Context, Timer};

/// Both timers fire at every tick, in this order. They are separate so that a probe can tell a correction from an
/// ordinary step.
pub(super) const CORRECT_TIMER: Timer = Timer(0);
pub(super) const ADVANCE_TIMER: Timer = Timer(1);

/// A copy that has fallen behind runs up to this many ticks in the time of one.
pub(super) const MAX_CATCH_UP_TICKS: Tick = 8;

/// The parameters in which the tick-based modules differ.
#[derive(Clone, Copy)]
pub(crate) struct TickSettings {
    /// How many ticks after it is submitted an operation runs.
    pub(crate) input_delay: Tick,
    /// How many ticks a copy may predict beyond the last that it knows.
    pub(crate) max_ticks: Tick,
    /// How long the authority waits for a player's seal.
    pub(crate) timeout: Time,
    /// Whether players also send their operations directly to each other.
    pub(crate) is_peer_to_peer: bool,
}

/// An item on the channel from the authority to a player.
#[derive(Serialize, Deserialize)]
pub(super) enum TickItem {
    /// Followed by this many past worlds, and then the present one.
    Snapshot(usize),
    Turn(TurnSlot, Turn),
    /// Another player, who is to be sent operations directly, has joined (`true`) or left (`false`).
    DirectPeer(NodeId, bool),
}

/// The header of every message from the authority: the last confirmed tick.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ConfirmedTick {
    pub(super) tick: Tick,
    /// The checksum of the world just after the step to that tick.
    pub(super) checksum: u64,
}

impl ConfirmedTick {
    pub(super) fn of(store: &Store) -> Self {
        Self { tick: store.view().tick(), checksum: store.checksum() }
    }
}

/// Plays the turns of the store's tick, and steps to the next.
pub(super) fn play_tick(schedule: &mut TurnSchedule, cx: &mut Context<'_>) {
    let tick = cx.store().view().tick();
    while let Some(first) = schedule.first_entry().filter(|first| first.key().0 <= tick) {
        cx.play(&first.remove());
    }
    cx.play(&Turn::Step(tick + 1));
}
