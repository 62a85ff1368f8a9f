//! Puts operations, departures and steps in order at the authority.

use std::collections::BTreeMap;

use plugsync_workspace_model::{Operation, OperationId, Rulebook, Tick, Time, Turn, WorkspaceId};

use super::{MAX_TICKS_AT_ONCE, set_tick_timer};
use crate::{Context, Timer};

/// No operation is delayed for longer than this, whatever tick its sender asks for.
const MAX_DELAY: Time = Time::from_secs(5.0);

/// A turn's place in the order: it runs after the step to that tick. Within a tick, turns run in the order of their
/// ids, which every copy can foresee.
pub(crate) type TurnSlot = (Tick, OperationId);

/// The turns that are still to be played, other than steps.
pub(crate) type TurnSchedule = BTreeMap<TurnSlot, Turn>;

pub(crate) struct TurnScheduler {
    pub(crate) rules: Rulebook,
    pub(crate) schedule: TurnSchedule,
    /// The tick of each player's last operation. That player's next operation cannot come before it.
    last_ticks: BTreeMap<WorkspaceId, Tick>,
}

impl TurnScheduler {
    pub(crate) fn new(rules: &Rulebook) -> Self {
        Self { rules: rules.clone(), schedule: TurnSchedule::new(), last_ticks: BTreeMap::new() }
    }

    /// Schedules an operation for the tick that its sender wants, or for `earliest` if that is later.
    pub(crate) fn place(
        &mut self,
        operation: Operation,
        wanted_tick: Tick,
        earliest: Tick,
        cx: &mut Context<'_>,
    ) -> TurnSlot {
        let id = operation.id;
        let furthest = self.rules.tick_at(cx.now() + MAX_DELAY);
        let last_ticks = self.last_ticks.entry(id.player).or_default();
        *last_ticks = wanted_tick.min(furthest).max(earliest).max(*last_ticks);
        self.schedule.insert((*last_ticks, id), cx.admit(operation, *last_ticks));
        (*last_ticks, id)
    }

    /// Schedules a departure after the player's last operation, if the rules know of the player.
    pub(crate) fn place_departure(
        &mut self,
        player: WorkspaceId,
        earliest: Tick,
        cx: &Context<'_>,
    ) -> Option<TurnSlot> {
        let tick = self.last_ticks.remove(&player).unwrap_or_default().max(earliest);
        let slot = (tick, OperationId { player, number: u64::MAX });
        self.schedule.insert(slot, cx.departure(player)?);
        Some(slot)
    }

    /// Schedules an operation in a world whose tick keeps up with the clock.
    pub(crate) fn schedule_operation(&mut self, operation: Operation, wanted_tick: Tick, cx: &mut Context<'_>) {
        self.place(operation, if self.rules.steps() { wanted_tick } else { 0 }, self.rules.tick_at(cx.now()), cx);
    }

    /// Schedules a departure in a world whose tick keeps up with the clock.
    pub(crate) fn schedule_departure(&mut self, player: WorkspaceId, cx: &Context<'_>) {
        self.place_departure(player, self.rules.tick_at(cx.now()), cx);
    }

    /// Drops the operations of a player who will submit them again to another server.
    pub(crate) fn forget(&mut self, player: WorkspaceId) {
        self.last_ticks.remove(&player);
        self.schedule.retain(|(_, id), _| id.player != player);
    }

    /// The next turn that is due in a world whose tick keeps up with the clock. Play it before calling this again.
    pub(crate) fn next_due(&mut self, cx: &Context<'_>) -> Option<Turn> {
        let due = self.rules.tick_at(cx.now());
        let reached = if self.rules.steps() { cx.store().view().tick() } else { Tick::MAX };
        let first = self.schedule.first_entry().filter(|first| first.key().0 <= reached).map(|first| first.remove());
        // Ticks that are too far behind are skipped, as if the game had been paused.
        first.or_else(|| (reached < due).then(|| Turn::Step(reached.max(due.saturating_sub(MAX_TICKS_AT_ONCE)) + 1)))
    }

    /// Sets a timer for the next step, if the rules have any.
    pub(crate) fn set_step_timer(&self, timer: Timer, cx: &mut Context<'_>) {
        if self.rules.steps() {
            set_tick_timer(&self.rules, timer, cx);
        }
    }
}
