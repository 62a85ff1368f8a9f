//! Puts operations, departures and steps in order at the authority.

use std::collections::BTreeMap;

use plugsync_workspace_model::{Operation, OperationId, Rulebook, Tick, Time, Turn, WorkspaceId};

use super::{MOST_TICKS_AT_ONCE, await_tick};
use crate::{Context, Timer};

/// No operation is put off for longer than this, whatever tick its sender asks for.
const FURTHEST_AHEAD: Time = Time::from_secs(5.0);

/// A turn's place: after the step to that tick, and there in an order that every copy can foresee.
pub(crate) type Slot = (Tick, OperationId);

/// Turns other than steps that are still to be played.
pub(crate) type Schedule = BTreeMap<Slot, Turn>;

pub(crate) struct Referee {
    pub(crate) rules: Rulebook,
    pub(crate) schedule: Schedule,
    /// The tick of each player's last operation. The next cannot come before it.
    latest: BTreeMap<WorkspaceId, Tick>,
}

impl Referee {
    pub(crate) fn new(rules: &Rulebook) -> Self {
        Self { rules: rules.clone(), schedule: Schedule::new(), latest: BTreeMap::new() }
    }

    /// Schedules an operation for the tick that its sender wants, or for `earliest` if that is later.
    pub(crate) fn place(&mut self, operation: Operation, wish: Tick, earliest: Tick, cx: &mut Context<'_>) -> Slot {
        let (id, furthest) = (operation.id, self.rules.tick_at(cx.now() + FURTHEST_AHEAD));
        let latest = self.latest.entry(id.player).or_default();
        *latest = wish.min(furthest).max(earliest).max(*latest);
        self.schedule.insert((*latest, id), cx.admit(operation, *latest));
        (*latest, id)
    }

    /// Schedules a departure after the player's last operation, if the rules know of the player.
    pub(crate) fn place_departure(&mut self, player: WorkspaceId, earliest: Tick, cx: &Context<'_>) -> Option<Slot> {
        let tick = self.latest.remove(&player).unwrap_or_default().max(earliest);
        let slot = (tick, OperationId { player, number: u64::MAX });
        self.schedule.insert(slot, cx.departure(player)?);
        Some(slot)
    }

    /// Schedules an operation in a world that keeps up with the clock.
    pub(crate) fn take(&mut self, operation: Operation, wish: Tick, cx: &mut Context<'_>) {
        self.place(operation, if self.rules.steps() { wish } else { 0 }, self.rules.tick_at(cx.now()), cx);
    }

    /// The same for a departure.
    pub(crate) fn take_departure(&mut self, player: WorkspaceId, cx: &Context<'_>) {
        self.place_departure(player, self.rules.tick_at(cx.now()), cx);
    }

    /// Drops the operations of a player who submits them again elsewhere.
    pub(crate) fn forget(&mut self, player: WorkspaceId) {
        self.latest.remove(&player);
        self.schedule.retain(|(_, id), _| id.player != player);
    }

    /// The next turn that is due in such a world, which must be played before this is asked again.
    pub(crate) fn next_due(&mut self, cx: &Context<'_>) -> Option<Turn> {
        let due = self.rules.tick_at(cx.now());
        let reached = if self.rules.steps() { cx.store().view().tick() } else { Tick::MAX };
        let first = self.schedule.first_entry().filter(|first| first.key().0 <= reached).map(|first| first.remove());
        // Ticks that are too far behind are left out, as if the game had been paused.
        first.or_else(|| (reached < due).then(|| Turn::Step(reached.max(due.saturating_sub(MOST_TICKS_AT_ONCE)) + 1)))
    }

    /// Sets a timer for the next step, if the rules have any.
    pub(crate) fn await_step(&self, timer: Timer, cx: &mut Context<'_>) {
        if self.rules.steps() {
            await_tick(&self.rules, timer, cx);
        }
    }
}
