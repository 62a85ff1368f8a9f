//! The predicted world beyond the last confirmed tick, and its rollback.

use std::collections::VecDeque;

use plugsync_workspace_model::{OperationId, Store, Tick, Turn, WorkspaceId};

use crate::Context;
use crate::operations::TurnSchedule;

/// The turns that a prediction is based on.
#[derive(Clone, Copy)]
pub(super) struct KnownTurns<'a> {
    /// The turns to which the authority has given their final ticks.
    pub(super) placed: &'a TurnSchedule,
    /// The turns that the authority may yet move to another tick: this player's own, and those that peers sent
    /// directly.
    pub(super) tentative: &'a TurnSchedule,
}

impl KnownTurns<'_> {
    /// The turns of a tick, in order. The first predicted tick also gets the tentative turns that are overdue.
    fn at(&self, tick: Tick, is_first: bool) -> Vec<(OperationId, &Turn)> {
        let from = |tick| (tick, OperationId { player: WorkspaceId { index: 0, instance: 0 }, number: 0 });
        let placed = self.placed.range(from(tick)..from(tick + 1));
        let tentative = self.tentative.range(from(if is_first { 0 } else { tick })..from(tick + 1));
        let mut turns = Vec::from_iter(placed.chain(tentative).map(|((_, id), turn)| (*id, turn)));
        turns.sort_by_key(|(id, _)| *id);
        turns.dedup_by_key(|(id, _)| *id);
        turns
    }
}

pub(super) struct PredictedWorld {
    /// The world just after each step, from the confirmed one on. Never empty.
    saved: VecDeque<Store>,
    /// The last of the saved worlds, with the turns of its tick applied.
    pub(super) world: Store,
    /// The earliest tick whose turns have changed since it was predicted.
    first_invalid: Option<Tick>,
}

impl PredictedWorld {
    pub(super) fn new(confirmed: &Store) -> Self {
        Self {
            saved: [confirmed.clone()].into(),
            world: confirmed.clone(),
            first_invalid: Some(confirmed.view().tick()),
        }
    }

    pub(super) fn invalidate_from(&mut self, tick: Tick) {
        if tick <= self.world.view().tick() {
            self.first_invalid = Some(self.first_invalid.map_or(tick, |earlier| earlier.min(tick)));
        }
    }

    /// Rolls back to the earliest mispredicted tick, if there is one, and runs forward again.
    pub(super) fn correct(&mut self, known_turns: KnownTurns<'_>, cx: &mut Context<'_>) {
        let confirmed = cx.store().view().tick();
        let reached = self.world.view().tick();
        let stale = self.saved.partition_point(|saved| saved.view().tick() < confirmed);
        self.saved.drain(..stale);
        if stale > 0 && self.saved.front().is_none_or(|guess| guess.checksum() != cx.store().checksum()) {
            self.saved = [cx.store().clone()].into();
            self.first_invalid = Some(confirmed);
        }
        let Some(from) = self.first_invalid.take().map(|tick| tick.max(confirmed)) else { return };
        self.saved.truncate((from - confirmed) as usize + 1);
        if let Some(saved) = self.saved.back() {
            self.world.clone_from(saved);
        }
        self.predict_turns(known_turns, from == confirmed, cx);
        self.advance_to(reached, known_turns, cx);
    }

    pub(super) fn advance_to(&mut self, tick: Tick, known_turns: KnownTurns<'_>, cx: &mut Context<'_>) {
        for before in self.world.view().tick()..tick {
            cx.predict(&mut self.world, &Turn::Step(before + 1), None);
            self.saved.push_back(self.world.clone());
            self.predict_turns(known_turns, false, cx);
        }
    }

    fn predict_turns(&mut self, known_turns: KnownTurns<'_>, is_first: bool, cx: &mut Context<'_>) {
        for (_, turn) in known_turns.at(self.world.view().tick(), is_first) {
            cx.predict(&mut self.world, turn, None);
        }
    }
}
